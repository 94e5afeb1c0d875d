// On a made-up /proc. Nothing here sends a signal; tests/faults kills strays in a PID namespace.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "noded/host/strays.h"
#include "tests/noded/host/made_up_tree.h"

namespace sluice::node {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr uid_t kBob = 47002, kCarol = 47003;

struct Made {
  pid_t pid = 0;
  pid_t parent = 1;
  uid_t uid = kBob;
  std::string name = "sleep";
  std::string cgroup = "/user.slice";
  std::string title;
  std::string program;
  char state = 'S';
  int threads = 1;
};

class Ownerships : public ::testing::Test {
 protected:
  Ownerships() { Add({.pid = 1, .parent = 0, .uid = 0, .name = "init"}); }

  void Add(const Made& made) {
    const std::string folder = fmt::format("/{}/", made.pid);
    proc_.Write(folder + "stat",
                fmt::format("{} ({}) {} {} 0 0 0 0 0 0 0 0 0 30 12 0 0 20 0 {} 0 500 0 7 0\n",
                            made.pid, made.name, made.state, made.parent, made.threads));
    proc_.Write(folder + "status",
                fmt::format("Name:\tx\nTgid:\t{}\nUid:\t{}\t0\t0\t0\n", made.pid, made.uid));
    proc_.Write(folder + "cgroup", fmt::format("1:cpu:/\n0::{}\n", made.cgroup));
    proc_.Write(folder + "cmdline", made.title + std::string(3, '\0'));
    std::filesystem::create_symlink(made.program.empty() ? "/sbin/" + made.name : made.program,
                                    proc_.root() + folder + "exe");
  }

  static Made Shepherd(pid_t pid, pid_t parent, const std::string& what,
                       const std::string& cgroup) {
    return {pid, parent, 0, "sluice-shepherd", cgroup, "sluice-shepherd: " + what};
  }

  std::optional<Membership> JobOf(pid_t pid) {
    return Ownership(search_.view).JobOf(ProcEntry::Open(proc_.root(), pid).value());
  }

  std::vector<pid_t> Strays() const {
    std::vector<pid_t> pids;
    for (const ProcessFacts& stray : FindStrays(search_)) pids.push_back(stray.pid);
    return pids;
  }

