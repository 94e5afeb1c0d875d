#pragma once

#include <functional>

#include "ctld/store/store.h"

namespace sluice::store {

// Adds up the history of a period that ends at `now` or before. The rows have only the jobs that
// `visible` accepts; the cluster's totals have all.
Result<v1::UsageReport> SumUsage(Store& store, const v1::UsageRequest& request, Time now,
                                 const std::function<bool(const v1::JobSpec&)>& visible);

}  // namespace sluice::store
