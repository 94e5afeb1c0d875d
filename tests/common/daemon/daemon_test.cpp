#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "common/daemon/log.h"
#include "common/daemon/process.h"
#include "tests/common/scratch_folder.h"

namespace sluice {
namespace {

TEST(Log, LevelsGoByNameOrNumber) {
  EXPECT_EQ(log::ParseLevel("Debug2"), log::Level::kDebug);
  EXPECT_EQ(log::ParseLevel("2"), log::Level::kError);
  EXPECT_EQ(log::ParseLevel("loud"), std::nullopt);
}

TEST(Log, AUsersTextCannotForgeALine) {
  const ScratchFolder folder;
  EXPECT_FALSE(log::Configure({.file = folder / "no/log"}).ok());
  ASSERT_TRUE(log::Configure({.file = folder / "log"}).ok());
  log::Debug("below the level");
  log::Error("job {}", "a\nb");
  ASSERT_TRUE(log::Configure({.foreground = true}).ok());

  EXPECT_THAT(*ReadFile(folder / "log"), testing::MatchesRegex("\\[[^]]*\\] error: job a.x0ab\n"));
}

TEST(Startup, TheCallerHasHeardWhyByTheTimeThatItLearnsOfAFailure) {
  const ScratchFolder folder;
  const pid_t caller = fork();
  if (caller == 0) {
    if (!Startup::Begin(false).ok()) _exit(2);
    // Only the daemon gets here. It dawdles, so that a caller that does not wait is caught.
    usleep(100'000);
    std::ofstream(folder / "why") << "no reason";
    _exit(1);
  }
  int status = 0;
  waitpid(caller, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 1);
  EXPECT_EQ(*ReadFile(folder / "why"), "no reason");
}

TEST(PidFile, ReplacesAStaleOneAndKeepsOtherProcessesOut) {
  const ScratchFolder folder;
  const std::string path = folder / "pid";
  std::ofstream(path) << "123456789\n";
  {
    const Result<PidFile> held = PidFile::Create(path);
    ASSERT_TRUE(held.ok());
    const pid_t rival = fork();
    if (rival == 0) _exit(PidFile::Create(path).ok() ? 0 : 1);
    int status = 0;
    waitpid(rival, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 1);
    EXPECT_EQ(*ReadFile(path), fmt::format("{}\n", getpid()));
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace sluice
