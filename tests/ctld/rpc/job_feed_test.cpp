#include "ctld/rpc/job_feed.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <condition_variable>
#include <mutex>

#include "tests/common/scratch_folder.h"

namespace sluice::rpc {
namespace {

// A watcher that reads only when the test has it.
class Reader final : public Call {
 public:
  const std::string& method() const override { return method_; }
  std::string_view credential() const override { return ""; }
  std::string_view token() const override { return ""; }
  std::string peer() const override { return ""; }
  void Read(std::function<void(std::optional<std::string>)> /*then*/) override {}
  void WhenOver(std::function<void()> /*then*/) override {}
  void Reply(std::string_view /*message*/) override {}

  void Write(std::string_view message, std::function<void()> sent) override {
    const std::lock_guard lock(mutex_);
    page_.ParseFromString(std::string(message));
    sent_ = std::move(sent);
    news_.notify_one();
  }

  void Finish(Status status) override {
    const std::lock_guard lock(mutex_);
    end_ = std::move(status);
    news_.notify_one();
  }

  Result<v1::JobEventPage> Next() {
    std::unique_lock lock(mutex_);
    news_.wait(lock, [&] { return sent_ || !end_.ok(); });
    RETURN_IF_REFUSED(end_);
    std::exchange(sent_, {})();
    return page_;
  }

 private:
  const std::string method_;
  std::mutex mutex_;
  std::condition_variable news_;
  v1::JobEventPage page_;
  std::function<void()> sent_;
  Status end_;
};

// Event n is of job n, whose owner is n % 2.
class Feed {
 public:
  ~Feed() { feed_.Close(); }

  void Add(int count, int64_t time = 1) {
    core::Changes changes;
    for (int i = 0; i < count; ++i) {
      v1::JobEvent& event = *changes.events.add_events();
      event.set_time(time);
      event.mutable_job()->set_id(++last_);
      event.mutable_job()->mutable_spec()->set_uid(last_ % 2);
    }
    changes.last_event = last_;
    INVARIANT(store_->Commit(std::array{&std::as_const(changes)}).ok());
    feed_.Publish(changes.events, last_);
  }

  std::shared_ptr<Reader> Watch(const std::string& cursor,
                                std::optional<core::Caller> viewer = {}) {
    auto reader = std::make_shared<Reader>();
    feed_.Subscribe({reader, *core::JobFilter::Create({}), std::move(viewer), "id", cursor, last_});
    return reader;
  }

  uint32_t last() const { return last_; }

 private:
  ScratchFolder folder_;
  std::unique_ptr<store::Store> store_ = *store::OpenSqliteStore(folder_ / "", "test");
  JobFeed feed_{*store_};
  uint32_t last_ = 0;
};

RC_GTEST_PROP(JobFeed, MissesAndRepeatsNothingHoweverAWatcherLagsOrReturns, ()) {
  Feed feed;
  std::shared_ptr<Reader> reader = feed.Watch("");
  std::string cursor = reader->Next()->cursor();
  uint32_t seen = 0;
  const auto read = [&] {
    const v1::JobEventPage page = *reader->Next();
    for (const v1::JobEvent& event : page.events()) RC_ASSERT(event.job().id() == ++seen);
    cursor = page.cursor();
  };
  for (int step = 0; step < 12; ++step) {
    feed.Add(*rc::gen::weightedElement<int>({{10, 1}, {10, 7}, {1, 11'000}}));
    if (*rc::gen::inRange(0, 2) == 0) read();
    if (*rc::gen::inRange(0, 4) == 0) reader = feed.Watch(cursor);
  }
  while (seen < feed.last()) read();
}

TEST(JobFeed, ShowsOnlyTheViewersJobsButMovesTheCursor) {
  Feed feed;
  feed.Add(3);
  const std::shared_ptr<Reader> reader = feed.Watch("id-0", core::Caller{.uid = 0});
  EXPECT_EQ(reader->Next()->cursor(), "id-0");
  const v1::JobEventPage page = *reader->Next();
  ASSERT_EQ(page.events_size(), 1);
  EXPECT_EQ(page.events(0).cursor(), "id-2");
  EXPECT_EQ(page.cursor(), "id-3");
}

TEST(JobFeed, RefusesACursorThatIsTooOldOrNotItsOwn) {
  Feed feed;
  feed.Add(2);
  feed.Add(300, Duration{std::chrono::days{8}}.count());
  for (const char* cursor : {"id-303", "other-5", "id", "id-+5"})
    EXPECT_EQ(feed.Watch(cursor)->Next().refusal().error(), Error::kInvalidCursor) << cursor;
  const std::shared_ptr<Reader> late = feed.Watch("id-1");
  (void)late->Next();
  EXPECT_EQ(late->Next().refusal().error(), Error::kInvalidCursor);
  const std::shared_ptr<Reader> just_in_time = feed.Watch("id-2");
  (void)just_in_time->Next();
  EXPECT_EQ(just_in_time->Next()->events_size(), 300);
}

}  // namespace
}  // namespace sluice::rpc
