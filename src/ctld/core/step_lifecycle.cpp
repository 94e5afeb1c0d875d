#include "ctld/core/step_lifecycle.h"

#include <algorithm>
#include <tuple>

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/orders.h"
#include "ctld/core/tickets.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using records::StepNotes;
using Report = v1::StepReport;

template <typename Steps>
auto Find(Steps& steps, std::string_view id) {
  return std::ranges::find(steps, id, &v1::Step::id);
}

StepNotes& NotesOf(Job& job, const std::string& id) {
  return job.notes.mutable_run()->mutable_steps()->at(id);
}

// Copied, since acting on a step may end it.
std::vector<std::string> RunningSteps(const JobRecord& job) {
  std::vector<std::string> ids;
  for (const v1::Step& step : job.status.steps()) {
    if (!step.shares().empty()) ids.push_back(step.id());
  }
  return ids;
}

template <typename Shares>
auto HeldOn(Shares& shares, const std::string& node) {
  return std::ranges::find_if(shares, [&](const v1::NodeShare& share) {
    return share.node() == node && !share.released();
  });
}

// As wait(2) statuses compare.
void KeepWorse(const v1::ExitStatus& exit, v1::ExitStatus& worst) {
  if (std::tuple(exit.code(), exit.signal()) > std::tuple(worst.code(), worst.signal()))
    worst = exit;
}

void AddUsage(const v1::Usage& part, const std::string& node, v1::Usage& sum) {
  sum.set_user_cpu_microseconds(sum.user_cpu_microseconds() + part.user_cpu_microseconds());
  sum.set_system_cpu_microseconds(sum.system_cpu_microseconds() + part.system_cpu_microseconds());
  sum.set_read_bytes(sum.read_bytes() + part.read_bytes());
  sum.set_written_bytes(sum.written_bytes() + part.written_bytes());
  sum.set_major_faults(sum.major_faults() + part.major_faults());
  sum.set_total_rss_bytes(sum.total_rss_bytes() + part.total_rss_bytes());
  sum.set_oom_kills(sum.oom_kills() + part.oom_kills());
  if (part.max_rss_bytes() <= sum.max_rss_bytes()) return;
  sum.set_max_rss_bytes(part.max_rss_bytes());
  sum.set_max_rss_node(node);
  sum.set_max_rss_task(part.max_rss_task());
}

v1::JobState OutcomeOf(const v1::Step& step, const StepNotes& notes) {
  if (!step.failed_node().empty()) return v1::JOB_NODE_FAIL;
  if (step.usage().oom_kills() > 0) return v1::JOB_OUT_OF_MEMORY;
  if (notes.cut_short() && notes.end().how() == EndStep::HOW_TIME_LIMIT) return v1::JOB_TIMEOUT;
  if (notes.cut_short() || !notes.started() || step.exit().signal() != 0) return v1::JOB_CANCELLED;
  return step.exit().code() == 0 ? v1::JOB_COMPLETED : v1::JOB_FAILED;
}

// Returns whether the step is over.
bool FinishIfGone(State& state, Job& job, const std::string& id, Time end) {
  auto& steps = *job.status.mutable_steps();
  const auto step = Find(steps, id);
  state.Touch(job);
  if (!std::ranges::all_of(step->shares(), &v1::NodeShare::released)) return false;
  step->set_state(OutcomeOf(*step, NotesOf(job, id)));
  if (step->state() != v1::JOB_CANCELLED) step->clear_cancelled_by();
  step->set_end_time(std::max(ToUnix(std::min(end, state.now)), step->start_time()));
  step->clear_shares();
  if (job.spec->kind() == v1::JobSpec::KIND_FOR_STEP)
    job.notes.mutable_run()->set_last_step_ran_out_of_memory(step->usage().oom_kills() > 0);
  KeepWorse(step->exit(), *job.status.mutable_derived_exit());
  state.effects.changes.steps.push_back({job.id, job.status.restarts(), std::move(*step)});
  steps.erase(step);
  job.notes.mutable_run()->mutable_steps()->erase(id);
  return true;
}

EndStep EndOf(const std::string& id, EndStep::How how) {
  EndStep end;
  end.set_step(id);
  end.set_how(how);
  return end;
}

v1::NodeOrder OrderWith(const JobRecord& job, const EndStep& end) {
  v1::NodeOrder order = OrderFor(job);
  *order.mutable_end_step() = end;
  return order;
}

Time TimeUp(const v1::Step& step, const StepNotes& notes) {
  if (step.time_limit() == 0 || notes.has_end()) return sched::kNever;
  return FromUnix(step.start_time()) + Minutes{step.time_limit()};
}

Time LaunchBy(const StepNotes& notes) {
  return notes.launch_by() == 0 ? sched::kNever : FromUnix(notes.launch_by());
}

}  // namespace

const v1::Step* FindStep(const JobRecord& job, std::string_view id) {
  const auto step = Find(job.status.steps(), id);
  return step == job.status.steps().end() || step->end_time() != 0 ? nullptr : &*step;
}

void SumUpShares(const Settings& settings, v1::Step& step) {
  std::vector<std::string> names;
  v1::NodeShare sum;
  for (const v1::NodeShare& share : step.shares()) {
    names.push_back(share.node());
    sum.set_tasks(sum.tasks() + share.tasks());
    sum.set_cpus(sum.cpus() + share.cpus());
    sum.set_memory(sum.memory() + share.memory());
  }
  step.set_nodes(FoldHostlist(names));
  step.set_tasks(sum.tasks());
  TresList& tres = *step.mutable_tres();
  AddTres(tres, "cpu", sum.cpus());
  AddTres(tres, "mem", sum.memory());
  AddTres(tres, "node", step.shares_size());
  for (const v1::NodeShare& share : step.shares()) {
    for (const v1::GresShare& gres : share.gres())
      AddGresTres(settings, {gres.name(), gres.type(), gres.count()}, tres);
  }
}

