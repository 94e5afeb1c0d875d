#include "ctld/rpc/job_feed.h"

#include <deque>
#include <map>
#include <set>

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/rpc/workers.h"

namespace sluice::rpc {
namespace {

constexpr size_t kMaxOutbox = 10'000;
constexpr size_t kMaxPageBytes = size_t{1} << 20;
constexpr size_t kStoreIdInCursor = 8;

struct Watcher {
  JobFeed::Subscription own;
  // Every event up to this one is sent, in the outbox, or not for this watcher.
  uint64_t position = 0;
  std::deque<v1::JobEvent> outbox;
  // It gets events as they are published.
  bool live = false;
  // A page is on its way.
  bool busy = false;

  std::string CursorAt(uint64_t number) const {
    return fmt::format("{}-{}", own.store_id.substr(0, kStoreIdInCursor), number);
  }

  bool Wants(v1::Job& job) const {
    v1::JobStatus& status = *job.mutable_status();
    if (own.viewer && !own.viewer->MayActOn(job.spec())) return false;
    if (!own.filter.MatchesState(ShownState(status))) return false;
    if (!own.filter.message().nodes().empty()) {
      if (const auto nodes = ExpandHostlist(status.nodes()); nodes.ok()) {
        for (const std::string& node : *nodes) status.add_shares()->set_node(node);
      }
    }
    const bool matches = own.filter.Matches(job.spec(), status);
    status.clear_shares();
    return matches && own.filter.Narrow(JobId{job.id()}, status);
  }

  void Offer(v1::JobEvent event, uint64_t number) {
    if (number <= position) return;
    position = number;
    if (!Wants(*event.mutable_job())) return;
    event.set_cursor(CursorAt(number));
    outbox.push_back(std::move(event));
  }
};

using WatcherPtr = std::shared_ptr<Watcher>;

Result<uint64_t> StartOf(const Watcher& watcher) {
  const JobFeed::Subscription& own = watcher.own;
  if (own.cursor.empty()) return own.last_event;
  const auto number = ParseNumber<uint64_t>(SplitOnce(own.cursor, '-').second.value_or(""));
  if (number && *number <= own.last_event && own.cursor == watcher.CursorAt(*number))
    return *number;
  return Refusal(Error::kInvalidCursor)
      .Hint("this controller's store has given out no such cursor");
}

}  // namespace

// All but Post runs on `thread_`.
class JobFeed::Watchers {
 public:
  explicit Watchers(store::Store& store) : store_(store) {}

  void Post(std::function<void()> work) { thread_.Post(std::move(work)); }

  void Add(Subscription subscription) {
    const auto watcher = std::make_shared<Watcher>(Watcher{std::move(subscription)});
    const Result<uint64_t> start = closed_ ? Refusal(Error::kUnreachable) : StartOf(*watcher);
    if (!start.ok()) return watcher->own.call->Finish(start.refusal());
    stored_ = std::max(stored_, watcher->own.last_event);
    watcher->position = *start;
    for (v1::JobEvent& event : std::exchange(watcher->own.present, {})) {
      if (watcher->Wants(*event.mutable_job())) watcher->outbox.push_back(std::move(event));
    }
    all_.insert(watcher);
    for (const JobId key : KeysOf(*watcher)) by_job_[key].insert(watcher);
    watcher->own.call->WhenOver([this, weak = std::weak_ptr(watcher)] {
      Post([this, weak] {
        if (const WatcherPtr gone = weak.lock()) Remove(gone);
      });
    });
    watcher->live = *start == stored_;
    Send(watcher);
  }

  void Publish(const v1::JobEventPage& page, uint64_t last) {
    std::set<WatcherPtr> touched;
    uint64_t number = last - page.events_size();
    for (const v1::JobEvent& event : page.events()) {
      ++number;
      const v1::JobStatus& status = event.job().status();
      for (const uint32_t key :
           {0U, event.job().id(), status.array().job_id(), status.het().job_id()}) {
        const auto found = by_job_.find(JobId{key});
        if (found == by_job_.end()) continue;
        for (const WatcherPtr& watcher : found->second) {
          if (!watcher->live) continue;
          watcher->Offer(event, number);
          watcher->live = watcher->outbox.size() < kMaxOutbox;
          if (!watcher->outbox.empty()) touched.insert(watcher);
        }
      }
    }
    published_ = last;
    stored_ = std::max(stored_, last);
    for (const WatcherPtr& watcher : touched) Send(watcher);
  }

