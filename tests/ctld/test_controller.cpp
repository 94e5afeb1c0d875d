#include "tests/ctld/test_controller.h"

#include "ctld/core/configure.h"
#include "ctld/core/cycle.h"
#include "ctld/core/job_control.h"
#include "ctld/core/job_listing.h"
#include "ctld/core/node_link.h"
#include "ctld/core/submission.h"

namespace sluice::core {
namespace {

constexpr std::string_view kConf = R"(
ClusterName=test
SlurmctldHost=ctl
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
MinJobAge=0
NodeName=n[1-4] CPUs=4 RealMemory=4000
PartitionName=batch Nodes=n[1-4] Default=YES DefaultTime=60
)";

template <typename T>
T Must(Result<T> result) {
  if (!result.ok()) InvariantBroken(result.refusal().ToString().c_str(), __FILE__, __LINE__);
  return *std::move(result);
}

}  // namespace

TestController::TestController(const std::string& extra) : conf_(std::string(kConf) + extra) {
  Crash();
}

void TestController::Crash() {
  const Time time = state_ ? now() : kTestEpoch;
  lose_orders_ = false;
  store_.reset();
  store_ = Must(place_.Open());
  state_ = Must(Restore(Must(ParseConfig({{"slurm.conf", conf_}})),
                        Must(store_->Load(Time{}, time)), 0, time));
  for (const Node& node : state_->inventory.nodes) {
    if (!nodes_[node.name()].silent) Reconnect(node.name());
  }
}

void TestController::Silence(const std::string& node) {
  nodes_.at(node).silent = true;
  Disconnect(*state_, node);
  Settle();
}

void TestController::Reconnect(const std::string& name, bool lost_spool) {
  FakeNode& node = nodes_.at(name);
  if (lost_spool) node = {node.incarnation + 1};
  node.silent = false;
  v1::Registration registration;
  registration.set_node(name);
  registration.set_incarnation(fmt::to_string(node.incarnation));
  *registration.mutable_hardware() =
      state_->inventory.nodes[*state_->inventory.FindNode(name)].config->hardware;
  for (const auto& [key, report] : node.attempts) *registration.add_attempts() = report;
  INVARIANT(Register(*state_, registration).ok());
  Settle();
}

void TestController::Settle() {
  for (bool busy = true; busy;) {
    Schedule(*state_, 1000);
    const Effects effects = TakeEffects(*state_);
    const Changes* const changes[] = {&effects.changes};
    if (!effects.changes.empty()) INVARIANT(store_->Commit(changes).ok());
    for (const Order& order : effects.orders) {
      if (!lose_orders_) Obey(order);
    }
    errands_.insert(errands_.end(), effects.errands.begin(), effects.errands.end());
    busy = HasWork(*state_) || !effects.orders.empty();
  }
}

void TestController::Obey(const Order& order) {
  const v1::NodeOrder& message = order.message;
  auto& attempts = nodes_.at(order.node).attempts;
  const std::pair key(JobId{message.attempt().job_id()}, message.attempt().number());
  if (message.has_ping()) Receive(*state_, order.node, Proto<v1::NodeMessage>("load {}"));
  if (message.has_forget()) attempts.erase(key);
  if (message.has_launch() && !attempts.contains(key)) {
    *attempts[key].mutable_attempt() = message.attempt();
    attempts[key].set_store_id(state_->store_id);
    if (!order.script_hash.empty()) ++starts_[key];
  }
  if (message.has_end_step() && !nodes_.at(order.node).silent) {
    // No srun ever comes to these nodes.
    v1::NodeMessage answer;
    *answer.mutable_step_report()->mutable_attempt() = message.attempt();
    answer.mutable_step_report()->set_step(message.end_step().step());
    answer.mutable_step_report()->set_cause(v1::StepReport::CAUSE_NOT_STARTED);
    Receive(*state_, order.node, answer);
  }
  if (message.has_terminate() && attempts.contains(key) && !slow_nodes_) {
    attempts[key].set_phase(v1::AttemptReport::PHASE_CLEAN);
    Report(order.node, attempts[key]);
  }
}

void TestController::Report(const std::string& node, const v1::AttemptReport& report) {
  v1::NodeMessage message;
  *message.mutable_report() = report;
  if (!nodes_.at(node).silent && !lose_orders_) Receive(*state_, node, message);
}

Result<JobId> TestController::TrySubmit(const std::string& spec, const Caller& caller,
                                        const std::string& request_id) {
  return SubmitAll({spec}, caller, request_id);
}

JobId TestController::SubmitHet(const std::vector<std::string>& specs) {
  return Must(SubmitAll(specs, kAlice, ""));
}

Result<JobId> TestController::SubmitAll(const std::vector<std::string>& specs, const Caller& caller,
                                        const std::string& request_id) {
  Submission submission{
      .owner = caller, .script_hash = "script", .environment_hash = "environment"};
  v1::SubmitRequest& request = submission.request;
  for (const std::string& spec : specs) {
    *(request.has_spec() ? request.add_more_components() : request.mutable_spec()) =
        Proto<v1::JobSpec>(spec + " work_dir: '/'");
  }
  request.mutable_script()->set_text("#!/bin/sh\n");
  request.set_request_id(request_id);
  const Result<v1::SubmitReply> reply = core::Submit(*state_, caller, std::move(submission));
  Settle();
  RETURN_IF_REFUSED(reply);
  return JobId{reply->job_id()};
}

JobId TestController::Submit(const std::string& spec, const Caller& caller) {
  return Must(TrySubmit(spec, caller));
}

void TestController::Cancel(JobId id) {
  Must(Call(&SignalJobs, fmt::format("filter {{ jobs {{ id: {} }} }}", id)));
}

void TestController::Exit(JobId id, int code, bool linger) {
  const v1::JobStatus& status = job(id).status;
  const std::string host = status.batch_host();
  const auto attempt = nodes_.at(host).attempts.find({id, status.restarts()});
  if (attempt == nodes_.at(host).attempts.end()) return;
  v1::AttemptReport& report = attempt->second;
  report.mutable_exit()->set_code(code);
  report.set_end_time(ToUnix(now()));
  report.set_phase(linger ? v1::AttemptReport::PHASE_ENDED : v1::AttemptReport::PHASE_CLEAN);
  Report(host, report);
  Settle();
}

void TestController::Clean(JobId id) {
  for (auto& [name, node] : nodes_) {
    for (auto& [key, report] : node.attempts) {
      if (key.first != id) continue;
      report.set_phase(v1::AttemptReport::PHASE_CLEAN);
      Report(name, report);
    }
  }
  Settle();
}

void TestController::Wait(Duration length) {
  for (const Time until = now() + length; now() < until;) {
    Advance(*state_, std::clamp(NextWake(*state_), now(), until));
    Settle();
  }
}

std::string TestController::Show(JobId id) const {
  const Job& shown = job(id);
  const std::string state(StateName(ShownState(shown.status)));
  if (shown.IsPending()) return state + " " + ReasonOf(*state_, shown);
  return shown.IsActive() ? state + " " + shown.status.nodes() : state;
}

}  // namespace sluice::core
