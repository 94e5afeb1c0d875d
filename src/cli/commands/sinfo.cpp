#include "cli/commands/commands.h"
#include "cli/commands/json_listings.h"
#include "cli/format/json_records.h"
#include "cli/format/json_report.h"
#include "cli/format/node_fields.h"
#include "cli/format/reservation_text.h"

namespace sluice::cli {
namespace {

// The least width of the columns that grow with the longest name.
constexpr size_t kNameWidth = 9;

struct Query : Presentation {
  std::string nodes, partitions, states;
  std::string format, named_format, order;
  bool all = false;
  bool exact = false;
  bool future = false;
  bool only_dead = false;
  bool only_responding = false;
  bool per_node = false;
  bool reasons = false;
  bool reservations = false;
  bool summary = false;
};

template <bool kLetters>
Verdict HelpFormat(Query&, const Given&) {
  return PrintFieldNames(NodeFields(), kLetters);
}

Verdict HelpStates(Query&, const Given&) {
  PrintInColumns(StateFilterWords());
  return Verdict::Exit(0);
}

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"partition", 'p', "LIST", "SINFO_PARTITION", "only these partitions", Store<&Query::partitions>},
  {"nodes", 'n', "HOSTS", "", "only these nodes", Store<&Query::nodes>},
  {"states", 't', "LIST", "", "only these states; & needs all, ~ negates", Store<&Query::states>},
  {"dead", 'd', "", "", "only nodes that do not respond", Store<&Query::only_dead>},
  {"responding", 'r', "", "", "only nodes that respond", Store<&Query::only_responding>},
  {"all", 'a', "", "SINFO_ALL", "hidden partitions too", Store<&Query::all>},
  {"hide", 0, "", "", "no hidden partitions", Assign<&Query::all, false>},
  {"future", 'F', "", "SINFO_FUTURE", "nodes in state FUTURE too", Store<&Query::future>},
  {"Node", 'N', "", "", "a line for each node and partition", Store<&Query::per_node>},
  {"summarize", 's', "", "", "a line for each partition", Store<&Query::summary>},
  {"list-reasons", 'R', "", "", "why nodes are down or drained", Store<&Query::reasons>},
  {"reservation", 'T', "", "", "list the reservations", Store<&Query::reservations>},
  {"exact", 'e', "", "", "share a line only between equal nodes", Store<&Query::exact>},
  {"format", 'o', "FORMAT", "", "columns by letter, as in '%P %.5D'", Store<&Query::format>},
  {"Format", 'O', "FIELDS", "", "columns by name, as in NodeList,Gres:30",
   Store<&Query::named_format>},
  {"sort", 'S', "KEYS", "SINFO_SORT", "order, as in P,-m", Store<&Query::order>},
  {"long", 'l', "", "", "more columns", Store<&Query::long_form>},
  {"noheader", 'h', "", "", "no header", Store<&Query::no_header>},
  {"iterate", 'i', "SECONDS", "", "list again and again", Store<&Query::iterate>},
  {"verbose", 'v', "", "", "print the date too", Store<&Query::verbose>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Query::clusters>},
  {"helpformat", 0, "", "", "list the letters of -o", HelpFormat<true>},
  {"helpFormat", 0, "", "", "list the names of -O", HelpFormat<false>},
  {"helpstate", 0, "", "", "list the states", HelpStates},
  {"noconvert", 0, "", "", "", Ignore},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
  {"json", 0, "[PARSER]", "", "JSON in the shape of Slurm's v0.0.45", StoreJson<&Query::json>},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

std::string BuiltInFormat(const Query& query, const v1::ClusterDescription& cluster) {
  size_t partition = kNameWidth;
  for (const v1::Partition& entry : cluster.partitions()) {
    const v1::PartitionSpec& spec = entry.spec();
    if (!query.partitions.empty() && !ListContains(query.partitions, spec.name())) continue;
    partition = std::max(partition, spec.name().size() + (spec.is_default() ? 1 : 0));
  }
  size_t node = kNameWidth;
  for (const v1::Node& entry : cluster.nodes()) node = std::max(node, entry.name().size());

  if (query.summary) return fmt::format("%{}P %.5a %.10l %.16F %N", partition);
  if (query.per_node) {
    return fmt::format("%{}N %.6D %.{}P {}", node, partition,
                       query.long_form ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
  }
  if (query.reasons) return query.long_form ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  return fmt::format("%{}P %.5a %.10l {} %N", partition,
                     query.long_form ? "%.10s %.4r %.8h %.10g %.6D %.11T %.11i" : "%.6D %.6t");
}

Verdict ListReservations(const Query& query, Client& client) {
  const auto list = client.Call(kListReservations, {});
  if (!list.ok()) return Verdict::Failed("slurm_load_reservations: ", list.refusal());
  if (list->reservations().empty()) {
    PrintLine("{}", kNoReservations);
  } else {
    Print(ReservationTable(*list, !query.no_header));
  }
  return {};
}

// As in Slurm, nodes that differ in their features alone share a record.
Verdict ListAsJson(v1::ClusterDescription cluster, Grouping grouping, Words words, Client& client) {
  constexpr std::string_view kAlike =
      "Partition,StateComplete,Gres,GresUsed,Reason,Reservation,Comment,Extra,CPUs,Memory";
  grouping.shown.clear();
  for (const Field<NodeGroup>& field : NodeFields()) {
    if (ListContains(kAlike, field.name)) grouping.shown.push_back(&field);
  }
  grouping.exact = true;
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  for (v1::Node& node : *cluster.mutable_nodes()) {
    if (node.port() == 0) node.set_port(settings->slurmd_port);
  }
  JsonReport report("sinfo", words, settings->cluster_name);
  for (const NodeGroup& group : GroupNodes(cluster, grouping))
    WriteNodeGroup(group, report.NextRecord());
  report.Finish();
  return {};
}

Verdict List(const Query& query, const NodeTest& in_state, Words words, Client& client) {
  v1::DescribeRequest request;
  request.set_nodes(query.nodes);
  request.set_all_partitions(query.all || !query.partitions.empty());
  const auto cluster = client.Call(kDescribe, request);
  if (!cluster.ok()) return Verdict::Failed("slurm_load_partitions: ", cluster.refusal());

  Table<NodeGroup> table(NodeFields(), "node");
  const std::string built_in = BuiltInFormat(query, *cluster);
  RETURN_IF_REFUSED(
      table.SetFormat({.letters = query.format,
                       .names = query.named_format,
                       .letters_variable = "SINFO_FORMAT",
                       .built_in = built_in,
                       .prefers_built_in = query.long_form || query.summary || query.reasons}));
  RETURN_IF_REFUSED(table.SetOrder(Or(query.order, query.per_node ? "N" : "#P,-t")));

  const auto wanted = [&](const v1::Node& node) {
    if (node.state() == v1::Node::FUTURE && !query.future) return false;
    if (node.not_responding() ? query.only_responding : query.only_dead) return false;
    return query.reasons && query.states.empty() ? IsOutOfService(node) : in_state(node);
  };
  const Grouping grouping{.shown = table.ShownFields(),
                          .partitions = query.partitions,
                          .wanted = wanted,
                          .exact = query.exact,
                          .line_per_node = query.per_node};
  if (query.json) return ListAsJson(*cluster, grouping, words, client);
  table.Write(GroupNodes(*cluster, grouping), !query.no_header);
  return {};
}

}  // namespace

Verdict Sinfo(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Query>({"[OPTION...]"}, kOptions).Parse(words, query, operands));
  ASSIGN_OR_RETURN(const NodeTest in_state, ParseStateFilter(query.states));
  RETURN_IF_REFUSED(ExpandHostlist(query.nodes));
  return Present(query, client, [&] {
    if (!query.reservations) return List(query, in_state, words, client);
    return query.json ? PrintReservationsAsJson("", words, client)
                      : ListReservations(query, client);
  });
}

}  // namespace sluice::cli
