#include "cli/commands/commands.h"
#include "cli/format/priority_fields.h"
#include "cli/options/selection.h"

namespace sluice::cli {
namespace {

struct Query {
  std::optional<std::string> jobs;
  std::string partitions, users, format, order, clusters;
  bool long_form = false;
  bool no_header = false;
  bool normalized = false;
  bool sibling = false;
  bool weights = false;
};

Verdict HelpFormat(Query&, const Given&) { return PrintFieldNames(PriorityFields(), true); }

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"jobs|job", 'j', "[LIST]", "", "only these jobs", Store<&Query::jobs>},
  {"partition|partitions", 'p', "LIST", "", "only these partitions", Store<&Query::partitions>},
  {"user|users", 'u', "LIST", "", "only these users", Store<&Query::users>},
  {"weights", 'w', "", "", "the weights in place of the jobs", Store<&Query::weights>},
  {"norm", 'n', "", "", "factors from 0 to 1, before weighting", Store<&Query::normalized>},
  {"long", 'l', "", "", "more columns", Store<&Query::long_form>},
  {"format", 'o', "FORMAT", "SPRIO_FORMAT", "columns by letter, as in '%i %.10Y'",
   Store<&Query::format>},
  {"sort", 'S', "KEYS", "", "order, as in r,-y", Store<&Query::order>},
  {"noheader", 'h', "", "", "no header", Store<&Query::no_header>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Query::clusters>},
  {"helpformat", 0, "", "", "list the letters of -o", HelpFormat},
  {"sibling", 0, "", "SPRIO_SIBLING", "", Store<&Query::sibling>},
  {"verbose", 'v', "", "", "", Ignore},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
};
// clang-format on

// Without --long, only the factors that have a weight.
std::string BuiltInFormat(const Query& query, const v1::PriorityFactors& weights) {
  struct Column {
    bool shown;
    std::string_view weighted;
    std::string_view normalized;
  };
  const bool all = query.long_form;
  const Column columns[] = {
      {query.sibling, " %.8c", " %.8c"},
      {all || !query.users.empty(), " %.8u", " %.8u"},
      {all, " %.8o", " %.8o"},
      {true, " %.10Y %.10S", " %10y"},
      {all || weights.age() != 0, " %.10A", " %10a"},
      {all || weights.association() != 0, " %.10B", " %10b"},
      {all || weights.fair_share() != 0, " %.10F", " %10f"},
      {all || weights.job_size() != 0, " %.10J", " %10j"},
      {all || weights.partition() != 0, " %.10P", " %10p"},
      {all, " %.10n", " %10n"},
      {all || weights.qos() != 0, " %.10Q", " %10q"},
      {all, " %.11N", ""},
      {all || !weights.tres().empty(), " %.20T", " %20t"},
  };
  std::string format = "%.15i %9r";
  for (const Column& column : columns) {
    if (column.shown) format += query.normalized ? column.normalized : column.weighted;
  }
  return format;
}

Verdict BuildFilter(const Query& query, Words operands, v1::JobFilter& filter) {
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobOption(query.jobs, operands, names));
  for (const JobName& name : names) *filter.add_jobs() = name.ref;
  AddItems(query.partitions, *filter.mutable_partitions());
  AddUsers(query.users, filter);
  // The weights come with an empty list too, which is cheaper.
  if (query.weights) {
    filter.Clear();
    filter.add_uids(kNoUser);
  }
  return {};
}

}  // namespace

Verdict Sprio(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Query>({"[OPTION...]"}, kOptions).Parse(words, query, operands));
  v1::JobFilter filter;
  RETURN_IF_REFUSED(BuildFilter(query, operands, filter));
  Table<PriorityRow> table(PriorityFields(), "job");
  RETURN_IF_REFUSED(table.SetOrder(Or(query.order, "i")));
  RETURN_IF_REFUSED(CheckClusters(query.clusters, client));

  v1::PriorityPage all;
  const Status listed =
      client.Stream(kListPriorities, filter, [&all](const auto& page) { all.MergeFrom(page); });
  if (!listed.ok() && listed.refusal().error() != Error::kInvalidJobId) {
    return Verdict::Failed("Couldn't get priority factors from controller: ", listed.refusal());
  }
  if (listed.ok() && !all.multifactor()) {
    return Verdict::Plain(
        "You are not running a supported priority plugin\n(priority/basic).\n"
        "Only 'priority/multifactor' is supported.");
  }
  if (!filter.jobs().empty() && all.entries().empty()) {
    Print("Unable to find jobs matching user/id(s) specified\n");
    return {};
  }

  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  const auto tres = settings->given.find("PriorityWeightTRES");
  const PriorityScale scale{all.weights(), tres == settings->given.end() ? "" : tres->second,
                            settings->cluster_name};
  std::vector<PriorityRow> rows;
  if (query.weights) rows.push_back({&scale});
  for (const v1::PriorityPage::Entry& entry : all.entries()) rows.push_back({&scale, &entry});
  table.SetLetterFormat(Or(query.format, BuiltInFormat(query, scale.weights)));
  table.Write(rows, !query.no_header);
  return {};
}

}  // namespace sluice::cli
