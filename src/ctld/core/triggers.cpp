#include "ctld/core/triggers.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/node_health.h"

namespace sluice::core {
namespace {

using v1::Trigger;

constexpr Duration kProgramTimeout = Minutes{5};
constexpr size_t kMaxProgramLength = 4095;
const RecordKey kCounterKey{RecordKind::kCounter, "trigger"};

constexpr uint16_t Bit(Trigger::Event event) { return 1U << event; }

uint16_t EventsOf(const Trigger& trigger) {
  uint16_t bits = 0;
  for (const int event : trigger.events()) bits |= Bit(static_cast<Trigger::Event>(event));
  return bits;
}

uint16_t ConditionsOf(const State& state, NodeIndex index) {
  const Node& node = state.inventory.nodes[index];
  const bool is_empty = state.ledger->node(index).holds.empty();
  uint16_t bits = Bit(node.record.down() ? Trigger::EVENT_DOWN : Trigger::EVENT_UP);
  if (node.record.drain()) bits |= Bit(Trigger::EVENT_DRAINING);
  if (node.record.drain() && is_empty) bits |= Bit(Trigger::EVENT_DRAINED);
  if (node.record.fail()) bits |= Bit(Trigger::EVENT_FAIL);
  if (node.InService()) bits |= Bit(Trigger::EVENT_RESUME);
  return bits;
}

void Store(State& state, const Trigger& trigger) {
  state.Save(RecordKind::kTrigger, fmt::to_string(trigger.id()), trigger);
}

template <typename Test>
size_t RemoveIf(State& state, const Test& test) {
  return std::erase_if(state.triggers->by_id, [&](const auto& entry) {
    if (!test(entry.second)) return false;
    state.Erase(RecordKind::kTrigger, fmt::to_string(entry.first));
    state.triggers->idle_looks.erase(entry.first);
    return true;
  });
}

void Arm(State& state) {
  constexpr uint16_t kPolled = Bit(Trigger::EVENT_IDLE) | Bit(Trigger::EVENT_TIME);
  Time wake = sched::kNever;
  for (const auto& [id, trigger] : state.triggers->by_id) {
    if (trigger.due_time() != 0) wake = std::min(wake, FromUnix(trigger.due_time()));
    if ((EventsOf(trigger) & kPolled) != 0) wake = std::min(wake, state.now + Duration{1});
  }
  state.SetTimer(Timer::Kind::kTriggers, 0, state.triggers->wake, wake);
}

// Nodes that fail together are told of in one run, so nothing runs before the next second.
void Pull(State& state, Trigger& trigger, const std::string& subject, int32_t delay) {
  if (trigger.due_time() == 0) {
    trigger.set_due_time(ToUnix(state.now) + std::max(delay, 1));
    trigger.set_argument(subject);
  } else if (trigger.job_id() == 0 && !ListContains(trigger.argument(), subject)) {
    trigger.set_argument(trigger.argument() + "," + subject);
  }
  Store(state, trigger);
  state.SetTimer(Timer::Kind::kTriggers, 0, state.triggers->wake,
                 std::min(state.triggers->wake, FromUnix(trigger.due_time())));
}

NodeSet NodesOf(const State& state, const Trigger& trigger) {
  if (trigger.nodes().empty()) return state.inventory.all;
  NodeSet nodes = state.inventory.NoNodes();
  // Some may have left the configuration since.
  if (const auto names = ExpandHostlist(trigger.nodes()); names.ok()) {
    for (const std::string& name : *names) {
      if (const std::optional<NodeIndex> index = state.inventory.FindNode(name)) nodes.Add(*index);
    }
  }
  return nodes;
}

void LookForIdleNodes(State& state, Trigger& trigger) {
  const Time last_look = std::exchange(state.triggers->idle_looks[trigger.id()], state.now);
  for (const NodeIndex index : NodesOf(state, trigger)) {
    const Node& node = state.inventory.nodes[index];
    const Time moment = node.last_busy + Duration{std::max(trigger.offset(), 1)};
    if (node.TakesJobs() && state.ledger->node(index).holds.empty() && moment <= state.now &&
        moment > last_look) {
      Pull(state, trigger, node.name(), 0);
    }
  }
}

void LookAtTimeLimit(State& state, Trigger& trigger) {
  const Job* job = state.FindJob(JobId{trigger.job_id()});
  if (job != nullptr && job->IsRunning() && job->status.end_time() != 0 &&
      job->status.end_time() + trigger.offset() <= ToUnix(state.now) + 1) {
    Pull(state, trigger, fmt::to_string(trigger.job_id()), 0);
  }
}

void Run(State& state, const Trigger& trigger) {
  const std::vector<std::string_view> words = SplitList(trigger.program(), ' ');
  Errand errand{.programs = {std::string(words.front())},
                .arguments = {words.begin() + 1, words.end()},
                .timeout = kProgramTimeout};
  const std::vector<std::string_view> listed = Split(trigger.argument(), ',');
  std::vector<std::string> subjects(listed.begin(), listed.end());
  std::ranges::sort(subjects, HostLess);
  errand.arguments.push_back(FoldHostlist(subjects));
  state.Log("trigger {} runs {} {}", trigger.id(), trigger.program(), errand.arguments.back());
  state.effects.errands.push_back(std::move(errand));
}

Status Check(const State& state, const Trigger& trigger) {
  const auto invalid = [](std::string_view why) {
    return Refusal(Error::kInvalidRequest).Hint("{}", why);
  };
  if (trigger.events().empty() || !std::ranges::all_of(trigger.events(), Trigger::Event_IsValid))
    return invalid("a trigger needs an event");
  if (!trigger.program().starts_with('/') || trigger.program().size() > kMaxProgramLength)
    return invalid("a trigger needs the absolute path of a program");
  if (!trigger.nodes().empty()) RETURN_IF_REFUSED(state.inventory.Resolve(trigger.nodes()));
  if (trigger.job_id() == 0) {
    const bool of_job =
        (EventsOf(trigger) & (Bit(Trigger::EVENT_FINI) | Bit(Trigger::EVENT_TIME))) != 0;
    return of_job ? invalid("this event needs a job") : Status();
  }
  const Job* job = state.FindJob(JobId{trigger.job_id()});
  if (job == nullptr) return Refusal(Error::kInvalidJobId);
  const bool done = job->InArray() && job->id == job->SubmissionId()
                        ? state.arrays.at(job->id).IsDone()
                        : job->IsDone();
  return done ? Refusal(Error::kJobFinished) : Status();
}

}  // namespace

Result<Trigger> SetTrigger(State& state, const Caller& caller, const Trigger& request) {
  if (caller.uid != 0 && caller.uid != state.slurm_uid) {
    return Refusal(Error::kAccessDenied)
        .Hint("triggers are for root and SlurmUser; `sluice watch` follows your own jobs");
  }
  RETURN_IF_REFUSED(Check(state, request));
  Triggers& triggers = *state.triggers;
  Trigger trigger = request;
  if (!trigger.nodes().empty())
    trigger.set_nodes(state.inventory.Fold(*state.inventory.Resolve(trigger.nodes())));
  trigger.set_uid(caller.uid);
  trigger.clear_due_time();
  trigger.clear_argument();
  for (const auto& [id, other] : triggers.by_id) {
    trigger.set_id(id);
    if (trigger.SerializeAsString() == other.SerializeAsString())
      return Refusal(Error::kDuplicateTrigger).Hint("trigger {} is the same", id);
  }
  if (triggers.by_id.size() >= state.settings().max_job_count)
    return Refusal(Error::kQueueFull).Hint("there are as many triggers as MaxJobCount");
  trigger.set_id(++triggers.last_id);
  records::Counter counter;
  counter.set_last(triggers.last_id);
  state.Save(kCounterKey.first, kCounterKey.second, counter);
  Store(state, triggers.by_id[trigger.id()] = trigger);
  Arm(state);
  return trigger;
}

Result<v1::TriggerList> ListTriggers(const State& state, const Caller& caller, const v1::Empty&) {
  v1::TriggerList list;
  // A program's arguments may hold a secret, such as a webhook's address.
  for (const auto& [id, trigger] : state.triggers->by_id) {
    Trigger& shown = *list.add_triggers() = trigger;
    if (!caller.is_admin) shown.set_program(std::string(SplitOnce(trigger.program(), ' ').first));
  }
  return list;
}

Status ClearTriggers(State& state, const Caller& caller, const Trigger& pattern) {
  if (!caller.is_admin) return Refusal(Error::kAccessDenied);
  if (pattern.id() == 0 && pattern.job_id() == 0 && !pattern.has_uid())
    return Refusal(Error::kInvalidRequest).Hint("name a trigger, a job or a user");
  const size_t removed = RemoveIf(state, [&](const Trigger& trigger) {
    return (pattern.id() == 0 || pattern.id() == trigger.id()) &&
           (pattern.job_id() == 0 || pattern.job_id() == trigger.job_id()) &&
           (!pattern.has_uid() || pattern.uid() == trigger.uid());
  });
  Arm(state);
  return removed > 0 ? Status() : Refusal(Error::kNoSuchTrigger).Hint("no trigger matches");
}

void RestoreTriggers(State& state, const Snapshot& snapshot) {
  state.triggers = std::make_shared<Triggers>();
  for (const auto& [key, value] : snapshot.records) {
    if (records::Counter counter; key == kCounterKey && counter.ParseFromString(value))
      state.triggers->last_id = counter.last();
    if (Trigger trigger; key.first == RecordKind::kTrigger && trigger.ParseFromString(value))
      state.triggers->by_id[trigger.id()] = trigger;
  }
}

void InstallTriggers(State& state) {
  Triggers& triggers = *state.triggers;
  triggers.conditions.clear();
  for (const NodeIndex index : state.inventory.all)
    triggers.conditions.push_back(ConditionsOf(state, index));
  triggers.wake = sched::kNever;
  Arm(state);
}

void TriggerOnNode(State& state, NodeIndex index) {
  const uint16_t now = ConditionsOf(state, index);
  const uint16_t risen = now & ~std::exchange(state.triggers->conditions[index], now);
  if (risen == 0) return;
  for (auto& [id, trigger] : state.triggers->by_id) {
    if ((EventsOf(trigger) & risen) == 0) continue;
    if (trigger.job_id() == 0) {
      if (NodesOf(state, trigger).Contains(index))
        Pull(state, trigger, state.inventory.nodes[index].name(), trigger.offset());
    } else if (std::ranges::count(JobsOn(state, index), JobId{trigger.job_id()}) > 0) {
      Pull(state, trigger, fmt::to_string(trigger.job_id()), trigger.offset());
    }
  }
}

void TriggerOnEnd(State& state, const Job& job, bool whole) {
  const auto is_over = [&](const Trigger& trigger) {
    const JobId own{trigger.job_id()};
    return own == job.SubmissionId() ? whole : own == job.id;
  };
  const bool timed_out = job.status.state() == v1::JOB_TIMEOUT;
  const uint16_t events = Bit(Trigger::EVENT_FINI) | (timed_out ? Bit(Trigger::EVENT_TIME) : 0);
  for (auto& [id, trigger] : state.triggers->by_id) {
    if (is_over(trigger) && (EventsOf(trigger) & events) != 0)
      Pull(state, trigger, fmt::to_string(trigger.job_id()), trigger.offset());
  }
  RemoveIf(state, [&](const Trigger& left) { return is_over(left) && left.due_time() == 0; });
}

void TriggerOnController(State& state, Trigger::Event event) {
  for (auto& [id, trigger] : state.triggers->by_id) {
    if ((EventsOf(trigger) & Bit(event)) == 0) continue;
    Pull(state, trigger,
         event == Trigger::EVENT_RECONFIG ? "reconfig" : "primary_slurmctld_resumed_operation",
         trigger.offset());
  }
}

void WakeTriggers(State& state) {
  state.triggers->wake = sched::kNever;
  std::set<uint32_t> spent;
  for (auto& [id, trigger] : state.triggers->by_id) {
    if (trigger.due_time() != 0 && trigger.due_time() <= ToUnix(state.now)) {
      Run(state, trigger);
      trigger.clear_due_time();
      trigger.clear_argument();
      Store(state, trigger);
      if (!trigger.permanent() || trigger.job_id() != 0) spent.insert(id);
    } else if (trigger.due_time() == 0) {
      if ((EventsOf(trigger) & Bit(Trigger::EVENT_IDLE)) != 0) LookForIdleNodes(state, trigger);
      if ((EventsOf(trigger) & Bit(Trigger::EVENT_TIME)) != 0) LookAtTimeLimit(state, trigger);
    }
  }
  RemoveIf(state, [&](const Trigger& trigger) { return spent.contains(trigger.id()); });
  Arm(state);
}

}  // namespace sluice::core
