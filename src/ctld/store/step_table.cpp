#include "ctld/store/step_table.h"

#include <algorithm>

#include "common/base/strings.h"
#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

int64_t NumberOf(const v1::Step* step) { return ParseNumber<int64_t>(step->id()).value_or(-1); }

}  // namespace

Status WriteStep(Database& database, const core::EndedStep& ended) {
  return database.Run(
      "INSERT INTO steps VALUES (?, ?, ?, ?)",
      {Raw(ended.job), ended.attempt, NumberOf(&ended.step), ended.step.SerializeAsString()});
}

Status AddEndedSteps(Database& database, v1::Job& job) {
  if (job.status().step_count() == 0) return {};
  auto& steps = *job.mutable_status()->mutable_steps();
  RETURN_IF_REFUSED(database.Run("SELECT job, step FROM steps WHERE job = ? AND attempt = ?",
                                 {job.id(), job.status().restarts()}, [&](const Row& row) {
                                   return ParseColumn(row, 1, *steps.Add());
                                 }));
  std::stable_sort(steps.pointer_begin(), steps.pointer_end(),
                   [](const v1::Step* a, const v1::Step* b) { return NumberOf(a) < NumberOf(b); });
  return {};
}

}  // namespace sluice::store
