// The cluster-wide keys of slurm.conf. Reading them expands no node list, so a command can afford
// it on every call.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/types.h"

namespace sluice {

// A list of words such as SchedulerParameters=a,b=2. Names match in any letter case.
class Parameters {
 public:
  Parameters() = default;
  explicit Parameters(std::string_view list);

  bool Has(std::string_view name) const;
  // The text after "name=", from the last such word.
  std::optional<std::string_view> Value(std::string_view name) const;
  // Loading has already refused a bad value for the names that Sluice reads as numbers.
  int64_t Number(std::string_view name, int64_t fallback) const;

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct ControllerHost {
  std::string name;
  std::string address;  // The name, unless one is given.
};

enum class AuthType : uint8_t { kMunge, kSlurm };
enum class JobCompType : uint8_t { kNone, kFile, kScript };
enum class EnforcePartLimits : uint8_t { kNo, kAny, kAll };

// What a job is given at the least, from SelectType and SelectTypeParameters.
enum class AllocationUnit : uint8_t { kCpu, kCore, kSocket, kNode };

// A Def* or Max* pair of keys, of which one is in force. An amount of 0 is none.
struct MemorySetting {
  Mebibytes amount = 0;
  bool per_cpu = false;
};

struct PrioritySettings {
  bool multifactor = true;
  uint32_t weight_age = 0;
  uint32_t weight_assoc = 0;
  uint32_t weight_fair_share = 0;
  uint32_t weight_job_size = 0;
  uint32_t weight_partition = 0;
  uint32_t weight_qos = 0;
  std::map<std::string, double> weight_tres;  // By TRES name, in lower case.
  Duration max_age = std::chrono::days{7};
  Duration calc_period = Minutes{5};
  Duration decay_half_life = std::chrono::days{7};  // 0 is no decay.
  std::string usage_reset_period = "NONE";          // In upper case.
  uint32_t dampening_factor = 1;
  bool favor_small = false;
  Parameters flags;
};

// AccountingStorageEnforce, with what each word implies.
struct Enforcement {
  bool associations = false;
  bool limits = false;
  bool qos = false;
  bool safe = false;
  bool wckeys = false;
};

struct PreemptSettings {
  enum class Type : uint8_t { kNone, kPartitionPriority, kQos };
  enum class Mode : uint8_t { kOff, kCancel, kRequeue, kSuspend };

  Type type = Type::kNone;
  Mode mode = Mode::kOff;
  bool gang = false;
  Duration exempt_time{0};
  Parameters parameters;
};

// Each member is the key of the same name, with Slurm's default.
struct Settings {
  // Those that may lead. Only a store in PostgreSQL can be shared.
  std::span<const ControllerHost> ControllersInUse() const {
    return std::span(controllers).first(store_url.empty() ? 1 : controllers.size());
  }

  std::string path;  // Of slurm.conf; absolute.
  std::string cluster_name;
  std::vector<ControllerHost> controllers;
  uint16_t slurmctld_port = 6817;
  uint16_t slurmd_port = 6818;
  std::string slurm_user = "root";
  std::string slurmd_user = "root";
  AuthType auth_type = AuthType::kMunge;
  Parameters auth_info;
  Duration message_timeout{10};
  Parameters communication_parameters;
  // TLSType is not tls/none.
  bool tls = false;
  Parameters tls_parameters;

  std::string state_save_location = "/var/spool";
  std::string slurmctld_pid_file = "/var/run/slurmctld.pid";
  std::string slurmctld_log_file;
  std::string slurmctld_debug = "info";
  Parameters slurmctld_parameters;
  // SlurmctldParameters=store=, which is empty for SQLite.
  std::string store_url;

  // In these three, %n stands for the node's name and %h for its host's.
  std::string slurmd_spool_dir = "/var/spool/slurmd";
  std::string slurmd_pid_file = "/var/run/slurmd.pid";
  std::string slurmd_log_file;
  std::string slurmd_debug = "info";
  std::string tmp_fs = "/tmp";
  Duration slurmd_timeout{300};
  uint32_t return_to_service = 0;
  Parameters slurmd_parameters;
  Duration kill_wait{30};
  std::vector<std::string> prolog;
  std::vector<std::string> epilog;
  Parameters prolog_flags;
  // PrologEpilogTimeout sets both. 0 is no limit.
  Duration prolog_timeout{0};
  Duration epilog_timeout{0};
  Duration get_env_timeout{120};
  bool job_file_append = false;
  uint32_t propagate_prio_process = 0;
  Duration unkillable_step_timeout{60};
  std::string unkillable_step_program;
  std::string health_check_program;
  Duration health_check_interval{0};
  Duration health_check_timeout{60};
  Parameters health_check_node_state;
  std::string reboot_program;
  Duration resume_timeout{60};
  // JobContainerType=job_container/tmpfs, or NamespaceType=namespace/tmpfs.
  bool private_tmp = false;
  bool use_pam = false;
  Parameters job_acct_gather_params;