  MadeUpTree proc_;
  StraySearch search_{{.proc = proc_.root()}};
};

TEST_F(Ownerships, AStrayIsALivingProcessOfAnOrdinaryUserWhoIsNotSpared) {
  Add({.pid = 10, .name = "a) Z 1 (b"});
  Add({.pid = 11, .uid = 999});
  Add({.pid = 12, .uid = 65534});
  Add({.pid = 13, .state = 'Z'});
  Add({.pid = 14, .state = 'Z', .threads = 2});
  Add({.pid = 15, .uid = kCarol});
  EXPECT_THAT(Strays(), ElementsAre(10, 14, 15));
  search_.spared = {kBob};
  EXPECT_THAT(Strays(), ElementsAre(15));
  search_.view.uid_min = kCarol + 1;
  EXPECT_THAT(Strays(), IsEmpty());
}

TEST_F(Ownerships, ACgroupBesideTheShepherdsMakesAJobOfAnyDaemon) {
  Add(Shepherd(10, 1, "nursery of node n2", "/../n2/sluice-n2/shepherds"));
  Add({.pid = 11, .cgroup = "/../n2/sluice-n2/job_7-0-ab/step_extern/deeper"});
  EXPECT_EQ(JobOf(11), (Membership{7, "extern", "n2"}));
  EXPECT_EQ(JobOf(10), std::nullopt);
  EXPECT_THAT(Strays(), IsEmpty());
}

TEST_F(Ownerships, WithoutCgroupsDescentAndAdoptionDo) {
  Add(Shepherd(10, 1, "nursery of node n1", "/"));
  Add(Shepherd(11, 10, "job 7", "/"));
  Add(Shepherd(12, 11, "step 7.3", "/"));
  Add({.pid = 13, .parent = 11});
  Add({.pid = 14, .parent = 12});
  Add({.pid = 5, .parent = 14});
  Add({.pid = 20, .uid = 0, .name = "sshd"});
  Add({.pid = 21, .parent = 20});
  EXPECT_EQ(JobOf(13), (Membership{7, "batch", "n1"}));
  EXPECT_EQ(JobOf(5), (Membership{7, "3", "n1"}));
  EXPECT_THAT(Strays(), ElementsAre(21));
  search_.view.adopted[20] = {7, "extern", "n1"};
  EXPECT_THAT(Strays(), IsEmpty());
}

TEST_F(Ownerships, AUsersOwnShepherdOrCgroupShieldsNothing) {
  Made own = Shepherd(10, 1, "job 7", "/user.slice/sluice-n1/shepherds");
  own.uid = kBob;
  Add(own);
  Add({.pid = 11, .parent = 10, .cgroup = "/user.slice/sluice-n1/job_7-0-ab/step_batch"});
  Made renamed = Shepherd(20, 1, "job 7", "/");
  renamed.program = "/bin/su";
  Add(renamed);
  Add({.pid = 21, .parent = 20});
  EXPECT_THAT(Strays(), ElementsAre(10, 11, 21));
}

TEST_F(Ownerships, InARandomForestTheStraysAreThoseBeneathNoShepherd) {
  std::mt19937 random(7);
  std::vector<pid_t> pids(300);
  std::iota(pids.begin(), pids.end(), 2);
  std::ranges::shuffle(pids, random);
  std::vector<std::pair<pid_t, bool>> born = {{1, false}};
  std::set<pid_t> expected;
  for (const pid_t pid : pids) {
    const auto [parent, in_job] = born[random() % born.size()];
    const bool is_shepherd = random() % 8 == 0;
    Add(is_shepherd ? Shepherd(pid, parent, "job 1", "/") : Made{.pid = pid, .parent = parent});
    born.emplace_back(pid, in_job || is_shepherd);
    if (!born.back().second) expected.insert(pid);
  }
  ASSERT_THAT(expected.size(), ::testing::AllOf(::testing::Gt(20), ::testing::Lt(250)));
  EXPECT_THAT(Strays(), ::testing::ElementsAreArray(expected));
}

TEST(Strays, AreNamedUpToALimitAndWithoutControlCharacters) {
  const std::vector<ProcessFacts> strays = {
      {.pid = 5, .uid = 0, .name = "a\nb"}, {.pid = 6, .uid = kBob, .name = "c"}, {}, {}};
  EXPECT_EQ(DescribeStrays(strays, 2), "pid 5 of root (a?b), pid 6 of 47002 (c) and 2 more");
}

TEST(Strays, ExemptUsersAreNamesOrUidsAndMayFollowAComma) {
  const Exemptions exempt =
      ExemptUsers("5,stray_exempt=47002:no-such-user,root,no_cgroups,x=6,7,Stray_Exempt=47003");
  EXPECT_THAT(exempt.users, ElementsAre(0, kBob, kCarol));
  EXPECT_THAT(exempt.unknown, ElementsAre("no-such-user"));
}

TEST(UidMin, ComesFromLoginDefs) {
  EXPECT_EQ(UidMin("#UID_MIN 5\nSYS_UID_MIN 100\n UID_MIN\t\t  500 # old\r\nUID_MAX 9\n"), 500U);
  EXPECT_EQ(UidMin("UID_MIN many\n"), 1000U);
}

TEST(ProcEntry, ReadsARealProcess) {
  const std::optional<ProcEntry> self = ProcEntry::Open("/proc", getpid());
  ASSERT_TRUE(self);
  EXPECT_EQ(self->facts().parent, getppid());
  EXPECT_EQ(self->facts().uid, getuid());
  EXPECT_GT(self->facts().rss_bytes, 0);
  EXPECT_THAT(self->CommandLine(), ::testing::HasSubstr("noded_test"));
}

}  // namespace
}  // namespace sluice::node
