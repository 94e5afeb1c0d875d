#include "ctld/core/orders.h"

#include "common/base/strings.h"
#include "ctld/core/controller_prolog.h"
#include "ctld/core/het_job.h"
#include "ctld/core/topology.h"

namespace sluice::core {
namespace {

constexpr size_t kMaxBacklog = 1000;

bool RunsPrologEverywhere(const Settings& settings, const JobRecord& job) {
  return settings.prolog_flags.Has("Alloc") || settings.prolog_flags.Has("Contain") ||
         job.spec->wait_all_nodes();
}

Time EndByLimit(const State& state, const JobRecord& job) {
  if (job.status.end_time() == 0) return sched::kNever;
  const Time end = FromUnix(job.status.end_time());
  if (job.status.preempt_time() != 0) return end;
  const Partition* partition = state.inventory.FindPartition(job.status.partition());
  const uint32_t extra = partition != nullptr && partition->spec.has_over_time_limit()
                             ? partition->spec.over_time_limit()
                             : state.settings().over_time_limit;
  return extra == kUnlimited ? sched::kNever : end + Minutes{extra};
}

}  // namespace

void Send(State& state, const Node& node, v1::NodeOrder order) {
  if (node.connected) state.effects.orders.push_back({node.name(), std::move(order)});
}

void SendOrKeep(State& state, Node& node, const v1::NodeOrder& order) {
  if (!node.connected && (order.has_signal() || order.has_notice()) &&
      node.backlog.size() < kMaxBacklog) {
    node.backlog.push_back(order);
  }
  Send(state, node, order);
}

v1::NodeOrder OrderFor(const JobRecord& job) {
  v1::NodeOrder order;
  order.mutable_attempt()->set_job_id(Raw(job.id));
  order.mutable_attempt()->set_number(job.status.restarts());
  return order;
}

void SendToNodes(State& state, const Job& job, const v1::NodeOrder& order) {
  for (int i = 0; i < job.status.shares_size(); ++i) {
    if (job.status.shares(i).released() || job.nodes[i] == kNoNode) continue;
    SendOrKeep(state, state.inventory.nodes[job.nodes[i]], order);
  }
}

void SendLaunches(State& state, const Job& job, int first_share, int count) {
  if (AwaitsControllerProlog(state, job)) return;
  const auto message = std::make_shared<v1::Job>(MessageOf(job));
  for (int share = first_share; share < first_share + count; ++share) {
    if (job.status.shares(share).released()) continue;
    const Node& node = state.inventory.nodes[job.nodes[share]];
    const bool runs_script = HasScript(job) && node.name() == job.status.batch_host();
    Order order{node.name(), OrderFor(job), message};
    v1::NodeOrder::Launch& launch = *order.message.mutable_launch();
    launch.set_run_prolog(runs_script || RunsPrologEverywhere(state.settings(), job));
    launch.set_await_release(!job.notes.run().unready().empty());
    launch.set_deadline(ShepherdDeadline(state, job));
    launch.set_topology_address(TopologyAddress(state, job.nodes[share]));
    if (runs_script) {
      order.script_hash = job.notes.script_hash();
      order.environment_hash = job.notes.environment_hash();
      for (const JobId other : ComponentsOf(state, job)) {
        if (other != job.id) *launch.add_more_components() = MessageOf(state.jobs.at(other));
      }
    }
    if (node.connected) state.effects.orders.push_back(std::move(order));
  }
}

bool AwaitsAllNodes(const Settings& settings, const JobRecord& job) {
  if (HasScript(job) && job.status.shares_size() == 1) return false;
  const std::string_view strays =
      settings.slurmd_parameters.Value("stray_processes").value_or("report");
  return (!settings.prolog.empty() && RunsPrologEverywhere(settings, job)) ||
         (job.status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE &&
          !EqualsIgnoringCase(strays, "report"));
}

Time KillTime(const State& state, const JobRecord& job) {
  if (!job.IsRunning()) return sched::kNever;
  const int64_t reservation_end = job.notes.run().reservation_end();
  return std::min(EndByLimit(state, job),
                  reservation_end != 0 ? FromUnix(reservation_end) : sched::kNever);
}

int64_t ShepherdDeadline(const State& state, const JobRecord& job) {
  const Time kill = KillTime(state, job);
  // Even with a short SlurmdTimeout, the controller's order should come first.
  const Duration margin = std::max(state.settings().slurmd_timeout, Duration{10});
  return kill == sched::kNever ? 0 : ToUnix(kill + margin);
}

}  // namespace sluice::core
