#include "tests/simulation/simulation.h"

#include "common/daemon/log.h"
#include "ctld/core/account_admin.h"
#include "ctld/core/job_control.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/submission.h"
#include "ctld/store/schema.h"
#include "ctld/store/sqlite.h"
#include "tests/ctld/test_controller.h"
#include "tests/simulation/controller.h"
#include "tests/simulation/daemon.h"

namespace sluice::simulation {
namespace {

using namespace std::chrono_literals;
using core::kAlice;
using core::kRoot;
using core::Proto;

constexpr int kNodes = 4;
constexpr int kRequests = 30;
constexpr Span kStorm = 5min;
constexpr Span kTimeToSettle = 3h;

constexpr std::string_view kConf = R"(
ClusterName=test
SlurmctldHost=ctl
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
MinJobAge=0
SlurmdTimeout=60
ReturnToService={}
PrologFlags={}
Licenses=seat:{}
PriorityDecayHalfLife=0
PriorityCalcPeriod=1
SchedulerParameters=requeue_delay=5
DependencyParameters=kill_invalid_depend
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=n[1-4] CPUs={} RealMemory={}
PartitionName=batch Nodes=ALL Default=YES DefaultTime=2
PartitionName=urgent Nodes=ALL PriorityTier=2 DefaultTime=2
)";

constexpr const char* kAccounts = R"(put {
  accounts { name: 'lab' } associations { cluster: 'test' account: 'lab' parent: 'root' }
  users { name: 'alice' } associations { cluster: 'test' account: 'lab' user: 'alice' } })";

struct Host {
  Machine machine;
  std::unique_ptr<Daemon> daemon;
  Span cut_until{0};
};

class Simulation {
 public:
  Simulation(uint64_t seed, Bug bug) : world_(seed, bug) {
    const int64_t return_to_service = world_.Between(0, 2);
    site_.conf = fmt::format(kConf, return_to_service, world_.OneIn(2) ? "Alloc" : "Serial",
                             kLicenses, kCpusPerNode, kMemoryPerNode);
    site_.database = *store::OpenSqlite(":memory:");
    INVARIANT(store::Migrate(*site_.database, "test").ok());
    for (int i = 1; i <= kNodes; ++i)
      hosts_.push_back(Host{Machine(world_, judge_, fmt::format("n{}", i))});
  }

  Outcome Run() {
    KeepUp();
    Insist(
        [](core::State& state) {
          std::ignore = core::ChangeAccounts(state, kRoot, Proto<v1::AccountChange>(kAccounts));
        },
        [this] {
          for (int i = 0; i < kRequests; ++i)
            world_.After(world_.UpTo(kStorm), [this, i] { Request(i); });
        });
    Strike();
    while (judge_.violation().empty() && !IsSettled()) {
      world_.Step();
      if (world_.now() > kStorm + kTimeToSettle) judge_.Fail("stuck: not all has ended");
    }
    return {judge_.violation(), world_.fingerprint(), world_.tally};
  }

 private:
  bool IsSettled() {
    return world_.is_calm() && answered_ == kRequests && judge_.AllDone() && judge_.AllEmpty() &&
           std::ranges::all_of(hosts_,
                               [](Host& host) { return host.machine.AttemptFolders().empty(); });
  }

  // As systemd would.
  void KeepUp() {
    std::erase_if(controllers_, [](const auto& each) { return !each->is_alive(); });
    if (leader_.expired()) Elect();
    for (Host& host : hosts_) {
      if (host.daemon || (world_.now() > 0s && !world_.OneIn(3))) continue;
      host.daemon = std::make_unique<Daemon>(world_, host.machine, folder_ / host.machine.name(),
                                             [this, &host] { return Dial(host); });
    }
    world_.After(world_.UpTo(world_.Mishap(100) ? 90s : 3s), [this] { KeepUp(); });
  }

  void Elect() { leader_ = controllers_.emplace_back(std::make_shared<Controller>(site_)); }

  Controller* AnyController() {
    if (controllers_.empty()) return nullptr;
    Controller& one = *controllers_[world_.Between(0, std::ssize(controllers_) - 1)];
    return one.is_alive() ? &one : nullptr;
  }

  std::shared_ptr<Stream> Dial(const Host& host) {
    Controller* const controller = AnyController();
    if (controller == nullptr || world_.now() < host.cut_until) return nullptr;
    auto stream = std::make_shared<Stream>(world_);
    controller->Accept(stream);
    return stream;
  }

  // As a command does, it asks until it has an answer.
  void Insist(const Controller::Action& action, const Task& then) {
    const auto answered = std::make_shared<bool>(false);
    if (const std::shared_ptr<Controller> leader = leader_.lock()) {
      leader->Turn(action, [answered, then] {
        *answered = true;
        then();
      });
    }
    world_.After(4s, [=, this] {
      if (!*answered) Insist(action, then);
    });
  }

