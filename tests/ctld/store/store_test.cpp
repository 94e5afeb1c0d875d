#include "ctld/store/store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <ranges>
#include <set>

#include "common/base/file.h"
#include "ctld/core/job_control.h"
#include "ctld/store/schema.h"
#include "ctld/store/sqlite.h"
#include "tests/ctld/test_controller.h"

namespace sluice::store {
namespace {

using core::Proto;
using core::TestController;
using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::chrono_literals;

std::vector<uint32_t> History(Store& store, const std::string& request) {
  const auto cursor = *store.ReadHistory(*HistoryQuery::Create(Proto<v1::HistoryRequest>(request)));
  v1::JobPage page;
  while (!cursor->done()) EXPECT_TRUE(cursor->NextPage(page).ok());
  std::vector<uint32_t> ids;
  for (const v1::Job& job : page.jobs()) ids.push_back(job.id());
  return ids;
}

Status Commit(Store& store, const core::Changes& changes) {
  const core::Changes* const all[] = {&changes};
  return store.Commit(all);
}

std::string Complaint(const std::string& folder, const std::string& cluster) {
  const auto store = OpenSqliteStore(folder, cluster);
  return store.ok() ? "" : store.refusal().ToString();
}

TEST(Store, AJobComesBackByteForByte) {
  TestController cluster;
  const JobId id = cluster.Submit(R"(name: 'caf\303\251 \377' comment: '"; DROP TABLE jobs')");
  const core::JobRecord before = cluster.job(id);
  cluster.Crash();
  EXPECT_EQ(cluster.job(id).spec->bytes(), before.spec->bytes());
  EXPECT_EQ(MessageOf(cluster.job(id)).DebugString(), MessageOf(before).DebugString());
  EXPECT_EQ(cluster.job(id).RequestedTres().size(), 4);
  EXPECT_EQ(*cluster.store().ReadBlob(before.notes.script_hash()), "#!/bin/sh\n");
}

TEST(Store, OldJobsLeaveTheQueueButKeepTheirIdsAndFates) {
  TestController cluster;
  const JobId id = cluster.Submit("");
  cluster.Exit(id, 7);
  const core::Snapshot snapshot = *cluster.store().Load(cluster.now() + 1s, cluster.now());
  EXPECT_TRUE(snapshot.jobs.empty());
  EXPECT_EQ(snapshot.last_job, id);
  EXPECT_EQ((*cluster.store().ReadFate(id))->exit.code(), 7);
  EXPECT_FALSE(cluster.store().ReadFate(JobId{2})->has_value());
}

TEST(Store, HistorySelectsByWindowStateAndAttempt) {
  TestController cluster("SchedulerParameters=requeue_delay=0\n");
  cluster.Exit(cluster.Submit(""), 0);
  cluster.Wait(1h);
  cluster.Exit(cluster.Submit("", core::kBob), 1);
  cluster.Submit("");
  ASSERT_TRUE(cluster.Call(&core::RequeueJobs, "filter { jobs { id: 3 } }").ok());

  Store& store = cluster.store();
  EXPECT_THAT(History(store, ""), ElementsAre(1, 2, 3));
  EXPECT_THAT(History(store, "all_attempts: true"), ElementsAre(1, 2, 3, 3));
  EXPECT_THAT(History(store, fmt::format("start_time: {}", ToUnix(cluster.now() - 1min))),
              ElementsAre(2, 3));
  EXPECT_THAT(History(store, "filter { states: JOB_FAILED }"), ElementsAre(2));
  EXPECT_THAT(History(store, "filter { uids: 1001 }"), ElementsAre(1, 3));
}

TEST(Store, ACommitIsWholeOrNothing) {
  TestStore place;
  const auto store = *place.Open();
  core::Changes changes;
  changes.records[{core::RecordKind::kNode, "n1"}] = "";
  changes.receipts = {{"first", JobId{1}}, {"has the same job", JobId{1}}};
  EXPECT_FALSE(Commit(*store, changes).ok());
  EXPECT_TRUE(store->Load({}, {})->records.empty());
  changes.receipts.pop_back();
  EXPECT_TRUE(Commit(*store, changes).ok());
  EXPECT_EQ(store->Load({}, {})->records.size(), 1);
}

TEST(Store, ALongQueueLoadsWholeOrNamesItsDamagedJob) {
  constexpr uint32_t kJobs = 2000;
  const auto name = [](uint32_t id) {
    return std::string(4000 + id % 7, 'x') + std::to_string(id);
  };
  TestStore place;
  const auto store = *place.Open();
  core::Changes changes;
  for (uint32_t id = 1; id <= kJobs; ++id) {
    v1::JobSpec spec;
    spec.set_name(name(id));
    core::JobRecord& job = changes.jobs.emplace_back(
        core::JobRecord{JobId{id}, std::make_shared<core::PackedSpec>(spec)});
    job.status.set_priority(id);
    job.notes.set_order(id);
  }
  ASSERT_TRUE(Commit(*store, changes).ok());

  const core::Snapshot snapshot = *store->Load({}, {});
  ASSERT_EQ(snapshot.jobs.size(), kJobs);
  for (uint32_t id = 0; const core::JobRecord& job : snapshot.jobs) {
    ++id;
    ASSERT_EQ(std::tuple(Raw(job.id), std::string(job.spec->name()), job.status.priority(),
                         job.notes.order()),
              std::tuple(id, name(id), id, id));
  }
  for (const int64_t id : {2000, 1900, 3}) {
    ASSERT_TRUE(place.Connect()->Run("UPDATE jobs SET notes = ? WHERE id = ?", {"\xff", id}).ok());
    EXPECT_THAT(store->Load({}, {}).refusal().ToString(),
                HasSubstr(fmt::format("job {} is damaged", id)));
  }
}

TEST(Store, RefusesAnotherClusterAndALaterFormat) {
  TestStore place;
  ASSERT_TRUE(place.Open("one").ok());
  EXPECT_THAT(place.Open("two").refusal().message(), HasSubstr("belongs to cluster one"));
  ASSERT_TRUE(place.Connect()->SetFormat(1000).ok());
  EXPECT_THAT(place.Open("one").refusal().message(), HasSubstr("format 1000"));
  EXPECT_EQ(*place.Connect()->Format(), 1000);
}

TEST(Store, AMigrationThatFailsLeavesNothing) {
  TestStore place;
  ASSERT_TRUE(place.Connect()->Script("CREATE TABLE receipts (in_the_way BIGINT)").ok());
  EXPECT_FALSE(place.Open().ok());
  EXPECT_EQ(*place.Connect()->Format(), 0);
  EXPECT_FALSE(place.Connect()->Integer("SELECT COUNT(*) FROM jobs").ok());
}

TEST(Store, ABackupMovesAllToEitherKindAndBack) {
  TestController cluster("SchedulerParameters=requeue_delay=0\n");
  cluster.Exit(cluster.Submit(R"(name: '\\\377')"), 1);
  cluster.Submit("array: '1-3' hold: true");
  const JobId running = cluster.Submit("");
  ASSERT_TRUE(cluster.Call(&core::RequeueJobs, "filter { jobs { id: 1 } }").ok());
  const std::vector<uint32_t> history = History(cluster.store(), "all_attempts: true");

  TestStore file(TestStore::Kind::kSqlite);
  ASSERT_TRUE(file.Restore(*cluster.store().Backup()).ok());
  const auto moved = *file.Open();
  EXPECT_EQ(History(*moved, "all_attempts: true"), history);
  EXPECT_NE(moved->Load({}, {})->store_id, cluster.state().store_id);

  TestStore other;
  ASSERT_TRUE(other.Restore(*moved->Backup()).ok());
  const auto back = *other.Open();
  EXPECT_EQ(History(*back, "all_attempts: true"), history);
  EXPECT_EQ(*back->ReadBlob(cluster.job(running).notes.script_hash()), "#!/bin/sh\n");
  EXPECT_EQ(back->Load({}, {})->jobs.at(0).spec->name(), "\\\377");
}

TEST(Store, CopyingLeavesNoTableOut) {
  const auto from = *OpenSqlite(":memory:");
  const auto to = *OpenSqlite(":memory:");
  ASSERT_TRUE(Migrate(*from, "test").ok() && Migrate(*to, "test").ok());
  std::vector<std::string> counts;
  std::string fill = "DELETE FROM identity;";
  ASSERT_TRUE(from->Run("SELECT t.name, COUNT(*) FROM sqlite_master t, pragma_table_info(t.name) "
                        "WHERE t.type = 'table' GROUP BY 1",
                        {},
                        [&](const Row& row) {
                          fill += fmt::format("INSERT INTO {} VALUES ({});", row.Bytes(0),
                                              fmt::join(std::string(row.Integer(1), '7'), ","));
                          counts.push_back(fmt::format("SELECT COUNT(*) FROM {}", row.Bytes(0)));
                          return Status{};
                        })
                  .ok());
  ASSERT_TRUE(from->Script(fill.c_str()).ok() && CopyTables(*from, *to).ok());
  EXPECT_GE(counts.size(), 10);
  for (const std::string& count : counts) EXPECT_EQ(*to->Integer(count.c_str()), 1) << count;
}

TEST(Sqlite, ACommitThatCannotBeWrittenLeavesNothing) {
  const ScratchFolder folder;
  const auto store = *OpenSqliteStore(folder / "", "test");
  core::Changes changes;
  changes.records[{core::RecordKind::kNode, "n1"}] = "";
  changes.blobs["large"] = std::string(8 << 20, 'x');

  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{1 << 20, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Status refused = Commit(*store, changes);
  setrlimit(RLIMIT_FSIZE, &limit);

  EXPECT_FALSE(refused.ok());
  EXPECT_TRUE(store->Load({}, {})->records.empty());
  EXPECT_TRUE(Commit(*store, changes).ok());
  EXPECT_EQ(store->Load({}, {})->records.size(), 1);
}

TEST(Sqlite, TheLogStaysSmallThroughCommitsWithoutPause) {
  constexpr int kCommits = 400;
  const std::string content(100'000, 'x');
  const ScratchFolder folder;
  {
    const auto store = *OpenSqliteStore(folder / "", "test");
    for (int i = 0; i < kCommits; ++i) {
      core::Changes changes;
      changes.records[{core::RecordKind::kNode, std::to_string(i)}] = content;
      ASSERT_TRUE(Commit(*store, changes).ok());
    }
    EXPECT_LT(std::filesystem::file_size(folder / "sluice.db-wal"), 16 << 20);
  }
  const auto records =
      *(*OpenSqliteStore(folder / "", "test"))->ReadRecords(core::RecordKind::kNode);
  EXPECT_EQ(std::ranges::count(records | std::views::values, content), kCommits);
}

TEST(Sqlite, TheLogGrowsSeldomAndACrashFindsAllOfIt) {
  constexpr size_t kCommits = 200;
  const ScratchFolder folder;
  const auto store = *OpenSqliteStore(folder / "", "test");
  std::set<uintmax_t> lengths;
  for (size_t count = 1; count <= kCommits; ++count) {
    core::Changes changes;
    changes.records[{core::RecordKind::kNode, std::to_string(count)}] = "x";
    ASSERT_TRUE(Commit(*store, changes).ok());
    lengths.insert(std::filesystem::file_size(folder / "sluice.db-wal"));

    const ScratchFolder crashed;
    for (const char* name : {"sluice.db", "sluice.db-wal"})
      std::filesystem::copy_file(folder / name, crashed / name);
    ASSERT_EQ(
        (*OpenSqliteStore(crashed / "", "test"))->ReadRecords(core::RecordKind::kNode)->size(),
        count);
  }
  EXPECT_LT(lengths.size(), kCommits / 10);
}

TEST(Sqlite, ServesOneControllerOfOneCluster) {
  const ScratchFolder folder;
  {
    const auto store = OpenSqliteStore(folder / "", "one");
    EXPECT_THAT(Complaint(folder / "", "one"), HasSubstr("another controller"));
  }
  EXPECT_THAT(Complaint(folder / "", "two"), HasSubstr("belongs to cluster one"));
  EXPECT_EQ(Complaint(folder / "", "one"), "");
}

TEST(Sqlite, AFileThatItCannotReadIsLeftAlone) {
  const ScratchFolder folder;
  const std::string path = folder / "sluice.db";
  ASSERT_EQ(Complaint(folder / "", "test"), "");
  ASSERT_TRUE((*OpenSqlite(path))->SetFormat(1000).ok());
  const std::string later = *ReadFile(path);
  EXPECT_THAT(Complaint(folder / "", "test"), HasSubstr("format 1000"));
  EXPECT_EQ(*ReadFile(path), later);

  std::filesystem::resize_file(path, 20);
  EXPECT_NE(Complaint(folder / "", "test"), "");
  EXPECT_EQ(std::filesystem::file_size(path), 20);
}

}  // namespace
}  // namespace sluice::store