  void Ping() {
    for (const WatcherPtr& watcher : all_) Send(watcher);
  }

  void Close() {
    Post([this] {
      closed_ = true;
      by_job_.clear();
      for (const WatcherPtr& watcher : std::exchange(all_, {}))
        watcher->own.call->Finish(Refusal(Error::kUnreachable).Hint("the controller is stopping"));
    });
    thread_.Drain();
  }

 private:
  // Job 0 stands for all.
  static std::vector<JobId> KeysOf(const Watcher& watcher) {
    std::vector<JobId> keys;
    for (const auto& reference : watcher.own.filter.references()) keys.push_back(reference.id);
    return keys.empty() ? std::vector{JobId{}} : keys;
  }

  void Remove(const WatcherPtr& watcher) {
    all_.erase(watcher);
    for (const JobId key : KeysOf(*watcher)) {
      const auto found = by_job_.find(key);
      if (found == by_job_.end()) continue;
      found->second.erase(watcher);
      if (found->second.empty()) by_job_.erase(found);
    }
  }

  // Sends one page, even an empty one, and goes on when that has gone out.
  void Send(const WatcherPtr& watcher) {
    if (std::exchange(watcher->busy, true)) return;
    if (watcher->live) watcher->position = std::max(watcher->position, published_);
    v1::JobEventPage page;
    for (size_t size = 0; !watcher->outbox.empty() && size < kMaxPageBytes;) {
      size += watcher->outbox.front().ByteSizeLong();
      *page.add_events() = std::move(watcher->outbox.front());
      watcher->outbox.pop_front();
    }
    page.set_cursor(watcher->outbox.empty() ? watcher->CursorAt(watcher->position)
                                            : page.events().rbegin()->cursor());
    watcher->own.call->Write(page.SerializeAsString(), [this, weak = std::weak_ptr(watcher)] {
      Post([this, weak] {
        if (const WatcherPtr sent = weak.lock()) GoOn(sent);
      });
    });
  }

  void GoOn(const WatcherPtr& watcher) {
    watcher->busy = false;
    if (watcher->outbox.empty() && !watcher->live && watcher->position < stored_) {
      Result<v1::JobEventPage> page = store_.ReadEvents(watcher->position);
      if (!page.ok()) return watcher->own.call->Finish(page.refusal());
      for (v1::JobEvent& event : *page->mutable_events())
        watcher->Offer(std::move(event), watcher->position + 1);
      watcher->live = watcher->position >= stored_;
      return Send(watcher);
    }
    if (watcher->outbox.empty()) {
      watcher->live = true;
    } else {
      Send(watcher);
    }
  }

  store::Store& store_;
  std::set<WatcherPtr> all_;
  std::map<JobId, std::set<WatcherPtr>> by_job_;
  uint64_t published_ = 0;
  // The latest event known to be on disk, which may have yet to be published.
  uint64_t stored_ = 0;
  bool closed_ = false;
  Workers thread_{1};
};

JobFeed::JobFeed(store::Store& store) : watchers_(std::make_unique<Watchers>(store)) {}
JobFeed::~JobFeed() = default;

void JobFeed::Subscribe(Subscription subscription) {
  watchers_->Post([this, subscription = std::move(subscription)]() mutable {
    watchers_->Add(std::move(subscription));
  });
}

void JobFeed::Publish(v1::JobEventPage events, uint64_t last_event) {
  watchers_->Post(
      [this, events = std::move(events), last_event] { watchers_->Publish(events, last_event); });
}

void JobFeed::Ping() {
  watchers_->Post([this] { watchers_->Ping(); });
}

void JobFeed::Close() { watchers_->Close(); }

}  // namespace sluice::rpc
