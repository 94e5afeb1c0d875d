#include "ctld/rpc/committer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "tests/common/scratch_folder.h"

namespace sluice::rpc {
namespace {

using testing::ElementsAre;

class CommitterTest : public testing::Test, public NodeChannel {
 protected:
  void Send(const v1::NodeOrder& /*order*/) override { events_.push_back("order"); }
  void Close(Refusal /*why*/) override { events_.push_back("closed"); }

  // A second receipt for one job is what makes a commit fail here.
  Batch Saving(const std::string& name, uint32_t receipt) {
    Batch batch = Reading(name);
    batch.changes.records[{core::RecordKind::kNode, name}] = "";
    batch.changes.receipts.push_back({name, JobId{receipt}, Time{}});
    batch.orders.emplace_back(std::shared_ptr<NodeChannel>(this, [](NodeChannel*) {}),
                              core::Order{});
    return batch;
  }

  Batch Reading(const std::string& name) {
    return {.sequels = {[this, name](const Status& committed) {
              events_.push_back(name + (committed.ok() ? " done" : " refused"));
            }}};
  }

  ScratchFolder folder_;
  std::unique_ptr<store::Store> store_ = *store::OpenSqliteStore(folder_ / "", "test");
  std::vector<std::string> events_;
};

TEST_F(CommitterTest, RepliesAndOrdersFollowTheirCommitInOrder) {
  size_t stored_at_reply = 0;
  {
    Committer committer(*store_, [] {});
    Batch batch = Saving("a", 1);
    batch.sequels.emplace_back(
        [&](const Status&) { stored_at_reply = store_->Load({}, {})->records.size(); });
    committer.Submit(std::move(batch));
    committer.Submit(Reading("read"));
  }
  EXPECT_EQ(stored_at_reply, 1);
  EXPECT_THAT(events_, ElementsAre("order", "a done", "read done"));
}

TEST_F(CommitterTest, AfterAFailedCommitNothingIsConfirmedUntilRecovery) {
  std::promise<void> failed;
  {
    Committer committer(*store_, [&] { failed.set_value(); });
    committer.Submit(Saving("a", 1));
    committer.Recover();
    committer.Submit(Saving("b", 1));
    failed.get_future().wait();
    committer.Submit(Reading("read"));
    committer.Recover();
    committer.Submit(Saving("c", 2));
  }
  EXPECT_THAT(events_,
              ElementsAre("order", "a done", "b refused", "read refused", "order", "c done"));
  EXPECT_EQ(store_->Load({}, {})->records.size(), 2);
}

}  // namespace
}  // namespace sluice::rpc
