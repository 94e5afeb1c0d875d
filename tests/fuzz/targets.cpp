#include "tests/fuzz/targets.h"

#include "cli/options/batch_script.h"
#include "cli/options/components.h"
#include "common/base/strings.h"
#include "common/config/review.h"
#include "common/notation/hostlist.h"
#include "common/notation/size.h"
#include "common/notation/time.h"
#include "ctld/core/configure.h"
#include "ctld/core/constraint.h"
#include "ctld/core/dependency.h"
#include "ctld/core/submission.h"
#include "ctld/sim/trace.h"
#include "noded/mpi/server.h"

namespace sluice::fuzz {
namespace {

constexpr Time kNow = FromUnix(1'893'974'400);

// Form feeds part the files.
bool Configuration(std::string_view input) {
  std::map<std::string, std::string> files;
  for (const char* name : {"slurm.conf", "gres.conf", "topology.conf", "cgroup.conf",
                           "job_container.conf", "more.conf"}) {
    const auto [text, rest] = SplitOnce(input, '\f');
    files[name] = text;
    if (!rest) break;
    input = *rest;
  }
  const Result<Config> config = ParseConfig(files);
  const conf::Review review = conf::ReviewConfig(conf::Files(files), "slurm.conf");
  INVARIANT(config.ok() || !review.errors.empty());
  return config.ok() && core::Restore(*config, {}, 0, kNow).ok();
}

bool Hostlist(std::string_view input) {
  const std::optional<IndexSet> set = IndexSet::Parse(input);
  if (set) INVARIANT(IndexSet::Parse(set->ToString()) == set);
  const auto names = ExpandHostlist(input);
  // More would only take long.
  if (names.ok() && names->size() < 10'000)
    INVARIANT(*ExpandHostlist(FoldHostlist(*names)) == *names);
  return names.ok();
}

bool Directives(std::string_view input) {
  static constexpr cli::Syntax kSyntax{.stops_at_operand = true};
  static const cli::JobTable table(kSyntax, cli::JobOptionRows());
  std::string script(input);
  cli::Directives directives;
  if (!cli::CleanScript(script).ok() || !ReadDirectives(script, "job", true, directives).ok())
    return false;
  INVARIANT(directives.words.size() == directives.lines.size());
  cli::JobOptions options;
  std::vector<cli::ComponentWords> components;
  if (!SplitComponents(table, directives.words, "hetjob", false, components, options).ok())
    return false;
  // It would be opened.
  options.node_file.clear();
  return FinishJobOptions(options).ok();
}

bool Times(std::string_view input) {
  const std::optional<Duration> length = ParseDuration(input);
  if (length) INVARIANT(ParseDuration(FormatDuration(*length)) == length);
  const std::optional<uint32_t> minutes = ParseMinutes(input);
  if (minutes) INVARIANT(ParseMinutes(FormatMinutes(*minutes)) == minutes);
  const std::optional<Mebibytes> memory = ParseMemory(input);
  if (memory) INVARIANT(!FormatMemory(*memory).empty());
  const std::optional<int64_t> count = ParseCount(input);
  if (count) INVARIANT(ParseCount(FormatCount(*count)) == count);
  const Result<Time> moment = ParseTime(input, kNow);
  if (moment.ok()) INVARIANT(!FormatTime(*moment).empty());
  return ParseTime(input, kNow, Tense::kPast).ok() || length || memory;
}

// Jobs 1 and 2 wait, and so does the array 3.
const core::State& Cluster() {
  static const std::unique_ptr<core::State> cluster = [] {
    const Result<Config> config = ParseConfig({{"slurm.conf", R"(
      ClusterName=c
      SlurmctldHost=ctl
      NodeName=n[1-40] Features=a,b
      NodeName=m[1-40] Features=b,c,d
      PartitionName=p Nodes=ALL Default=YES)"}});
    std::unique_ptr<core::State> state = *core::Restore(*config, {}, 0, kNow);
    const core::Caller user{1001, 1001, "alice", "alice", {"alice"}};
    for (const char* array : {"", "", "1-9"}) {
      core::Submission submission{.owner = user};
      submission.request.mutable_script()->set_text("#!/bin/sh\n");
      submission.request.mutable_spec()->set_work_dir("/");
      submission.request.mutable_spec()->set_array(array);
      INVARIANT(core::Submit(*state, user, std::move(submission)).ok());
    }
    return state;
  }();
  return *cluster;
}

bool Constraints(std::string_view input) {
  return core::ParseConstraint(Cluster().inventory, input).ok();
}

bool Dependencies(std::string_view input) {
  for (const JobId id : MissingPrecedents(Cluster(), input))
    INVARIANT(!Cluster().jobs.contains(id));
  core::JobRecord job = Cluster().jobs.at(JobId{1});
  return SetDependency(Cluster(), input, job).ok();
}

// Two tasks take turns at each form feed.
bool Pmi(std::string_view input) {
  node::MpiWorld world;
  world.set_name("7.0");
  node::MpiWorld::Part& part = *world.add_parts();
  for (const uint32_t rank : {0, 1}) part.add_ranks(rank);
  mpi::Mesh mesh(world, 0, [](const node::FromMpiServer&) {});
  const auto server =
      MakePmiServer(mesh, [](size_t task, const std::string&) { INVARIANT(task < 2); });
  size_t turn = 0;
  for (const std::string_view bytes : Split(input, '\f')) {
    if (!server->Receive(turn++ % 2, bytes)) return false;
  }
  return true;
}

bool Traces(std::string_view input) {
  const Result<sim::Trace> trace = sim::ParseTrace(input);
  if (trace.ok()) INVARIANT(std::ranges::is_sorted(trace->jobs, {}, &sim::TraceJob::submit));
  return trace.ok();
}

constexpr std::string_view kWholeConfiguration = R"(ClusterName=c # a comment
SlurmctldHost=ctl(10.0.0.1)
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=bf_window=60,max_script_size=100
PriorityType=priority/multifactor
PriorityWeightTRES=cpu=1,mem=2,gres/gpu=3
PriorityDecayHalfLife=7-0
Licenses=matlab:2,ansys
GresTypes=gpu
TopologyPlugin=topology/tree
NodeName=DEFAULT RealMemory=4000 Features="a,b"
NodeName=n[1-4] NodeAddr=10.0.0.[1-4] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 \
  Gres=gpu:a100:2 CpuSpecList=0-1 MemSpecLimit=100 Port=[7001-7004] Weight=3
NodeName=m1 CPUs=8 Boards=1 CoreSpecCount=1 State=DRAIN Reason="fan"
DownNodes=n4 State=DOWN
NodeSet=some Feature=a
Include more.conf
)"
                                                 "\fNodeName=n[1-4] Name=gpu Type=a100 "
                                                 "File=/dev/nvidia[0-1] Cores=0-3\n"
                                                 "\fSwitchName=s1 Nodes=n[1-4],m1\n"
                                                 "SwitchName=s0 Switches=s1 LinkSpeed=2\n"
                                                 "\fConstrainRAMSpace=yes\nAllowedRAMSpace=99.5\n"
                                                 "\fBasePath=/scratch/%n Dirs=/tmp\n"
                                                 "\fPartitionName=p Nodes=some,m1 Default=YES "
                                                 "MaxTime=1-0 OverSubscribe=FORCE:2 DefMemPerCPU=1 "
                                                 "TRESBillingWeights=\"CPU=1.0,Mem=0.25G\"\n";

}  // namespace

std::span<const Target> Targets() {
  static const Target targets[] = {
      {"config", Configuration, {kWholeConfiguration}},
      {"hostlist", Hostlist, {"n[1-3,5],rack[1-2]-gpu[01-04] login", "a9,a10,a011", "1-10,15"}},
      {"directives",
       Directives,
       {"#!/bin/sh\n#SBATCH -N2-4 -n8 -c2 -t 1-2:3 --mem=4G -J 'a b' -a 1-9:2%3 # why\n",
        "#!/bin/sh\r\n#SBATCH --gres=gpu:a:2 --signal=B:USR1@60 -m block:cyclic -B 2:2:1\r\n"
        "#SBATCH hetjob\r\n#SBATCH --begin=now+1hour --mail-type=END,FAIL --switches=1@5\r\n",
        "#!/bin/sh\n#SBATCH --tres-per-task=cpu=2,gres/gpu=1 --exclusive=user --nice=5 -L a:2\n",
        "#!/bin/sh\n#PBS -l nodes=2:ppn=4,walltime=1:00:00,mem=2gb\n#PBS -N x\n#BSUB -W 1:30\n"}},
      {"times",
       Times,
       {"1-02:03:04", "90", "UNLIMITED", "now+90minutes", "2031-02-03T04:05:06", "teatime",
        "tomorrow", "12/31/30", "4:30pm", "16G"}},
      {"constraints", Constraints, {"a&b", "(a|c)&b", "[a*1&(c&d)*2]", "[a|c]&b", "a*2,b"}},
      {"dependencies",
       Dependencies,
       {"afterok:2:3_4,singleton", "after:2+5?afternotok:3", "aftercorr:3", "afterany:3_*", "2"}},
      {"pmi",
       Pmi,
       {"cmd=init pmi_version=1 pmi_subversion=1\ncmd=put kvsname=7.0 key=k value=a b\n"
        "cmd=barrier_in\n\fcmd=barrier_in\ncmd=get kvsname=7.0 key=k\ncmd=get_maxes\n"
        "cmd=get_my_kvsname\ncmd=abort exitcode=3\ncmd=finalize\n",
        "cmd=init pmi_version=2 pmi_subversion=0\n13    cmd=fullinit;"
        "26    cmd=kvs-put;key=k;value=v;14    cmd=kvs-fence;18    cmd=kvs-get;key=k;"
        "37    cmd=info-getnodeattr;key=k;wait=TRUE;"
        "\fcmd=init pmi_version=2 pmi_subversion=0\n14    cmd=kvs-fence;"
        "35    cmd=info-putnodeattr;key=k;value=v;"}},
      {"traces",
       Traces,
       {"; MaxProcs: 100\n1 0 5 60 4 -1 2048 4 120 2048 1 7 1 -1 1 1 -1 -1\n"
        "2 9 0 10 1 -1 -1 1 -1 -1 1 8 1 -1 1 1 -1 -1\n",
        "JobID|User|Partition|Submit|Start|End|Elapsed|Timelimit|NCPUS|NNodes|ReqMem|AllocTRES\n"
        "7|al|p|2030-01-02T03:04:05|2030-01-02T03:05:05|2030-01-02T04:05:05|01:00:00|02:00:00|4|1|"
        "2G|cpu=4,mem=2G,gres/gpu=1\n"}},
  };
  return targets;
}

}  // namespace sluice::fuzz
