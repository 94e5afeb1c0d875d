#include "ctld/core/tres.h"

#include <cmath>

#include "common/base/strings.h"
#include "common/notation/size.h"

namespace sluice::core {
namespace {

// Far more than any node has, and small enough to multiply by a count of tasks.
constexpr int64_t kMaxGresCount = int64_t{1} << 44;

void AddIfTracked(const Settings& settings, const std::string& name, int64_t count,
                  TresList& list) {
  if (settings.accounting_storage_tres.Has(name)) AddTres(list, name, count);
}

}  // namespace

Result<std::vector<GresRequest>> ParseGres(const Settings& settings, std::string_view text) {
  std::vector<GresRequest> requests;
  for (const std::string_view item : SplitList(text)) {
    if (item.starts_with("cpu=") || EqualsIgnoringCase(item, "none")) continue;
    std::string plain(item.substr(item.starts_with("gres/") || item.starts_with("gres:") ? 5 : 0));
    std::ranges::replace(plain, '=', ':');
    std::vector<std::string_view> words = Split(plain, ':');
    GresRequest request{.name = std::string(words[0])};
    if (const auto count = words.size() > 1 ? ParseCount(words.back()) : std::nullopt) {
      request.count = *count;
      words.pop_back();
    }
    if (words.size() > 2 || words.back().empty() || request.count > kMaxGresCount) {
      return Refusal(Error::kInvalidGres).Hint("\"{}\" should read NAME[:TYPE][:COUNT]", item);
    }
    if (std::ranges::count(settings.gres_types, request.name) == 0) {
      return Refusal(Error::kInvalidGres)
          .Hint("\"{}\" is not among this cluster's GresTypes ({})", request.name,
                settings.gres_types.empty() ? "none" : Join(settings.gres_types));
    }
    if (words.size() == 2) request.type = words[1];
    if (request.count > 0) requests.push_back(std::move(request));
  }
  return requests;
}

Result<std::vector<sched::LicenseNeed>> ParseLicenses(const Inventory& inventory,
                                                      std::string_view text) {
  std::vector<sched::LicenseNeed> needs;
  for (const std::string_view item : SplitList(text)) {
    const size_t separator = item.find_first_of(":*=");
    const std::string_view name = item.substr(0, separator);
    const std::optional<uint32_t> count =
        separator == std::string_view::npos ? 1 : ParseNumber<uint32_t>(item.substr(separator + 1));
    if (!count)
      return Refusal(Error::kInvalidLicense).Hint("\"{}\" should read NAME[:COUNT]", item);
    const auto pool = inventory.licenses.find(name);
    if (pool == inventory.licenses.end()) {
      return Refusal(Error::kInvalidLicense)
          .Hint("there is no license \"{}\"; `scontrol show licenses` lists them", name);
    }
    auto need = std::ranges::find(needs, pool->second.index, &sched::LicenseNeed::pool);
    if (need == needs.end()) need = needs.insert(need, {pool->second.index, 0});
    need->count += *count;
    if (need->count > pool->second.total) {
      return Refusal(Error::kInvalidLicense)
          .Hint("the cluster has {} of {}", pool->second.total, name);
    }
  }
  return needs;
}

void AddTres(TresList& list, std::string_view name, int64_t count) {
  if (count == 0) return;
  const auto found = std::ranges::find(list, name, &v1::Tres::name);
  v1::Tres& entry = found == list.end() ? *list.Add() : *found;
  entry.set_name(std::string(name));
  entry.set_count(entry.count() + count);
}

int64_t TresCount(const TresList& list, std::string_view name) {
  const auto found = std::ranges::find(list, name, &v1::Tres::name);
  return found == list.end() ? 0 : found->count();
}

std::vector<std::pair<std::string, double>> ParseBillingWeights(std::string_view text) {
  constexpr std::string_view kUnits = "kmgtp";
  std::vector<std::pair<std::string, double>> weights;
  for (const std::string_view item : SplitList(text)) {
    const std::string lower = ToLower(item);
    const auto [name, given] = SplitOnce(lower, '=');
    const std::string_view value = given.value_or("");
    const size_t unit = value.find_first_of(kUnits);
    double weight = ParseNumber<double>(value.substr(0, unit)).value_or(0);
    // "1G" is 1 for a gibibyte, and memory is counted in mebibytes.
    if (unit != std::string_view::npos)
      weight /=
          std::pow(1024, static_cast<int>(kUnits.find(value[unit])) + (name == "mem" ? -1 : 1));
    weights.emplace_back(name, weight);
  }
  return weights;
}

void ApplyBilling(const Settings& settings, const Partition& partition, TresList& list) {
  const auto billing = std::ranges::find(list, "billing", &v1::Tres::name);
  if (partition.billing_weights.empty() || billing == list.end()) return;
  const bool largest_but_gres = settings.priority.flags.Has("MAX_TRES_GRES");
  const bool largest = largest_but_gres || settings.priority.flags.Has("MAX_TRES");
  double sum = 0;
  double most = 0;
  for (const v1::Tres& tres : list) {
    for (const auto& [name, weight] : partition.billing_weights) {
      if (name == "billing" || !EqualsIgnoringCase(name, tres.name())) continue;
      const double amount = weight * static_cast<double>(tres.count());
      if (!largest || name.starts_with("license/") ||
          (largest_but_gres && name.starts_with("gres/"))) {
        sum += amount;
      } else {
        most = std::max(most, amount);
      }
    }
  }
  // The margin keeps 0.1 times 30 from being cut to 2.
  billing->set_count(static_cast<int64_t>(std::clamp(sum + most + 1e-9, 0.0, 0x1p62)));
}

void AddGresTres(const Settings& settings, const GresRequest& gres, TresList& list) {
  AddIfTracked(settings, "gres/" + gres.name, gres.count, list);
  if (!gres.type.empty())
    AddIfTracked(settings, "gres/" + gres.name + ":" + gres.type, gres.count, list);
}

void AddLicenseTres(const Settings& settings, const Inventory& inventory, std::string_view licenses,
                    TresList& list) {
  const Result<std::vector<sched::LicenseNeed>> needs = ParseLicenses(inventory, licenses);
  if (!needs.ok()) return;
  for (const auto& [name, pool] : inventory.licenses) {
    const auto need = std::ranges::find(*needs, pool.index, &sched::LicenseNeed::pool);
    if (need != needs->end()) AddIfTracked(settings, "license/" + name, need->count, list);
  }
}

}  // namespace sluice::core