  std::string AnySpec(int number) {
    std::string spec = fmt::format("name: 'r{}' work_dir: '/' ", number);
    spec += fmt::format("comment: '{}", world_.Between(0, world_.OneIn(8) ? 200 : 25));
    spec += fmt::format(":{}' ", world_.OneIn(5) ? 3 : 0);
    spec += fmt::format("cpus_per_task: {} ", world_.Between(1, kCpusPerNode));
    const std::pair<int, std::string> options[] = {
        {4, "min_nodes: 2 "},
        {10, "no_kill: true "},
        {8, "sharing: SHARING_EXCLUSIVE "},
        {4, "memory_per_node: 2500 "},
        {4, "licenses: 'seat' "},
        {8, "requeue: false "},
        {8, "partition: 'urgent' "},
        {8, "array: '1-4%2' "},
        {6, last_job_ == 0 ? "" : fmt::format("dependency: 'afterok:{}' ", last_job_)}};
    for (const auto& [one_in, option] : options) spec += world_.OneIn(one_in) ? option : "";
    return spec;
  }

  void Request(int number) {
    core::Submission submission{.owner = kAlice, .script_hash = "s", .environment_hash = "e"};
    *submission.request.mutable_spec() = Proto<v1::JobSpec>(AnySpec(number));
    submission.request.mutable_script()->set_text("#!/bin/sh\n");
    submission.request.set_request_id(fmt::to_string(number));
    const auto id = std::make_shared<uint32_t>();
    Insist(
        [=](core::State& state) {
          const Result<v1::SubmitReply> reply = core::Submit(state, kAlice, submission);
          *id = reply.ok() ? reply->job_id() : 0;
        },
        [=, this] {
          ++answered_;
          if (*id == 0) return;
          ++world_.tally["confirmed job"];
          judge_.Confirmed(JobId{last_job_ = *id});
          if (world_.OneIn(5)) world_.After(world_.UpTo(30s), [=, this] { Meddle(*id); });
        });
  }

  template <typename Reply, typename Message>
  void Call(Reply (*function)(core::State&, const core::Caller&, const Message&),
            const std::string& request) {
    if (Controller* const controller = AnyController()) {
      controller->Turn([&](core::State& state) {
        std::ignore = function(state, kRoot, Proto<Message>(request));
      });
    }
  }

  void Meddle(uint32_t job) {
    const std::string request = fmt::format("filter {{ jobs {{ id: {} }} }}", job);
    world_.OneIn(2) ? Call(&core::SignalJobs, request) : Call(&core::RequeueJobs, request);
  }

  void Mend() {
    for (const Host& host : hosts_)
      Call(&core::UpdateNodes,
           fmt::format("nodes: '{}' change: CHANGE_RESUME", host.machine.name()));
    Call(&core::ReleaseJobs, fmt::format("uids: {} states: JOB_PENDING", kAlice.uid));
    if (world_.is_calm()) world_.After(1min, [this] { Mend(); });
  }

  void Strike() {
    if (world_.now() >= kStorm) {
      world_.Calm();
      for (Host& host : hosts_) host.machine.is_full = false;
      return Mend();
    }
    Host& host = hosts_[world_.Between(0, kNodes - 1)];
    Machine& machine = host.machine;
    const std::pair<std::string_view, Task> faults[] = {
        {"controller crash", [&] { controllers_.clear(); }},
        {"change of leader",
         [&] {
           // The old one is not told, and goes on for a while.
           world_.After(world_.UpTo(40s), [old = leader_] {
             if (const auto controller = old.lock()) controller->Die();
           });
           Elect();
           const auto break_links = [this] {
             for (Host& each : hosts_) {
               if (each.daemon && world_.OneIn(2)) each.daemon->BreakLink(1s);
             }
           };
           break_links();
           // So that some node meets the old leader after the new one.
           world_.After(4s, break_links);
         }},
        {"daemon crash", [&] { host.daemon.reset(); }},
        {"reboot",
         [&] {
           host.daemon.reset();
           machine.Reboot();
           if (world_.OneIn(2)) std::filesystem::remove(folder_ / machine.name());
         }},
        {"cut link",
         [&] {
           host.cut_until = world_.now() + world_.UpTo(world_.OneIn(3) ? 150s : 10s);
           if (host.daemon) host.daemon->BreakLink(20s);
         }},
        {"shepherd", [&] { machine.KillAShepherd(); }},
        {"spool", [&] { machine.is_full = world_.OneIn(2); }},
        {"node's clock", [&] { machine.skew += Duration{world_.Between(-100, 100)}; }},
        {"controller's clock", [&] { site_.skew += Duration{world_.Between(-100, 100)}; }},
        {"node set down",
         [&] {
           Call(&core::UpdateNodes,
                fmt::format("nodes: '{}' change: CHANGE_DOWN reason: 'test'", machine.name()));
         }},
        {"mending", [&] { Mend(); }},
        {"mending", [&] { Mend(); }},
    };
    const auto& [name, strike] = faults[world_.Between(0, std::ssize(faults) - 1)];
    world_.Note(fmt::format("FAULT {} ({})", name, machine.name()));
    ++world_.tally[std::string(name)];
    strike();
    world_.After(world_.UpTo(12s), [this] { Strike(); });
  }

  const ScratchFolder folder_;
  World world_;
  Judge judge_{world_};
  Site site_{world_, judge_};
  std::deque<Host> hosts_;
  std::vector<std::shared_ptr<Controller>> controllers_;
  std::weak_ptr<Controller> leader_;
  int answered_ = 0;
  uint32_t last_job_ = 0;
};

}  // namespace

Outcome Simulate(uint64_t seed, Bug bug) {
  log::SetLevel(log::Level::kQuiet);
  return Simulation(seed, bug).Run();
}

}  // namespace sluice::simulation
