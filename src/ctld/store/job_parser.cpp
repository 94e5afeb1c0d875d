#include "ctld/store/job_parser.h"

#include <utility>

#include "ctld/core/spec_pool.h"

namespace sluice::store {
namespace {

constexpr size_t kBatchBytes = 1 << 20;
// The rows come no faster than this many can parse them.
constexpr size_t kThreads = 4;

bool Fill(google::protobuf::MessageLite& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

Refusal DamagedJob(int64_t id) {
  return Refusal(Error::kStoreFailed).Hint("the record of job {} is damaged", id);
}

Status JobParser::Batch::Parse() const {
  core::SpecPool specs;
  const char* next = bytes.data();
  const auto take = [&](size_t size) {
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (const auto& [job, spec_size, status_size, notes_size] : items) {
    job->spec = specs.Parse(take(spec_size));
    if (!job->spec || !Fill(job->status, take(status_size)) || !Fill(job->notes, take(notes_size)))
      return DamagedJob(Raw(job->id));
    job->SetRequestedTres(std::move(*job->status.mutable_requested_tres()));
  }
  return {};
}

Status JobParser::Add(const Row& row, core::JobRecord& job) {
  job.id = static_cast<JobId>(row.Integer(0));
  const auto keep = [&](int column) {
    const std::string_view bytes = row.Bytes(column);
    batch_.bytes.insert(batch_.bytes.end(), bytes.begin(), bytes.end());
    return bytes.size();
  };
  batch_.items.push_back({&job, keep(1), keep(2), keep(3)});
  if (batch_.bytes.size() < kBatchBytes) return {};
  parsing_.push_back(std::async(&Batch::Parse, std::exchange(batch_, {})));
  return AwaitAllBut(kThreads - 1);
}

Status JobParser::Finish() {
  Status last = std::exchange(batch_, {}).Parse();
  RETURN_IF_REFUSED(AwaitAllBut(0));
  return last;
}

Status JobParser::AwaitAllBut(size_t count) {
  while (parsing_.size() > count) {
    Status parsed = parsing_.front().get();
    parsing_.pop_front();
    RETURN_IF_REFUSED(std::move(parsed));
  }
  return {};
}

}  // namespace sluice::store
