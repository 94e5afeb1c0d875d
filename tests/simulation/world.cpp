#include "tests/simulation/world.h"

#include <cstdlib>

#include "tests/ctld/test_controller.h"

namespace sluice::simulation {

using namespace std::chrono_literals;

Time World::Clock(Duration skew) const {
  return core::kTestEpoch + std::chrono::floor<Duration>(now_) + skew;
}

void World::After(Span delay, const Life& life, Task task) {
  After(delay, [weak = std::weak_ptr(life), task = std::move(task)] {
    if (!weak.expired()) task();
  });
}

void World::Step() {
  const auto next = agenda_.extract(agenda_.begin());
  now_ = next.key();
  next.mapped()();
}

void World::Note(std::string_view what) {
  static const bool traces = std::getenv("SIMULATION_TRACE") != nullptr;
  if (traces) fmt::print("{:9.3f} {}\n", static_cast<double>(now_.count()) / 1000, what);
  fingerprint_ = fingerprint_ * 31 + std::hash<std::string_view>()(what) + now_.count();
}

template <typename Message>
void Stream::Carry(const Message& message, End<Message> Stream::*end) {
  if (is_broken_) return;
  if (world_.Mishap(200)) {
    ++world_.tally["dropped message"];
    return Break(20s);
  }
  Span& busy_until = (this->*end).busy_until;
  busy_until = std::max(busy_until, world_.now() + world_.UpTo(world_.Mishap(30) ? 8s : 20ms));
  const bool twice = world_.Mishap(20);
  world_.tally["repeated message"] += twice ? 1 : 0;
  for (int copy = 0; copy < (twice ? 2 : 1); ++copy) {
    world_.After(busy_until - world_.now(), [self = shared_from_this(), message, end] {
      if (const auto hear = (*self.*end).hear) hear(message);
    });
  }
}

template void Stream::Carry(const v1::NodeOrder&, End<v1::NodeOrder> Stream::*);
template void Stream::Carry(const v1::NodeMessage&, End<v1::NodeMessage> Stream::*);

void Stream::Break(Span notice_within) {
  if (std::exchange(is_broken_, true)) return;
  const auto tell = [&](auto end) {
    world_.After(world_.UpTo(notice_within), [self = shared_from_this(), end] {
      if (const Task on_break = std::exchange(*self.*end, {}).on_break) on_break();
    });
  };
  tell(&Stream::node);
  tell(&Stream::controller);
}

}  // namespace sluice::simulation
