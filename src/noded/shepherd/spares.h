// Shepherds whose job is over, and that wait a moment for another. Amid short jobs that saves a
// fork, an exit and the faults of a new process's pages.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/base/file.h"
#include "noded/shepherd/poller.h"

namespace sluice::node {

class Spares {
 public:
  Spares();

  // For the nursery. Watch also lets go those that have waited too long, and says when next to.
  Span Watch(Poller& poller);
  // False if there is none to take the Birth.
  bool Employ(const std::string& birth, const Fd& listener);
  void Dismiss();

  // For a shepherd. Leave is to be called right after the fork.
  void Leave();
  // The next Birth, unless the process is to end.
  std::optional<std::string> Await(Fd& listener) const;

 private:
  struct Spare {
    Fd line;
    Clock::time_point expiry;
  };

  void Enlist();

  // A shepherd sends the end of a new line from `door_` to `desk_`.
  Fd desk_;
  Fd door_;
  // The latest last.
  std::deque<Spare> waiting_;
};

}  // namespace sluice::node
