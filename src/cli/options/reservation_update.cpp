#include "cli/options/reservation_update.h"

#include <algorithm>
#include <set>

#include "cli/format/reservation_text.h"
#include "cli/options/job_values.h"
#include "cli/options/update_keys.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Request = v1::ReservationRequest;
using Verb = ReservationOrder::Verb;

// The request so far, and the three times, of which it takes two.
struct Draft {
  ReservationOrder& order;
  Request& request;
  std::optional<int64_t> end_time;

  bool creates() const { return order.verb == Verb::kCreate; }

  template <typename... Args>
  Verdict Reject(fmt::format_string<Args...> format, Args&&... args) const {
    return Verdict::Error("{}.  No reservation {}.",
                          fmt::format(format, std::forward<Args>(args)...),
                          creates() ? "created" : "update");
  }
};

template <std::string* (Request::*kField)()>
Verdict Text(Draft& draft, const Assignment& given) {
  *(draft.request.*kField)() = given.value;
  return {};
}

template <v1::ListChange* (Request::*kField)()>
Verdict List(Draft& draft, const Assignment& given) {
  v1::ListChange& change = *(draft.request.*kField)();
  const bool adds = given.sign == "+" || (given.sign.empty() && given.value.starts_with('+'));
  // A new reservation has nobody to remove, so there "Users-=bob" means all but bob.
  const bool denies = given.sign == "-" && draft.creates();
  std::vector<std::string> items;
  for (std::string_view item : Split(given.value, ',')) {
    item = Trim(item);
    if (adds && item.starts_with('+')) item.remove_prefix(1);
    if (!item.empty()) items.push_back(fmt::format("{}{}", denies ? "-" : "", item));
  }
  change.set_items(Join(items));
  if (draft.creates()) return {};
  if (adds) change.set_operation(v1::ListChange::ADD);
  if (given.sign == "-") change.set_operation(v1::ListChange::REMOVE);
  return {};
}

Verdict Nodes(Draft& draft, const Assignment& given) {
  Assignment nodes = given;
  // Nodes cannot be denied, so a minus before their names removes them.
  if (nodes.sign.empty() && nodes.value.starts_with('-')) {
    nodes.sign = "-";
    nodes.value.erase(0, 1);
    for (size_t at = 0; (at = nodes.value.find(",-")) != std::string::npos;) {
      nodes.value.erase(at + 1, 1);
    }
  }
  if (nodes.sign == "-" && draft.creates()) return draft.Reject("Invalid nodes {}", given.word);
  return List<&Request::mutable_nodes>(draft, nodes);
}

template <void (Request::*kSetter)(uint32_t)>
Verdict Count(Draft& draft, const Assignment& given) {
  if (given.value.find(',') != std::string::npos) {
    return Unsupported(given.key + " with a list of counts").Hint("write their sum");
  }
  const auto count = ParseQuantity(given.value);
  if (!count) {
    return Verdict::Error("Invalid {} count {}",
                          kSetter == &Request::set_node_count ? "node" : "core", given.value);
  }
  (draft.request.*kSetter)(*count);
  return {};
}

template <bool kStart>
Verdict Moment(Draft& draft, const Assignment& given) {
  const auto time = ParseTime(given.value, WallClock());
  if (!time.ok()) {
    return Verdict::Failed("", time.refusal()) +
           draft.Reject("Invalid {} time {}", kStart ? "start" : "end", given.word);
  }
  if (kStart) draft.request.set_start_time(ToUnix(*time));
  if (!kStart) draft.end_time = ToUnix(*time);
  return {};
}

Verdict Length(Draft& draft, const Assignment& given) {
  const auto minutes = ParseMinutes(given.value);
  const bool relative = !given.sign.empty();
  if (!minutes || (relative ? draft.creates() || *minutes > INT32_MAX : *minutes == 0)) {
    return draft.Reject("Invalid duration {}", given.word);
  }
  if (!relative) draft.request.set_minutes(*minutes);
  if (relative) {
    draft.request.set_minutes_change(static_cast<int32_t>(*minutes) * (given.sign == "-" ? -1 : 1));
  }
  return {};
}

Verdict Flags(Draft& draft, const Assignment& given) {
  for (std::string_view item : SplitList(given.value)) {
    std::string_view sign = given.sign;
    if (item.starts_with('+') || item.starts_with('-')) {
      sign = item.substr(0, 1);
      item.remove_prefix(1);
    }
    const auto [name, length] = SplitOnce(item, '=');
    if (ListContains("FIRST_CORES,FORCE_START", ToUpper(name))) {
      return Unsupported("Flags=" + ToUpper(name));
    }
    const auto flag = ParseReservationFlag(name);
    const auto minutes = ParseMinutes(length.value_or("5"));
    if (!flag || (length && *flag != v1::RESERVATION_PURGE_COMP) || !minutes ||
        *minutes > INT32_MAX / 60) {
      return draft.Reject("Error parsing flags {}{}", given.sign, given.value);
    }
    if (length) draft.request.set_purge_seconds(*minutes * 60);
    sign == "-" ? draft.request.add_removed_flags(*flag) : draft.request.add_flags(*flag);
    draft.order.assigns_flags = draft.order.assigns_flags || sign.empty();
  }
  return {};
}

Verdict Skip(Draft& draft, const Assignment& given) {
  if (draft.creates() || !given.value.empty())
    return draft.Reject("Unknown parameter {}", given.word);
  draft.request.set_skip(true);
  return {};
}

struct Key {
  Keyword keyword;
  Verdict (*apply)(Draft&, const Assignment&) = nullptr;  // Null if Sluice lacks it.
  bool takes_sign = false;
};

