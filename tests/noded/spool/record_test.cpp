#include "noded/spool/record.h"

#include <gtest/gtest.h>

#include "noded/spool/spool.h"
#include "tests/common/scratch_folder.h"

namespace sluice::node {
namespace {

TEST(Record, OneCutAnywhereGivesTheLastWholeEntry) {
  const ScratchFolder scratch;
  const std::string folder = scratch / "job";
  const std::string path = RecordPath(folder);
  Plan plan;
  plan.set_job_id(7);
  Progress ended;
  ended.set_wait_status(256);
  ASSERT_TRUE(CreateRecord(folder, plan).ok());
  const size_t planned = std::filesystem::file_size(path);
  ASSERT_TRUE(AppendProgress(folder, {}).ok());
  const size_t begun = std::filesystem::file_size(path);
  ASSERT_TRUE(AppendProgress(folder, ended).ok());
  EXPECT_EQ(ReadRecord(folder)->progress->wait_status(), 256);

  for (size_t size = std::filesystem::file_size(path); size-- > 0;) {
    std::filesystem::resize_file(path, size);
    const Result<Record> record = ReadRecord(folder);
    ASSERT_EQ(record.ok(), size >= planned);
    if (!record.ok()) continue;
    EXPECT_EQ(record->progress.has_value(), size >= begun);
    EXPECT_FALSE(record->progress.value_or(Progress()).has_wait_status());
  }
}

TEST(Spool, TheIncarnationLastsAsLongAsTheSpool) {
  const ScratchFolder scratch;
  const std::string first = Spool::Open(scratch / "spool")->incarnation();
  EXPECT_EQ(Spool::Open(scratch / "spool")->incarnation(), first);

  std::filesystem::remove_all(scratch / "spool");
  EXPECT_NE(Spool::Open(scratch / "spool")->incarnation(), first);
}

TEST(Spool, OneThatOthersCanWriteToIsRefused) {
  const ScratchFolder scratch;
  const std::string root = Spool::Open(scratch / "spool")->PathOf("");
  std::filesystem::permissions(root, std::filesystem::perms::all);
  EXPECT_FALSE(Spool::Open(scratch / "spool").ok());
}

}  // namespace
}  // namespace sluice::node
