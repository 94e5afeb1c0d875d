// One full pass over 100,000 pending jobs on 10,000 busy nodes, with the default policy.
#include <benchmark/benchmark.h>

#include <numeric>
#include <random>

#include "tests/ctld/sched/test_cluster.h"

namespace sluice::sched {
namespace {

constexpr uint32_t kNodes = 10'000;
constexpr uint32_t kJobs = 100'000;
constexpr uint32_t kShapes = 200;
constexpr uint32_t kCpus = 64;
constexpr Mebibytes kMemory = 256'000;

enum class Sizes : uint8_t {
  // The jobs of one shape are alike.
  kByShape,
  // No two jobs have the same time, or the same memory.
  kAllDifferent,
  // The same in falling order, so that no job's failure says anything of the next.
  kFalling,
};

class Workload {
 public:
  Workload() : cluster(MakeSite()) {
    for (NodeIndex node = 0; node < kNodes; ++node) Occupy(node);
    for (NodeIndex node = 50; node < kNodes; node += 100) cluster.SetUsable(node, false);
  }

  // Starts what can start, and tops the queue up again.
  void Fill(Sizes sizes) {
    std::vector<Ask> shapes;
    for (uint32_t i = 0; i < kShapes; ++i) shapes.push_back(MakeShape(i));
    constexpr uint32_t kSerials = kJobs * 5 / 4;
    std::vector<uint32_t> times(kSerials);
    std::iota(times.rbegin(), times.rend(), 0);
    std::vector<uint32_t> memories = times;
    if (sizes != Sizes::kFalling) {
      std::ranges::shuffle(times, random_);
      std::ranges::shuffle(memories, random_);
    }
    for (uint32_t serial = 0; serial < kSerials && Pending() < kJobs;) {
      for (uint32_t left = kJobs - Pending(); left > 0 && serial < kSerials; --left, ++serial) {
        Ask ask = shapes[Between(0, kShapes - 1)];
        if (sizes != Sizes::kByShape) {
          ask.length = Duration{600 + times[serial]};
          ask.memory = 2000 + memories[serial];
        }
        cluster.Submit(ask);
        ++submitted_;
      }
      cluster.planner.Invalidate();
      cluster.Schedule();
    }
  }

  size_t Pending() const { return submitted_ - cluster.running.size(); }

  TestCluster cluster;

 private:
  static Site MakeSite() {
    Site site;
    for (NodeIndex node = 0; node < kNodes; ++node) {
      site.nodes.push_back({.cpus = kCpus, .sockets = 2, .memory = kMemory});
      if (node % 10 == 0) site.nodes.back().gres = {{kGpu, kAnyType, 4, true, true}};
    }
    return site;
  }

  uint32_t Between(uint32_t low, uint32_t high) { return low + random_() % (high - low + 1); }

  // Four jobs that end at different times. Half of the nodes keep some CPUs and memory to spare, so
  // that they cannot be dismissed unseen.
  void Occupy(NodeIndex node) {
    const bool spare = Between(0, 1) == 0;
    for (uint32_t i = 0; i < 4; ++i) {
      const int64_t cpus = spare ? Between(12, 16) : 16;
      const int64_t gpus = cluster.ledger.TypeOf(node).gres.empty() ? 0 : Between(0, 1);
      cluster.ledger.Add(node, {.tenant = {.job = JobId{10'000'000 + node * 4 + i}},
                                .taken = {{cpus * kPartsPerCpu, Between(56'000, 64'000), gpus}},
                                .end = kEpoch + Duration{Between(60, 2 * 86'400)}});
    }
  }

  Ask MakeShape(uint32_t index) {
    const uint32_t variant = index / 5 + 1;
    Ask ask{.memory = Between(2000, 127'000), .length = Minutes{Between(10, 2100)}};
    Layout& layout = ask.layout;
    switch (index % 5) {
      case 0:  // -c
        layout.cpus_per_task = variant;
        break;
      case 1:  // -n
        layout = {.tasks = variant * 16};
        break;
      case 2:  // -N --exclusive
        layout = {.min_nodes = variant * 2, .max_nodes = variant * 2, .whole_nodes = true};
        break;
      case 3:  // -N -n
        layout.min_nodes = layout.max_nodes = (variant + 7) / 4;
        layout.tasks = layout.min_nodes * (8 << variant % 4);
        break;
      default:  // -c --gpus-per-node
        layout.cpus_per_task = (variant + 3) / 4 * 2;
        layout.gres = {{.name = kGpu, .per_node = variant % 4 + 1, .is_gpu = true}};
    }
    return ask;
  }

  std::mt19937 random_{1};
  size_t submitted_ = 0;
};

void FullPass(benchmark::State& state, Sizes sizes) {
  Workload workload;
  workload.Fill(sizes);
  TestCluster& cluster = workload.cluster;
  for ([[maybe_unused]] const auto iteration : state) {
    cluster.planner.Invalidate();
    cluster.Schedule();
  }
  state.counters["pending"] = static_cast<double>(workload.Pending());
  state.counters["places"] = static_cast<double>(cluster.planner.places().size());
  state.counters["nodes_with_spare_cpus"] = static_cast<double>(cluster.ledger.open().size());
}

BENCHMARK_CAPTURE(FullPass, TwoHundredShapes, Sizes::kByShape)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(FullPass, AllSizesDifferent, Sizes::kAllDifferent)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(FullPass, FallingSizes, Sizes::kFalling)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace sluice::sched

BENCHMARK_MAIN();