void BeginStep(State& state, Job& job, v1::Step step, records::StepNotes notes) {
  records::JobNotes::Run& run = *job.notes.mutable_run();
  if (const std::optional<uint32_t> number = ParseNumber<uint32_t>(step.id())) {
    run.set_next_step(*number + 1);
  } else {
    run.set_had_interactive_step(true);
  }
  notes.set_launch_by(ToUnix(state.now + TicketLife(state.settings())));
  (*run.mutable_steps())[step.id()] = std::move(notes);
  step.set_state(v1::JOB_RUNNING);
  step.set_start_time(ToUnix(state.now));
  *job.status.add_steps() = std::move(step);
  job.status.set_step_count(job.status.step_count() + 1);
  state.Touch(job);
}

void SendToStep(State& state, const v1::Step& step, const v1::NodeOrder& order) {
  for (const v1::NodeShare& share : step.shares()) {
    if (const auto node = share.released() ? std::nullopt : state.inventory.FindNode(share.node()))
      SendOrKeep(state, state.inventory.nodes[*node], order);
  }
}

void OrderEnd(State& state, Job& job, const EndStep& end) {
  StepNotes& notes = NotesOf(job, end.step());
  if (!notes.has_end()) *notes.mutable_end() = end;
  state.Touch(job);
  SendToStep(state, *FindStep(job, end.step()), OrderWith(job, end));
}

bool NoteStepReport(State& state, Job& job, const std::string& node, const v1::StepReport& report) {
  const auto step = Find(*job.status.mutable_steps(), report.step());
  if (step == job.status.mutable_steps()->end()) return false;
  const auto share = HeldOn(*step->mutable_shares(), node);
  if (share == step->mutable_shares()->end()) return false;
  share->set_released(true);
  KeepWorse(report.exit(), *step->mutable_exit());
  AddUsage(report.usage(), node, *step->mutable_usage());

  StepNotes& notes = NotesOf(job, report.step());
  const Report::Cause cause = report.cause();
  if (cause != Report::CAUSE_NOT_STARTED) notes.set_started(true);
  if (cause != Report::CAUSE_NONE) notes.set_cut_short(true);
  if (cause == Report::CAUSE_SRUN_LOST) notes.set_srun_lost(true);
  if (cause == Report::CAUSE_LOST) step->set_failed_node(node);
  const bool spoils_the_rest = cause == Report::CAUSE_SRUN_LOST ||
                               (cause == Report::CAUSE_NOT_STARTED && !notes.no_kill()) ||
                               (cause == Report::CAUSE_LOST && !notes.no_kill());
  if (spoils_the_rest && !notes.has_end() && !job.HasEnded()) {
    EndStep end = EndOf(
        report.step(), cause == Report::CAUSE_LOST ? EndStep::HOW_NODE_FAILURE : EndStep::HOW_KILL);
    end.set_failed_node(step->failed_node());
    OrderEnd(state, job, end);
  }
  const bool srun_lost = notes.srun_lost();
  const Time end = report.end_time() != 0 ? FromUnix(report.end_time()) : state.now;
  return FinishIfGone(state, job, report.step(), end) && srun_lost;
}

void TakeNodeFromSteps(State& state, Job& job, const std::string& node, bool failed) {
  for (const std::string& id : RunningSteps(job)) {
    v1::Step& step = *Find(*job.status.mutable_steps(), id);
    const auto share = HeldOn(*step.mutable_shares(), node);
    if (share == step.mutable_shares()->end()) continue;
    share->set_released(true);
    NotesOf(job, id).set_cut_short(true);
    if (failed) step.set_failed_node(node);
    if (failed && !NotesOf(job, id).no_kill()) {
      EndStep end = EndOf(id, EndStep::HOW_NODE_FAILURE);
      end.set_failed_node(node);
      OrderEnd(state, job, end);
    }
    FinishIfGone(state, job, id, state.now);
  }
}

void CatchUpSteps(State& state, const Job& job, const Node& node) {
  for (const v1::Step& step : job.status.steps()) {
    if (HeldOn(step.shares(), node.name()) == step.shares().end()) continue;
    const StepNotes& notes = job.notes.run().steps().at(step.id());
    if (notes.has_end()) {
      Send(state, node, OrderWith(job, notes.end()));
    } else if (notes.launch_by() == 0) {
      Send(state, node, OrderWith(job, EndOf(step.id(), EndStep::HOW_IF_UNSTARTED)));
    }
  }
}

Time NextStepWake(const JobRecord& job) {
  Time next = sched::kNever;
  for (const v1::Step& step : job.status.steps()) {
    if (step.shares().empty()) continue;
    const StepNotes& notes = job.notes.run().steps().at(step.id());
    next = std::min({next, TimeUp(step, notes), LaunchBy(notes)});
  }
  return next;
}

void WakeSteps(State& state, Job& job) {
  for (const std::string& id : RunningSteps(job)) {
    const v1::Step& step = *FindStep(job, id);
    StepNotes& notes = NotesOf(job, id);
    if (LaunchBy(notes) <= state.now) {
      notes.clear_launch_by();
      state.Touch(job);
      SendToStep(state, step, OrderWith(job, EndOf(id, EndStep::HOW_IF_UNSTARTED)));
    }
    if (TimeUp(step, notes) <= state.now) OrderEnd(state, job, EndOf(id, EndStep::HOW_TIME_LIMIT));
  }
}

}  // namespace sluice::core
