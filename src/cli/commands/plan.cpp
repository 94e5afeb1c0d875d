#include <sys/ioctl.h>

#include "cli/commands/commands.h"
#include "cli/format/chart.h"
#include "cli/options/selection.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

constexpr size_t kUsualWidth = 100;
constexpr size_t kUsualBars = 40;
constexpr Duration kLongestSpan = std::chrono::days{366};

struct Query : NodeChoice {
  std::optional<Duration> span;
  std::optional<std::string> svg;
  bool long_form = false;
};

Verdict Span(Query& query, const Given& given) {
  query.span = ParseDuration(given.value);
  if (query.span >= Minutes{1} && query.span <= kLongestSpan) return {};
  return Verdict::Error("Invalid --time specification")
      .Hint("write a length from a minute to a year, as in 90, 12:00:00 or 3-0");
}

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"time", 't', "TIME", "", "look so far ahead; all that is planned by default", Span},
  {"partition", 'p', "LIST", "", "only the nodes of these partitions", Store<&Query::partitions>},
  {"nodes", 'n', "HOSTS", "", "only these nodes", Store<&Query::nodes>},
  {"all", 'a', "", "", "hidden partitions too", Store<&Query::all>},
  {"long", 'l', "", "", "a line for every job, however many", Store<&Query::long_form>},
  {"svg", 0, "FILE", "", "write a picture; - is standard output", Store<&Query::svg>},
};
// clang-format on

size_t TerminalWidth() {
  if (const auto columns = ParseNumber<uint16_t>(Variable("COLUMNS"))) return *columns;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                         : kUsualWidth;
}

}  // namespace

Verdict Plan(Words words, Client& client) {
  Query query;
  const Syntax syntax{.synopsis = "plan [OPTION...]", .help_letter = 'h'};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query));
  std::vector<v1::Node> nodes;
  RETURN_IF_REFUSED(FetchNodes(query, client, nodes));

  // Jobs of any partition take up the nodes that are drawn.
  v1::ListJobsRequest request;
  request.set_all_partitions(true);
  for (const v1::JobState state : {v1::JOB_PENDING, v1::JOB_RUNNING}) {
    request.mutable_filter()->add_states(state);
  }
  ASSIGN_OR_RETURN(const JobList list, client.ListJobs(request));
  ASSIGN_OR_RETURN(const v1::ReservationList reservations, client.Call(kListReservations, {}));
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(client));

  const Chart chart = BuildChart(nodes, list.jobs, reservations, display, query.span);
  if (query.svg) {
    RETURN_IF_REFUSED(WriteOutputFile(*query.svg, ChartSvg(chart)));
  } else {
    Print(ChartText(chart, TerminalWidth(), query.long_form ? SIZE_MAX : kUsualBars));
  }
  return {};
}

}  // namespace sluice::cli
