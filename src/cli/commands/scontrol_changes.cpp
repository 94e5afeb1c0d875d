// scontrol create, update and delete: what kind of thing a line is about, and the changes to nodes,
// steps and partitions.
#include <algorithm>

#include "cli/commands/scontrol.h"
#include "cli/options/partition_update.h"
#include "cli/options/selection.h"
#include "common/notation/time.h"

namespace sluice::cli::scontrol {
namespace {

Verdict UpdateNodes(Session& session, Words words) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  if (assignments.size() == 2 && EqualsIgnoringCase(assignments[1].word, "State=CANCEL_REBOOT"))
    return CancelReboot(session, {&assignments[0].value, 1});
  v1::UpdateNodesRequest request;
  RETURN_IF_REFUSED(ParseNodeUpdate(assignments, request));
  return Done(kUpdateError, session.client.Call(kUpdateNodes, request));
}

Verdict UpdateStep(Session& session, Words words) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  v1::UpdateStepRequest request;
  for (const auto& [word, key, sign, value] : assignments) {
    if (Keyword{"StepId", 4}.Matches(key)) {
      const auto name = ParseJobName(value);
      if (!name) return Verdict::Error("Invalid StepID parameter: {}", value);
      *request.mutable_step()->mutable_job() = name->ref;
      request.mutable_step()->set_step(name->step);
    } else if (Keyword{"TimeLimit", 2}.Matches(key)) {
      if (!sign.empty() || value.starts_with('+') || (value.starts_with('-') && value != "-1")) {
        return Unsupported("A change of a step's TimeLimit by + or -");
      }
      const auto minutes = ParseMinutes(value);
      if (!minutes) return Verdict::Error("Invalid TimeLimit value");
      request.set_time_limit(*minutes == 0 ? kUnlimited : *minutes);
    } else {
      return Verdict::Plain("Update of this parameter is not supported: {}\nRequest aborted", word);
    }
  }
  if (request.time_limit() == 0) return Verdict::Plain("No changes specified");
  return Done(kUpdateError, session.client.Call(kUpdateStep, request));
}

Verdict UpdatePartition(Session& session, Words words) {
  v1::PartitionSpec spec;
  RETURN_IF_REFUSED(ParsePartition(words, spec));
  v1::PartitionSpec changes = spec;
  changes.clear_name();
  if (changes.ByteSizeLong() == 0) return Verdict::Error("No changes specified");
  return Done(kUpdateError, session.client.Call(kUpdatePartition, spec));
}

Verdict CreatePartition(Session& session, Words words) {
  v1::PartitionSpec spec;
  RETURN_IF_REFUSED(ParsePartition(words, spec));
  return Done("Error creating the partition: ", session.client.Call(kCreatePartition, spec));
}

// "ENTITY=NAME" or "ENTITY NAME".
template <typename Spec>
Verdict DeleteByName(Session& session, Words words, const ClusterAction<Spec>& method,
                     std::string_view lead) {
  std::vector<Assignment> assignments;
  if (!ParseAssignments(words, assignments).ok() || assignments.size() != 1) {
    return Verdict::Error("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
  }
  Spec spec;
  spec.set_name(assignments.front().value);
  return Done(fmt::format("{} {}: ", lead, words.front()), session.client.Call(method, spec));
}

Verdict DeletePartition(Session& session, Words words) {
  return DeleteByName(session, words, kDeletePartition, "delete_partition");
}

Verdict DeleteReservation(Session& session, Words words) {
  return DeleteByName(session, words, kDeleteReservation, "delete_reservation");
}

Verdict UpdateLogLevel(Session& session, Words words) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  if (assignments.size() > 1) return Verdict::Plain("too many arguments for keyword:update");
  return SetDebug(session, {&assignments.front().value, 1});
}

using Change = Verdict (*)(Session&, Words);

// What can be done to a kind of thing; null where Sluice cannot.
struct Entity {
  Keyword keyword;
  Change create = nullptr;
  Change update = nullptr;
  Change remove = nullptr;
};

// The first of these keys that a line has tells what it is about, since a job also has a
// reservation, and both have a partition.
constexpr Entity kEntities[] = {
    {{"JobId", 3}, nullptr, UpdateJobs},
    {{"JobName", 4}, nullptr, UpdateJobs},
    {{"StepId", 4}, nullptr, UpdateStep},
    {{"ReservationName", 3}, CreateReservation, UpdateReservation, DeleteReservation},
    {{"PartitionName", 3}, CreatePartition, UpdatePartition, DeletePartition},
    {{"NodeName", 4}, CreateNodes, UpdateNodes, DeleteNodes},
    {{"FrontendName", 2}},
    {{"SlurmctldDebug", 2}, nullptr, UpdateLogLevel},
    {{"SuspendExcNodes", 11}},
    {{"SuspendExcParts", 11}},
    {{"SuspendExcStates", 11}},
};

Verdict Modify(Session& session, Words words, std::string_view verb, Change Entity::*change,
               Verdict no_entity) {
  if (words.empty()) return Verdict::Plain("too few arguments for {} keyword", verb);
  for (const Entity& entity : kEntities) {
    const bool named = std::ranges::any_of(words, [&](const std::string& word) {
      // Without "=" only the first word can be a key; a later one may be a value.
      const bool has_key = &word == &words.front() || word.find('=') != std::string::npos;
      return has_key && entity.keyword.Matches(SplitAssignment(word).key);
    });
    if (!named) continue;
    if (entity.*change != nullptr) return (entity.*change)(session, words);
    return Unsupported(fmt::format("{} {}", verb, entity.keyword.name));
  }
  return no_entity;
}

}  // namespace

Verdict Create(Session& session, Words words) {
  return Modify(session, words, "create", &Entity::create,
                Verdict::Error("Invalid creation entity: {}", Join(words, " ")));
}

Verdict Update(Session& session, Words words) {
  return Modify(session, words, "update", &Entity::update,
                Verdict::Plain("No valid entity in update command\nInput line must include "
                               "\"NodeName\", \"PartitionName\", \"Reservation\", \"JobId\", or "
                               "\"SlurmctldDebug\""));
}

Verdict Delete(Session& session, Words words) {
  return Modify(session, words, "delete", &Entity::remove,
                Verdict::Plain("Invalid deletion entity: {}", Join(words, " ")));
}

}  // namespace sluice::cli::scontrol
