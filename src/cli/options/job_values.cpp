#include "cli/options/job_values.h"

#include <algorithm>
#include <vector>

#include "cli/format/mail_events.h"
#include "common/base/strings.h"
#include "common/notation/signal.h"
#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;

constexpr uint32_t kDefaultWarningSeconds = 60;

}  // namespace

std::optional<uint32_t> ParseQuantity(std::string_view text) {
  const auto count = ParseCount(Trim(text));
  if (!count || *count > INT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*count);
}

std::optional<bool> ParseYesNo(std::string_view text) {
  if (ListContains("y,yes,1,true", ToLower(text))) return true;
  if (ListContains("n,no,0,false", ToLower(text))) return false;
  return std::nullopt;
}

bool SetNodeRange(Spec& spec, std::string_view text) {
  const auto [low, high] = SplitOnce(text, '-');
  const auto least = ParseQuantity(low);
  const auto most = high ? ParseQuantity(*high) : least;
  if (!least || !most) return false;
  spec.set_min_nodes(std::max(*least, 1U));
  spec.set_max_nodes(high ? *most : spec.min_nodes());
  return true;
}

bool SetNodeShape(Spec& spec, std::string_view text) {
  constexpr void (Spec::*kSetters[])(uint32_t) = {
      &Spec::set_sockets_per_node, &Spec::set_cores_per_socket, &Spec::set_threads_per_core};
  const std::vector<std::string_view> parts = Split(text, ':');
  if (parts.size() > std::size(kSetters)) return false;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i] == "*" || parts[i].empty()) continue;
    const auto count = ParseQuantity(SplitOnce(parts[i], '-').first);
    if (!count || *count == 0) return false;
    (spec.*kSetters[i])(*count);
  }
  return true;
}

bool SetWarning(Spec& spec, std::string_view text) {
  Spec::Warning warning;
  if (const auto [head, rest] = SplitOnce(text, ':'); rest) {
    const std::string flags = ToUpper(head);
    if (!ListContains("B,R,BR,RB", flags)) return false;
    warning.set_batch(flags != "R");
    warning.set_reservation(flags != "B");
    text = *rest;
  }
  const auto [name, lead] = SplitOnce(text, '@');
  const auto signal = ParseSignal(name);
  const auto seconds = lead ? ParseNumber<uint16_t>(*lead) : kDefaultWarningSeconds;
  if (!signal || *signal == 0 || !seconds) return false;
  warning.set_signal(*signal);
  warning.set_seconds(*seconds);
  *spec.mutable_warning() = warning;
  return true;
}

bool SetSwitchWait(Spec& spec, std::string_view text) {
  const auto wait = ParseDuration(text);
  if (!wait) return false;
  spec.set_switch_wait_seconds(static_cast<uint32_t>(std::min<int64_t>(wait->count(), INT32_MAX)));
  return true;
}

bool SetSwitches(Spec& spec, std::string_view text) {
  const auto [count_text, wait] = SplitOnce(text, '@');
  const auto count = ParseQuantity(count_text);
  if (count) spec.set_max_switches(*count);
  return count && (!wait || SetSwitchWait(spec, *wait));
}

bool SetDistribution(Spec& spec, std::string_view text) {
  const std::string lower = ToLower(text);
  const auto [methods, packing] = SplitOnce(lower, ',');
  if (packing && !ListContains("pack,nopack", *packing)) return false;
  const std::vector<std::string_view> levels = Split(methods, ':');
  const auto [first, plane_size] = SplitOnce(levels.front(), '=');
  const bool first_ok = plane_size ? first == "plane" && ParseQuantity(*plane_size) > 0U
                                   : ListContains("*,block,cyclic,arbitrary,pack,nopack", first);
  const bool rest_ok = std::all_of(levels.begin() + 1, levels.end(), [](std::string_view level) {
    return ListContains("*,block,cyclic,fcyclic", level);
  });
  if (!first_ok || !rest_ok || levels.size() > 3) return false;
  spec.set_distribution(std::string(text));
  return true;
}

bool IsArbitrary(const Spec& spec) {
  return StartsWithIgnoringCase(spec.distribution(), "arbitrary");
}

bool AddMailEvents(Spec& spec, std::string_view text) {
  // As in Slurm, a word that is no event is passed over if another one is.
  bool any = false;
  for (const std::string_view word : SplitList(text)) {
    if (EqualsIgnoringCase(word, "NONE")) {
      spec.set_mail_events(0);
      return true;
    }
    const auto events = ParseMailEvent(word);
    if (!events) continue;
    spec.set_mail_events(spec.mail_events() | *events);
    any = true;
  }
  return any;
}

std::string GresAsTres(std::string_view list) {
  if (EqualsIgnoringCase(list, "none")) return "";
  std::vector<std::string> items;
  for (std::string_view item : SplitList(list)) {
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.remove_prefix(5);
    items.push_back(fmt::format("gres/{}", item));
  }
  return Join(items);
}

std::string GpusAsTres(std::string_view list, char before_count) {
  std::vector<std::string> items;
  for (const std::string_view item : SplitList(list)) {
    std::string& tres = items.emplace_back(fmt::format("gres/gpu:{}", item));
    const size_t colon = tres.rfind(':');
    if (ParseCount(std::string_view(tres).substr(colon + 1))) tres[colon] = before_count;
  }
  return Join(items);
}

}  // namespace sluice::cli
