// A program of the site's that the daemon runs for the node as a whole, and for no job.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>

#include "noded/event_loop.h"
#include "noded/launch/job_environment.h"

namespace sluice::node {

class SiteProgram {
 public:
  // `key` is that of slurm.conf, for the log.
  SiteProgram(EventLoop& loop, std::string key) : loop_(loop), key_(std::move(key)) {}
  SiteProgram(const SiteProgram&) = delete;
  // Kills a run that has a time limit, since nobody would be left to enforce it.
  ~SiteProgram();

  // Does nothing while the last run goes on. `command` is a path, perhaps with arguments, and a
  // `limit` of 0 is none. Failures are logged. `then` is called when the program has ended or been
  // sent SIGKILL, and never from within.
  void Run(const std::string& command, Duration limit, const Site& site, EventLoop::Task then = {});

 private:
  void Watch(std::chrono::milliseconds pause);
  void Finish();

  EventLoop& loop_;
  const std::string key_;
  pid_t pid_ = 0;
  Duration limit_{0};
  std::chrono::steady_clock::time_point start_;
  bool killed_ = false;
  EventLoop::Task then_;
};

}  // namespace sluice::node
