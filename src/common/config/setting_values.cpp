#include "common/config/setting_values.h"

#include <algorithm>
#include <cmath>

#include "common/base/strings.h"
#include "common/config/values.h"
#include "common/notation/index_set.h"
#include "common/notation/time.h"

namespace sluice::conf {
namespace {

// Slurm takes "sched/backfill" and "backfill" alike.
std::string_view PluginName(std::string_view text) { return text.substr(text.find('/') + 1); }

std::string_view Given(const Settings& settings, std::string_view key) {
  const auto found = settings.given.find(key);
  return found == settings.given.end() ? std::string_view() : found->second;
}

struct Selection {
  AllocationUnit unit;
  bool memory;
};

constexpr Choice<Selection> kSelections[] = {
    {"CR_CPU", {AllocationUnit::kCpu, false}},
    {"CR_CPU_Memory", {AllocationUnit::kCpu, true}},
    {"CR_Core", {AllocationUnit::kCore, false}},
    {"CR_Core_Memory", {AllocationUnit::kCore, true}},
    {"CR_Socket", {AllocationUnit::kSocket, false}},
    {"CR_Socket_Memory", {AllocationUnit::kSocket, true}},
    {"CR_Memory", {AllocationUnit::kCpu, true}},
};

constexpr Choice<bool> kSelectionFlags[] = {
    {"CR_ONE_TASK_PER_CORE"},
    {"CR_CORE_DEFAULT_DIST_BLOCK"},
    {"CR_LLN"},
    {"CR_Pack_Nodes"},
    {"LL_SHARED_GRES"},
    {"MULTIPLE_SHARING_GRES_PJ"},
    {"ENFORCE_BINDING_GRES"},
    {"ONE_TASK_PER_SHARING_GRES"},
    {"NO_DIST_TOPO_BLOCK"},
};

Status DeriveSelection(Settings& settings) {
  const bool linear = EqualsIgnoringCase(PluginName(Given(settings, "SelectType")), "linear");
  Selection selection{AllocationUnit::kCore, !linear};
  const std::string& text = settings.select_type_parameters.text();
  for (const std::string_view word : SplitList(text)) {
    if (FindRow(kSelectionFlags, word) != nullptr) continue;
    RETURN_IF_REFUSED(
        Explain(Choose(word, kSelections, selection), {"SelectTypeParameters", text}));
  }
  settings.allocation_unit = linear ? AllocationUnit::kNode : selection.unit;
  settings.memory_is_consumable = selection.memory;
  return {};
}

// Before SlurmctldHost there was a pair of keys for each of two controllers.
void AddOldControllers(Settings& settings) {
  for (const auto& [name_key, address_key] :
       {std::pair{"ControlMachine", "ControlAddr"}, {"BackupController", "BackupAddr"}}) {
    const std::string name(SplitOnce(Given(settings, name_key), ',').first);
    const std::string address(Given(settings, address_key));
    if (!name.empty()) settings.controllers.push_back({name, address.empty() ? name : address});
  }
}

// The words of parameter lists that are read with Parameters::Number.
struct NumericWord {
  Parameters Settings::*list;
  std::string_view name;
};

constexpr NumericWord kNumericWords[] = {
    {&Settings::auth_alt_parameters, "max_token_lifespan"},
    {&Settings::auth_info, "ttl"},
    {&Settings::dependency_parameters, "max_depend_depth"},
    {&Settings::scheduler_parameters, "max_array_tasks"},
    {&Settings::scheduler_parameters, "max_script_size"},
    {&Settings::scheduler_parameters, "max_submit_line_size"},
    {&Settings::scheduler_parameters, "max_switch_wait"},
    {&Settings::scheduler_parameters, "requeue_delay"},
    {&Settings::scheduler_parameters, "reserve_depth"},
    {&Settings::slurmctld_parameters, "max_host_connections"},
    {&Settings::slurmctld_parameters, "node_reg_mem_percent"},
    {&Settings::slurmctld_parameters, "purge_after_days"},
    {&Settings::slurmctld_parameters, "rl_bucket_size"},
    {&Settings::slurmctld_parameters, "rl_refill_period"},
    {&Settings::slurmctld_parameters, "rl_refill_rate"},
};

Status CheckStrayWords(const Parameters& words) {
  static constexpr Choice<bool> kPolicies[] = {{"report"}, {"kill"}, {"drain"}};
  if (bool unused = false; words.Has("stray_processes")) {
    const std::string_view policy = words.Value("stray_processes").value_or("");
    RETURN_IF_REFUSED(Explain(Choose(policy, kPolicies, unused), {"stray_processes", policy}));
  }
  if (words.Has("stray_exempt") && words.Value("stray_exempt").value_or("").empty())
    return Explain(Expected("users with colons between them"), {"stray_exempt", ""});
  return {};
}

Status CheckClusterName(Settings& settings) {
  if (!settings.cluster_name.empty()) return {};
  return Invalid("ClusterName is not set").Hint("add ClusterName=NAME");
}

Status CompleteControllers(Settings& settings) {
  if (settings.controllers.empty()) AddOldControllers(settings);
  if (settings.controllers.empty())
    return Invalid("SlurmctldHost is not set").Hint("add SlurmctldHost=HOST");
  if (settings.ControllersInUse().size() < settings.controllers.size()) {
    settings.warnings.push_back(
        fmt::format("{}: only the first controller, {}, is used, since a second one needs "
                    "SlurmctldParameters=store=postgresql://...",
                    settings.path, settings.controllers[0].name));
  }
  return {};
}

Status CompleteStore(Settings& settings) {
  if (!settings.slurmctld_parameters.Has("store")) return {};
  const std::string_view url = settings.slurmctld_parameters.Value("store").value_or("");
  if (EqualsIgnoringCase(url, "sqlite")) return {};
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    return Explain(Expected("sqlite or postgresql://USER@HOST/DATABASE"), {"store", url});
  settings.store_url = url;
  const auto [user, host] = SplitOnce(url.substr(url.find("//")), '@');
  if ((host && user.find(':') != user.npos) || url.find("password=") != url.npos) {
    settings.warnings.push_back(
        fmt::format("{}: every user can read the password in store=; put it in a file that is "
                    "SlurmUser's alone, and name that with ?passfile=",
                    settings.path));
  }
  return {};
}

Status CompleteJobComp(Settings& settings) {
  if (settings.job_comp_type == JobCompType::kFile && settings.job_comp_loc.empty())
    settings.job_comp_loc = "/var/log/slurm_jobcomp.log";
  if (settings.job_comp_type != JobCompType::kNone && !settings.job_comp_loc.starts_with('/'))
    return Invalid("JobCompType needs an absolute path in JobCompLoc");
  return {};
}

Status CheckRanges(Settings& settings) {
  if (settings.first_job_id == 0) return Invalid("FirstJobId must be at least 1");
  if (settings.return_to_service > 2) return Invalid("ReturnToService must be 0, 1 or 2");
  return {};
}

Status CompleteTimeouts(Settings& settings) {
  const std::string_view both = Given(settings, "PrologEpilogTimeout");
  for (const auto& [key, timeout] : {std::pair{"PrologTimeout", &settings.prolog_timeout},
                                     {"EpilogTimeout", &settings.epilog_timeout}}) {
    if (!both.empty() && Given(settings, key).empty()) {
      RETURN_IF_REFUSED(Explain(Parse(both, *timeout), {"PrologEpilogTimeout", both}));
    }
  }
  return {};
}

Status CheckParameterWords(Settings& settings) {
  for (const auto& [list, name] : kNumericWords) {
    const std::optional<std::string_view> text = (settings.*list).Value(name);
    if (uint32_t number = 0; text) RETURN_IF_REFUSED(Explain(Parse(*text, number), {name, *text}));
  }
  if (const auto order = settings.scheduler_parameters.Value("backfill_order")) {
    static constexpr Choice<bool> kOrders[] = {{"priority"}, {"shortest"}};
    bool unused = false;
    RETURN_IF_REFUSED(Explain(Choose(*order, kOrders, unused), {"backfill_order", *order}));
  }
  return CheckStrayWords(settings.slurmd_parameters);
}

}  // namespace

Status ParseExitCodes(std::string_view text, std::set<int>& codes) {
  const std::optional<IndexSet> set = IndexSet::Parse(text, 255);
  if (!set) return Expected("exit codes such as 1-9,18");
  const std::vector<uint32_t> members = set->ToVector();
  codes = {members.begin(), members.end()};
  return {};
}

Status ParsePeriod(std::string_view text, Duration& period) {
  const std::optional<Duration> length = ParseDuration(text);
  if (!length) return Expected("a time such as 5, 1:30:00 or 7-0");
  period = *length == kInfiniteDuration ? Duration{0} : *length;
  return {};
}

Status CheckLogLevel(std::string_view text) {
  static constexpr Choice<bool> kLevels[] = {{"quiet"},   {"fatal"}, {"error"},  {"info"},
                                             {"verbose"}, {"debug"}, {"debug2"}, {"debug3"},
                                             {"debug4"},  {"debug5"}};
  bool unused = false;
  return ParseNumber<uint16_t>(text) ? Status() : Choose(text, kLevels, unused);
}

Status CheckResourceLimits(std::string_view text) {
  static constexpr Choice<bool> kNames[] = {{"ALL"},    {"NONE"},  {"AS"},    {"CORE"},
                                            {"CPU"},    {"DATA"},  {"FSIZE"}, {"MEMLOCK"},
                                            {"NOFILE"}, {"NPROC"}, {"RSS"},   {"STACK"}};
  bool unused = false;
  for (std::string_view name : SplitList(text)) {
    if (StartsWithIgnoringCase(name, "RLIMIT_")) name.remove_prefix(7);
    RETURN_IF_REFUSED(Choose(name, kNames, unused));
  }
  return {};
}

Status AddController(std::string_view text, Settings& settings) {
  if (SplitList(text).empty()) return Expected("NAME or NAME(ADDRESS)");
  for (const std::string_view host : SplitList(text)) {
    const auto [name, rest] = SplitOnce(host, '(');
    if (name.empty() || (rest && (rest->size() < 2 || !rest->ends_with(')')))) {
      return Expected("NAME or NAME(ADDRESS)");
    }
    const std::string_view address = rest ? rest->substr(0, rest->size() - 1) : name;
    settings.controllers.push_back({std::string(name), std::string(address)});
  }
  return {};
}

Status SetAuthType(std::string_view text, Settings& settings) {
  static constexpr Choice<AuthType> kTypes[] = {{"munge", AuthType::kMunge},
                                                {"slurm", AuthType::kSlurm}};
  if (EqualsIgnoringCase(PluginName(text), "none")) {
    return Invalid("refused, since anyone could then run jobs as root")
        .Hint("auth/slurm needs no munge, only a file slurm.key beside slurm.conf");
  }
  return Choose(PluginName(text), kTypes, settings.auth_type);
}

Status SetClusterName(std::string_view text, Settings& settings) {
  settings.cluster_name = ToLower(text);
  return {};
}

Status SetControllerPort(std::string_view text, Settings& settings) {
  // Slurm spreads its load over a range of ports. One is enough here.
  const auto [first, last] = SplitOnce(text, '-');
  const uint16_t port = ParseNumber<uint16_t>(first).value_or(0);
  if (port == 0 || ParseNumber<uint16_t>(last.value_or(first)).value_or(0) < port) {
    return Expected("a port or a range of ports");
  }
  settings.slurmctld_port = port;
  return {};
}

Status SetEnforcement(std::string_view text, Settings& settings) {
  // Every job and step is recorded whatever the last two say.
  static constexpr Choice<Enforcement> kWords[] = {
      {"none"},
      {"0"},
      {"associations", {.associations = true}},
      {"1", {.associations = true}},
      {"limits", {.associations = true, .limits = true}},
      {"2", {.associations = true, .limits = true}},
      {"qos", {.associations = true, .qos = true}},
      {"safe", {.associations = true, .limits = true, .safe = true}},
      {"wckeys", {.associations = true, .wckeys = true}},
      {"all", {true, true, true, true, true}},
      {"nojobs"},
      {"nosteps"}};
  Enforcement& all = settings.enforce = {};
  for (const std::string_view word : SplitList(text)) {
    Enforcement one;
    RETURN_IF_REFUSED(Choose(word, kWords, one));
    for (const auto member : {&Enforcement::associations, &Enforcement::limits, &Enforcement::qos,
                              &Enforcement::safe, &Enforcement::wckeys}) {
      all.*member |= one.*member;
    }
  }
  return {};
}

Status SetUsageResetPeriod(std::string_view text, Settings& settings) {
  static constexpr Choice<bool> kPeriods[] = {{"NONE"},    {"NOW"},       {"DAILY"}, {"WEEKLY"},
                                              {"MONTHLY"}, {"QUARTERLY"}, {"YEARLY"}};
  bool unused = false;
  settings.priority.usage_reset_period = ToUpper(text);
  return Choose(text, kPeriods, unused);
}

Status SetEnforcePartLimits(std::string_view text, Settings& settings) {
  using enum EnforcePartLimits;
  static constexpr Choice<EnforcePartLimits> kModes[] = {{"ALL", kAll}, {"ANY", kAny}, {"NO", kNo}};
  if (bool enforce = false; Parse(text, enforce).ok()) text = enforce ? "ANY" : "NO";
  return Choose(text, kModes, settings.enforce_part_limits);
}

Status SetGresTypes(std::string_view text, Settings& settings) {
  const std::vector<std::string_view> names = SplitList(text);
  settings.gres_types = {names.begin(), names.end()};
  return {};
}

Status SetLicenses(std::string_view text, Settings& settings) {
  settings.licenses.clear();
  for (const std::string_view license : SplitList(text)) {
    const auto [name, count_text] =
        SplitOnce(license, license.find('*') == license.npos ? ':' : '*');
    const std::optional<uint32_t> count = ParseNumber<uint32_t>(count_text.value_or("1"));
    if (name.empty() || !count) return Expected("NAME[:COUNT],...");
    settings.licenses[std::string(name)] += *count;
  }
  return {};
}

Status SetPreemptMode(std::string_view text, Settings& settings) {
  using enum PreemptSettings::Mode;
  static constexpr Choice<PreemptSettings::Mode> kModes[] = {
      {"OFF", kOff}, {"CANCEL", kCancel}, {"REQUEUE", kRequeue}, {"SUSPEND", kSuspend}};
  static constexpr Choice<bool> kFlags[] = {{"GANG"}, {"WITHIN"}, {"PRIORITY"}};
  settings.preempt.mode = kOff;
  settings.preempt.gang = Parameters(text).Has("GANG");
  for (const std::string_view word : SplitList(text)) {
    if (FindRow(kFlags, word) != nullptr) continue;
    RETURN_IF_REFUSED(Choose(word, kModes, settings.preempt.mode));
  }
  return {};
}

Status SetPreemptType(std::string_view text, Settings& settings) {
  using enum PreemptSettings::Type;
  static constexpr Choice<PreemptSettings::Type> kTypes[] = {
      {"none", kNone}, {"partition_prio", kPartitionPriority}, {"qos", kQos}};
  return Choose(PluginName(text), kTypes, settings.preempt.type);
}

Status SetPriorityType(std::string_view text, Settings& settings) {
  static constexpr Choice<bool> kTypes[] = {{"basic", false}, {"multifactor", true}};
  return Choose(PluginName(text), kTypes, settings.priority.multifactor);
}

Status SetSchedulerType(std::string_view text, Settings& settings) {
  static constexpr Choice<bool> kTypes[] = {{"backfill", true}, {"builtin", false}};
  return Choose(PluginName(text), kTypes, settings.backfill);
}

Status SetTopologyPlugin(std::string_view text, Settings& settings) {
  static constexpr Choice<bool> kPlugins[] = {
      {"tree", true}, {"none", false}, {"default", false}, {"flat", false}};
  return Choose(PluginName(text), kPlugins, settings.topology_tree);
}

Status SetTresWeights(std::string_view text, Settings& settings) {
  settings.priority.weight_tres.clear();
  for (const std::string_view item : SplitList(text)) {
    const auto [name, number] = SplitOnce(item, '=');
    const std::optional<double> weight = ParseNumber<double>(number.value_or(""));
    if (!weight || !std::isfinite(*weight)) return Expected("TRES=WEIGHT,...");
    settings.priority.weight_tres[ToLower(name)] = *weight;
  }
  return {};
}

Status CheckSelectType(std::string_view text, Settings& /*settings*/) {
  static constexpr Choice<bool> kTypes[] = {{"cons_tres"}, {"cons_res"}, {"linear"}};
  bool unused = false;
  return Choose(PluginName(text), kTypes, unused);
}

std::span<Status (*const)(Settings&)> CompletingSteps() {
  static constexpr Status (*kSteps[])(Settings&) = {
      CheckClusterName, CompleteStore,    CompleteControllers, CompleteJobComp,
      CheckRanges,      CompleteTimeouts, CheckParameterWords, DeriveSelection};
  return kSteps;
}

}  // namespace sluice::conf
