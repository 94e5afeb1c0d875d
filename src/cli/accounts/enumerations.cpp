#include "cli/accounts/enumerations.h"

#include "cli/accounts/words.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

template <typename Value>
struct Named {
  Spelling spelling;
  Value value;
};

constexpr Named<v1::UserEntry::AdminLevel> kLevels[] = {
    {{"None"}, v1::UserEntry::NONE},
    {{"Operator"}, v1::UserEntry::OPERATOR},
    {{"Administrator|SuperUser"}, v1::UserEntry::ADMINISTRATOR},
};

// For a QOS, "off" leaves the mode to the cluster.
constexpr Named<v1::Qos::PreemptMode> kModes[] = {
    {{"cluster|off", 7}, v1::Qos::CLUSTER},
    {{"off", 3}, v1::Qos::OFF},
    {{"cancel", 6}, v1::Qos::CANCEL},
    {{"requeue", 7}, v1::Qos::REQUEUE},
    {{"suspend|suspend,gang|gang,suspend", 12}, v1::Qos::SUSPEND},
};

constexpr Named<v1::Qos::Flag> kFlags[] = {
    {{"DenyOnLimit", 4}, v1::Qos::DENY_ON_LIMIT},
    {{"EnforceUsageThreshold", 4}, v1::Qos::ENFORCE_USAGE_THRESHOLD},
    {{"PartitionMinNodes", 11}, v1::Qos::PARTITION_MIN_NODES},
    {{"PartitionMaxNodes", 11}, v1::Qos::PARTITION_MAX_NODES},
    {{"PartitionTimeLimit", 10}, v1::Qos::PARTITION_TIME_LIMIT},
    {{"RequiresReservation", 4}, v1::Qos::REQUIRES_RESERVATION},
    {{"OverPartQOS", 4}, v1::Qos::OVER_PART_QOS},
    {{"NoReserve", 4}, v1::Qos::NO_RESERVE},
    {{"NoDecay", 4}, v1::Qos::NO_DECAY},
    {{"Relative", 4}, v1::Qos::RELATIVE},
    {{"UsageFactorSafe", 4}, v1::Qos::USAGE_FACTOR_SAFE},
};

template <typename Value, size_t kCount>
std::optional<Value> Parse(const Named<Value> (&table)[kCount], std::string_view word) {
  const Named<Value>* found = FindSpelled(table, word);
  return found != nullptr ? std::optional(found->value) : std::nullopt;
}

template <typename Value, size_t kCount>
std::string NameOf(const Named<Value> (&table)[kCount], Value value) {
  const auto* found = std::ranges::find(table, value, &Named<Value>::value);
  return found == std::end(table) ? "Unknown" : std::string(found->spelling.first());
}

}  // namespace

std::optional<v1::UserEntry::AdminLevel> ParseAdminLevel(std::string_view word) {
  return Parse(kLevels, word);
}

std::string AdminLevelName(v1::UserEntry::AdminLevel level) { return NameOf(kLevels, level); }

std::optional<v1::Qos::PreemptMode> ParsePreemptMode(std::string_view word) {
  return Parse(kModes, word);
}

std::string PreemptModeName(v1::Qos::PreemptMode mode) { return NameOf(kModes, mode); }

std::optional<v1::Qos::Flag> ParseQosFlag(std::string_view word) { return Parse(kFlags, word); }

std::string QosFlagNames(const v1::Qos& qos) {
  std::vector<std::string_view> names;
  for (const auto& [spelling, flag] : kFlags) {
    if (std::ranges::count(qos.flags(), int{flag}) != 0) names.push_back(spelling.first());
  }
  return Join(names);
}

std::string AllQosFlagNames() {
  v1::Qos qos;
  for (const auto& [spelling, flag] : kFlags) qos.add_flags(flag);
  return QosFlagNames(qos);
}

}  // namespace sluice::cli::accounts
