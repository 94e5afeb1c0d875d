#include "cli/options/job_options.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cli/format/text.h"
#include "cli/options/job_values.h"
#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Job = JobOptions;
using Spec = v1::JobSpec;

constexpr int32_t kDefaultNice = 100;
constexpr int64_t kMaxNice = 2'147'483'645;
constexpr uint32_t kTopPriority = UINT32_MAX - 2;

template <std::string* (Spec::*kField)()>
Verdict Text(Job& job, const Given& given) {
  *(job.spec.*kField)() = given.value;
  return {};
}

template <std::string* (Spec::*kField)()>
Verdict Stream(Job& job, const Given& given) {
  *(job.spec.*kField)() = EqualsIgnoringCase(given.value, "none") ? "/dev/null" : given.value;
  return {};
}

template <std::string* (Spec::*kField)()>
Verdict Gpus(Job& job, const Given& given) {
  return Text<kField>(job, {given.name, GpusAsTres(given.value)});
}

template <auto kSetter, auto kValue>
Verdict Set(Job& job, const Given&) {
  (job.spec.*kSetter)(kValue);
  return {};
}

template <void (Spec::*kSetter)(uint32_t)>
Verdict Count(Job& job, const Given& given) {
  const auto count = ParseQuantity(given.value);
  if (!count || *count == 0) return NotANumber(given);
  (job.spec.*kSetter)(*count);
  return {};
}

template <void (Spec::*kSetter)(bool)>
Verdict YesNo(Job& job, const Given& given) {
  const auto yes = ParseYesNo(given.value);
  if (!yes) return Invalid(given);
  (job.spec.*kSetter)(*yes);
  return {};
}

template <bool (*kSetter)(Spec&, std::string_view)>
Verdict Parsed(Job& job, const Given& given) {
  return kSetter(job.spec, given.value) ? Verdict() : Invalid(given);
}

template <void (Spec::*kSetter)(uint32_t)>
Verdict Length(Job& job, const Given& given) {
  const auto minutes = ParseMinutes(given.value);
  if (!minutes) {
    return Invalid(given).Hint("write MINUTES, MM:SS, HH:MM:SS, D-HH, D-HH:MM or D-HH:MM:SS");
  }
  (job.spec.*kSetter)(*minutes == 0 ? kUnlimited : *minutes);
  return {};
}

template <void (Spec::*kSetter)(int64_t)>
Verdict Moment(Job& job, const Given& given) {
  const auto time = ParseTime(given.value, WallClock());
  if (!time.ok()) return Verdict::Failed("", time.refusal()) + Invalid(given);
  (job.spec.*kSetter)(ToUnix(*time));
  return {};
}

template <void (Spec::*kSetter)(int64_t)>
Verdict Size(Job& job, const Given& given) {
  const auto size = ParseMemory(given.value);
  if (!size)
    return Invalid(given).Hint("write a whole number and perhaps K, M, G or T, as in 1500M");
  (job.spec.*kSetter)(*size);
  return {};
}

// A variable gives way to the command line and overrides a directive. Any other two kinds of
// memory request are a mistake.
template <void (Spec::*kSetter)(int64_t)>
Verdict Memory(Job& job, const Given& given) {
  const Spec::MemoryCase before = job.spec.memory_case();
  RETURN_IF_REFUSED(Size<kSetter>(job, given));
  const bool one_is_variable =
      (job.source == Job::Source::kEnvironment) != (job.memory_source == Job::Source::kEnvironment);
  if (before != Spec::MEMORY_NOT_SET && before != job.spec.memory_case() && !one_is_variable) {
    job.memory_conflict = true;
  }
  job.memory_source = job.source;
  return {};
}

Verdict Nodes(Job& job, const Given& given) {
  if (given.value.find_first_of(",:") != std::string::npos) {
    return Unsupported("--nodes with a list of sizes").Hint("write MIN-MAX, or one number");
  }
  if (!SetNodeRange(job.spec, given.value)) {
    return Verdict::Error("\"{}\" is not a valid node count", given.value)
        .WithStatus(kBadValueStatus);
  }
  if (job.spec.max_nodes() >= job.spec.min_nodes()) return {};
  return Verdict::Error("Maximum node count {} is less than minimum node count {}",
                        job.spec.max_nodes(), job.spec.min_nodes())
      .WithStatus(kBadValueStatus);
}

