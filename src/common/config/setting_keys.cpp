#include "common/config/setting_keys.h"

#include "common/base/strings.h"
#include "common/config/setting_values.h"
#include "common/config/values.h"

namespace sluice::conf {
namespace {

using Use = SettingKey::Use;
using Show = SettingKey::Show;
using enum SettingKey::Show;

constexpr SettingKey Used(std::string_view name, std::string_view fallback,
                          Status (*apply)(std::string_view, Settings&), Show show = kText) {
  return {name, Use::kUsed, fallback, show, apply};
}

constexpr SettingKey Unneeded(std::string_view name, std::string_view fallback = "",
                              Show show = kText) {
  return {name, Use::kUnneeded, fallback, show};
}

constexpr SettingKey Guard(std::string_view name, std::string_view fallback = "",
                           Show show = kText) {
  return {name, Use::kGuard, fallback, show};
}

// Not needed, and either a secret or gone from today's Slurm.
constexpr SettingKey Hidden(std::string_view name) { return Unneeded(name, "", kHidden); }

template <auto Check, auto Member>
Status SetChecked(std::string_view text, Settings& settings) {
  RETURN_IF_REFUSED(Check(text));
  return Parse(text, settings.*Member);
}

template <auto Member, bool kPerCpu>
Status SetMemory(std::string_view text, Settings& settings) {
  (settings.*Member).per_cpu = kPerCpu;
  return ParseMebibytes(text, (settings.*Member).amount);
}

template <auto Member>
Status AddProgram(std::string_view text, Settings& settings) {
  if (text.empty()) return {};
  if (!text.starts_with('/')) return Expected("an absolute path");
  (settings.*Member).emplace_back(text);
  return {};
}

Status SetContainerType(std::string_view text, Settings& settings) {
  constexpr Choice<bool> kTypes[] = {
      {"job_container/tmpfs", true}, {"namespace/tmpfs", true}, {"job_container/none", false},
      {"namespace/none", false},     {"none", false},           {"", false}};
  return Choose(text, kTypes, settings.private_tmp);
}

Status SetJobCompType(std::string_view text, Settings& settings) {
  if (EqualsIgnoringCase(text, "jobcomp/filetxt")) settings.job_comp_type = JobCompType::kFile;
  if (EqualsIgnoringCase(text, "jobcomp/script")) settings.job_comp_type = JobCompType::kScript;
  return {};
}

Status SetMetricsType(std::string_view text, Settings& settings) {
  constexpr Choice<bool> kTypes[] = {{"metrics/openmetrics", true}, {"none", false}, {"", false}};
  return Choose(text, kTypes, settings.metrics);
}

Status SetTlsType(std::string_view text, Settings& settings) {
  constexpr Choice<bool> kTypes[] = {
      {"tls/s2n", true}, {"s2n", true}, {"tls/none", false}, {"none", false}, {"", false}};
  return Choose(text, kTypes, settings.tls);
}

Status SetJobSubmitPlugins(std::string_view text, Settings& settings) {
  const std::string names = ToLower(text);
  settings.job_submit_lua = ListContains(names, "lua") || ListContains(names, "job_submit/lua");
  return {};
}

// What reads it looks in `given`.
Status Keep(std::string_view /*text*/, Settings& /*settings*/) { return {}; }

constexpr SettingKey kKeys[] = {
    Unneeded("AccountingStorageBackupHost"),
    Used("AccountingStorageEnforce", "none", SetEnforcement),
    Unneeded("AccountingStorageHost", "localhost"),
    Unneeded("AccountingStorageExternalHost"),
    Unneeded("AccountingStorageParameters"),
    Unneeded("AccountingStoragePort", "6819"),
    Used("AccountingStorageTRES", "", kSet<&Settings::accounting_storage_tres>),
    Unneeded("AccountingStorageType"),
    Unneeded("AccountingStoreFlags"),
    Unneeded("AcctGatherEnergyType"),
    Unneeded("AcctGatherFilesystemType"),
    Unneeded("AcctGatherInterconnectType"),
    Unneeded("AcctGatherNodeFreq", "0", kSeconds),
    Unneeded("AcctGatherProfileType"),
    Unneeded("AllowSpecResourcesUsage", "no", kYesNo),
    Used("AuthAltTypes", "", Keep),
    Used("AuthAltParameters", "", kSet<&Settings::auth_alt_parameters>),
    Used("AuthInfo", "", kSet<&Settings::auth_info>),
    Used("AuthType", "auth/munge", SetAuthType),
    Unneeded("BatchStartTimeout", "10", kSeconds),
    Unneeded("BcastExclude", "/lib,/usr/lib,/lib64,/usr/lib64"),
    Unneeded("BcastParameters"),
    Guard("BurstBufferType"),
    Unneeded("CertgenParameters"),
    Unneeded("CertgenType"),
    Unneeded("CertmgrParameters"),
    Guard("CertmgrType"),
    Unneeded("CliFilterParameters"),
    Guard("CliFilterPlugins"),
    Used("ClusterName", "", SetClusterName),
    Used("CommunicationParameters", "", kSet<&Settings::communication_parameters>),
    Unneeded("CompleteWait", "0", kSeconds),
    Unneeded("CpuFreqDef", "Unknown"),
    Unneeded("CpuFreqGovernors", "OnDemand,Performance,UserSpace"),
    Unneeded("CredType", "cred/munge"),
    Unneeded("DataParserParameters"),
    Unneeded("DebugFlags"),
    Used("DefMemPerNode", "", SetMemory<&Settings::default_memory, false>),
    Used("DependencyParameters", "", kSet<&Settings::dependency_parameters>),
    Used("DisableRootJobs", "no", kSet<&Settings::disable_root_jobs>, kYesNo),
    Unneeded("EioTimeout", "60"),
    Used("EnforcePartLimits", "NO", SetEnforcePartLimits, kUpper),
    Used("Epilog", "", AddProgram<&Settings::epilog>),
    Unneeded("EpilogMsgTime", "2000 usec"),
    Used("EpilogSlurmctld", "", AddProgram<&Settings::epilog_slurmctld>),
    Used("EpilogTimeout", "65534", kSet<&Settings::epilog_timeout>),
    Used("FairShareDampeningFactor", "1",
         kSet<&Settings::priority, &PrioritySettings::dampening_factor>),
    Unneeded("FederationParameters"),
    Used("FirstJobId", "1", kSet<&Settings::first_job_id>),
    Used("GresTypes", "", SetGresTypes),
    Unneeded("GpuFreqDef"),
    Unneeded("GroupUpdateForce", "1"),
    Unneeded("GroupUpdateTime", "600", kSeconds),
    Unneeded("HashPlugin", "hash/k12"),
    Used("HealthCheckInterval", "0", kSet<&Settings::health_check_interval>, kSeconds),
    Used("HealthCheckNodeState", "ANY", kSet<&Settings::health_check_node_state>, kUpper),
    Used("HealthCheckProgram", "", kSet<&Settings::health_check_program>),
    Used("HealthCheckTimeout", "60", kSet<&Settings::health_check_timeout>, kSeconds),
    Unneeded("HttpParserType"),
    Unneeded("InactiveLimit", "0", kSeconds),
    Used("InteractiveStepOptions", "--interactive --preserve-env --pty $SHELL",
         kSet<&Settings::interactive_step_options>),
    Unneeded("JobAcctGatherFrequency", "30"),
    Unneeded("JobAcctGatherType"),
    Used("JobAcctGatherParams", "", kSet<&Settings::job_acct_gather_params>),
    Unneeded("JobCompHost", "localhost"),
    Used("JobCompLoc", "", kSet<&Settings::job_comp_loc>),
    Unneeded("JobCompParams"),
    Unneeded("JobCompPort", "0"),
    Used("JobCompType", "", SetJobCompType),
    Unneeded("JobCompUser", "root"),
    Used("JobContainerType", "", SetContainerType),
    Unneeded("JobDefaults"),
    Used("JobFileAppend", "0", kSet<&Settings::job_file_append>),
    Used("JobRequeue", "1", kSet<&Settings::job_requeue>),
    Used("JobSubmitPlugins", "", SetJobSubmitPlugins),
    Used("KillOnBadExit", "0", kSet<&Settings::kill_on_bad_exit>),
    Used("KillWait", "30", kSet<&Settings::kill_wait>, kSeconds),
    Used("LaunchParameters", "", kSet<&Settings::launch_parameters>),
    Unneeded("LicenseParameters"),
    Used("Licenses", "", SetLicenses),
    Unneeded("LogTimeFormat", "iso8601_ms"),
    Used("MailDomain", "", kSet<&Settings::mail_domain>),
    Used("MailProg", "/bin/mail", kSet<&Settings::mail_prog>),
    Used("MaxArraySize", "1001", kSet<&Settings::max_array_size>),
    Unneeded("MaxBatchRequeue", "5"),
    Unneeded("MaxDBDMsgs", "0"),
    Used("MaxJobCount", "10000", kSet<&Settings::max_job_count>),
    Unneeded("MaxJobId", "67043328"),
    Used("MaxMemPerNode", "", SetMemory<&Settings::max_memory, false>),
    Used("MaxNodeCount", "0", kSet<&Settings::max_node_count>),
    Used("MaxStepCount", "40000", kSet<&Settings::max_step_count>),
    Used("MaxTasksPerNode", "512", kSet<&Settings::max_tasks_per_node>),
    Guard("MCSPlugin"),
    Unneeded("MCSParameters"),
    Used("MessageTimeout", "10", kSet<&Settings::message_timeout>, kSeconds),
    Used("MetricsAuthUsers", "", Keep),
    Used("MetricsParameters", "", Keep),
    Used("MetricsType", "", SetMetricsType),
    Used("MinJobAge", "300", kSet<&Settings::min_job_age>, kSeconds),
    Used("MpiDefault", "", kSet<&Settings::mpi_default>),
    Unneeded("MpiParams"),
    Used("NamespaceType", "", SetContainerType),
    Guard("NodeFeaturesPlugins"),
    Used("OverTimeLimit", "0", kRead<ParseLimit, &Settings::over_time_limit>, kMinutes),
    Unneeded("PluginDir"),
    Guard("PlugStackConfig"),
    Used("PreemptMode", "OFF", SetPreemptMode, kUpper),
    Used("PreemptParameters", "", kSet<&Settings::preempt, &PreemptSettings::parameters>),
    Used("PreemptType", "", SetPreemptType),
    Used("PreemptExemptTime", "0",
         kRead<ParsePeriod, &Settings::preempt, &PreemptSettings::exempt_time>, kTime),
    Unneeded("PrEpParameters"),
    Unneeded("PrEpPlugins", "prep/script"),
    Unneeded("PriorityParameters"),
    Unneeded("PrioritySiteFactorParameters"),
    Unneeded("PrioritySiteFactorPlugin"),
    Used("PriorityDecayHalfLife", "7-0",
         kRead<ParsePeriod, &Settings::priority, &PrioritySettings::decay_half_life>, kTime),
    Used("PriorityCalcPeriod", "5",
         kRead<ParsePeriod, &Settings::priority, &PrioritySettings::calc_period>, kTime),
    Used("PriorityFavorSmall", "no", kSet<&Settings::priority, &PrioritySettings::favor_small>,
         kYesNo),
    Used("PriorityFlags", "", kSet<&Settings::priority, &PrioritySettings::flags>, kUpper),
    Used("PriorityMaxAge", "7-0",
         kRead<ParsePeriod, &Settings::priority, &PrioritySettings::max_age>, kTime),
    Used("PriorityType", "priority/multifactor", SetPriorityType),
    Used("PriorityUsageResetPeriod", "NONE", SetUsageResetPeriod, kUpper),
    Used("PriorityWeightAge", "0", kSet<&Settings::priority, &PrioritySettings::weight_age>),
    Used("PriorityWeightAssoc", "0", kSet<&Settings::priority, &PrioritySettings::weight_assoc>),
    Used("PriorityWeightFairShare", "0",
         kSet<&Settings::priority, &PrioritySettings::weight_fair_share>),
    Used("PriorityWeightJobSize", "0",
         kSet<&Settings::priority, &PrioritySettings::weight_job_size>),
    Used("PriorityWeightPartition", "0",
         kSet<&Settings::priority, &PrioritySettings::weight_partition>),
    Used("PriorityWeightQOS", "0", kSet<&Settings::priority, &PrioritySettings::weight_qos>),
    Used("PriorityWeightTRES", "", SetTresWeights),
    Used("PrivateData", "none", kSet<&Settings::private_data>),
    Unneeded("ProctrackType", "proctrack/cgroup"),
    Used("Prolog", "", AddProgram<&Settings::prolog>),
    Used("PrologSlurmctld", "", AddProgram<&Settings::prolog_slurmctld>),
    Used("PrologFlags", "", kSet<&Settings::prolog_flags>),
    Used("PrologTimeout", "65534", kSet<&Settings::prolog_timeout>),
    Used("PropagatePrioProcess", "0", kSet<&Settings::propagate_prio_process>),
    Used("PropagateResourceLimits", "ALL",
         SetChecked<CheckResourceLimits, &Settings::propagate_resource_limits>),
    Used("PropagateResourceLimitsExcept", "",
         SetChecked<CheckResourceLimits, &Settings::propagate_resource_limits_except>),
    Used("RebootProgram", "", kSet<&Settings::reboot_program>),
    Unneeded("ReconfigFlags"),
    Used("RequeueExit", "", kRead<ParseExitCodes, &Settings::requeue_exit>),
    Used("RequeueExitHold", "", kRead<ParseExitCodes, &Settings::requeue_exit_hold>),
    Unneeded("ResumeFailProgram"),
    Unneeded("ResumeProgram"),
    Unneeded("ResumeRate", "300 nodes/min"),
    Used("ResumeTimeout", "60", kSet<&Settings::resume_timeout>, kSeconds),
    Unneeded("ResvEpilog"),
    Used("ResvOverRun", "0", kRead<ParseLimit, &Settings::resv_over_run>, kMinutes),
    Unneeded("ResvProlog"),
    Used("ReturnToService", "0", kSet<&Settings::return_to_service>),
    Used("SchedulerParameters", "", kSet<&Settings::scheduler_parameters>),
    Unneeded("SchedulerTimeSlice", "30", kSeconds),
    Used("SchedulerType", "sched/backfill", SetSchedulerType),
    Unneeded("ScronParameters"),
    Used("SelectType", "select/cons_tres", CheckSelectType),
    Used("SelectTypeParameters", "CR_CORE_MEMORY", kSet<&Settings::select_type_parameters>, kUpper),
    Used("SlurmUser", "root", kSet<&Settings::slurm_user>, kUser),
    Unneeded("SlurmctldAddr"),
    Used("SlurmctldDebug", "info", SetChecked<CheckLogLevel, &Settings::slurmctld_debug>),
    Used("SlurmctldHost", "", AddController),
    Used("SlurmctldLogFile", "", kSet<&Settings::slurmctld_log_file>),
    Used("SlurmctldPort", "6817", SetControllerPort),
    Unneeded("SlurmctldSyslogDebug"),
    Unneeded("SlurmctldPrimaryOffProg"),
    Unneeded("SlurmctldPrimaryOnProg"),
    Unneeded("SlurmctldTimeout", "120", kSeconds),
    Used("SlurmctldParameters", "", kSet<&Settings::slurmctld_parameters>),
    Used("SlurmdDebug", "info", SetChecked<CheckLogLevel, &Settings::slurmd_debug>),
    Used("SlurmdLogFile", "", kSet<&Settings::slurmd_log_file>),
    Used("SlurmdParameters", "", kSet<&Settings::slurmd_parameters>),
    Used("SlurmdPidFile", "/var/run/slurmd.pid", kSet<&Settings::slurmd_pid_file>),
    Used("SlurmdPort", "6818", kSet<&Settings::slurmd_port>),
    Used("SlurmdSpoolDir", "/var/spool/slurmd", kSet<&Settings::slurmd_spool_dir>),
    Unneeded("SlurmdSyslogDebug"),
    Used("SlurmdTimeout", "300", kSet<&Settings::slurmd_timeout>, kSeconds),
    Used("SlurmdUser", "root", kSet<&Settings::slurmd_user>, kUser),
    Unneeded("SlurmSchedLogFile"),
    Unneeded("SlurmSchedLogLevel", "0"),
    Used("SlurmctldPidFile", "/var/run/slurmctld.pid", kSet<&Settings::slurmctld_pid_file>),
    Used("SrunEpilog", "", kSet<&Settings::srun_epilog>),
    Unneeded("SrunPortRange", "0-0"),
    Used("SrunProlog", "", kSet<&Settings::srun_prolog>),
    Used("StateSaveLocation", "/var/spool", kSet<&Settings::state_save_location>),
    Unneeded("SuspendExcNodes"),
    Unneeded("SuspendExcParts"),
    Unneeded("SuspendExcStates"),
    Unneeded("SuspendProgram"),
    Unneeded("SuspendRate", "60 nodes/min"),
    Unneeded("SuspendTime", "INFINITE"),
    Unneeded("SuspendTimeout", "30", kSeconds),
    Unneeded("SwitchParameters"),
    Guard("SwitchType"),
    Used("TaskEpilog", "", kSet<&Settings::task_epilog>),
    Used("TaskPlugin", "", kSet<&Settings::task_plugin>),
    Used("TaskPluginParam", "(null type)", kSet<&Settings::task_plugin_param>),
    Used("TaskProlog", "", kSet<&Settings::task_prolog>),
    Unneeded("TCPTimeout", "2", kSeconds),
    Used("TLSParameters", "", kSet<&Settings::tls_parameters>),
    Used("TLSType", "tls/none", SetTlsType),
    Used("TmpFS", "/tmp", kSet<&Settings::tmp_fs>),
    Unneeded("TopologyParam"),
    Used("TopologyPlugin", "topology/flat", SetTopologyPlugin),
    Used("TrackWCKey", "no", kSet<&Settings::track_wckey>, kYesNo),
    Unneeded("TreeWidth", "16"),
    Used("UsePam", "no", kSet<&Settings::use_pam>, kYesNo),
    Used("UnkillableStepProgram", "", kSet<&Settings::unkillable_step_program>),
    Used("UnkillableStepTimeout", "60", kSet<&Settings::unkillable_step_timeout>, kSeconds),
    Unneeded("UrlParserType"),
    Guard("VSizeFactor", "0"),
    Used("WaitTime", "0", kSet<&Settings::wait_time>, kSeconds),
    Unneeded("X11Parameters"),
    Used("BackupAddr", "", nullptr, kHidden),
    Used("BackupController", "", nullptr, kHidden),
    Used("ControlAddr", "", nullptr, kHidden),
    Used("ControlMachine", "", nullptr, kHidden),
    Used("PrologEpilogTimeout", "", nullptr, kHidden),
    Used("DefCpuPerGPU", "", kSet<&Settings::default_cpus_per_gpu>, kHidden),
    Used("DefMemPerCPU", "", SetMemory<&Settings::default_memory, true>, kHidden),
    Used("DefMemPerGPU", "", kRead<ParseMebibytes, &Settings::default_memory_per_gpu>, kHidden),
    Used("MaxMemPerCPU", "", SetMemory<&Settings::max_memory, true>, kHidden),
    Used("GetEnvTimeout", "", kSet<&Settings::get_env_timeout>, kHidden),
    Hidden("AccountingStorageLoc"),
    Hidden("AccountingStoragePass"),
    Hidden("AccountingStorageUser"),
    Hidden("AccountingStoreJobComment"),
    Hidden("AcctGatherInfinibandType"),
    Hidden("CacheGroups"),
    Hidden("CheckpointType"),
    Hidden("CoreSpecPlugin"),
    Hidden("CryptoType"),
    Hidden("DefaultStorageHost"),
    Hidden("DefaultStorageLoc"),
    Hidden("DefaultStoragePass"),
    Hidden("DefaultStoragePort"),
    Hidden("DefaultStorageType"),
    Hidden("DefaultStorageUser"),
    Hidden("ExtSensorsFreq"),
    Hidden("ExtSensorsType"),
    Hidden("FastSchedule"),
    Hidden("JobCheckpointDir"),
    Hidden("JobCompPass"),
    Hidden("JobCompPassScript"),
    Hidden("JobCredentialPrivateKey"),
    Hidden("JobCredentialPublicCertificate"),
    Hidden("KeepAliveTime"),
    Hidden("LaunchType"),
    Hidden("Layouts"),
    Hidden("MemLimitEnforce"),
    Hidden("MsgAggregationParams"),
    Hidden("PowerParameters"),
    Hidden("PowerPlugin"),
    Hidden("RoutePlugin"),
    Hidden("SallocDefaultCommand"),
    Hidden("SbcastParameters"),
    Hidden("SchedulerAuth"),
    Hidden("SchedulerPort"),
    Hidden("SchedulerRootFilter"),
    Hidden("SlurmctldHttpAuthParameters"),
    Hidden("SlurmctldPlugstack"),
    Hidden("SlurmdHttpAuthParameters"),
};

}  // namespace

std::span<const SettingKey> SettingKeys() { return kKeys; }

}  // namespace sluice::conf
