#include "cli/format/priority_fields.h"

#include <cmath>
#include <map>

namespace sluice::cli {
namespace {

using Factors = v1::PriorityFactors;
using Factor = double (Factors::*)() const;
using Entry = v1::PriorityPage::Entry;

// Factors are sorted as whole numbers of this many parts.
constexpr double kSortSteps = 1e15;

const Entry& EntryOf(const PriorityRow& row) {
  return row.entry ? *row.entry : Entry::default_instance();
}

// For a column that is blank in the row of weights.
std::string OfJob(const PriorityRow& row, const std::string& text) { return row.entry ? text : ""; }

template <Factor kFactor>
int64_t Rank(const PriorityRow& row) {
  return std::llround((EntryOf(row).factors().*kFactor)() * kSortSteps);
}

template <Factor kFactor>
std::string Weighted(const PriorityRow& row) {
  const double factor = row.entry ? (row.entry->factors().*kFactor)() : 1;
  return fmt::format("{:.0f}", factor * (row.scale->weights.*kFactor)());
}

template <Factor kFactor>
std::string Normalized(const PriorityRow& row) {
  if (!row.entry) return Weighted<kFactor>(row);
  return fmt::format("{:.7f}", (row.entry->factors().*kFactor)());
}

template <bool kWeighted>
std::string Tres(const PriorityRow& row) {
  if (!row.entry) return kWeighted ? row.scale->tres_weights : "";
  const auto& factors = row.entry->factors().tres();
  const auto& weights = row.scale->weights.tres();
  std::vector<std::string> items;
  for (const auto& [name, factor] : std::map<std::string, double>(factors.begin(), factors.end())) {
    const auto weight = weights.find(name);
    if (factor == 0 || weight == weights.end()) continue;
    items.push_back(kWeighted ? fmt::format("{}={:.0f}", name, factor * weight->second)
                              : fmt::format("{}={:.2f}", name, factor));
  }
  return Join(items);
}

constexpr Factor kAge = &Factors::age;
constexpr Factor kAssoc = &Factors::association;
constexpr Factor kShare = &Factors::fair_share;
constexpr Factor kSize = &Factors::job_size;
constexpr Factor kPartition = &Factors::partition;
constexpr Factor kQos = &Factors::qos;

constexpr Field<PriorityRow> kFields[] = {
    {'i', "JobID", "JOBID", 0, TEXT(row.entry ? std::to_string(row.entry->job_id()) : "Weights"),
     NUMBER(EntryOf(row).job_id())},
    {'r', "PartitionName", "PARTITION", 0, TEXT(EntryOf(row).partition())},
    {'u', "UserName", "USER", 0, TEXT(EntryOf(row).user())},
    {'o', "Account", "ACCOUNT", 0, TEXT(OfJob(row, OrNull(EntryOf(row).account())))},
    {'n', "QOSName", "QOSNAME", 0, TEXT(OfJob(row, Or(EntryOf(row).qos(), "normal")))},
    {'c', "Cluster", "CLUSTER", 0, TEXT(OfJob(row, row.scale->cluster))},
    {'Y', "Priority", "PRIORITY", 0, TEXT(OfJob(row, std::to_string(EntryOf(row).priority()))),
     NUMBER(EntryOf(row).priority())},
    {'y', "PriorityNorm", "PRIORITY", 0,
     TEXT(OfJob(row, fmt::format("{:.14f}", EntryOf(row).priority() / double{UINT32_MAX}))),
     NUMBER(EntryOf(row).priority())},
    {'S', "Site", "SITE", 0, nullptr, NUMBER(row.entry ? row.entry->site() : 1)},
    {'N', "Nice", "NICE", 0, TEXT(OfJob(row, std::to_string(EntryOf(row).nice()))),
     NUMBER(EntryOf(row).nice())},
    {'A', "Age", "AGE", 0, Weighted<kAge>, Rank<kAge>},
    {'a', "AgeNorm", "AGE", 0, Normalized<kAge>, Rank<kAge>},
    {'B', "Assoc", "ASSOC", 0, Weighted<kAssoc>, Rank<kAssoc>},
    {'b', "AssocNorm", "ASSOC", 0, Normalized<kAssoc>, Rank<kAssoc>},
    {'F', "FairShare", "FAIRSHARE", 0, Weighted<kShare>, Rank<kShare>},
    {'f', "FairShareNorm", "FAIRSHARE", 0, Normalized<kShare>, Rank<kShare>},
    {'J', "JobSize", "JOBSIZE", 0, Weighted<kSize>, Rank<kSize>},
    {'j', "JobSizeNorm", "JOBSIZE", 0, Normalized<kSize>, Rank<kSize>},
    {'P', "Partition", "PARTITION", 0, Weighted<kPartition>, Rank<kPartition>},
    {'p', "PartitionNorm", "PARTITION", 0, Normalized<kPartition>, Rank<kPartition>},
    {'Q', "QOS", "QOS", 0, Weighted<kQos>, Rank<kQos>},
    {'q', "QOSNorm", "QOS", 0, Normalized<kQos>, Rank<kQos>},
    {'T', "TRES", "TRES", kHostOrder, Tres<true>},
    {'t', "TRESNorm", "TRES", kHostOrder, Tres<false>},
};

}  // namespace

std::span<const Field<PriorityRow>> PriorityFields() { return kFields; }

}  // namespace sluice::cli
