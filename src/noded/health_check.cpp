#include "noded/health_check.h"

namespace sluice::node {

void HealthCheck::Start(const HealthSchedule& schedule, EventLoop::Task then) {
  schedule.RunsAtStart() ? Run(std::move(then)) : loop_.Post(std::move(then));
  Reschedule(schedule);
}

void HealthCheck::Reschedule(const HealthSchedule& schedule) {
  const uint64_t generation = ++generation_;
  // A little ahead, since a timer that fires early by the wall clock would fire again at once.
  constexpr std::chrono::milliseconds kMargin{100};
  const auto wait = schedule.Wait(std::chrono::system_clock::now() + kMargin);
  if (!wait) return;
  loop_.After(*wait + kMargin, [this, schedule, generation] {
    if (generation != generation_) return;
    if (schedule.RunsWhen(CurrentOccupancy())) Run({});
    Reschedule(schedule);
  });
}

void HealthCheck::Run(EventLoop::Task then) {
  const Site site = site_();
  program_.Run(site.settings.health_check_program, site.settings.health_check_timeout, site,
               std::move(then));
}

Occupancy HealthCheck::CurrentOccupancy() const {
  if (attempts_.AllClean()) return Occupancy::kIdle;
  const NodeConfig& node = site_().node;
  size_t taken = SystemCpus(node).size();
  for (const HeldJob& job : attempts_.Held()) taken += job.cpus;
  return taken < node.hardware.cpus() ? Occupancy::kMixed : Occupancy::kAllocated;
}

}  // namespace sluice::node
