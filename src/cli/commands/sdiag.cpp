#include <algorithm>

#include "cli/client/site_methods.h"
#include "cli/commands/commands.h"

namespace sluice::cli {
namespace {

using Statistics = v1::Statistics;

enum class Order : uint8_t { kCount, kId, kTotalTime, kMeanTime };

struct Query {
  std::string clusters;
  Order order = Order::kCount;
  bool reset = false;
};

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"all", 'a', "", "", "show the statistics, as without an option", Assign<&Query::reset, false>},
  {"reset", 'r', "", "", "count from now on; for administrators", Store<&Query::reset>},
  {"sort-by-id", 'i', "", "", "order calls by method and by uid",
   Assign<&Query::order, Order::kId>},
  {"sort-by-time", 't', "", "", "order calls by their total time",
   Assign<&Query::order, Order::kTotalTime>},
  {"sort-by-time2", 'T', "", "", "order calls by their mean time",
   Assign<&Query::order, Order::kMeanTime>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Query::clusters>},
  {"no-trunc", 0, "", "", "", Ignore},
  {"json", 0, "[PARSER]", "", "", Refuse},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

uint64_t Mean(uint64_t sum, uint64_t count) { return count == 0 ? 0 : sum / count; }
uint64_t Mean(const Statistics::Timing& timing) { return Mean(timing.total(), timing.count()); }

std::string Moment(int64_t time) {
  return time == 0 ? "N/A" : fmt::format("{} ({})", ShowDate(FromUnix(time)), time);
}

void PrintCounts(const Statistics& all) {
  PrintLine("{0:*<55}\nsdiag output at {1}\nData since      {2}\n{0:*<55}", "", Moment(all.now()),
            Moment(all.since()));
  // Orders go to the nodes over connections that stay open, so no agents exist.
  PrintLine(
      "Server thread count:  {}\nAgent queue size:     0\nAgent count:          0\n"
      "Agent thread count:   0\nDBD Agent queue size: {}\n",
      all.threads(), all.commit_queue());
  PrintLine(
      "Jobs submitted: {}\nJobs started:   {}\nJobs completed: {}\nJobs canceled:  {}\n"
      "Jobs failed:    {}\n",
      all.jobs_submitted(), all.jobs_started(), all.jobs_completed(), all.jobs_cancelled(),
      all.jobs_failed());
  PrintLine("Job states ts:  {}\nJobs pending:   {}\nJobs running:   {}\n", Moment(all.now()),
            all.jobs_pending(), all.jobs_running());
}

// One pass does the work of both of Slurm's schedulers, so both sections tell of it.
void PrintScheduling(const Statistics& all) {
  const Statistics::Timing& passes = all.passes();
  const uint64_t mean_queue = Mean(all.queue_length_sum(), passes.count());
  const int64_t seconds = std::max<int64_t>(all.now() - all.since(), 60);
  PrintLine(
      "Main schedule statistics (microseconds):\n\tLast cycle:   {}\n\tMax cycle:    {}\n"
      "\tTotal cycles: {}\n\tMean cycle:   {}\n\tMean depth cycle:  {}\n\tCycles per minute: {}\n"
      "\tLast queue length: {}\n",
      passes.last(), passes.max(), passes.count(), Mean(passes), mean_queue,
      Mean(60 * passes.count(), static_cast<uint64_t>(seconds)), all.last_queue_length());
  PrintLine(
      "Backfilling stats\n\tTotal backfilled jobs (since last slurm start): {}\n"
      "\tTotal backfilled jobs (since last stats cycle start): {}\n"
      "\tTotal backfilled heterogeneous job components: {}\n\tTotal cycles: {}\n"
      "\tLast cycle when: {}\n\tLast cycle: {}\n\tMax cycle:  {}\n\tMean cycle: {}",
      all.backfilled_since_start(), all.backfilled(), all.backfilled_components(), passes.count(),
      Moment(all.last_pass_time()), passes.last(), passes.max(), Mean(passes));
  PrintLine(
      "\tLast depth cycle: {0}\n\tLast depth cycle (try sched): {0}\n\tDepth Mean: {1}\n"
      "\tDepth Mean (try depth): {1}\n\tLast queue length: {0}\n\tQueue length mean: {1}\n"
      "\tLast table size: 0\n\tMean table size: 0\n",
      all.last_queue_length(), mean_queue);
  PrintLine(
      "Store statistics (microseconds):\n\tLast commit:   {}\n\tMax commit:    {}\n"
      "\tTotal commits: {}\n\tMean commit:   {}\n\nLeftover processes killed: {}\n",
      all.commits().last(), all.commits().max(), all.commits().count(), Mean(all.commits()),
      all.leftover_processes());
}

// A method has no number of its own, and gets its place in the alphabet.
void PrintCalls(std::vector<Statistics::Calls> rows, bool by_user, Order order) {
  std::ranges::sort(rows, {}, &Statistics::Calls::name);
  for (uint32_t i = 0; !by_user && i < rows.size(); ++i) rows[i].set_uid(i + 1);
  std::ranges::stable_sort(rows, std::greater(), [order](const Statistics::Calls& row) -> uint64_t {
    if (order == Order::kId) return UINT32_MAX - row.uid();
    if (order == Order::kCount) return row.timing().count();
    return order == Order::kTotalTime ? row.timing().total() : Mean(row.timing());
  });
  PrintLine("Remote Procedure Call statistics by {}", by_user ? "user" : "message type");
  for (const Statistics::Calls& row : rows) {
    PrintLine("\t{:{}}({:{}}) count:{:<6} ave_time:{:<6} total_time:{}", Printable(row.name()),
              by_user ? 16 : 40, row.uid(), by_user ? 8 : 5, row.timing().count(),
              Mean(row.timing()), row.timing().total());
  }
  Print("\n");
}

}  // namespace

Verdict Sdiag(Words words, Client& client) {
  Query query;
  const Syntax syntax{.synopsis = "[OPTION...]", .help_letter = 'h'};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query));
  RETURN_IF_REFUSED(CheckClusters(query.clusters, client));
  if (query.reset) {
    const auto reply = client.Call(kResetStatistics, {});
    constexpr std::string_view kLead = "slurm_reset_statistics: ";
    if (!reply.ok() && reply.refusal().error() == Error::kInvalidUser)
      return Verdict::Failed(kLead, Refusal(Error::kAccessDenied)).WithHintsOf(reply.refusal());
    if (!reply.ok()) return Verdict::Failed(kLead, reply.refusal());
    Print("Reset scheduling statistics\n");
    return {};
  }
  const auto all = client.Call(kGetStatistics, {});
  if (!all.ok()) return Verdict::Failed("slurm_get_statistics: ", all.refusal());
  PrintCounts(*all);
  PrintScheduling(*all);
  PrintCalls({all->methods().begin(), all->methods().end()}, false, query.order);
  PrintCalls({all->users().begin(), all->users().end()}, true, query.order);
  Print("Pending RPC statistics\n\tNo pending RPCs\n");
  return {};
}

}  // namespace sluice::cli
