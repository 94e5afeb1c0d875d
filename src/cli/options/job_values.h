// The values of job options that have a syntax of their own. The options of sbatch and the keys of
// `scontrol update job` both use them. Each says whether the text was well formed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sluice/v1/job.pb.h"

namespace sluice::cli {

// A whole number from 0 up, where K and M multiply by powers of 1024.
std::optional<uint32_t> ParseQuantity(std::string_view text);

// "yes" or "no", in their usual spellings.
std::optional<bool> ParseYesNo(std::string_view text);

// "MIN[-MAX]". One number is both.
bool SetNodeRange(v1::JobSpec& spec, std::string_view text);

// "SOCKETS[:CORES[:THREADS]]", where "*" is any number.
bool SetNodeShape(v1::JobSpec& spec, std::string_view text);

// "[{R|B}:]SIGNAL[@SECONDS]".
bool SetWarning(v1::JobSpec& spec, std::string_view text);

// "TIME", and "COUNT[@TIME]".
bool SetSwitchWait(v1::JobSpec& spec, std::string_view text);
bool SetSwitches(v1::JobSpec& spec, std::string_view text);

// "block:cyclic,Pack" and the like.
bool SetDistribution(v1::JobSpec& spec, std::string_view text);

// Whether the job's list of nodes says where each rank goes.
bool IsArbitrary(const v1::JobSpec& spec);

// Adds "BEGIN,END" to the events that the job has; "NONE" clears them.
bool AddMailEvents(v1::JobSpec& spec, std::string_view text);

// "gpu:2,scratch" becomes "gres/gpu:2,gres/scratch", and "none" nothing.
std::string GresAsTres(std::string_view list);

// "a100:2,v100:1" becomes "gres/gpu:a100:2,gres/gpu:v100:1", with `before_count` before each count.
std::string GpusAsTres(std::string_view list, char before_count = ':');

}  // namespace sluice::cli
