#include <gtest/gtest.h>

#include <filesystem>

#include "common/base/file.h"
#include "noded/conf_server.h"
#include "noded/node_line.h"

namespace sluice::node {
namespace {

namespace fs = std::filesystem;

TEST(ConfServer, AServerIsAHostAndPerhapsAPort) {
  using Place = std::pair<std::string, uint16_t>;
  EXPECT_EQ(*ParseServer("head"), Place("head", 6817));
  EXPECT_EQ(*ParseServer("head:7"), Place("head", 7));
  EXPECT_EQ(*ParseServer("[::1]"), Place("::1", 6817));
  EXPECT_EQ(*ParseServer("[::1]:7"), Place("::1", 7));
  for (const char* bad : {"", ":7", "head:", "head:0", "head:70000", "::1"})
    EXPECT_FALSE(ParseServer(bad).ok()) << bad;
}

TEST(ConfServer, ACopyIsReplacedWholeOrNotAtAll) {
  std::string top = testing::TempDir() + "copy-XXXXXX";
  ASSERT_NE(mkdtemp(top.data()), nullptr);
  const std::string folder = top + "/conf";
  ASSERT_TRUE(WriteConfigFolder({{"slurm.conf", "1"}, {"gres.conf", "1"}}, "/key", folder).ok());
  ASSERT_TRUE(WriteConfigFolder({{"slurm.conf", "2"}, {"d/more", "2"}}, "/key", folder).ok());
  EXPECT_FALSE(WriteConfigFolder({{"slurm.conf", "3"}, {"d/../../x", "3"}}, "/key", folder).ok());

  EXPECT_EQ(*ReadFile(folder + "/slurm.conf"), "2");
  EXPECT_EQ(*ReadFile(folder + "/d/more"), "2");
  EXPECT_FALSE(fs::exists(folder + "/gres.conf"));
  EXPECT_EQ(fs::read_symlink(folder + "/slurm.key"), "/key");
  EXPECT_EQ(std::distance(fs::directory_iterator(top), {}), 1);
  fs::remove_all(top);
}

TEST(JoiningLine, WordsOverruleWhatWasDetected) {
  Detected detected{.hostname = "box.example", .gres = "gpu:1"};
  detected.hardware.set_cpus(8);
  detected.hardware.set_memory(900);
  std::string name;
  EXPECT_EQ(*JoiningLine(detected, "sockets=2 Gres=gpu:2", name),
            R"(NodeName=box NodeHostname=box RealMemory=900 sockets="2" Gres="gpu:2")");
  EXPECT_EQ(name, "box");
  EXPECT_FALSE(JoiningLine(detected, "NodeName=other", name).ok());
  EXPECT_FALSE(JoiningLine(detected, "big", name).ok());
}

}  // namespace
}  // namespace sluice::node
