#include "noded/mpi/mesh.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sluice::mpi {

using node::MpiNote;

bool IsWhole(const node::MpiWorld& world) {
  std::vector<uint32_t> ranks;
  for (const node::MpiWorld::Part& part : world.parts()) {
    if (part.ranks().empty()) return false;
    ranks.insert(ranks.end(), part.ranks().begin(), part.ranks().end());
  }
  std::ranges::sort(ranks);
  return !ranks.empty() && ranks.back() == ranks.size() - 1 &&
         std::ranges::adjacent_find(ranks) == ranks.end();
}

Mesh::Mesh(node::MpiWorld world, uint32_t part, Sender send)
    : world_(std::move(world)), part_(part), send_(std::move(send)) {
  size_t size = 0;
  for (const node::MpiWorld::Part& each : world_.parts()) size += each.ranks_size();
  parts_of_ranks_.resize(size);
  for (int i = 0; i < world_.parts_size(); ++i) {
    for (const uint32_t rank : world_.parts(i).ranks()) parts_of_ranks_[rank] = i;
  }
}

void Mesh::Meet(const std::string& topic, std::vector<uint32_t> parts, std::string data,
                std::function<void(const std::string&)> then) {
  MpiNote note;
  note.set_kind(MpiNote::ARRIVAL);
  note.set_subject(fmt::format("{}#{}", topic, meetings_so_far_[topic]++));
  note.set_data(std::move(data));
  note.mutable_parts()->Assign(parts.begin(), parts.end());
  meetings_.emplace(note.subject(), std::move(then));
  Deliver(parts.empty() ? 0 : parts.front(), std::move(note));
}

void Mesh::Ask(uint32_t part, std::string question, Answer then) {
  MpiNote note;
  note.set_kind(MpiNote::QUESTION);
  note.set_subject(fmt::to_string(questions_so_far_++));
  note.set_data(std::move(question));
  questions_.emplace(note.subject(), std::move(then));
  Deliver(part, std::move(note));
}

void Mesh::Abort(int status) {
  node::FromMpiServer message;
  message.set_abort(status);
  send_(message);
}

void Mesh::Receive(const node::Relay& relay) {
  if (MpiNote note; note.ParseFromString(relay.payload())) Handle(note);
}

void Mesh::Deliver(std::optional<uint32_t> to_part, MpiNote note) {
  note.set_from_part(part_);
  if (to_part ? *to_part != part_ : world_.parts_size() > 1) {
    node::FromMpiServer message;
    if (to_part) message.mutable_relay()->set_to_part(*to_part);
    message.mutable_relay()->set_payload(note.SerializeAsString());
    send_(message);
  }
  if (to_part.value_or(part_) == part_) Handle(note);
}

void Mesh::Handle(const MpiNote& note) {
  if (note.kind() == MpiNote::ARRIVAL) {
    OnArrival(note);
  } else if (note.kind() == MpiNote::RELEASE) {
    if (const auto meeting = meetings_.extract(note.subject())) meeting.mapped()(note.data());
  } else if (note.kind() == MpiNote::QUESTION) {
    responder_(note.data(), [this, asker = note.from_part(),
                             subject = note.subject()](std::optional<std::string> data) {
      MpiNote answer;
      answer.set_kind(MpiNote::ANSWER);
      answer.set_subject(subject);
      answer.set_failed(!data);
      answer.set_data(std::move(data).value_or(""));
      Deliver(asker, std::move(answer));
    });
  } else if (const auto question = questions_.extract(note.subject())) {
    question.mapped()(note.failed() ? std::nullopt : std::optional(note.data()));
  }
}

void Mesh::OnArrival(const MpiNote& note) {
  Gathering& gathering = gatherings_[note.subject()];
  gathering.data += note.data();
  const int expected = note.parts().empty() ? world_.parts_size() : note.parts_size();
  if (std::cmp_less(++gathering.arrived, expected)) return;
  MpiNote release;
  release.set_kind(MpiNote::RELEASE);
  release.set_subject(note.subject());
  release.set_data(std::move(gathering.data));
  gatherings_.erase(note.subject());
  if (note.parts().empty()) Deliver(std::nullopt, release);
  for (const uint32_t part : note.parts()) Deliver(part, release);
}

}  // namespace sluice::mpi
