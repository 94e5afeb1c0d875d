// What srun tells the nodes of a step that it has been granted.
#pragma once

#include <string>
#include <vector>

#include "cli/steps/step_layout.h"
#include "cli/steps/step_plan.h"
#include "cli/steps/step_session.h"
#include "common/base/file.h"

namespace sluice::cli {

// "NAME=value" for the tasks of one component, without what the nodes add.
std::vector<std::string> StepEnvironment(const StepPlan& plan, size_t component,
                                         const StepLayout& layout, const Settings& settings);

class StepLaunch {
 public:
  // All three outlive it.
  StepLaunch(const StepPlan& plan, const StepLayout& layout, const Settings& settings)
      : plan_(plan), layout_(layout), settings_(settings) {}

  // Opens the files that srun reads and writes itself, and sends the programs of --bcast.
  Verdict Prepare(Client& client);

  void Describe(size_t part, node::LaunchTasks& launch) const;
  const SessionOptions& session() const { return session_; }

 private:
  Verdict RouteStreams();
  // `fd` is the stream of srun's own that the tasks' would lead to, and becomes the one it does.
  Verdict Route(const std::string& mode, node::LaunchTasks::Stream& stream, int& fd);
  void AddComponent(size_t index);
  std::string BroadcastPath(const StepComponent& component, const std::string& node) const;

  const StepPlan& plan_;
  const StepLayout& layout_;
  const Settings& settings_;
  node::LaunchTasks common_;
  std::vector<node::LaunchTasks> components_;
  SessionOptions session_;
  std::vector<Fd> files_;
};

}  // namespace sluice::cli
