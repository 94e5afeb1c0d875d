#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "ctld/rpc/mailbox.h"
#include "ctld/store/store.h"

namespace sluice::rpc {

// The controller's end of the stream to a node.
class NodeChannel {
 public:
  virtual ~NodeChannel() = default;

  virtual void Send(const v1::NodeOrder& order) = 0;
  virtual void Close(Refusal why) = 0;
};

// What one turn of the core has changed, and what waits for that to be on disk.
struct Batch {
  using Sequel = std::function<void(const Status& committed)>;

  core::Changes changes;
  std::vector<std::pair<std::shared_ptr<NodeChannel>, core::Order>> orders;
  std::vector<Sequel> sequels;
};

// Commits in one transaction all the batches that came during the last one, on a thread of its own,
// and then sends their orders and runs their sequels, in order.
class Committer {
 public:
  // Hears how long a commit took, and how many batches wait for the next.
  using Observer = std::function<void(std::chrono::nanoseconds, size_t)>;

  // After a commit has failed it calls `on_failure`, and refuses every batch until Recover.
  Committer(store::Store& store, std::function<void()> on_failure, Observer on_commit = {});
  // Finishes the batches that it was given.
  ~Committer();

  // One thread calls these. A batch that has nothing to wait for is carried out on the spot.
  void Submit(Batch batch);
  bool failed() const { return failed_; }
  // Returns once the store is no longer in use.
  void AwaitIdle() const;
  void Recover();

 private:
  void Run();
  void Commit(const std::vector<Batch>& batches);
  void CarryOut(Batch& batch, const Status& committed);
  Status CompleteLaunch(core::Order& order);
  Result<std::string> Blob(const std::string& hash);
  void Remember(const std::string& hash, const std::string& content);

  store::Store& store_;
  const std::function<void()> on_failure_;
  const Observer on_commit_;
  Mailbox<Batch> batches_;
  std::atomic<size_t> outstanding_ = 0;
  std::atomic<bool> failed_ = false;
  Status failure_;
  // Recent scripts and environments by their hash, since most jobs start soon or come in series.
  std::unordered_map<std::string, std::string> blobs_;
  size_t blob_bytes_ = 0;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace sluice::rpc
