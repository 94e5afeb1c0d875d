// What the controller makes of a node daemon's messages.
#pragma once

#include <string>

#include "ctld/core/state.h"

namespace sluice::core {

// Reconciles what the node holds with what it should, and sends it every order that it has missed.
Status Register(State& state, const v1::Registration& registration);

// For a node that has registered. One that a reconfigure has since removed is ignored.
void Receive(State& state, const std::string& node, const v1::NodeMessage& message);

// The node's jobs go on, and it is given no new ones.
void Disconnect(State& state, const std::string& node);

}  // namespace sluice::core
