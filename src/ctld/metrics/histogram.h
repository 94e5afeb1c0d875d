#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace sluice::metrics {

struct Histogram {
  // In seconds. The last bucket has no bound.
  static constexpr std::array kBounds = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03,
                                         0.1,    0.3,    1.0,   3.0,   10.0};

  std::array<uint64_t, kBounds.size() + 1> counts{};
  double sum = 0;

  void Add(std::chrono::duration<double> length) {
    ++counts[std::ranges::lower_bound(kBounds, length.count()) - kBounds.begin()];
    sum += length.count();
  }
};

struct Latencies {
  Histogram passes;
  Histogram commits;
};

}  // namespace sluice::metrics
