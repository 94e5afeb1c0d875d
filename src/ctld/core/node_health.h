// Whether a node is in service, and what follows when it stops being so.
#pragma once

#include <string>
#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

// Brings the scheduler and the node's timer in line with the node's facts.
void RefreshNode(State& state, NodeIndex index);

// The same after a change to the node's record, which is stored.
void SaveNode(State& state, NodeIndex index);

struct NodeReason {
  std::string text;
  uid_t uid = 0;
  records::NodeRecord::Cause cause = records::NodeRecord::BY_OPERATOR;
};
void SetReason(const State& state, Node& node, NodeReason reason);
void ClearReason(Node& node);

// Gives up the node's jobs without waiting for its word.
void MarkDown(State& state, NodeIndex index, NodeReason reason);

// For the controller's own findings, which do not replace the reason of a drain that is in force.
void Drain(State& state, NodeIndex index, std::string reason,
           records::NodeRecord::Cause cause = records::NodeRecord::BY_OPERATOR);

void ReturnToService(Node& node);

std::vector<JobId> JobsOn(const State& state, NodeIndex index);

Duration PingInterval(const Settings& settings);

// Notices silence, and resumes a node whose time has come.
void WakeNode(State& state, NodeIndex index);

}  // namespace sluice::core
