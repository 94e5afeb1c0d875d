// `scontrol reboot`: a node is told once it has no job, and takes none until it is back.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::core {

Status RebootNodes(State& state, const Caller& caller, const v1::RebootRequest& request);

// Call it when the node has lost a job or has registered.
void RebootIfIdle(State& state, NodeIndex index);

// For a node that is rebooting and has registered. `is_back`: its host has been booted since.
void NoteReturn(State& state, NodeIndex index, bool is_back, bool daemon_is_new);

// When a node that is rebooting is given up, and what is done then.
Time RebootDeadline(const State& state, const Node& node);
void GiveUpReboot(State& state, NodeIndex index);

}  // namespace sluice::core
