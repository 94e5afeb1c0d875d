#include "ctld/rpc/committer.h"

#include "common/daemon/log.h"
#include "ctld/rpc/transport.h"

namespace sluice::rpc {

Committer::Committer(store::Store& store, std::function<void()> on_failure, Observer on_commit)
    : store_(store), on_failure_(std::move(on_failure)), on_commit_(std::move(on_commit)) {}

Committer::~Committer() {
  batches_.Close();
  thread_.join();
}

void Committer::Submit(Batch batch) {
  if (batch.changes.empty() && batch.orders.empty() && batch.sequels.empty()) return;
  const bool reads_store = std::ranges::any_of(
      batch.orders, [](const auto& order) { return !order.second.script_hash.empty(); });
  if (batch.changes.empty() && !reads_store && outstanding_ == 0 && !failed_) {
    return CarryOut(batch, {});
  }
  ++outstanding_;
  batches_.Put(std::move(batch));
}

void Committer::AwaitIdle() const {
  for (size_t left = 0; (left = outstanding_) != 0;) outstanding_.wait(left);
}

void Committer::Recover() {
  AwaitIdle();
  failure_ = {};
  failed_ = false;
}

void Committer::Run() {
  while (std::optional<std::vector<Batch>> batches = batches_.Take(std::chrono::hours{1})) {
    if (batches->empty()) continue;
    if (!failed_) Commit(*batches);
    {
      const Cork cork;
      for (Batch& batch : *batches) CarryOut(batch, failure_);
    }
    outstanding_ -= batches->size();
    outstanding_.notify_one();
  }
}

void Committer::Commit(const std::vector<Batch>& batches) {
  std::vector<const core::Changes*> changes;
  for (const Batch& batch : batches) {
    if (!batch.changes.empty()) changes.push_back(&batch.changes);
    for (const auto& [hash, content] : batch.changes.blobs) Remember(hash, content);
  }
  if (changes.empty()) return;
  const auto start = std::chrono::steady_clock::now();
  failure_ = store_.Commit(changes);
  if (on_commit_)
    on_commit_(std::chrono::steady_clock::now() - start, outstanding_ - batches.size());
  if (failure_.ok()) return;
  log::Error("a commit failed, so its requests are refused: {}", failure_.refusal().ToString());
  failed_ = true;
  on_failure_();
}

void Committer::Remember(const std::string& hash, const std::string& content) {
  constexpr size_t kMostBytes = 1 << 20;
  constexpr size_t kBytesPerEntry = 200;
  if (content.size() > kMostBytes / 4 || blobs_.contains(hash)) return;
  if (blob_bytes_ > kMostBytes) {
    blobs_.clear();
    blob_bytes_ = 0;
  }
  blobs_.emplace(hash, content);
  blob_bytes_ += content.size() + kBytesPerEntry;
}

Result<std::string> Committer::Blob(const std::string& hash) {
  if (const auto known = blobs_.find(hash); known != blobs_.end()) return known->second;
  ASSIGN_OR_RETURN(std::string content, store_.ReadBlob(hash));
  Remember(hash, content);
  return content;
}

Status Committer::CompleteLaunch(core::Order& order) {
  if (order.job) *order.message.mutable_launch()->mutable_job() = *order.job;
  if (order.script_hash.empty()) return {};
  v1::Script& script = *order.message.mutable_launch()->mutable_script();
  ASSIGN_OR_RETURN(*script.mutable_text(), Blob(order.script_hash));
  ASSIGN_OR_RETURN(*script.mutable_environment(), Blob(order.environment_hash));
  return {};
}

void Committer::CarryOut(Batch& batch, const Status& committed) {
  if (!committed.ok()) batch.orders.clear();
  for (auto& [channel, order] : batch.orders) {
    if (const Status attached = CompleteLaunch(order); attached.ok()) {
      channel->Send(order.message);
    } else {
      // The launch is repeated when the node has registered again.
      log::Error("job {} cannot be launched: {}", order.message.attempt().job_id(),
                 attached.refusal().ToString());
      channel->Close(attached.refusal());
    }
    order = {};
  }
  for (const Batch::Sequel& sequel : batch.sequels) sequel(committed);
}

}  // namespace sluice::rpc
