#include "cli/accounts/actions.h"
#include "cli/accounts/dump_file.h"
#include "cli/accounts/enumerations.h"
#include "cli/accounts/patch.h"
#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

constexpr std::string_view kPreface =
    "# The accounts of one cluster, for `sacctmgr load`.\n"
    "# Each line is a QOS, the Cluster, a Parent, or an Account or a User below the latest "
    "parent.\n"
    "# Settings follow the name, with a colon before each.\n";

class Line {
 public:
  Line(std::string_view title, std::string_view name)
      : text_(fmt::format("{} - {}", title, Quote(name))) {}

  template <typename Value>
  void Add(std::string_view key, const Value& value, bool present = true) {
    if (present) text_ += fmt::format(":{}={}", key, value);
  }
  void AddText(std::string_view key, std::string_view value) {
    Add(key, Quote(value), !value.empty());
  }

  void AddLimits(Entity entity, const Limits& limits) {
    for (const LimitName* name : DumpedLimitNames(entity)) {
      if (name->form == LimitName::kTresList) {
        const std::string list = ShowLimit(*name, limits);
        Add(name->spelling.first(), list, !list.empty());
      } else if (const v1::Limit* limit = FindLimit(limits, name->kind)) {
        Add(name->spelling.first(), limit->value());
      }
    }
  }

  void AddAssociation(const v1::Association& association) {
    const v1::AssociationRules& rules = association.rules();
    AddText("Comment", association.comment());
    AddText("DefaultPartition", rules.default_partitions());
    AddText("DefaultQOS", rules.default_qos());
    Add("Fairshare", association.uses_parent_share() ? kParentShares : association.shares());
    AddLimits(kAccount, rules.limits());
    Add("Priority", rules.priority(), rules.has_priority());
    AddText("QOS", SortedList(rules.qos()));
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string QosLine(const v1::Qos& qos) {
  Line line("QOS", qos.name());
  line.Add("Description", Quote(qos.description()));
  line.AddText("Flags", QosFlagNames(qos));
  line.Add("GraceTime", qos.grace_seconds(), qos.grace_seconds() != 0);
  line.AddLimits(kQos, qos.limits());
  line.AddText("Preempt", SortedList(qos.preempt()));
  line.Add("PreemptMode", Quote(PreemptModeName(qos.preempt_mode())),
           qos.preempt_mode() != v1::Qos::CLUSTER);
  line.Add("PreemptExemptTime", Quote(FormatDuration(Duration{qos.preempt_exempt_seconds()})),
           qos.has_preempt_exempt_seconds());
  line.Add("Priority", qos.priority(), qos.priority() != 0);
  line.Add("UsageFactor", qos.usage_factor(), qos.has_usage_factor());
  line.Add("UsageThreshold", qos.usage_threshold(), qos.has_usage_threshold());
  line.Add("LimitFactor", qos.limit_factor(), qos.has_limit_factor());
  return line.text();
}

std::string AccountLine(const Ledger& ledger, const v1::Association& association) {
  Line line("Account", association.account());
  if (const v1::Account* account = ledger.accounts.Find(association.account())) {
    line.Add("Description", Quote(account->description()));
    line.Add("Organization", Quote(account->organization()));
  }
  line.AddAssociation(association);
  return line.text();
}

std::string UserLine(const Ledger& ledger, const v1::Association& association) {
  Line line("User", association.user());
  line.AddText("Partition", association.partition());
  const auto& defaults = ledger.DefaultsOf(association.user(), association.cluster());
  line.AddText("DefaultAccount", defaults.account());
  line.AddText("DefaultWCKey", defaults.wckey());
  if (const v1::UserEntry* user = ledger.users.Find(association.user())) {
    line.Add("AdminLevel", Quote(AdminLevelName(user->admin_level())),
             user->admin_level() != v1::UserEntry::NONE);
    line.AddText("Coordinator", SortedList(user->coordinates()));
  }
  line.AddText("WCKeys", SortedList(defaults.wckeys()));
  line.AddAssociation(association);
  return line.text();
}

}  // namespace

Names DumpLines(const Ledger& ledger, const std::string& cluster) {
  Names lines;
  for (const v1::Qos* qos : ledger.QosById()) lines.push_back(QosLine(*qos));
  if (ledger.clusters.Find(cluster) == nullptr) return lines;
  Line head("Cluster", cluster);
  head.AddText("Classification", ledger.clusters.Find(cluster)->classification());
  if (const auto* root = ledger.associations.Find({cluster, kRoot})) head.AddAssociation(*root);
  lines.push_back(head.text());

  Names parents;
  std::map<std::string, Names> children;
  for (const Place& place : ledger.Tree()) {
    const v1::Association& association = *place.association;
    if (association.cluster() != cluster) continue;
    if (association.user().empty()) {
      parents.push_back(association.account());
      children[association.parent()].push_back(AccountLine(ledger, association));
    } else {
      children[association.account()].push_back(UserLine(ledger, association));
    }
  }
  for (const std::string& parent : parents) {
    const Names& below = children[parent];
    if (below.empty()) continue;
    lines.push_back(Line("Parent", parent).text());
    lines.insert(lines.end(), below.begin(), below.end());
  }
  return lines;
}

Verdict Dump(Session& session, Words words) {
  std::string cluster;
  std::string path;
  for (const std::string& word : words) {
    const Term term = ReadTerm(word);
    const bool names_file = term.bare ? !cluster.empty() : Spelling{"File"}.Allows(term.key);
    if (!names_file && !term.bare && !Spelling{"Cluster"}.Allows(term.key)) {
      return Verdict::Plain(" Unknown option: {}", word);
    }
    std::string& target = names_file ? path : cluster;
    if (!target.empty()) return Verdict::Plain(" Can only do one cluster and one file at a time.");
    target = names_file ? term.value : ToLower(term.value);
  }
  if (cluster.empty()) return Verdict::Plain(" We need a cluster to dump.");
  ASSIGN_OR_RETURN(v1::AccountListing listing, session.client.Call(kListAccounts, {}));
  const Ledger ledger(std::move(listing));
  if (ledger.clusters.Find(cluster) == nullptr) {
    return Verdict::Plain(" Cluster {} doesn't exist.", cluster);
  }
  // Anyone else may be shown only a part, which would pass for the whole.
  if (ledger.listing().admin_level() == v1::UserEntry::NONE) {
    return Verdict::Plain(" Your user does not have sufficient privileges to dump clusters.");
  }
  if (path.empty()) {
    path = fmt::format("./{}.cfg", cluster);
    PrintLine(" No filename given, using {}.", path);
  }
  RETURN_IF_REFUSED(
      WriteOutputFile(path, std::string(kPreface) + Join(DumpLines(ledger, cluster), "\n") + '\n'));
  return {};
}

}  // namespace sluice::cli::accounts
