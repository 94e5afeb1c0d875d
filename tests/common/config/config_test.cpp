#include "common/config/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/strings.h"
#include "common/config/partition_keys.h"
#include "common/config/setting_keys.h"

namespace sluice {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using Texts = std::map<std::string, std::string>;

Result<Config> Try(const std::string& lines, Texts files = {}) {
  files["slurm.conf"] = "ClusterName=Test\nSlurmctldHost=ctl\n" + lines;
  return ParseConfig(files);
}

Config Load(const std::string& lines, const Texts& files = {}) {
  Result<Config> config = Try(lines, files);
  if (config.ok()) return *std::move(config);
  ADD_FAILURE() << config.refusal().ToString();
  return {};
}

std::string Complaint(const std::string& lines, const Texts& files = {}) {
  const Result<Config> config = Try(lines, files);
  return config.ok() ? "accepted" : config.refusal().ToString();
}

// All that a configuration means, for comparing two.
std::string Meaning(const Config& config) {
  std::string text;
  for (const auto& [key, value] : DescribeSettings(config.settings)) text += key + value;
  for (const NodeConfig& node : config.nodes) {
    text += node.name + node.address + node.reason + node.hardware.SerializeAsString();
  }
  for (const auto& partition : config.partitions) text += partition.SerializeAsString();
  return text;
}

TEST(Config, NodesTakeDefaultsAndAreSortedAsPeopleCount) {
  const Config config = Load(
      "NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=1000\n"
      "NodeName=n10 RealMemory=5 Port=7000\n"
      "NodeName=n[1-2] NodeAddr=10.0.0.[7-8] Feature=fast Port=[7001-7002]\n");

  ASSERT_EQ(config.nodes.size(), 3);
  EXPECT_EQ(config.nodes[1].address, "10.0.0.8");
  EXPECT_EQ(config.nodes[1].port, 7002);
  EXPECT_EQ(config.nodes[1].features, "fast");
  EXPECT_EQ(config.nodes[1].hardware.cpus(), 8);
  EXPECT_EQ(config.nodes[1].hardware.memory(), 1000);
  EXPECT_EQ(config.nodes[2].name, "n10");
  EXPECT_EQ(config.nodes[2].hardware.memory(), 5);
}

TEST(Config, HardwareThatIsLeftOutIsDerived) {
  const auto shape = [](const std::string& words) {
    const v1::Hardware hardware = Load("NodeName=n " + words).nodes.at(0).hardware;
    return fmt::format("{}={}x{}x{}", hardware.cpus(), hardware.sockets(),
                       hardware.cores_per_socket(), hardware.threads_per_core());
  };
  EXPECT_EQ(shape(""), "1=1x1x1");
  EXPECT_EQ(shape("Procs=8"), "8=8x1x1");
  EXPECT_EQ(shape("CPUs=16 CoresPerSocket=4 ThreadsPerCore=2"), "16=2x4x2");
  EXPECT_EQ(shape("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"), "8=2x4x2");
  EXPECT_EQ(shape("CPUs=7 Sockets=2 CoresPerSocket=4"), "8=2x4x1");
  EXPECT_EQ(shape("Boards=2 SocketsPerBoard=2 CoresPerSocket=3"), "12=4x3x1");
}

TEST(Config, SetsPartitionsAndDownNodesMayComeBeforeTheirNodes) {
  const Config config = Load(
      "PartitionName=DEFAULT MaxTime=1-0 Default=YES\n"
      "PartitionName=a Nodes=ALL\n"
      "PartitionName=b Nodes=fast,n1 Shared=FORCE:2 Priority=7\n"
      "NodeSet=fast Feature=ssd\n"
      "DownNodes=n1 State=DRAIN Reason=\"ticket #12\"\n"
      "NodeName=n[1-2]\nNodeName=n3 Features=amd,ssd\n");

  EXPECT_THAT(*ResolveNodeNames(config, config.partitions.at(1).nodes()), ElementsAre(0, 2));
  EXPECT_FALSE(config.partitions[0].is_default());
  EXPECT_TRUE(config.partitions[1].is_default());
  EXPECT_EQ(config.partitions[1].max_time(), 1440);
  EXPECT_EQ(config.partitions[1].oversubscribe_count(), 2);
  EXPECT_EQ(config.partitions[1].priority_job_factor(), 7);
  EXPECT_EQ(config.nodes[0].state, NodeConfig::State::kDrain);
  EXPECT_EQ(config.nodes[0].reason, "ticket #12");
}

TEST(Config, IncludeTakesPatternsAndTheClusterName) {
  const Config config = Load("include %c.d/*.conf\n", {{"test.d/1.conf", "KillWait=1\nNodeName=a"},
                                                       {"test.d/2.conf", "KillWait=2"},
                                                       {"test.d/3.old", "KillWait=3"}});
  EXPECT_EQ(config.settings.kill_wait, Duration{2});
  EXPECT_EQ(config.nodes.size(), 1);
  EXPECT_THAT(Complaint("Include loop", {{"loop", "Include loop"}}), HasSubstr("include itself"));
  EXPECT_THAT(Complaint("Include gone"), HasSubstr("line 3: gone: No such file"));
}

TEST(Config, OldSpellingsNameTheController) {
  const Result<Config> config =
      ParseConfig({{"slurm.conf", "ClusterName=x ControlAddr=10.0.0.1 ControlMachine=head"}});
  ASSERT_TRUE(config.ok());
  EXPECT_EQ(config->settings.controllers.at(0).name, "head");
  EXPECT_EQ(config->settings.controllers.at(0).address, "10.0.0.1");
}

TEST(Config, MistakesNameTheirPlaceAndCause) {
  EXPECT_EQ(Complaint("\nKilWait=3"),
            "slurm.conf line 4: unknown key \"KilWait\"; the nearest known key is KillWait");
  EXPECT_THAT(Complaint("NodeName=a RealMemry=1"), HasSubstr("nearest known key is RealMemory"));
  EXPECT_THAT(Complaint("KillWait=soon"), HasSubstr("KillWait=soon: expected a number of seconds"));
  EXPECT_THAT(Complaint("NodeName=a\nNodeName=a"), HasSubstr("line 4: node a is defined twice"));
  EXPECT_THAT(Complaint("PartitionName=p Nodes=x"), HasSubstr("no node named x"));
  EXPECT_THAT(Complaint("NodeName=a Reason=two words"), HasSubstr("double quotes"));
  EXPECT_THAT(Complaint("NodeName=a[1-3] NodeAddr=x,y"), HasSubstr("2 entries for 3 nodes"));
  EXPECT_THAT(Complaint("SchedulerParameters=reserve_depth=all"), HasSubstr("reserve_depth=all"));
  EXPECT_THAT(Complaint("NodeName=\"a CPUs=2\""), HasSubstr("expected host names"));
  EXPECT_THAT(Complaint("AuthType=auth/none"), HasSubstr("refused"));
}

TEST(Config, AMissingSafeguardIsAnErrorAndAnUnneededKeyAWarning) {
  EXPECT_THAT(Complaint("JobSubmitPlugins=throttle"),
              HasSubstr("JobSubmitPlugins=throttle is not implemented"));
  EXPECT_THAT(Load("UsePAM=0 SwitchType=switch/none TreeWidth=9").settings.warnings,
              ElementsAre("slurm.conf line 3: TreeWidth has no effect"));
}

TEST(Config, GresConfGivesFilesAndTypes) {
  const Config config = Load("NodeName=a Gres=gpu:3,net:no_consume:2K\nNodeName=b Gres=gpu:old:1",
                             {{"gres.conf",
                               "NodeName=a Name=gpu Type=new File=/dev/nvidia[0,2]\n"
                               "Name=gpu Type=old File=/dev/nvidia1"}});
  const std::vector<GresConfig>& gres = config.nodes.at(0).gres;
  ASSERT_EQ(gres.size(), 3);
  EXPECT_THAT(gres[0].files, ElementsAre("/dev/nvidia0", "/dev/nvidia2"));
  EXPECT_EQ(gres[1].type, "old");
  EXPECT_EQ(gres[2].count, 2048);
  EXPECT_TRUE(gres[2].no_consume);
  EXPECT_THAT(config.nodes[1].gres.at(0).files, ElementsAre("/dev/nvidia1"));
}

TEST(Config, TopologyBecomesAForestOfKnownNodes) {
  const std::string lines = "TopologyPlugin=topology/tree\nNodeName=n[1-2]";
  const Config config = Load(lines, {{"topology.conf",
                                      "SwitchName=leaf Nodes=n[1-3]\nSwitchName=a Switches=leaf\n"
                                      "SwitchName=b Switches=leaf"}});
  EXPECT_THAT(config.switches.at(0).nodes, ElementsAre("n1", "n2"));
  EXPECT_TRUE(config.switches.at(2).switches.empty());
  EXPECT_THAT(
      Complaint(lines, {{"topology.conf", "SwitchName=a Switches=b\nSwitchName=b Switches=a"}}),
      HasSubstr("beneath itself"));
}

TEST(Config, SettingsAreDescribedAsSlurmDoes) {
  const auto rows = DescribeSettings(
      Load("killwait=2 DefMemPerCPU=500 Prolog=/a Prolog=/b* PriorityMaxAge=14-0").settings);
  EXPECT_THAT(rows, Contains(Pair("KillWait", "2 sec")));
  EXPECT_THAT(rows, Contains(Pair("DefMemPerCPU", "500")));
  EXPECT_THAT(rows, Contains(Pair("MaxMemPerNode", "UNLIMITED")));
  EXPECT_THAT(rows, Contains(Pair("Prolog[1]", "/b*")));
  EXPECT_THAT(rows, Contains(Pair("PriorityMaxAge", "14-00:00:00")));
  EXPECT_THAT(rows, Contains(Pair("SlurmUser", "root(0)")));
  EXPECT_THAT(rows, Contains(Pair("MailDomain", "(null)")));
}

TEST(Config, EveryDefaultThatIsShownIsAccepted) {
  for (const conf::SettingKey& key : conf::SettingKeys()) {
    if (key.fallback.empty()) continue;
    EXPECT_EQ(Complaint(fmt::format("{}=\"{}\"", key.name, key.fallback)), "accepted");
  }
}

TEST(PartitionKeys, UnknownKeysAndBadValuesDiffer) {
  v1::PartitionSpec spec;
  EXPECT_EQ(ApplyPartitionKey("Colour", "red", spec).refusal().error(), Error::kNotSupported);
  EXPECT_EQ(ApplyPartitionKey("maxtime", "x", spec).refusal().error(), Error::kInvalidRequest);
  EXPECT_EQ(spec.ByteSizeLong(), 0);
}

TEST(Parameters, WordsMatchInAnyCaseAndTheLastWins) {
  const Parameters parameters("defer,Depth=1,depth=2");
  EXPECT_TRUE(parameters.Has("DEFER"));
  EXPECT_FALSE(parameters.Has("def"));
  EXPECT_EQ(parameters.Number("depth", 0), 2);
  EXPECT_EQ(parameters.Number("defer", 9), 9);
}

const std::vector<std::vector<std::pair<std::string, std::string>>> kSample = {
    {{"ClusterName", "x"}},
    {{"SlurmctldHost", "ctl(10.0.0.1)"}, {"KillWait", "7"}},
    {{"NodeName", "n[1-3]"}, {"CPUs", "4"}, {"Reason", "caf\xC3\xA9"}},
    {{"PartitionName", "p"}, {"Nodes", "n[1-2]"}, {"MaxTime", "1:00:00"}},
};

RC_GTEST_PROP(Config, HowAFileIsSavedMakesNoDifference, ()) {
  const auto pick = [](std::vector<std::string> choices) {
    return *rc::gen::elementOf(std::move(choices));
  };
  const std::string newline = pick({"\n", "\r\n", "\r"});
  std::string clean;
  std::string messy = pick({"", "\xEF\xBB\xBF"});
  for (const auto& line : kSample) {
    for (const auto& [key, value] : line) {
      clean += key + "=" + value + " ";
      messy += pick({" ", "\t", "\xC2\xA0", " \\" + newline});
      messy += pick({key, ToLower(key), ToUpper(key)});
      messy += pick({"=", " = ", "\t="});
      messy += pick({value, "\"" + value + "\""});
    }
    clean += "\n";
    messy += pick({"", " ", " # a \"remark", newline}) + newline;
  }
  const Result<Config> config = ParseConfig({{"slurm.conf", messy}});
  RC_ASSERT(config.ok());
  RC_ASSERT(Meaning(*config) == Meaning(*ParseConfig({{"slurm.conf", clean}})));
}

RC_GTEST_PROP(Config, AnyValueIsTakenOrRefusedWithItsFile, ()) {
  const auto keys = conf::SettingKeys();
  const std::string key(keys[*rc::gen::inRange<size_t>(0, keys.size())].name);
  const std::string start = *rc::gen::elementOf(std::vector<std::string>{
      key, "NodeName", "NodeName=a Gres", "NodeName=a Port", "PartitionName=p Nodes", "NodeSet"});
  const auto value = *rc::gen::resize(
      8, rc::gen::container<std::string>(rc::gen::elementOf(std::string("a19-,:[]()\"\\#= /"))));
  const std::string complaint = Complaint(start + "=" + value);
  RC_ASSERT(complaint == "accepted" || complaint.starts_with("slurm.conf"));
}

TEST(Containment, ComesFromItsOwnFiles) {
  const Config config =
      Load("JobContainerType=job_container/tmpfs\nNodeName=n[1-3]\n",
           {{"cgroup.conf",
             "\xEF\xBB\xBF"
             "constrainRAMspace=yes\r\nAllowedRAMSpace=101.5\r\nCgroupAutomount=yes"},
            {"job_container.conf",
             "NodeName=n[1-2] BasePath=/fast\nNodeName=n3 BasePath=none\nDirs=/tmp,/var/tmp\n"}});
  EXPECT_TRUE(config.cgroup.constrain_ram);
  EXPECT_FALSE(config.cgroup.constrain_cores);
  EXPECT_EQ(config.cgroup.allowed_ram, 101.5);
  EXPECT_EQ(config.containers.at("n2").base_path, "/fast");
  EXPECT_THAT(config.containers.at("n2").dirs, ElementsAre("/tmp", "/var/tmp"));
  EXPECT_FALSE(config.containers.at("n3").enabled);
  EXPECT_THAT(Complaint("", {{"cgroup.conf", "\nConstrainCore=yes"}}),
              testing::AllOf(HasSubstr("cgroup.conf line 2"), HasSubstr("ConstrainCores")));
}

TEST(Containment, TheSystemKeepsWholeCoresFromEachSocket) {
  const Config config = Load(
      "NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2\n"
      "NodeName=n1 CoreSpecCount=3\nNodeName=n2 CpuSpecList=0,5\n");
  EXPECT_EQ(SystemCpus(config.nodes[0]).ToString(), "6-7,12-15");
  EXPECT_EQ(SystemCpus(config.nodes[1]).ToString(), "0-1,4-5");
}

TEST(Containment, GpusThatAreDetectedAreStillToldApart) {
  const Config config = Load("GresTypes=gpu\nNodeName=n[1-2] Gres=gpu:2\n",
                             {{"gres.conf", "NodeName=n2 AutoDetect=off\nAutoDetect=NVML\n"}});
  EXPECT_EQ(config.nodes[0].gres_autodetect, "nvml");
  EXPECT_THAT(config.nodes[0].gres[0].files, ElementsAre("", ""));
  EXPECT_THAT(config.nodes[1].gres[0].files, ElementsAre());
}

}  // namespace
}  // namespace sluice
