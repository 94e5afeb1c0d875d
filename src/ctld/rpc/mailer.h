#pragma once

#include <atomic>
#include <string>

#include "ctld/core/effects.h"
#include "ctld/rpc/workers.h"

namespace sluice::rpc {

// Runs `MailProg -s SUBJECT ADDRESS`, one at a time and in order, without holding up the caller.
class Mailer {
 public:
  // Mail that has not gone out by then is dropped.
  ~Mailer() { stopping_ = true; }

  void Send(const std::string& program, const core::Mail& mail);

 private:
  std::atomic<size_t> waiting_ = 0;
  std::atomic<bool> stopping_ = false;
  Workers worker_{1};
};

}  // namespace sluice::rpc
