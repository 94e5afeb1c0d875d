#include "cli/accounts/enumerations.h"
#include "cli/accounts/patch.h"
#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

// "  LABEL = VALUE", with labels padded to a width.
class SettingLines {
 public:
  explicit SettingLines(size_t width) : width_(width) {}

  void Add(std::string_view label, std::string_view value) {
    text_ += fmt::format("  {:{}}= {}\n", label, width_, value);
  }

  template <typename Value, typename Show>
  void Add(std::string_view label, const std::optional<Value>& value, const Show& show) {
    if (value) Add(label, show(*value));
  }

  void AddText(std::string_view label, const std::optional<std::string>& value) {
    if (value) Add(label, *value);
  }

  // Those of `names`, each of which is also its label.
  void AddLimits(std::string_view names, Entity entity, const Limits& limits) {
    for (const std::string_view name : SplitList(names)) {
      const std::string value = ShowLimit(*FindLimitName(name, entity), limits);
      if (!value.empty()) Add(name, value);
    }
  }

  void set_width(size_t width) { width_ = width; }
  const std::string& text() const { return text_; }

 private:
  size_t width_;
  std::string text_;
};

constexpr std::string_view kGroupLimits =
    "GrpJobs,GrpJobsAccrue,GrpSubmitJobs,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpWall";

std::string ShowNumber(int64_t number) {
  return number == kCleared ? "NONE" : std::to_string(number);
}

std::string ShowFactor(double factor) {
  return factor == kCleared ? "NONE" : fmt::format("{:.4f}", factor);
}

std::string ShowNames(const Names& names) { return SortedList(names); }

}  // namespace

std::string AssociationSettings(const Patch& patch) {
  SettingLines lines(14);
  lines.Add("Fairshare", patch.shares,
            [](int64_t shares) { return shares == kParentShares ? "parent" : ShowNumber(shares); });
  lines.AddLimits(kGroupLimits, kAccount, patch.limits);
  lines.AddLimits(
      "MaxJobs,MaxJobsAccrue,MaxSubmitJobs,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,"
      "MinPrioThresh",
      kAccount, patch.limits);
  lines.AddText("Parent", patch.parent);
  lines.Add("Priority", patch.priority, ShowNumber);
  lines.Add("QOS", patch.qos, ShowNames);
  lines.AddText("DefQOS", patch.default_qos);
  lines.AddText("DefPartition", patch.default_partitions);
  lines.AddText("Comment", patch.comment);
  return lines.text();
}

std::string ClusterSettings(const Patch& patch) {
  SettingLines lines(15);
  lines.AddText("Classification", patch.classification);
  lines.set_width(14);
  for (const std::string& feature : patch.features.value_or(Names())) lines.Add("Feature", feature);
  const std::string limits = AssociationSettings(patch);
  const std::string text = lines.text() + (limits.empty() ? "" : "  Default Limits:\n" + limits);
  return text.empty() ? "" : " Setting\n" + text;
}

std::string QosSettings(const Patch& patch) {
  constexpr size_t kNarrow = 15;
  constexpr size_t kWide = 25;
  v1::Qos qos;
  patch.ApplyTo(qos);
  SettingLines lines(kNarrow);
  lines.AddText("Description", patch.description);
  lines.set_width(kWide);
  if (patch.flags) lines.Add("Flags", QosFlagNames(qos));
  lines.Add("GraceTime", patch.grace_seconds, ShowNumber);
  lines.AddLimits(kGroupLimits, kQos, patch.limits);
  lines.AddLimits("MaxJobsAccruePerAccount,MaxJobsAccruePerUser,MaxJobsPerAccount", kQos,
                  patch.limits);
  lines.set_width(kNarrow);
  lines.AddLimits("MaxJobsPerUser", kQos, patch.limits);
  lines.set_width(kWide);
  lines.AddLimits(
      "MaxSubmitJobsPerAccount,MaxSubmitJobsPerUser,MaxTRESPerAccount,MaxTRESPerJob,MaxTRESPerNode,"
      "MaxTRESPerUser,MinPrioThresh,MinTRESPerJob,MaxTRESMins,MaxTRESRunMinsPerAccount,"
      "MaxTRESRunMinsPerUser,MaxWall",
      kQos, patch.limits);
  lines.Add("Preempt", patch.preempt, ShowNames);
  if (qos.preempt_mode() != v1::Qos::CLUSTER) {
    lines.Add("PreemptMode", ToUpper(PreemptModeName(qos.preempt_mode())));
  }
  if (qos.has_preempt_exempt_seconds()) {
    lines.Add("PreemptExemptTime", FormatDuration(Duration{qos.preempt_exempt_seconds()}));
  }
  lines.Add("Priority", patch.priority, ShowNumber);
  lines.Add("UsageFactor", patch.usage_factor, ShowFactor);
  lines.Add("UsageThreshold", patch.usage_threshold, ShowFactor);
  lines.Add("LimitFactor", patch.limit_factor, ShowFactor);
  return lines.text();
}

std::string UserSettings(const Patch& patch) {
  SettingLines lines(16);
  lines.AddText("Default Account", patch.default_account);
  lines.AddText("Default WCKey", patch.default_wckey);
  lines.Add("Admin Level", patch.admin_level, AdminLevelName);
  return lines.text();
}

}  // namespace sluice::cli::accounts
