#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Has MailProg called if the job asked to hear of this event. Unless it asked for ARRAY_TASKS, an
// array gets one mail when its first task begins and one when its last has ended. MAIL_END stands
// for any end, and is sent as a failure where it was one.
void SendMail(State& state, const Job& job, v1::JobSpec::MailEvent event);

}  // namespace sluice::core
