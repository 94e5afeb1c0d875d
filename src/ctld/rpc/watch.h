#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "common/daemon/process.h"
#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// What the main thread waits for: a signal, or another thread's word that the term is over.
class Watch {
 public:
  explicit Watch(const Signals& signals);

  // For any thread. The first reason counts.
  void EndTerm(Refusal why);

  // Acts on signals while this controller leads. Succeeds if one says to stop, and otherwise gives
  // the reason of EndTerm.
  Status Lead(Backend& backend);

  // Between terms. Says whether a signal says to stop.
  bool Rest(std::chrono::milliseconds length, const std::function<void()>& reopen_log);

 private:
  const Signals& signals_;
  const Fd bell_;
  std::mutex mutex_;
  std::optional<Refusal> why_;
};

}  // namespace sluice::rpc