Verdict NodeList(Job& job, const Given& given) {
  // A path names a file of nodes.
  job.node_file = given.value.find('/') == std::string::npos ? "" : given.value;
  return Text<&Spec::mutable_required_nodes>(job, given);
}

Verdict Distribution(Job& job, const Given& given) {
  std::string text = given.value;
  if (StartsWithIgnoringCase(text, "plane") && text.find('=') == std::string::npos) {
    text.insert(std::strlen("plane"), fmt::format("={}", Variable("SLURM_DIST_PLANESIZE")));
  }
  if (SetDistribution(job.spec, text)) return {};
  if (!StartsWithIgnoringCase(text, "plane")) return Invalid(given);
  return Verdict::Error("Invalid plane size or size not specified") + Invalid(given);
}

Verdict Exclusive(Job& job, const Given& given) {
  const std::string kind = ToLower(given.value);
  if (kind == "mcs" || kind == "topo") return Unsupported("--exclusive=" + kind);
  if (kind == "user") return Set<&Spec::set_sharing, Spec::SHARING_EXCLUSIVE_USER>(job, given);
  if (!kind.empty() && !ListContains("exclusive,node,1,yes", kind)) return Invalid(given);
  return Set<&Spec::set_sharing, Spec::SHARING_EXCLUSIVE>(job, given);
}

Verdict OpenMode(Job& job, const Given& given) {
  const bool append = StartsWithIgnoringCase(given.value, "a");
  if (!append && !StartsWithIgnoringCase(given.value, "t")) return Invalid(given);
  job.spec.set_open_mode(append ? Spec::OPEN_MODE_APPEND : Spec::OPEN_MODE_TRUNCATE);
  return {};
}

Verdict Nice(Job& job, const Given& given) {
  const std::string_view text = std::string_view(given.value).substr(given.value.starts_with('+'));
  const auto nice = text.empty() ? kDefaultNice : ParseNumber<int64_t>(text);
  if (!nice || *nice < -kMaxNice || *nice > kMaxNice) return Invalid(given);
  job.spec.set_nice(static_cast<int32_t>(*nice));
  return {};
}

Verdict Priority(Job& job, const Given& given) {
  const auto priority =
      EqualsIgnoringCase(given.value, "TOP") ? kTopPriority : ParseNumber<uint32_t>(given.value);
  if (!priority || *priority > kTopPriority) return Invalid(given);
  job.spec.set_priority(*priority);
  return {};
}

Verdict NoKill(Job& job, const Given& given) {
  const std::string word = ToLower(given.value);
  const bool off = word == "off" || word == "no";
  if (!off && !word.empty() && !ListContains("set,on,yes,1", word)) return Invalid(given);
  job.spec.set_no_kill(!off);
  return {};
}

Verdict Requeue(Job& job, const Given& given) {
  if (EqualsIgnoringCase(given.value, "expedite")) return Unsupported("--requeue=expedite");
  if (!given.value.empty() && ParseYesNo(given.value) != true) return Invalid(given);
  job.spec.set_requeue(true);
  return {};
}

Verdict SwitchWait(Job& job, const Given& given) {
  return SetSwitchWait(job.spec, given.value) ? Verdict() : Invalid({"switches"});
}

Verdict OnlyForRoot(const Given& given) {
  if (getuid() == 0) return {};
  return Verdict::Error("--{} only permitted by root user", given.name).WithStatus(kBadValueStatus);
}

Verdict Owner(Job& job, const Given& given) {
  RETURN_IF_REFUSED(OnlyForRoot(given));
  const auto user = FindUser(given.value);
  if (!user) return Invalid(given);
  job.spec.set_uid(user->uid);
  if (!job.spec.has_gid()) job.spec.set_gid(user->gid);
  return {};
}

Verdict Group(Job& job, const Given& given) {
  RETURN_IF_REFUSED(OnlyForRoot(given));
  const auto gid = FindGroup(given.value);
  if (!gid) return Invalid(given);
  job.spec.set_gid(*gid);
  return {};
}

Verdict Gres(Job& job, const Given& given) {
  if (given.value != "help" && given.value != "list") return Store<&Job::gres>(job, given);
  Print("Valid gres options are:\nNAME[[:type]:count], with the names that `sinfo -o %G` shows\n");
  return Verdict::Exit(0);
}