constexpr Key kKeys[] = {
    {{"ReservationName", 1}, Text<&Request::mutable_name>},
    {{"Accounts", 1}, List<&Request::mutable_accounts>, true},
    {{"AllowedPartitions", 2}, List<&Request::mutable_allowed_partitions>, true},
    {{"BurstBuffer", 2}},
    {{"Comment", 3}, Text<&Request::mutable_comment>},
    {{"CoreCnt", 3}, Count<&Request::set_core_count>},
    {{"CoreCount", 6}, Count<&Request::set_core_count>},
    {{"CPUCnt", 3}, Count<&Request::set_core_count>},
    {{"CPUCount", 5}, Count<&Request::set_core_count>},
    {{"Duration", 1}, Length, true},
    {{"EndTime", 1}, Moment<false>},
    {{"Features", 2}, Text<&Request::mutable_features>},
    {{"Flags", 2}, Flags, true},
    {{"Groups", 1}, List<&Request::mutable_groups>, true},
    {{"Licenses", 1}, Text<&Request::mutable_licenses>},
    {{"MaxStartDelay", 1}},
    {{"NodeCnt", 5}, Count<&Request::set_node_count>},
    {{"NodeCount", 6}, Count<&Request::set_node_count>},
    {{"Nodes", 4}, Nodes, true},
    {{"PartitionName", 1}, Text<&Request::mutable_partition>},
    {{"QOS", 1}, List<&Request::mutable_qos>, true},
    {{"Skip", 2}, Skip},
    {{"StartTime", 1}, Moment<true>},
    {{"TRES", 1}, Text<&Request::mutable_tres>},
    {{"TRESPerNode", 5}, Text<&Request::mutable_tres_per_node>},
    {{"Users", 1}, List<&Request::mutable_users>, true},
    {{"Watts", 1}},
};

Verdict ApplyWords(Words words, Draft& draft) {
  std::set<const Key*> seen;
  for (const std::string& word : words) {
    const Assignment given = SplitAssignment(word);
    const Key* key = FindKeyword(kKeys, given.key);
    if (word.find('=') == std::string::npos && (key == nullptr || key->apply != Skip)) {
      // A bare "reservation" only says what the line is about.
      if (key == std::begin(kKeys)) continue;
      return draft.Reject("Misformatted parameter '{}', most options have a parameter after '='",
                          word);
    }
    if (key == nullptr) return draft.Reject("Unknown parameter {}", word);
    if (key->apply == nullptr) return Unsupported(key->keyword.name);
    if (!given.sign.empty() && !key->takes_sign) {
      return draft.Reject("The +=/-= notation is not supported when updating {}", given.key);
    }
    if (!seen.insert(key).second && key->apply != Flags) {
      return Verdict::Error("Parameter {} specified more than once", word);
    }
    RETURN_IF_REFUSED(key->apply(draft, given));
  }
  return {};
}

Verdict SettleEnd(Draft& draft) {
  Request& request = draft.request;
  if (!draft.end_time) return {};
  if (request.start_time() > *draft.end_time) {
    return draft.Reject("Start time cannot be after end time");
  }
  if (request.length_case() != Request::LENGTH_NOT_SET &&
      request.start_time() + 60 * int64_t{request.minutes()} != *draft.end_time) {
    return draft.Reject("StartTime + Duration does not equal EndTime");
  }
  request.set_end_time(*draft.end_time);
  return {};
}

// A partition with no other word of what to take from it is reserved whole.
Verdict SettleResources(Draft& draft) {
  Request& request = draft.request;
  const bool follows_partition =
      std::ranges::count(request.flags(), static_cast<int>(v1::RESERVATION_PART_NODES)) != 0;
  const bool names_resources = !request.nodes().items().empty() || request.node_count() != 0 ||
                               request.core_count() != 0 || !request.licenses().empty() ||
                               !request.tres().empty() || !request.tres_per_node().empty();
  if (!names_resources && !request.partition().empty()) {
    request.mutable_nodes()->set_items("ALL");
    if (!follows_partition) request.add_flags(v1::RESERVATION_PART_NODES);
    return {};
  }
  if (follows_partition &&
      (request.partition().empty() || !EqualsIgnoringCase(request.nodes().items(), "ALL"))) {
    return draft.Reject("PART_NODES flag requires specifying a Partition and ALL nodes");
  }
  if (names_resources) return {};
  return draft.Reject("CoreCnt, Nodes, NodeCnt, TRES, BurstBuffer or Licenses must be specified");
}

Verdict CheckNew(Draft& draft) {
  const Request& request = draft.request;
  if (!request.has_start_time()) return draft.Reject("A start time must be given");
  if (request.length_case() == Request::LENGTH_NOT_SET) {
    return draft.Reject("An end time or duration must be given");
  }
  RETURN_IF_REFUSED(SettleResources(draft));
  const auto given = [](const v1::ListChange& list) { return !list.items().empty(); };
  if (given(request.users()) && given(request.groups())) {
    return draft.Reject(
        "Users and Groups are mutually exclusive.  You can have one or the other, but not both");
  }
  if (given(request.users()) || given(request.groups()) || given(request.accounts()) ||
      given(request.qos()) || given(request.allowed_partitions())) {
    return {};
  }
  return draft.Reject(
      "Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified");
}

}  // namespace

Verdict ParseReservation(Words words, ReservationOrder& order) {
  Draft draft{order, order.request};
  RETURN_IF_REFUSED(ApplyWords(words, draft));
  RETURN_IF_REFUSED(SettleEnd(draft));
  if (draft.creates()) return CheckNew(draft);
  return order.request.name().empty() ? draft.Reject("Reservation must be given") : Verdict();
}

}  // namespace sluice::cli
