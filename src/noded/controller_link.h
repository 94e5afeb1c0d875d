// The node's stream to the controller, which a thread of its own keeps dialling until it is up.
// Of several controllers it tries each in turn, until one welcomes it.
#pragma once

#include <functional>
#include <memory>

#include "common/auth/credential.h"
#include "common/config/settings.h"
#include "noded/custody/epoch.h"
#include "noded/event_loop.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

class ControllerLink {
 public:
  // Both are called on the loop.
  struct Handlers {
    // For the first message of each stream.
    std::function<v1::Registration()> registration;
    std::function<void(const v1::NodeOrder&)> obey;
  };

  static std::unique_ptr<ControllerLink> Start(const Settings& settings,
                                               Authenticator& authenticator, EventLoop& loop,
                                               EpochGuard guard, Handlers handlers);

  // Requires that the loop has stopped for good.
  virtual ~ControllerLink() = default;

  // Dropped while there is no stream, since the next Registration says it all again.
  virtual void Send(const v1::NodeMessage& message) = 0;

  // Ends the stream, and opens the next one as `settings` say.
  virtual void Redial(const Settings& settings) = 0;
};

}  // namespace sluice::node
