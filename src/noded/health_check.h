// Runs HealthCheckProgram, which itself drains the node if it sees fit.
#pragma once

#include <functional>

#include "noded/attempts.h"
#include "noded/host/health_schedule.h"
#include "noded/site_program.h"

namespace sluice::node {

class HealthCheck {
 public:
  HealthCheck(EventLoop& loop, const Attempts& attempts, std::function<Site()> site)
      : loop_(loop), attempts_(attempts), site_(std::move(site)) {}

  // Calls `then` on the loop once the run at start-up, if there is one, is over.
  void Start(const HealthSchedule& schedule, EventLoop::Task then);

  void Reschedule(const HealthSchedule& schedule);

 private:
  void Run(EventLoop::Task then);
  Occupancy CurrentOccupancy() const;

  EventLoop& loop_;
  const Attempts& attempts_;
  const std::function<Site()> site_;
  SiteProgram program_{loop_, "HealthCheckProgram"};
  // Tells the timer of the present schedule from earlier ones.
  uint64_t generation_ = 0;
};

}  // namespace sluice::node
