// The options that describe a job, for every command that asks for one.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/options/option_table.h"
#include "common/base/types.h"
#include "sluice/v1/job.pb.h"

namespace sluice::cli {

// What only srun and salloc have options for.
struct StepOptions {
  std::string job_id;
  std::string het_group;
  std::optional<uint32_t> relative;
  // How long to wait for resources.
  std::optional<Duration> immediate;
  bool exact = false;
  bool overlap = false;
  bool external_launcher = false;
  bool interactive = false;

  std::string cpu_bind;
  std::string gpu_bind;
  std::optional<std::string> mpi;
  std::optional<std::string> bcast;
  std::optional<std::string> prolog;
  std::optional<std::string> epilog;
  std::string task_prolog;
  std::string task_epilog;
  bool multi_prog = false;
  bool preserve_env = false;
  bool test_exec = false;

  bool label = false;
  bool unbuffered = false;
  bool pty = false;
  bool quit_on_interrupt = false;
  bool disable_status = false;
  std::optional<bool> kill_on_bad_exit;
  std::optional<Duration> wait_after_first;

  bool no_shell = false;
  std::optional<bool> bell;
  // 0 leaves the choice of the signal to salloc.
  std::optional<int> kill_command;
};

struct JobOptions : StepOptions {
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

// sbatch's options. Those of srun and salloc are made from them.
std::span<const Option<JobOptions>> JobOptionRows();
std::vector<Option<JobOptions>> SallocOptionRows();
// The variables of the options in the list `uninherited` are not read.
std::vector<Option<JobOptions>> SrunOptionRows(std::string_view uninherited = "");

// "Invalid --NAME specification".
Verdict Invalid(const Given& given);
Verdict NotANumber(const Given& given);

// Slurm's status for most bad values; bad counts give 1.
inline constexpr int kBadValueStatus = 255;

// Checks the options against one another, and completes `spec`.
Verdict FinishJobOptions(JobOptions& options);

}  // namespace sluice::cli
