// The node's port. It reads each caller's Hello and proves who sent it, without holding up the
// loop. Anybody may connect, so what they can make it hold is bounded in number, size and time.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "common/auth/credential.h"
#include "common/base/frames.h"
#include "noded/event_loop.h"
#include "noded/tls_porter.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::node {

struct Guest {
  Fd socket;
  uid_t uid = 0;
  Visit visit;
};

class Door {
 public:
  // Called on the loop. Absent means that it is too early to say, and the guest waits for Retry.
  using Host = std::function<std::optional<Status>(Guest&)>;

  Door(EventLoop& loop, Fd listener, Authenticator& authenticator, const std::string& node,
       Host host, TlsPorter* tls = nullptr);
  // Requires that the loop has stopped for good.
  ~Door();

  // Soon shows the waiting guests to the host again.
  void Retry();

 private:
  struct Arrival {
    enum class Stage : uint8_t { kReading, kProving, kWaiting };

    Guest guest;
    FrameReader reader;
    std::chrono::steady_clock::time_point deadline;
    size_t bytes = 0;
    Stage stage = Stage::kReading;
  };

  void WatchListener();
  void PauseListener();
  void Accept();
  void Read(uint64_t id);
  bool DismissSilent();
  void MakeRoom();
  void Sweep();
  void Proved(uint64_t id, const Result<Identity>& identity, Visit visit);
  void Present(uint64_t id);
  void Dismiss(uint64_t id, const Status& outcome);
  void KeepProving();

  EventLoop& loop_;
  const Fd listener_;
  Authenticator& authenticator_;
  const std::string method_;
  const Host host_;
  TlsPorter* const tls_;
  // In the order of their coming.
  std::map<uint64_t, Arrival> arrivals_;
  uint64_t last_id_ = 0;
  size_t bytes_ = 0;
  bool sweeping_ = false;

  // For the thread that checks credentials, since munged may be slow.
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<uint64_t, Hello> unproved_;
  bool stopping_ = false;
  std::thread thread_{[this] { KeepProving(); }};
};

}  // namespace sluice::node