Verdict GresFlags(Job&, const Given& given) {
  for (const std::string_view flag : SplitList(given.value)) {
    // Sluice does not tie devices to cores, which is what these two ask for.
    if (ListContains("disable-binding,multiple-tasks-per-sharing", flag)) continue;
    if (!ListContains("enforce-binding,one-task-per-sharing,allow-task-sharing", flag)) {
      return Invalid(given);
    }
    return Unsupported(fmt::format("--gres-flags={}", flag));
  }
  return {};
}

Verdict Hint(Job& job, const Given& given) {
  constexpr std::string_view kHints = "compute_bound,memory_bound,multithread,nomultithread";
  if (given.value == "help") {
    PrintLine("Application hints: {}", kHints);
    return Verdict::Exit(0);
  }
  for (const std::string_view word : SplitList(given.value)) {
    if (ListContains(kHints, word)) continue;
    return Verdict::Error("unrecognized --hint argument \"{}\", see --hint=help", word);
  }
  return Store<&Job::hint>(job, given);
}

// For an option that says how steps are to run, and does nothing to the allocation.
Verdict ForSteps(Job& job, const Given& given) {
  std::string variable = "SLURM_" + ToUpper(given.name);
  std::ranges::replace(variable, '-', '_');
  job.variables[variable] = given.value;
  return {};
}

// "[quiet|verbose,][prefer,]TYPE[:LIST]". The script is also given the parts one by one.
Verdict MemoryBinding(Job& job, const Given& given) {
  const auto [words, list] = SplitOnce(given.value, ':');
  std::erase_if(job.variables,
                [](const auto& entry) { return entry.first.starts_with("SBATCH_MEM_BIND"); });
  const auto set = [&job](std::string_view suffix, std::string_view value) {
    job.variables[fmt::format("SBATCH_MEM_BIND{}", suffix)] = value;
  };
  set("", given.value);
  set("_VERBOSE", "quiet");
  if (list) set("_LIST", *list);
  for (const std::string_view word : SplitList(words)) {
    if (ListContains("v,verbose", word)) {
      set("_VERBOSE", "verbose");
    } else if (ListContains("p,prefer", word)) {
      set("_PREFER", "prefer");
    } else if (ListContains(list ? "map_mem,mask_mem" : "no,none,rank,local", word)) {
      set("_TYPE", word == "no" ? "none" : word);
    } else if (!ListContains("q,quiet,sort,nosort", word)) {
      return Invalid(given).Hint("write none, rank, local, map_mem:LIST or mask_mem:LIST");
    }
  }
  return ForSteps(job, given);
}

Verdict Profile(Job& job, const Given& given) {
  return EqualsIgnoringCase(given.value, "none") ? Verdict() : Refuse(job, given);
}

