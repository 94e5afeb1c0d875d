#include "cli/format/mail_events.h"

#include <vector>

#include "common/base/strings.h"
#include "sluice/v1/job.pb.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;

struct MailEvent {
  std::string_view name;
  uint32_t bits;
};

// In the order that scontrol shows them.
constexpr MailEvent kMailEvents[] = {
    {"INVALID_DEPEND", Spec::MAIL_INVALID_DEPEND},
    {"BEGIN", Spec::MAIL_BEGIN},
    {"END", Spec::MAIL_END},
    {"FAIL", Spec::MAIL_FAIL},
    {"REQUEUE", Spec::MAIL_REQUEUE},
    {"STAGE_OUT", Spec::MAIL_STAGE_OUT},
    {"TIME_LIMIT_50", Spec::MAIL_TIME_LIMIT_50},
    {"TIME_LIMIT_80", Spec::MAIL_TIME_LIMIT_80},
    {"TIME_LIMIT_90", Spec::MAIL_TIME_LIMIT_90},
    {"TIME_LIMIT", Spec::MAIL_TIME_LIMIT},
    {"ARRAY_TASKS", Spec::MAIL_ARRAY_TASKS},
};
constexpr uint32_t kAllMail = Spec::MAIL_INVALID_DEPEND | Spec::MAIL_BEGIN | Spec::MAIL_END |
                              Spec::MAIL_FAIL | Spec::MAIL_REQUEUE | Spec::MAIL_STAGE_OUT;

}  // namespace

std::optional<uint32_t> ParseMailEvent(std::string_view name) {
  if (EqualsIgnoringCase(name, "ALL")) return kAllMail;
  for (const MailEvent& event : kMailEvents) {
    if (EqualsIgnoringCase(name, event.name)) return event.bits;
  }
  return std::nullopt;
}

std::string ShowMailEvents(uint32_t events) {
  std::vector<std::string_view> names;
  for (const MailEvent& event : kMailEvents) {
    if (events & event.bits) names.push_back(event.name);
  }
  return Join(names);
}

}  // namespace sluice::cli
