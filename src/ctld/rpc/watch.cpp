#include "ctld/rpc/watch.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "common/daemon/log.h"
#include "ctld/core/configure.h"
#include "ctld/rpc/cluster_service.h"

namespace sluice::rpc {

Watch::Watch(const Signals& signals)
    : signals_(signals), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  INVARIANT(bell_.valid());
}

void Watch::EndTerm(Refusal why) {
  const std::lock_guard lock(mutex_);
  if (!why_) why_ = std::move(why);
  eventfd_write(bell_.get(), 1);
}

Status Watch::Lead(Backend& backend) {
  while (true) {
    pollfd events[] = {{signals_.fd(), POLLIN}, {bell_.get(), POLLIN}};
    poll(events, std::size(events), -1);
    if (events[0].revents == 0) {
      const std::lock_guard lock(mutex_);
      if (why_) return *why_;
      continue;
    }
    const Signals::Meaning signal = signals_.Next();
    if (signal == Signals::Meaning::kStop) break;
    if (signal == Signals::Meaning::kReconfigure) Reconfigure(backend, [](auto&&...) {});
    // Also after a reconfigure that fails, since log rotation sends either signal.
    backend.engine.Post([&](Turn& turn) { backend.reopen_log(turn.state().settings()); });
  }
  log::Info("stopping; running jobs go on");
  backend.engine.Post([](Turn& turn) {
    // A standby carries on where this controller leaves off.
    if (turn.state().settings().ControllersInUse().size() == 1) core::ForgetOverrides(turn.state());
  });
  return {};
}

bool Watch::Rest(std::chrono::milliseconds length, const std::function<void()>& reopen_log) {
  {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    why_.reset();
  }
  pollfd signal{signals_.fd(), POLLIN};
  if (poll(&signal, 1, static_cast<int>(length.count())) <= 0) return false;
  if (signals_.Next() == Signals::Meaning::kStop) return true;
  reopen_log();
  return false;
}

}  // namespace sluice::rpc
