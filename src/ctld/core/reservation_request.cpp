#include "ctld/core/reservation_request.h"

#include "common/base/strings.h"
#include "common/notation/size.h"
#include "ctld/core/accounting.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using Request = v1::ReservationRequest;
using namespace std::chrono_literals;

// A start that lies further back than this is a mistake, and not a slow typist.
constexpr Duration kMostLateness = 10min;
constexpr int64_t kMaxTime = int64_t{1} << 36;
constexpr uint32_t kDefaultPurgeSeconds = 300;

Refusal Unsupported(std::string cause) {
  return Refusal(Error::kNotSupported).Cause(std::move(cause));
}

Status ApplyFlags(const Request& request, bool is_new, Reservation& reservation) {
  const bool floated = reservation.Has(v1::RESERVATION_TIME_FLOAT);
  for (const bool on : {true, false}) {
    for (const int flag : on ? request.flags() : request.removed_flags()) {
      if (!v1::ReservationFlag_IsValid(flag) || flag == v1::RESERVATION_NO_FLAG)
        return Refusal(Error::kInvalidRequest).Hint("{} is no reservation flag", flag);
      if (flag == v1::RESERVATION_SPEC_NODES || flag == v1::RESERVATION_ALL_NODES) continue;
      reservation.Set(static_cast<v1::ReservationFlag>(flag), on);
    }
  }
  v1::Reservation& stated = reservation.stated();
  if (request.has_purge_seconds()) stated.set_purge_seconds(request.purge_seconds());
  if (stated.purge_seconds() == 0) stated.set_purge_seconds(kDefaultPurgeSeconds);
  if (!reservation.Has(v1::RESERVATION_PURGE_COMP)) stated.clear_purge_seconds();

  const bool floats = reservation.Has(v1::RESERVATION_TIME_FLOAT);
  if (!is_new && floats != floated) {
    return Refusal(Error::kNotSupported).Hint("TIME_FLOAT cannot be added or removed later");
  }
  if (floats && reservation.Recurs())
    return Refusal(Error::kNotSupported).Hint("a reservation with TIME_FLOAT cannot recur");
  if (std::ranges::count_if(stated.flags(), [](int flag) {
        return flag >= v1::RESERVATION_HOURLY && flag <= v1::RESERVATION_WEEKLY;
      }) > 1) {
    return Unsupported(
        "Reservation has multiple reoccurring flags. Please specify only one reoccurring flag");
  }
  return {};
}

Status CheckReplacement(const Reservation& reservation) {
  if (!reservation.Has(v1::RESERVATION_REPLACE) && !reservation.Has(v1::RESERVATION_REPLACE_DOWN))
    return {};
  if (reservation.Has(v1::RESERVATION_STATIC_ALLOC) || reservation.Has(v1::RESERVATION_MAINT)) {
    return Unsupported(
               "REPLACE and REPLACE_DOWN flags cannot be used with STATIC_ALLOC or MAINT flags")
        .Hint("Flags=OVERLAP shares nodes with another reservation; Flags-=NAME removes a flag");
  }
  if (reservation.Has(v1::RESERVATION_SPEC_NODES)) {
    return Refusal(Error::kInvalidNodeName)
        .Cause(
            "REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; do "
            "not specify Nodes");
  }
  const records::ReservationRecord& record = reservation.record;
  if (record.core_count() > 0 || !record.tres().empty() || !record.tres_per_node().empty()) {
    return Refusal(Error::kNotSupported).Hint("only whole nodes can be replaced");
  }
  return {};
}

