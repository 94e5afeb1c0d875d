#include "noded/shepherd/audience.h"

#include <algorithm>

#include "noded/wire/refusal.h"

namespace sluice::node {
namespace {

constexpr size_t kMaxBacklog = size_t{256} << 10;
// Well beyond what the protocol lets a caller have on its way.
constexpr uint64_t kMaxInputAhead = uint64_t{1} << 20;
constexpr size_t kMaxMembers = 16;

}  // namespace

Audience::Audience(Caller srun, TaskInput& input) : input_(input) {
  members_.push_back({std::move(srun)});
}

void Audience::Admit(Fd socket, const Command::Visitor& visitor, const TaskOutput& output) {
  if (members_.size() >= kMaxMembers)
    return TurnAway(socket.get(), Refusal(Error::kNodesBusy).Hint("too many are attached"));
  members_.push_back({Caller(std::move(socket), Duration{visitor.patience_seconds()})});
  Member& member = members_.back();
  if (visitor.attach().has_input_rank()) member.input_rank = visitor.attach().input_rank();
  FromNode started;
  started.set_started(true);
  member.caller.Send(started);
  output.Replay([&](const FromNode& message) { member.caller.Send(message); });
}

void Audience::Tell(const FromNode& message) {
  const auto frame = std::make_shared<const std::string>(Framed(message.SerializeAsString()));
  for (Member& member : members_) member.caller.SendFramed(frame);
}

void Audience::Watch(Poller& poller, bool listening, const std::function<void(ToNode&)>& hear) {
  for (Member& member : members_) {
    const bool is_srun = &member.caller == &srun();
    if (is_srun && !listening) {
      member.caller.Watch(poller, nullptr);
      continue;
    }
    member.caller.Watch(poller, [this, &member, is_srun, hear](ToNode& message) {
      if (message.has_input()) return TakeInput(member, message);
      if (is_srun) hear(message);
    });
  }
}

void Audience::TakeInput(Member& member, ToNode& message) {
  member.received += message.input().size();
  if (member.received - *member.taken > kMaxInputAhead) return member.caller.Drop();
  input_.Put(std::move(*message.mutable_input()), member.input_rank, member.taken);
}

void Audience::Flush() {
  for (Member& member : members_) {
    // A caller that reads nothing must not make these pile up.
    if (*member.taken != member.acknowledged && member.caller.backlog() < 64 * kMaxBacklog) {
      FromNode message;
      message.set_input_taken(member.acknowledged = *member.taken);
      member.caller.Send(message);
    }
    member.caller.Flush();
  }
  members_.remove_if(
      [&](const Member& member) { return member.caller.gone() && &member.caller != &srun(); });
}

void Audience::CheckHosts() {
  for (Member& member : members_) member.caller.CheckHost();
}

bool Audience::HasRoom() const {
  return std::ranges::all_of(
      members_, [](const Member& each) { return each.caller.backlog() < kMaxBacklog; });
}

bool Audience::AllGone() const {
  return std::ranges::all_of(members_, [](const Member& each) { return each.caller.gone(); });
}

bool Audience::HaveAll() const {
  return std::ranges::all_of(members_, [](const Member& each) { return each.caller.HasAll(); });
}

}  // namespace sluice::node
