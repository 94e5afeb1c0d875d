// Generic resources and licenses, as requests spell them and as TRES lists count them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctld/core/inventory.h"
#include "ctld/core/job.h"
#include "ctld/sched/shape.h"

namespace sluice::core {

struct GresRequest {
  std::string name;
  std::string type;
  int64_t count = 1;
};

// "gres/gpu:a100:2,scratch:10K". Requests for none are left out.
Result<std::vector<GresRequest>> ParseGres(const Settings& settings, std::string_view text);

// "matlab:2,ansys".
Result<std::vector<sched::LicenseNeed>> ParseLicenses(const Inventory& inventory,
                                                      std::string_view text);

// Adds to the entry of that name, or appends one. Nothing is listed with a count of 0.
void AddTres(TresList& list, std::string_view name, int64_t count);
int64_t TresCount(const TresList& list, std::string_view name);

// Requires text that the configuration's reader has accepted.
std::vector<std::pair<std::string, double>> ParseBillingWeights(std::string_view text);
// Sets the list's "billing" from its other entries, if the partition has weights.
void ApplyBilling(const Settings& settings, const Partition& partition, TresList& list);

// These two add only what AccountingStorageTRES names.
void AddGresTres(const Settings& settings, const GresRequest& gres, TresList& list);
void AddLicenseTres(const Settings& settings, const Inventory& inventory, std::string_view licenses,
                    TresList& list);

}  // namespace sluice::core
