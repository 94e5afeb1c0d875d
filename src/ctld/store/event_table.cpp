#include "ctld/store/event_table.h"

namespace sluice::store {
namespace {

constexpr Duration kLife = std::chrono::days{7};
constexpr uint64_t kEventsBetweenSweeps = 256;
constexpr int kPageSize = 1000;

}  // namespace

Status WriteEvents(Database& database, const core::Changes& changes) {
  const auto& events = changes.events.events();
  if (events.empty()) return {};
  const int64_t now = events.rbegin()->time();
  const auto last = static_cast<int64_t>(changes.last_event);
  RETURN_IF_REFUSED(database.Run("INSERT INTO job_events VALUES (?, ?, ?)",
                                 {last, now, changes.events.SerializeAsString()}));
  if (std::cmp_greater_equal(changes.last_event % kEventsBetweenSweeps, events.size())) return {};
  // Going by the key, this looks only at the rows that it deletes.
  return database.Run(
      "DELETE FROM job_events WHERE last < "
      "(SELECT last FROM job_events WHERE time >= ? ORDER BY last LIMIT 1)",
      {now - kLife.count()});
}

Result<v1::JobEventPage> ReadEvents(Database& database, uint64_t after) {
  v1::JobEventPage page;
  auto next = static_cast<int64_t>(after) + 1;
  RETURN_IF_REFUSED(database.Run(
      "SELECT last, events FROM job_events WHERE last >= ? ORDER BY last LIMIT 200", {next},
      [&](const Row& row) -> Status {
        if (page.events_size() >= kPageSize) return {};
        v1::JobEventPage stored;
        const std::string_view bytes = row.Bytes(1);
        if (!stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
          return Refusal(Error::kStoreFailed).Hint("job event {} is damaged", row.Integer(0));
        const int64_t first = row.Integer(0) - stored.events_size() + 1;
        if (first > next) return Refusal(Error::kInvalidCursor).Hint("events are kept for a week");
        for (; next <= row.Integer(0); ++next)
          *page.add_events() = std::move(*stored.mutable_events(static_cast<int>(next - first)));
        return {};
      }));
  return page;
}

}  // namespace sluice::store