// clang-format off
constexpr Option<Job> kRows[] = {
  {"job-name", 'J', "NAME", "SBATCH_JOB_NAME", "name the job", Text<&Spec::mutable_name>},
  {"partition", 'p', "LIST", "SBATCH_PARTITION", "run in one of these partitions",
   Text<&Spec::mutable_partition>},
  {"account", 'A', "NAME", "SBATCH_ACCOUNT", "charge this account", Text<&Spec::mutable_account>},
  {"qos", 'q', "NAME", "SBATCH_QOS", "use this quality of service", Text<&Spec::mutable_qos>},
  {"wckey", 0, "KEY", "SBATCH_WCKEY", "label the job for reports", Text<&Spec::mutable_wckey>},
  {"comment", 0, "TEXT", "", "attach a note", Text<&Spec::mutable_comment>},
  {"extra", 0, "TEXT", "", "attach text for the site's own tools", Text<&Spec::mutable_extra>},
  {"reservation", 0, "LIST", "SBATCH_RESERVATION", "run in a reservation",
   Text<&Spec::mutable_reservation>},
  {"array", 'a', "INDEXES", "SBATCH_ARRAY_INX", "run once for each index, as in 1-99:2%10",
   Text<&Spec::mutable_array>},

  {"time", 't', "TIME", "SBATCH_TIMELIMIT", "end the job after so long",
   Length<&Spec::set_time_limit>},
  {"time-min", 0, "TIME", "", "accept as little as this to start sooner",
   Length<&Spec::set_time_min>},
  {"begin", 'b', "WHEN", "", "start no earlier", Moment<&Spec::set_begin_time>},
  {"deadline", 0, "WHEN", "", "run only if the job can end by then", Moment<&Spec::set_deadline>},
  {"dependency", 'd', "LIST", "", "wait for other jobs, as in afterok:7",
   Text<&Spec::mutable_dependency>},
  {"kill-on-invalid-dep", 0, "yes|no", "", "cancel the job if its dependency fails",
   YesNo<&Spec::set_kill_on_invalid_dependency>},
  {"hold", 'H', "", "", "wait for `scontrol release`", Set<&Spec::set_hold, true>},
  {"nice", 0, "[N]", "", "lower the priority", Nice},
  {"priority", 0, "N|TOP", "", "fix the priority (operators only)", Priority},
  {"requeue", 0, "[yes]", "SBATCH_REQUEUE", "let the job be run again", Requeue},
  {"no-requeue", 0, "", "SBATCH_NO_REQUEUE", "never run it again", Set<&Spec::set_requeue, false>},
  {"no-kill", 'k', "[off]", "SBATCH_NO_KILL", "go on when a node fails", NoKill},
  {"signal", 0, "SIG[@SECONDS]", "SBATCH_SIGNAL", "warn before the limit; B:SIG warns the script",
   Parsed<SetWarning>},

  {"nodes", 'N', "MIN[-MAX]", "", "number of nodes", Nodes},
  {"ntasks", 'n', "N", "", "number of tasks", Count<&Spec::set_tasks>},
  {"cpus-per-task", 'c', "N", "", "CPUs for each task", Count<&Spec::set_cpus_per_task>},
  {"ntasks-per-node|tasks-per-node", 0, "N", "", "tasks on each node",
   Count<&Spec::set_tasks_per_node>},
  {"ntasks-per-socket", 0, "N", "", "most tasks on a socket", Count<&Spec::set_tasks_per_socket>},
  {"ntasks-per-core", 0, "N", "", "most tasks on a core", Count<&Spec::set_tasks_per_core>},
  {"ntasks-per-gpu", 0, "N", "", "tasks for each GPU", Count<&Spec::set_tasks_per_gpu>},
  {"mincpus", 0, "N", "", "least CPUs on each node", Count<&Spec::set_min_cpus_per_node>},
  {"sockets-per-node", 0, "N", "", "only nodes with so many sockets",
   Count<&Spec::set_sockets_per_node>},
  {"cores-per-socket", 0, "N", "", "only sockets with so many cores",
   Count<&Spec::set_cores_per_socket>},
  {"threads-per-core", 0, "N", "SBATCH_THREADS_PER_CORE", "use so many threads of each core",
   Count<&Spec::set_threads_per_core>},
  {"extra-node-info", 'B', "S[:C[:T]]", "", "the three above at once", Parsed<SetNodeShape>},
  {"hint", 0, "KIND", "SBATCH_HINT|SLURM_HINT", "choose threads by the kind of work", Hint},
  {"distribution", 'm', "METHOD", "SBATCH_DISTRIBUTION", "lay tasks out in blocks or in turn",
   Distribution},
  {"overcommit", 'O', "", "SBATCH_OVERCOMMIT", "allow more tasks than CPUs",
   Set<&Spec::set_overcommit, true>},
  {"exclusive", 0, "[user]", "SBATCH_EXCLUSIVE", "share no node with other jobs or users",
   Exclusive},
  {"oversubscribe", 's', "", "", "share CPUs where the partition allows",
   Set<&Spec::set_sharing, Spec::SHARING_OVERSUBSCRIBE>},
  {"mem", 0, "SIZE", "SBATCH_MEM_PER_NODE", "memory on each node; 0 is all of it",
   Memory<&Spec::set_memory_per_node>},
  {"mem-per-cpu", 0, "SIZE", "SBATCH_MEM_PER_CPU", "memory for each CPU",
   Memory<&Spec::set_memory_per_cpu>},
  {"mem-per-gpu", 0, "SIZE", "SBATCH_MEM_PER_GPU", "memory for each GPU",
   Memory<&Spec::set_memory_per_gpu>},
  {"tmp", 0, "SIZE", "", "only nodes with so much scratch disk", Size<&Spec::set_tmp_per_node>},
  {"gres", 0, "LIST", "SBATCH_GRES", "generic resources on each node, as in gpu:2", Gres},
  {"gpus", 'G', "N|TYPE:N", "SBATCH_GPUS", "GPUs in all", Gpus<&Spec::mutable_tres_per_job>},
  {"gpus-per-node", 0, "N|TYPE:N", "SBATCH_GPUS_PER_NODE", "GPUs on each node",
   Store<&Job::gpus_per_node>},
  {"gpus-per-socket", 0, "N|TYPE:N", "SBATCH_GPUS_PER_SOCKET", "GPUs on each socket",
   Gpus<&Spec::mutable_tres_per_socket>},
  {"gpus-per-task", 0, "N|TYPE:N", "SBATCH_GPUS_PER_TASK", "GPUs for each task",
   Store<&Job::gpus_per_task>},
  {"cpus-per-gpu", 0, "N", "SBATCH_CPUS_PER_GPU", "CPUs for each GPU",
   Count<&Spec::set_cpus_per_gpu>},
  {"tres-per-task", 0, "LIST", "SBATCH_TRES_PER_TASK", "for each task, as in cpu=4,gres/gpu=1",
   Store<&Job::tres_per_task>},
  {"licenses", 'L', "LIST", "", "licenses, as in matlab:2", Text<&Spec::mutable_licenses>},

  {"nodelist", 'w', "HOSTS", "", "use these nodes", NodeList},
  {"nodefile", 'F', "FILE", "", "use the nodes in this file", Store<&Job::node_file>},
  {"exclude", 'x', "HOSTS", "", "keep off these nodes", Text<&Spec::mutable_excluded_nodes>},
  {"constraint", 'C', "FEATURES", "SBATCH_CONSTRAINT", "only nodes with these features",
   Text<&Spec::mutable_constraint>},
  {"prefer", 0, "FEATURES", "", "nodes with these features if they are free",
   Text<&Spec::mutable_prefer>},
  {"batch", 0, "FEATURES", "SBATCH_BATCH", "features of the node that runs the script",
   Text<&Spec::mutable_batch_constraint>},
  {"contiguous", 0, "", "", "only consecutive nodes", Set<&Spec::set_contiguous, true>},
  {"spread-job", 0, "", "SBATCH_SPREAD_JOB", "use as many nodes as possible",
   Set<&Spec::set_spread, true>},
  {"use-min-nodes", 0, "", "SBATCH_USE_MIN_NODES", "take the fewest nodes of a range",
   Set<&Spec::set_use_min_nodes, true>},
  {"switches", 0, "N[@TIME]", "SBATCH_REQ_SWITCH", "wait so long for nodes on N switches",
   Parsed<SetSwitches>},
  {"", 0, "TIME", "SBATCH_WAIT4SWITCH", "", SwitchWait},
  {"wait-all-nodes", 0, "0|1", "SBATCH_WAIT_ALL_NODES", "start when every node is ready",
   YesNo<&Spec::set_wait_all_nodes>},

  {"chdir", 'D', "DIR", "", "run in this directory", Text<&Spec::mutable_work_dir>},
  {"input", 'i', "PATTERN", "SBATCH_INPUT", "standard input", Stream<&Spec::mutable_stdin_path>},
  {"output", 'o', "PATTERN", "SBATCH_OUTPUT", "standard output; slurm-%j.out by default",
   Stream<&Spec::mutable_stdout_path>},
  {"error", 'e', "PATTERN", "SBATCH_ERROR", "standard error; with the output by default",
   Stream<&Spec::mutable_stderr_path>},
  {"open-mode", 0, "append|truncate", "SBATCH_OPEN_MODE", "how to open those files", OpenMode},
  {"export", 0, "ALL|NONE|NIL|LIST", "SBATCH_EXPORT", "which variables the job gets",
   Store<&Job::exports>},
  {"export-file", 0, "FILE|FD", "", "take the variables from here", Store<&Job::export_file>},
  {"get-user-env", 0, "[MODE]", "SBATCH_GET_USER_ENV", "start from a login's variables",
   Set<&Spec::set_login_environment, true>},
  {"propagate", 0, "[LIMITS]", "", "which resource limits the job gets", Store<&Job::propagate>},
  {"mail-type", 0, "EVENTS", "", "send mail at BEGIN, END, FAIL, ALL...", Parsed<AddMailEvents>},
  {"mail-user", 0, "ADDRESS", "", "send it here", Text<&Spec::mutable_mail_user>},
  {"uid", 0, "USER", "", "submit as this user (root only)", Owner},
  {"gid", 0, "GROUP", "", "submit with this group (root only)", Group},

  {"wrap", 0, "COMMAND", "", "run this shell command in place of a script", Store<&Job::wrap>},
  {"wait", 'W', "", "SBATCH_WAIT", "return when the job ends, with its status", Store<&Job::wait>},
  {"test-only", 0, "", "", "only say when the job would start", Store<&Job::test_only>},
  {"parsable", 0, "", "", "print only the job's id", Store<&Job::parsable>},
  {"quiet", 'Q', "", "", "print only errors", Store<&Job::quiet>},
  {"verbose", 'v', "", "SBATCH_DEBUG", "show warnings and hints in any case", Store<&Job::verbose>},
  {"clusters|cluster", 'M', "NAME", "SBATCH_CLUSTERS|SLURM_CLUSTERS", "must name this cluster",
   Store<&Job::clusters>},
  {"ignore-pbs", 0, "", "SBATCH_IGNORE_PBS", "pass over #PBS and #BSUB lines",
   Store<&Job::ignore_pbs>},

  {"gres-flags", 0, "FLAGS", "SBATCH_GRES_FLAGS", "", GresFlags},
  {"gpu-bind", 0, "TYPE", "SBATCH_GPU_BIND", "", ForSteps},
  {"mem-bind", 0, "TYPE", "SBATCH_MEM_BIND", "", MemoryBinding},
  {"tres-bind", 0, "TYPE", "SBATCH_TRES_BIND", "", ForSteps},
  {"acctg-freq", 0, "LIST", "SBATCH_ACCTG_FREQ", "", Ignore},
  {"delay-boot", 0, "TIME", "SBATCH_DELAY_BOOT", "", Ignore},
  {"profile", 0, "TYPES", "SBATCH_PROFILE", "", Profile},
  {"bb", 0, "SPEC", "SBATCH_BURST_BUFFER", "", Refuse},
  {"bbf", 0, "FILE", "", "", Refuse},
  {"cluster-constraint", 0, "LIST", "", "", Refuse},
  {"consolidate-segments", 0, "", "SBATCH_CONSOLIDATE_SEGMENTS", "", Refuse},
  {"container", 0, "PATH", "SBATCH_CONTAINER", "", Refuse},
  {"container-id", 0, "ID", "SBATCH_CONTAINER_ID", "", Refuse},
  {"container-type", 0, "TYPE", "SBATCH_CONTAINER_TYPE", "", Refuse},
  {"context", 0, "LABEL", "", "", Refuse},
  {"core-spec", 'S', "N", "SBATCH_CORE_SPEC", "", Refuse},
  {"cpu-freq", 0, "SPEC", "", "", Refuse},
  {"external", 0, "", "", "", Refuse},
  {"gpu-freq", 0, "SPEC", "SBATCH_GPU_FREQ", "", Refuse},
  {"mcs-label", 0, "LABEL", "", "", Refuse},
  {"mem-update", 0, "SPEC", "", "", Refuse},
  {"network", 0, "SPEC", "SBATCH_NETWORK", "", Refuse},
  {"oom-kill-step", 0, "[0|1]", "", "", Refuse},
  {"power", 0, "FLAGS", "SBATCH_POWER", "", Refuse},
  {"reboot", 0, "", "", "", Refuse},
  {"resources", 0, "LIST", "", "", Refuse},
  {"resv-ports", 0, "[N]", "", "", Refuse},
  {"segment", 0, "N", "SBATCH_SEGMENT_SIZE", "", Refuse},
  {"spread-segments", 0, "", "SBATCH_SPREAD_SEGMENTS", "", Refuse},
  {"stepmgr", 0, "", "", "", Ignore},
  {"thread-spec", 0, "N", "SBATCH_THREAD_SPEC", "", Refuse},
  {"x11", 0, "[TARGET]", "", "", Refuse},
};
// clang-format on

}  // namespace

Verdict Invalid(const Given& given) {
  return Verdict::Error("Invalid --{} specification", given.name).WithStatus(kBadValueStatus);
}

Verdict NotANumber(const Given& given) {
  return Verdict::Error("Invalid numeric value \"{}\" for --{}.", given.value, given.name);
}

std::span<const Option<JobOptions>> JobOptionRows() { return kRows; }

}  // namespace sluice::cli
