#include <algorithm>
#include <filesystem>

#include "cli/client/events.h"
#include "cli/commands/commands.h"
#include "cli/format/node_fields.h"
#include "cli/options/selection.h"

namespace sluice::cli {
namespace {

using v1::Trigger;

constexpr int32_t kLongestOffset = 32000;

struct Order {
  // The one to set, or a pattern.
  Trigger trigger;
  std::string clusters;
  bool set = false;
  bool get = false;
  bool clear = false;
  bool of_nodes = false;
  bool no_header = false;
  bool quiet = false;
  bool verbose = false;
};

// In the order of Trigger::Event.
constexpr std::string_view kEventNames[] = {"down",
                                            "up",
                                            "draining",
                                            "drained",
                                            "fail",
                                            "idle",
                                            "resume",
                                            "fini",
                                            "time",
                                            "reconfig",
                                            "primary_slurmctld_resumed_operation"};
static_assert(std::size(kEventNames) == Trigger::Event_ARRAYSIZE);

bool Has(const Trigger& trigger, int event) {
  return std::ranges::count(trigger.events(), event) != 0;
}

Verdict AddEvent(Order& order, const Given& given) {
  const auto event =
      static_cast<Trigger::Event>(std::ranges::find(kEventNames, given.name) - kEventNames);
  if (!Has(order.trigger, event)) order.trigger.add_events(event);
  std::ranges::sort(*order.trigger.mutable_events());
  return {};
}

template <void (Trigger::*kSet)(uint32_t)>
Verdict SetId(Order& order, const Given& given) {
  const uint32_t id = ParseNumber<uint32_t>(given.value).value_or(0);
  if (id == 0) return Verdict::Error("Invalid {} {}", given.name, given.value);
  (order.trigger.*kSet)(id);
  return {};
}

Verdict SetNodes(Order& order, const Given& given) {
  order.of_nodes = true;
  order.trigger.set_nodes(given.value);
  return {};
}

Verdict SetOffset(Order& order, const Given& given) {
  const auto offset =
      ParseNumber<int32_t>(given.value.substr(given.value.starts_with('+') ? 1 : 0));
  if (!offset || *offset < -kLongestOffset || *offset > kLongestOffset)
    return Verdict::Error("The --offset parameter must be between +/-{}", kLongestOffset);
  order.trigger.set_offset(*offset);
  return {};
}

Verdict SetFlags(Order& order, const Given& given) {
  if (!StartsWithIgnoringCase(given.value, "PERM"))
    return Verdict::Error("Invalid flags {}", given.value);
  order.trigger.set_permanent(true);
  return {};
}

Verdict SetProgram(Order& order, const Given& given) {
  order.trigger.set_program(given.value);
  return {};
}

Verdict SetUser(Order& order, const Given& given) {
  const auto uid = ParseUser(given.value);
  if (!uid) return Verdict::Error("Invalid user {}", given.value);
  order.trigger.set_uid(*uid);
  return {};
}

// clang-format off
constexpr Option<Order> kOptions[] = {
  {"set", 0, "", "", "add a trigger; for root and SlurmUser", Store<&Order::set>},
  {"get", 0, "", "", "list the triggers that match the other options", Store<&Order::get>},
  {"clear", 0, "", "", "remove those of --id, --jobid or --user", Store<&Order::clear>},
  {"program", 'p', "PATH", "", "what to run; it is given the nodes or the job's id", SetProgram},
  {"node", 'n', "[HOSTS]", "", "watch these nodes, or all of them", SetNodes},
  {"jobid", 'j', "ID", "", "watch this job and its nodes", SetId<&Trigger::set_job_id>},
  {"down", 'd', "", "", "when a node goes down", AddEvent},
  {"up", 'u', "", "", "when a node is back from down", AddEvent},
  {"draining", 0, "", "", "when a node is set to drain", AddEvent},
  {"drained", 'D', "", "", "when such a node has no jobs left", AddEvent},
  {"fail", 'F', "", "", "when a node is set to FAIL", AddEvent},
  {"idle", 'I', "", "", "when a node has had no jobs for --offset seconds", AddEvent},
  {"resume", 'R', "", "", "when a node is back in service", AddEvent},
  {"fini", 'f', "", "", "when the job has ended", AddEvent},
  {"time", 't', "", "", "when the job reaches its time limit", AddEvent},
  {"reconfig", 'r', "", "", "when the configuration is read again", AddEvent},
  {"primary_slurmctld_resumed_operation", 'A', "", "", "when the controller starts", AddEvent},
  {"offset", 'o', "SECONDS", "", "run so long after the event; with --time, or before", SetOffset},
  {"flags", 0, "PERM", "", "keep the trigger after it has fired", SetFlags},
  {"id", 'i', "ID", "", "only this trigger", SetId<&Trigger::set_id>},
  {"user", 0, "USER", "", "only the triggers that this user has set", SetUser},
  {"noheader", 'N', "", "", "no header", Store<&Order::no_header>},
  {"quiet", 'Q', "", "", "nothing to clear is no error", Store<&Order::quiet>},
  {"verbose", 'v', "", "", "say what was done", Store<&Order::verbose>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Order::clusters>},
  {"backup_slurmctld_assumed_control", 'C', "", "", "", Refuse},
  {"backup_slurmctld_failure", 'B', "", "", "", Refuse},
  {"backup_slurmctld_resumed_operation", 'c', "", "", "", Refuse},
  {"burst_buffer", 0, "", "", "", Refuse},
  {"front_end", 0, "", "", "", Refuse},
  {"primary_database_failure", 'h', "", "", "", Refuse},
  {"primary_database_resumed_operation", 'H', "", "", "", Refuse},
  {"primary_slurmctld_acct_buffer_full", 'e', "", "", "", Refuse},
  {"primary_slurmctld_failure", 'a', "", "", "", Refuse},
  {"primary_slurmctld_resumed_control", 'b', "", "", "", Refuse},
  {"primary_slurmdbd_failure", 'g', "", "", "", Refuse},
  {"primary_slurmdbd_resumed_operation", 'G', "", "", "", Refuse},
};
// clang-format on

Verdict Set(const Order& order, Client& client) {
  const Trigger& trigger = order.trigger;
  if (trigger.events().empty())
    return Verdict::Error("You must specify a trigger (--{})", Join(kEventNames, ", --"));
  if (trigger.program().empty()) return Verdict::Error("You must specify a --program value");
  if (trigger.job_id() == 0 &&
      (Has(trigger, Trigger::EVENT_FINI) || Has(trigger, Trigger::EVENT_TIME))) {
    return Verdict::Error("You must specify a --jobid value");
  }
  if (!trigger.program().starts_with('/'))
    return Verdict::Error("The --program value must start with \"/\"");
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(SplitOnce(trigger.program(), ' ').first, ignored))
    return Verdict::Error("Invalid --program value, file not found");
  const auto reply = client.Call(kSetTrigger, trigger);
  if (!reply.ok()) return Verdict::Failed("slurm_set_trigger: ", reply.refusal());
  if (order.verbose) Say(fmt::format("trigger {} set", reply->id()));
  return {};
}

std::string_view Subject(const Trigger& trigger) {
  if (trigger.job_id() != 0) return "job";
  return Has(trigger, Trigger::EVENT_CONTROLLER_UP) ? "slurmctld" : "node";
}

bool Matches(const Order& order, const Trigger& trigger) {
  const Trigger& pattern = order.trigger;
  return (pattern.id() == 0 || pattern.id() == trigger.id()) &&
         (pattern.job_id() == 0 || pattern.job_id() == trigger.job_id()) &&
         (!pattern.has_uid() || pattern.uid() == trigger.uid()) &&
         (!order.of_nodes || Subject(trigger) == "node") &&
         std::ranges::all_of(pattern.events(), [&](int event) { return Has(trigger, event); });
}

Verdict Get(const Order& order, Client& client) {
  constexpr std::string_view kLine = "{:>7} {:9} {:>7} {:35} {:>6} {:8} {:5} {}";
  const auto list = client.Call(kListTriggers, {});
  if (!list.ok()) return Verdict::Failed("slurm_get_triggers: ", list.refusal());
  bool needs_header = !order.no_header;
  for (const Trigger& trigger : list->triggers()) {
    if (!Matches(order, trigger)) continue;
    if (std::exchange(needs_header, false))
      PrintLine(kLine, "TRIG_ID", "RES_TYPE", "RES_ID", "TYPE", "OFFSET", "USER", "FLAGS",
                "PROGRAM");
    std::vector<std::string_view> events;
    for (const int event : trigger.events())
      events.push_back(Trigger::Event_IsValid(event) ? kEventNames[event] : "unknown");
    PrintLine(kLine, trigger.id(), Subject(trigger),
              trigger.job_id() != 0 ? std::to_string(trigger.job_id()) : Or(trigger.nodes(), "*"),
              Join(events), trigger.offset(), UserName(trigger.uid()),
              trigger.permanent() ? "PERM" : "", Printable(trigger.program()));
  }
  return {};
}

Verdict Clear(const Order& order, Client& client) {
  const Trigger& pattern = order.trigger;
  if (pattern.id() == 0 && pattern.job_id() == 0 && !pattern.has_uid())
    return Verdict::Error("You must specify a --id, --jobid, or --user to clear");
  const auto reply = client.Call(kClearTriggers, pattern);
  if (!reply.ok()) {
    if (order.quiet && reply.refusal().error() == Error::kNoSuchTrigger) return {};
    return Verdict::Failed("slurm_clear_trigger: ", reply.refusal());
  }
  if (order.verbose)
    Say(pattern.id() != 0 ? fmt::format("trigger {} cleared", pattern.id()) : "triggers cleared");
  return {};
}

}  // namespace

Verdict Strigger(Words words, Client& client) {
  Order order;
  const Syntax syntax{.synopsis = "--set|--get|--clear [OPTION...]"};
  RETURN_IF_REFUSED(OptionTable<Order>(syntax, kOptions).Parse(words, order));
  if (order.set + order.get + order.clear != 1) {
    return Verdict::Error(
        "You must use exactly one of the following options: --set, --get or --clear");
  }
  RETURN_IF_REFUSED(CheckClusters(order.clusters, client));
  return (order.set ? Set : order.get ? Get : Clear)(order, client);
}

}  // namespace sluice::cli
