#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/strings.h"
#include "noded/launch/cpu_binding.h"
#include "noded/launch/gpus.h"

namespace sluice::node {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Two sockets of two cores of two threads, numbered as Linux does: a core has N and N+4.
struct Node {
  explicit Node(uint32_t cpus = 8) {
    for (uint32_t id = 0; id < 8; ++id)
      machine.push_back({id / 2 + id % 2 * 4, id / 2, id / 4, id / 4});
    hardware.set_cpus(cpus);
    hardware.set_sockets(2);
    hardware.set_cores_per_socket(2);
  }

  // Each task's CPUs, or why there are none.
  std::string Place(const std::string& ids, std::string_view bind, CpuRequest request) const {
    v1::NodeShare share;
    share.set_cpu_ids(ids);
    request.binding = ParseCpuBinding(bind).value();
    const auto placement = PlaceTasks(machine, hardware, share, request, defaults);
    if (!placement.ok()) return placement.refusal().ToString();
    std::vector<std::string> masks;
    for (const IndexSet& mask : placement->masks) masks.push_back(mask.ToString());
    return Join(masks, " ");
  }

  Machine machine;
  v1::Hardware hardware;
  Parameters defaults;
};

TEST(CpuBinding, TasksThatFillTheirShareAreBoundUnasked) {
  EXPECT_EQ(Node().Place("0-3", "q", {.tasks = 4}), "0 4 1 5");
  EXPECT_EQ(Node().Place("0-3", "q", {.tasks = 2}), "0,4 1,5");
  EXPECT_EQ(Node().Place("0-7", "q", {.tasks = 2}), "0-1,4-5 2-3,6-7");
  EXPECT_EQ(Node().Place("0-7", "q", {.tasks = 3}), "0-7 0-7 0-7");
  Node node;
  node.defaults = Parameters("autobind=cores");
  EXPECT_EQ(node.Place("0-7", "q", {.tasks = 3}), "0,4 2,6 1,5");
}

TEST(CpuBinding, TasksTakeTheSocketsInTurnUnlessDistributedInBlocks) {
  EXPECT_EQ(Node().Place("0-7", "cores", {.tasks = 2, .cpus_per_task = 2}), "0,4 2,6");
  EXPECT_EQ(Node().Place("0-7", "cores", {.tasks = 2, .distribution = "block:block"}), "0,4 1,5");
  EXPECT_EQ(Node().Place("0-7", "threads", {.cpus_per_task = 2, .distribution = "block:fcyclic"}),
            "0,2");
  EXPECT_EQ(Node().Place("0-7", "threads", {.tasks = 2, .cpus_per_task = 2, .threads_per_core = 1}),
            "0-1 2-3");
}

TEST(CpuBinding, NoTaskLeavesItsShare) {
  EXPECT_EQ(Node().Place("2-3", "none", {}), "1,5");
  EXPECT_EQ(Node().Place("0-7", "none", {}), "");
  EXPECT_EQ(Node().Place("2-5", "sockets", {.tasks = 2}), "1,5 2,6");
  EXPECT_EQ(Node().Place("2-3", "mask_cpu:0xf,0xf0", {.tasks = 3}), "1 5 1");
  EXPECT_EQ(Node().Place("0-7", "map_ldom:1", {}), "2-3,6-7");
  EXPECT_THAT(Node().Place("2-3", "map_cpu:0", {}), HasSubstr("allocated CPUs are: 0x22."));
}

TEST(CpuBinding, TheConfiguredNodeNeedNotBeTheMachine) {
  EXPECT_EQ(Node(4).Place("1-2", "q", {.tasks = 2}), "1,5 2,6");
  EXPECT_EQ(Node(16).Place("8-9", "threads", {.tasks = 3}), "0 4 0");
}

TEST(GpuBinding, TasksGetGpusInTurn) {
  const auto bound = [](std::string_view bind, uint32_t task) {
    return BindGpus(ParseGpuBinding(bind).value(), {1, 2, 5, 6}, task);
  };
  EXPECT_THAT(bound("none", 1), ElementsAre(1, 2, 5, 6));
  EXPECT_THAT(bound("per_task:2", 1), ElementsAre(5, 6));
  EXPECT_THAT(bound("per_task:3", 1), ElementsAre(1, 2, 6));
  EXPECT_THAT(bound("single:2", 3), ElementsAre(2));
  EXPECT_THAT(bound("mask_gpu:0x7", 0), ElementsAre(1, 2));
  EXPECT_THAT(bound("map_gpu:5,0", 1), IsEmpty());
}

}  // namespace
}  // namespace sluice::node
