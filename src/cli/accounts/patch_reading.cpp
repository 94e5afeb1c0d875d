#include <cmath>

#include "cli/accounts/enumerations.h"
#include "cli/accounts/patch.h"
#include "cli/format/text.h"
#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

struct Input {
  std::string_view name;  // The key in full.
  const Term& term;
  const Ledger& ledger;

  Verdict Invalid() const { return Verdict::Error("Invalid value for {} ({})", name, term.value); }
};

template <auto kMember>
Verdict Text(Patch& patch, const Input& in) {
  patch.*kMember = in.term.value;
  return {};
}

template <auto kMember>
Verdict LowerText(Patch& patch, const Input& in) {
  patch.*kMember = ToLower(in.term.value);
  return {};
}

template <auto kMember, bool kLower = true>
Verdict OneName(Patch& patch, const Input& in) {
  const Names names = Items(in.term.value);
  if (names.size() != 1) return in.Invalid();
  patch.*kMember = kLower ? ToLower(names.front()) : names.front();
  return {};
}

template <auto kMember>
Verdict Number(Patch& patch, const Input& in) {
  patch.*kMember = ParseSetting(in.term.value);
  return patch.*kMember ? Verdict() : in.Invalid();
}

template <auto kMember>
Verdict Factor(Patch& patch, const Input& in) {
  const double factor = ParseNumber<double>(in.term.value).value_or(NAN);
  if (!std::isfinite(factor) || (factor < 0 && factor != kCleared)) return in.Invalid();
  patch.*kMember = factor;
  return {};
}

template <auto kMember>
Verdict Length(Patch& patch, const Input& in) {
  const auto length = ParseDuration(in.term.value);
  const int64_t seconds = length == kInfiniteDuration ? kCleared : length ? length->count() : 0;
  if (!length || seconds > UINT32_MAX) {
    return Verdict::Plain(" Bad {} format: {}", in.name, in.term.word);
  }
  patch.*kMember = seconds;
  return {};
}

Verdict GraceTime(Patch& patch, const Input& in) {
  const bool has_units = in.term.value.find(':') != std::string::npos;
  return (has_units ? Length<&Patch::grace_seconds> : Number<&Patch::grace_seconds>)(patch, in);
}

Verdict Shares(Patch& patch, const Input& in) {
  if (!EqualsIgnoringCase(in.term.value, "parent")) return Number<&Patch::shares>(patch, in);
  patch.shares = kParentShares;
  return {};
}

Verdict RawUsage(Patch& patch, const Input& in) {
  if (ParseNumber<double>(in.term.value) != 0.0) {
    return Verdict::Error("Raw usage can only be set to 0 (zero)");
  }
  patch.resets_usage = true;
  return {};
}

Verdict CheckQos(const std::string& name, const Ledger& ledger) {
  if (ledger.qos.Find(name) != nullptr) return {};
  Names known;
  for (const v1::Qos* qos : ledger.QosById()) known.push_back(qos->name());
  return Verdict::Error("You gave a bad qos '{}'. Valid QOS's are {}", name, Join(known));
}

Verdict CheckFlag(const std::string& name, const Ledger&) {
  return ParseQosFlag(name) ? Verdict() : Verdict::Exit(1);
}

Verdict AnyName(const std::string&, const Ledger&) { return {}; }

template <auto kMember, Verdict (*kCheck)(const std::string&, const Ledger&)>
Verdict List(Patch& patch, const Input& in) {
  std::optional<Names>& list = patch.*kMember;
  const Names items = in.term.value == "-1" ? Names() : Items(ToLower(in.term.value));
  if (items.empty() && !in.term.sign.empty()) return in.Invalid();
  if (!list) list.emplace();
  const auto is_signed = [](const std::string& item) { return item[0] == '+' || item[0] == '-'; };
  for (std::string item : items) {
    if (!is_signed(item)) item.insert(0, in.term.sign);
    RETURN_IF_REFUSED(kCheck(item.substr(is_signed(item) ? 1 : 0), in.ledger));
    if (!list->empty() && is_signed(list->front()) != is_signed(item)) {
      return Verdict::Error("You can't use '=' and '+' or '-' in the same line");
    }
    list->push_back(std::move(item));
  }
  return {};
}

Verdict QosFlags(Patch& patch, const Input& in) {
  if (List<&Patch::flags, CheckFlag>(patch, in).ok()) return {};
  // Slurm has this on standard output.
  PrintLine(" Unknown QOS flag used in:\n  '{}'\n Valid QOS flags are\n  '{}'",
            Printable(in.term.value), AllQosFlagNames());
  return Verdict::Exit(1);
}

Verdict DefaultQos(Patch& patch, const Input& in) {
  patch.default_qos = in.term.value == "-1" ? "" : ToLower(in.term.value);
  if (patch.default_qos->empty() || in.ledger.qos.Find(*patch.default_qos) != nullptr) return {};
  return Verdict::Plain("You gave a bad default qos '{}'.  Use 'list qos' to get complete list.",
                        in.term.value);
}

