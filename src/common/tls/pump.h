#pragma once

#include <chrono>
#include <future>
#include <string>

#include "common/base/file.h"
#include "common/base/types.h"
#include "common/tls/context.h"

namespace sluice::tls {

// Carries one connection between TLS on the outer socket and plain bytes on the inner one. It holds
// one record each way at most, so a slow reader slows the writer as it would without TLS.
class Pump {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Next : uint8_t { kWait, kAgain, kOver };

  Pump(Fd outer, Fd inner, Session session, Duration patience);
  ~Pump();

  // Ready once the handshake is over, one way or the other. It can be had once.
  std::future<Status> Handshake() { return handshake_.get_future(); }

  // kWait is until something changes on either socket.
  Next Work();

  // To be asked now and then.
  bool IsHopeless(Clock::time_point now) const;

  int outer() const { return outer_.get(); }
  int inner() const { return inner_.get(); }

 private:
  bool MustWait(int result) const;
  Next ShakeHands();
  void Settle(Status outcome);
  // Each says whether it got anywhere.
  bool MoveInward();
  bool MoveOutward();
  void EndOutward();

  const Fd outer_;
  const Fd inner_;
  const Session session_;
  const Duration patience_;
  std::promise<Status> handshake_;
  bool is_settled_ = false;
  // For the handshake, and later for a peer that does not hang up in its turn.
  Clock::time_point deadline_;
  std::string inward_;
  std::string outward_;
  bool inward_ended_ = false;
  bool outward_ended_ = false;
};

}  // namespace sluice::tls
