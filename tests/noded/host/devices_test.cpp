#include "noded/host/devices.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/noded/host/made_up_tree.h"

namespace sluice::node {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Devices : public ::testing::Test {
 protected:
  Devices() {
    Add("3b", "NVIDIA A100-SXM4-40GB", 2);
    Add("07", "NVIDIA A100-SXM4-40GB", 3);
    Add("af", "NVIDIA A10", 0);
    Add("b0", "NVIDIA A10", 1, "Yes");
    Add("c0", "NVIDIA A10", 4);
    std::filesystem::remove(File(4));
  }

  void Add(const std::string& bus, const std::string& model, int minor,
           const std::string& excluded = "No") {
    tree_.Write(fmt::format("/proc/driver/nvidia/gpus/0000:{}:00.0/information", bus),
                fmt::format("Model: \t\t {}\nIRQ:   \t\t 90\nBus Location: \t 0000:{}:00.0\n"
                            "Device Minor: \t {}\nGPU Excluded:\t {}\n",
                            model, bus, minor, excluded));
    tree_.Write(fmt::format("/dev/nvidia{}", minor), "");
  }

  std::string File(int minor) const { return fmt::format("{}/dev/nvidia{}", tree_.root(), minor); }

  static NodeConfig Node(const std::string& gres, const std::string& gres_conf) {
    return ParseConfig({{"slurm.conf",
                         "ClusterName=x SlurmctldHost=c\nGresTypes=gpu\nNodeName=a Gres=" + gres},
                        {"gres.conf", gres_conf}})
        ->nodes.front();
  }

  MadeUpTree tree_;
};

TEST_F(Devices, OnlyGpusThatCanBeUsedAreFound) {
  EXPECT_EQ(GresText(FindNvidiaGpus(tree_.root())), "gpu:nvidia_a10:1,gpu:nvidia_a100-sxm4-40gb:2");
  EXPECT_THAT(FindNvidiaGpus(tree_.root() + "/no-driver"), IsEmpty());
}

TEST_F(Devices, EachTypeGetsItsModelInTheOrderOfTheBus) {
  NodeConfig node = Node("gpu:a10:1,gpu:A100:2", "AutoDetect=nvml");
  EXPECT_THAT(AutoDetect(node, tree_.root()), IsEmpty());
  EXPECT_THAT(node.gres[0].files, ElementsAre(File(0)));
  EXPECT_THAT(node.gres[1].files, ElementsAre(File(3), File(2)));
  EXPECT_EQ(CountDevices(node).at(0).count(), 3);
}

TEST_F(Devices, TooFewAreCountedAndTheRestRemarkedOn) {
  NodeConfig node = Node("gpu:a100:4", "AutoDetect=nvidia");
  EXPECT_THAT(AutoDetect(node, tree_.root()), ElementsAre(HasSubstr("gpu:nvidia_a10:1")));
  EXPECT_EQ(CountDevices(node).at(0).count(), 2);
}

TEST_F(Devices, AFileThatIsNamedCountsOnlyIfItIsThere) {
  const NodeConfig node = Node("gpu:2", fmt::format("Name=gpu File={},{}", File(0), File(4)));
  EXPECT_EQ(CountDevices(node).at(0).count(), 1);
}

TEST_F(Devices, AnotherMakersGpusAreTakenOnTrust) {
  NodeConfig node = Node("gpu:2", "AutoDetect=rsmi");
  EXPECT_THAT(AutoDetect(node, tree_.root()), ElementsAre(HasSubstr("not implemented")));
  EXPECT_THAT(CountDevices(node), IsEmpty());
}

}  // namespace
}  // namespace sluice::node