Verdict DefaultPartitions(Patch& patch, const Input& in) {
  patch.default_partitions = in.term.value == "-1" ? "" : Join(Items(in.term.value));
  return {};
}

Verdict AdminLevel(Patch& patch, const Input& in) {
  patch.admin_level = ParseAdminLevel(in.term.value);
  return patch.admin_level ? Verdict() : in.Invalid().Hint("there are: None, Operator, Admin");
}

Verdict Wckeys(Patch& patch, const Input& in) {
  for (std::string& key : Items(ToLower(in.term.value))) patch.wckeys.push_back(std::move(key));
  return {};
}

Verdict PreemptMode(Patch& patch, const Input& in) {
  patch.preempt_mode = in.term.value.empty() ? v1::Qos::CLUSTER : ParsePreemptMode(in.term.value);
  if (patch.preempt_mode) return {};
  return Verdict::Plain(" Bad Preempt Mode given: {}", in.term.word)
      .Hint("Sluice has: cluster, cancel, requeue, suspend");
}

Verdict Classification(Patch& patch, const Input& in) {
  for (const std::string_view name : {"", "Capability", "Capacity", "Capapacity"}) {
    if (!EqualsIgnoringCase(name, in.term.value)) continue;
    patch.classification = name;
    return {};
  }
  return in.Invalid().Hint("there are: Capability, Capacity, Capapacity");
}

Verdict Lacking(Patch&, const Input& in) { return Unsupported(in.term.word); }

struct Setting {
  Spelling spelling;
  Entities entities;
  Verdict (*read)(Patch&, const Input&);
  bool takes_sign = false;
  // Whether Slurm follows its complaint with the one about an unknown option.
  bool counts_as_unknown = false;
};

// clang-format off
constexpr Setting kSettings[] = {
  {{"AdminLevel", 2}, kUser, AdminLevel},
  {{"Classification", 3}, kCluster, Classification},
  {{"Comment", 2}, kHolders, Text<&Patch::comment>},
  {{"DefaultAccount", 8}, kUser, OneName<&Patch::default_account>},
  {{"DefaultPartition|DefaultPartitions", 8}, kHolders, DefaultPartitions},
  {{"DefaultQOS", 8}, kHolders, DefaultQos},
  {{"DefaultWCKey", 8}, kUser, OneName<&Patch::default_wckey>},
  {{"Description"}, kAccount | kQos, LowerText<&Patch::description>},
  {{"FairShare|Shares"}, kHolders, Shares, false, true},
  {{"Features", 2}, kCluster, List<&Patch::features, AnyName>, true},
  {{"Federation|FedState", 3}, kCluster, Lacking},
  {{"Flags", 2}, kAccount, Lacking, true},
  {{"Flags", 2}, kQos, QosFlags, true},
  {{"GraceTime", 3}, kQos, GraceTime},
  {{"LimitFactor", 6}, kQos, Factor<&Patch::limit_factor>},
  {{"NewName", 2}, kUser, OneName<&Patch::new_name, false>},
  {{"Organization"}, kAccount, LowerText<&Patch::organization>},
  {{"Parent"}, kAccount, OneName<&Patch::parent>},
  {{"Preempt", 7}, kQos, List<&Patch::preempt, CheckQos>, true},
  {{"PreemptExemptTime", 8}, kQos, Length<&Patch::exempt_seconds>},
  {{"PreemptMode", 8}, kQos, PreemptMode},
  {{"Priority", 2}, kHolders | kQos, Number<&Patch::priority>, false, true},
  {{"QosLevel"}, kHolders, List<&Patch::qos, CheckQos>, true, true},
  {{"RawUsage", 4}, kAccount | kQos | kUser, RawUsage},
  {{"UsageFactor", 6}, kQos, Factor<&Patch::usage_factor>},
  {{"UsageThreshold", 6}, kQos, Factor<&Patch::usage_threshold>},
  {{"WCKeys"}, kUser, Wckeys},
};
// clang-format on

}  // namespace

Verdict Patch::Read(Entity entity, const Term& term, const Ledger& ledger) {
  const Verdict unknown =
      Verdict::Plain(" Unknown option: {}\n Use keyword 'where' to modify condition", term.word);
  const LimitName* limit = FindLimitName(term.key, entity);
  const Setting* setting = FindSpelled(kSettings, term.key, entity);
  if (term.bare || (limit == nullptr && setting == nullptr)) return unknown;
  if (!term.sign.empty() && (setting == nullptr || !setting->takes_sign)) {
    return Verdict::Error("{} takes '=', and not '{}='", term.key, term.sign);
  }
  const Verdict verdict = setting != nullptr
                              ? setting->read(*this, {setting->spelling.first(), term, ledger})
                              : ParseLimit(*limit, term, ledger, limits);
  const bool adds_unknown = entity != kQos && (setting == nullptr || setting->counts_as_unknown);
  return !verdict.ok() && adds_unknown ? verdict + unknown : verdict;
}

}  // namespace sluice::cli::accounts
