// The virtual clock, the dice, and the streams between the nodes and the controller.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>

#include "common/base/types.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::simulation {

using Span = std::chrono::milliseconds;
using Task = std::function<void()>;

// Each is planted in what stands around the real code, to show that the checks would catch it.
enum class Bug : uint8_t {
  kNone,
  kRepliesBeforeCommit,
  kOrdersBeforeCommit,
  kReceiptsNotStored,
  kUsageNotStored,
  kRebootKeepsIncarnation,
  kCleanBeforeEmpty,
  kForgetsBeforeCommit,
  kEpochNotChecked,
};

// Whatever was to be done for a process is dropped once this is gone.
using Life = std::shared_ptr<const bool>;
inline Life NewLife() { return std::make_shared<const bool>(true); }

class World {
 public:
  World(uint64_t seed, Bug bug) : dice_(seed), bug_(bug) {}

  bool Has(Bug bug) const { return bug_ == bug; }
  bool is_calm() const { return is_calm_; }
  void Calm() { is_calm_ = true; }

  // The library's distributions differ between its releases.
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(dice_() % static_cast<uint64_t>(high - low + 1));
  }
  Span UpTo(Span most) { return Span{Between(0, most.count())}; }
  bool OneIn(int64_t count) { return Between(1, count) == 1; }
  bool Mishap(int64_t one_in) { return !is_calm_ && OneIn(one_in); }

  Span now() const { return now_; }
  // What a host's clock shows.
  Time Clock(Duration skew) const;

  void After(Span delay, Task task) { agenda_.emplace(now_ + delay, std::move(task)); }
  void After(Span delay, const Life& life, Task task);
  void Step();

  // Adds to the fingerprint, and prints if SIMULATION_TRACE is set.
  void Note(std::string_view what);
  size_t fingerprint() const { return fingerprint_; }

  // How often each thing has happened that a run is meant to provoke.
  std::map<std::string, int> tally;

 private:
  std::mt19937_64 dice_;
  const Bug bug_;
  bool is_calm_ = false;
  Span now_{0};
  std::multimap<Span, Task> agenda_;
  size_t fingerprint_ = 0;
};

// As on a real one, messages keep their order, and none is lost without all that follow. Any may
// be late or come twice, and the two ends learn of a break at different times.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  template <typename Message>
  struct End {
    std::function<void(const Message&)> hear;
    Task on_break;
    Span busy_until{0};
  };

  explicit Stream(World& world) : world_(world) {}

  void Send(const v1::NodeOrder& order) { Carry(order, &Stream::node); }
  void Send(const v1::NodeMessage& message) { Carry(message, &Stream::controller); }

  // What is on its way may still arrive, until that end has noticed.
  void Break(Span notice_within);

  End<v1::NodeOrder> node;
  End<v1::NodeMessage> controller;

 private:
  template <typename Message>
  void Carry(const Message& message, End<Message> Stream::*end);

  World& world_;
  bool is_broken_ = false;
};

}  // namespace sluice::simulation