  uint32_t max_step_count = 40'000;
  uint32_t max_tasks_per_node = 512;
  std::string mpi_default;
  Parameters launch_parameters;
  std::string interactive_step_options = "--interactive --preserve-env --pty $SHELL";
  Parameters task_plugin;
  Parameters task_plugin_param;
  std::string task_prolog;
  std::string task_epilog;
  std::string srun_prolog;
  std::string srun_epilog;
  bool kill_on_bad_exit = false;
  Duration wait_time{0};

  uint32_t first_job_id = 1;
  uint32_t max_job_count = 10'000;
  uint32_t max_array_size = 1'001;
  Duration min_job_age{300};
  bool job_requeue = true;
  std::set<int> requeue_exit;
  std::set<int> requeue_exit_hold;
  bool disable_root_jobs = false;
  EnforcePartLimits enforce_part_limits = EnforcePartLimits::kNo;
  uint32_t over_time_limit = 0;  // Minutes, or kUnlimited.
  uint32_t resv_over_run = 0;    // Minutes, or kUnlimited.
  // JobSubmitPlugins=lua.
  bool job_submit_lua = false;
  std::vector<std::string> prolog_slurmctld;
  std::vector<std::string> epilog_slurmctld;
  JobCompType job_comp_type = JobCompType::kNone;
  std::string job_comp_loc;
  // MetricsType=metrics/openmetrics.
  bool metrics = false;
  Parameters auth_alt_parameters;
  uint32_t max_node_count = 0;
  std::string mail_prog = "/bin/mail";
  std::string mail_domain;
  std::string propagate_resource_limits;
  std::string propagate_resource_limits_except;
  // For the daemons, these two include what slurmdbd.conf says.
  Parameters private_data;
  bool track_wckey = false;
  Enforcement enforce;
  Parameters dependency_parameters;
  Parameters accounting_storage_tres;

  bool backfill = true;  // False for sched/builtin.
  Parameters scheduler_parameters;
  AllocationUnit allocation_unit = AllocationUnit::kCore;
  bool memory_is_consumable = true;
  Parameters select_type_parameters;
  MemorySetting default_memory;
  MemorySetting max_memory;
  Mebibytes default_memory_per_gpu = 0;
  uint32_t default_cpus_per_gpu = 0;
  std::vector<std::string> gres_types;
  std::map<std::string, int64_t> licenses;
  PrioritySettings priority;
  PreemptSettings preempt;
  bool topology_tree = false;

  // The text of each key that the file sets, under the key's usual spelling.
  std::map<std::string_view, std::string> given;
  // Keys that would guard something and are not implemented, each with its file and line. The
  // commands work regardless; LoadConfig refuses them, so no daemon starts.
  std::vector<std::string> unenforced;
  // What was accepted although Sluice does not need it, each with its file and line.
  std::vector<std::string> warnings;
};

// Where `sluice up` keeps this user's cluster: $SLUICE_HOME, else /var/lib/sluice for root, else
// sluice in $XDG_STATE_HOME or ~/.local/state.
std::string LocalClusterFolder();

// `given` (from -f) if it is not empty, else $SLURM_CONF, else the first of the usual places, after
// which come this user's local cluster and root's. $SLUICE_HOME puts the local cluster first.
Result<std::string> FindConfigFile(std::string_view given = {});

// A refusal names the file and the line.
Result<Settings> LoadSettings(const std::string& path);

// Every key with its value, as `scontrol show config` prints them and in its order, but for
// BOOT_TIME and NEXT_JOB_ID, which only the controller knows. This looks up SlurmUser.
std::vector<std::pair<std::string, std::string>> DescribeSettings(const Settings& settings);

}  // namespace sluice
