// The options that describe a job, for every command that asks for one.
#pragma once

#include <map>
#include <span>
#include <string>

#include "cli/options/option_table.h"
#include "sluice/v1/job.pb.h"

namespace sluice::cli {

struct JobOptions {
  // Where the options that are now being applied come from, in the order that they are applied.
  enum class Source : uint8_t { kScript, kEnvironment, kCommandLine };
  Source source = Source::kScript;

  v1::JobSpec spec;
  // Variables that carry to the job's steps what the spec does not.
  std::map<std::string, std::string> variables;

  // Settled by FinishJobOptions, since they depend on one another.
  std::string gres;
  std::string gpus_per_node;
  std::string gpus_per_task;
  std::string tres_per_task;
  std::string hint;
  std::string node_file;
  Source memory_source = Source::kScript;
  bool memory_conflict = false;

  std::string exports;
  std::string export_file;
  std::optional<std::string> propagate;
  std::string clusters;
  std::optional<std::string> wrap;
  bool parsable = false;
  bool quiet = false;
  bool verbose = false;
  bool test_only = false;
  bool wait = false;
  bool ignore_pbs = false;
};

std::span<const Option<JobOptions>> JobOptionRows();

// Checks the options against one another, and completes `spec`.
Verdict FinishJobOptions(JobOptions& options);

}  // namespace sluice::cli