Status ApplyTimes(const State& state, const Request& request, bool is_new,
                  Reservation& reservation) {
  v1::Reservation& stated = reservation.stated();
  const int64_t now = ToUnix(state.now);
  const int64_t origin = reservation.Has(v1::RESERVATION_TIME_FLOAT) ? now : 0;
  int64_t start = is_new ? now : origin + stated.start_time();
  int64_t length = stated.end_time() - stated.start_time();
  if (request.has_start_time() && request.start_time() != start) {
    if (reservation.active && origin == 0) return Refusal(Error::kReservationStarted);
    if (request.start_time() < ToUnix(state.now - kMostLateness) || request.start_time() > kMaxTime)
      return Refusal(Error::kInvalidTime).Hint("StartTime must not lie in the past");
    // A recurring one keeps its time of day.
    start = reservation.Recurs() ? request.start_time() : std::max(request.start_time(), now);
  }
  if (request.has_end_time()) length = std::clamp<int64_t>(request.end_time(), 0, kMaxTime) - start;
  if (request.has_minutes()) {
    length = request.minutes() == kUnlimited ? sched::kUnlimitedLength.count()
                                             : int64_t{request.minutes()} * 60;
  }
  length += int64_t{request.minutes_change()} * 60;
  // An active one may be cut to the time that it has had, or less, and then ends now.
  if (reservation.active && length >= 0) length = std::max(length, now - start);
  if ((length <= 0 && !(reservation.active && length == 0)) || start + length > kMaxTime)
    return Refusal(Error::kInvalidTime).Hint("a reservation must end after it starts");
  stated.set_start_time(start - origin);
  stated.set_end_time(start - origin + length);

  if (!request.skip()) return {};
  if (!reservation.Recurs()) return Refusal(Error::kReservationNoSkip);
  AdvancePast(FromUnix(stated.end_time()), reservation);
  return {};
}

