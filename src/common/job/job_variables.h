// The variables that describe a job to what runs in it: a batch script, salloc's command, a step.
#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/settings.h"
#include "sluice/v1/job.pb.h"

namespace sluice {

// An environment in the making.
class Variables {
 public:
  template <typename T>
  void Set(std::string_view name, const T& value) {
    values_.insert_or_assign(std::string(name), fmt::format("{}", value));
  }

  template <typename T>
  void SetIf(bool condition, std::string_view name, const T& value) {
    if (condition) Set(name, value);
  }

  void SetText(std::string_view name, std::string_view value) {
    SetIf(!value.empty(), name, value);
  }

  // Takes the variable out, and keeps Inherit from adding it.
  void Unset(std::string_view name) { values_.insert_or_assign(std::string(name), std::nullopt); }

  // Keeps Inherit from adding the variable.
  void Reserve(std::string_view name) { values_.try_emplace(std::string(name)); }

  // Adds the entries of `block`, each ended by a NUL byte, whose names are still free. With
  // `for_new_job`, leaves out what describes a job that the block comes from.
  void Inherit(std::string_view block, bool for_new_job);

  // Empty if it is not set.
  std::string_view Get(std::string_view name) const;

  // Each is "NAME=value".
  std::vector<std::string> Entries() const;

 private:
  std::map<std::string, std::optional<std::string>, std::less<>> values_;
};

// "4(x2),1" for 4, 4 and 1.
std::string CountsPerNode(std::span<const uint32_t> counts);

// Whether the job said how many tasks it has.
bool CountsTasks(const v1::JobSpec& spec);

// Which job it is, and where it runs.
void AddJobIdentity(const v1::Job& job, const Settings& settings, Variables& out);

// What it asked for, which srun takes as its defaults.
void AddJobRequest(const v1::Job& job, Variables& out);

// SLURM_DISTRIBUTION and SLURM_DIST_PLANESIZE.
void AddDistribution(std::string_view distribution, Variables& out);

// Both of the above for one component of a heterogeneous job, under names that end in _HET_GROUP_n.
void AddJobComponent(const v1::Job& job, const Settings& settings, Variables& out);

// Has mpirun and mpiexec start their daemons with `srun --external-launcher`. It adds to what the
// user has set, so it comes after Inherit.
void AddLauncherArguments(Variables& out);

}  // namespace sluice
