// Where pam_sluice_adopt.so asks to have a login put in its user's job.
#pragma once

#include <map>
#include <string>

#include "noded/attempts.h"
#include "pam/protocol.h"

namespace sluice::node {

class LoginDesk {
 public:
  LoginDesk(EventLoop& loop, Attempts& attempts) : loop_(loop), attempts_(attempts) {}

  // The socket stays behind when the daemon ends, which tells the module that it is down.
  Status Open(const Site& site);

 private:
  void Listen();
  void Accept();
  void Hear(int caller);
  void Answer(int caller, const pam::Reply& reply);

  EventLoop& loop_;
  Attempts& attempts_;
  Fd listener_;
  std::map<int, Fd> callers_;
};

}  // namespace sluice::node