Status ApplyList(std::string_view key, const v1::ListChange& change, std::string& list) {
  std::vector<std::string> items;
  if (change.operation() != v1::ListChange::SET) {
    for (const std::string_view item : SplitList(list)) items.emplace_back(item);
  }
  const bool denied = items.empty() || items.front().starts_with('-');
  for (const std::string_view given : SplitList(change.items())) {
    const bool minus = given.starts_with('-');
    const std::string name(given.substr(minus || given.starts_with('+') ? 1 : 0));
    const bool allow = !minus && change.operation() != v1::ListChange::REMOVE;
    const std::string item = allow ? name : "-" + name;
    const bool edits = change.operation() != v1::ListChange::SET;
    // Removing from a list of those allowed does not make it a list of those denied.
    if (edits && (std::erase(items, allow ? "-" + name : name) > 0 || (!allow && !denied)))
      continue;
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
  const auto minuses =
      std::ranges::count_if(items, [](const std::string& item) { return item.starts_with('-'); });
  if (minuses != 0 && minuses != std::ssize(items)) {
    return Refusal(Error::kInvalidRequest, "Invalid argument")
        .Hint("{} lists either those that are allowed or, each with a \"-\", those that are not",
              key);
  }
  list = Join(items);
  return {};
}

std::vector<std::string> AddedNames(const v1::ListChange& change) {
  std::vector<std::string> names;
  if (change.operation() == v1::ListChange::REMOVE) return names;
  for (const std::string_view item : SplitList(change.items()))
    names.emplace_back(item.substr(item.starts_with('-') || item.starts_with('+') ? 1 : 0));
  return names;
}

Status ApplyAccess(const State& state, const Request& request, v1::Reservation& stated) {
  const std::tuple<std::string_view, bool, const v1::ListChange&, std::string*> lists[] = {
      {"Users", request.has_users(), request.users(), stated.mutable_users()},
      {"Groups", request.has_groups(), request.groups(), stated.mutable_groups()},
      {"Accounts", request.has_accounts(), request.accounts(), stated.mutable_accounts()},
      {"QOS", request.has_qos(), request.qos(), stated.mutable_qos()},
      {"AllowedPartitions", request.has_allowed_partitions(), request.allowed_partitions(),
       stated.mutable_allowed_partitions()},
  };
  bool any = false;
  for (const auto& [key, given, change, list] : lists) {
    if (given) RETURN_IF_REFUSED(ApplyList(key, change, *list));
    any |= !list->empty();
  }
  if (!any) {
    return Refusal(Error::kInvalidRequest, "Reservation request lacks users, groups or accounts");
  }
  if (!stated.users().empty() && !stated.groups().empty()) {
    return Refusal(Error::kInvalidRequest, "Invalid argument")
        .Hint("a reservation has Users or Groups; an empty value clears the other");
  }
  stated.set_accounts(ToLower(stated.accounts()));
  stated.set_qos(ToLower(stated.qos()));
  for (const std::string& name : AddedNames(request.allowed_partitions())) {
    if (state.inventory.FindPartition(name) == nullptr)
      return Refusal(Error::kInvalidPartition).Hint("there is no partition {}", name);
  }
  for (const std::string& name : AddedNames(request.accounts())) {
    if (BookOf(state).FindAccount(ToLower(name)) == nullptr)
      return Refusal(Error::kInvalidAccount).Hint("there is no account {}", name);
  }
  for (const std::string& name : AddedNames(request.qos())) {
    if (BookOf(state).FindQos(ToLower(name)) == nullptr)
      return Refusal(Error::kInvalidQos).Hint("there is no QOS {}", name);
  }
  return {};
}

// Sorts the items of TRES= into the fields that they stand for.
Status ApplyTres(const State& state, std::string_view text, bool per_node,
                 Reservation& reservation) {
  std::vector<std::string> kept;
  std::vector<std::string> licenses;
  for (const std::string_view item : SplitList(text)) {
    const auto [given, amount] = SplitOnce(item, '=');
    const std::string name = ToLower(given);
    const std::optional<int64_t> count = ParseCount(amount.value_or(""));
    if (name.starts_with("gres/")) {
      RETURN_IF_REFUSED(ParseGres(state.settings(), item));
      kept.emplace_back(item);
    } else if (!count || *count > INT32_MAX) {
      return Refusal(Error::kInvalidRequest).Hint("\"{}\" should read NAME=COUNT", item);
    } else if (name == "cpu" && per_node) {
      kept.push_back(fmt::format("cpu={}", *count));
    } else if (name == "cpu") {
      reservation.record.set_core_count(*count);
    } else if (name == "node" && !per_node) {
      reservation.record.set_node_count(*count);
    } else if (name.starts_with("license/") && !per_node) {
      licenses.push_back(fmt::format("{}:{}", *SplitOnce(given, '/').second, *count));
    } else {
      return Refusal(Error::kNotSupported).Hint("{} cannot be reserved in this way", given);
    }
  }
  if (!licenses.empty()) reservation.stated().set_licenses(Join(licenses));
  *(per_node ? reservation.record.mutable_tres_per_node() : reservation.record.mutable_tres()) =
      Join(kept);
  return {};
}

Status ApplyNodes(const Inventory& inventory, const Request& request, Reservation& reservation) {
  records::ReservationRecord& record = reservation.record;
  const v1::ListChange& change = request.nodes();
  if (request.has_nodes()) {
    ASSIGN_OR_RETURN(NodeSet nodes, inventory.Resolve(change.items()));
    if (change.operation() == v1::ListChange::ADD) nodes |= reservation.nodes;
    if (change.operation() == v1::ListChange::REMOVE) nodes = reservation.nodes - nodes;
    if (change.operation() == v1::ListChange::REMOVE && nodes.empty())
      return Refusal(Error::kInvalidNodeName).Hint("that would leave the reservation no node");
    const bool all = change.operation() == v1::ListChange::SET && ToUpper(change.items()) == "ALL";
    const bool of_partition = all && !reservation.stated().partition().empty();
    // An empty list leaves the choice open, of as many nodes as it had.
    record.set_node_count(nodes.empty() ? reservation.nodes.size() : 0);
    record.set_named_nodes(inventory.Fold(nodes));
    reservation.Set(v1::RESERVATION_ALL_NODES, all && !of_partition);
    reservation.Set(v1::RESERVATION_PART_NODES, of_partition);
  } else if (request.has_node_count() && !record.named_nodes().empty()) {
    reservation.Set(v1::RESERVATION_ALL_NODES, false);
    reservation.Set(v1::RESERVATION_PART_NODES, false);
  }
  if (request.has_node_count()) record.set_node_count(request.node_count());
  if (request.has_core_count()) record.set_core_count(request.core_count());
  return {};
}

Status ApplyResources(const State& state, const Request& request, Reservation& reservation) {
  const Inventory& inventory = state.inventory;
  records::ReservationRecord& record = reservation.record;
  v1::Reservation& stated = reservation.stated();
  if (request.has_partition()) stated.set_partition(request.partition());
  if (request.has_features()) stated.set_features(request.features());
  if (request.has_licenses()) stated.set_licenses(request.licenses());
  RETURN_IF_REFUSED(ApplyNodes(inventory, request, reservation));
  if (request.has_tres()) RETURN_IF_REFUSED(ApplyTres(state, request.tres(), false, reservation));
  if (request.has_tres_per_node())
    RETURN_IF_REFUSED(ApplyTres(state, request.tres_per_node(), true, reservation));
  RETURN_IF_REFUSED(ParseLicenses(inventory, stated.licenses()));

  const bool counted = record.node_count() > 0 || record.core_count() > 0 ||
                       !record.tres().empty() || stated.features().find('*') != std::string::npos;
  if (!counted && record.named_nodes().empty()) {
    if (!stated.partition().empty() && !reservation.Has(v1::RESERVATION_ANY_NODES)) {
      reservation.Set(v1::RESERVATION_PART_NODES, true);
    } else if (!stated.licenses().empty()) {
      reservation.Set(v1::RESERVATION_ANY_NODES, true);
    } else {
      return Refusal(Error::kInvalidRequest)
          .Hint("a reservation needs Nodes, NodeCnt, CoreCnt, TRES, Licenses or PartitionName");
    }
  }
  if (counted && stated.partition().empty()) {
    if (inventory.DefaultPartition() != nullptr)
      stated.set_partition(inventory.DefaultPartition()->name());
    if (stated.partition().empty() && record.named_nodes().empty())
      return Refusal(Error::kNoDefaultPartition).Hint("name one with PartitionName=");
  }
  const Partition* partition = inventory.FindPartition(stated.partition());
  const bool follows = reservation.Has(v1::RESERVATION_PART_NODES);
  if (partition == nullptr && (follows || !request.partition().empty()))
    return Refusal(Error::kInvalidPartition).Hint("`sinfo -s` lists the partitions");
  if (follows) record.set_named_nodes(partition->spec.nodes());
  reservation.Set(v1::RESERVATION_SPEC_NODES, !record.named_nodes().empty());
  return {};
}

}  // namespace

Result<bool> ApplyRequest(const State& state, const Request& request, bool is_new,
                          Reservation& reservation) {
  RETURN_IF_REFUSED(ApplyFlags(request, is_new, reservation));
  RETURN_IF_REFUSED(ApplyTimes(state, request, is_new, reservation));
  RETURN_IF_REFUSED(ApplyAccess(state, request, reservation.stated()));
  RETURN_IF_REFUSED(ApplyResources(state, request, reservation));
  RETURN_IF_REFUSED(CheckReplacement(reservation));
  if (request.has_comment()) reservation.stated().set_comment(request.comment());
  return is_new || request.has_nodes() || request.has_node_count() || request.has_core_count() ||
         request.has_tres() || request.has_tres_per_node() || request.has_partition() ||
         request.has_features() ||
         std::ranges::count(request.flags(), v1::RESERVATION_PART_NODES) > 0;
}

}  // namespace sluice::core
