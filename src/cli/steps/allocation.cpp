#include "cli/steps/allocation.h"

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "cli/format/text.h"
#include "common/base/strings.h"
#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

constexpr size_t kRequestIdSize = 16;
constexpr std::chrono::milliseconds kPauseAfterBreak{50};
constexpr std::string_view kNoResources = "Unable to allocate resources: ";

Verdict WithStatusFrom(const char* variable, Verdict verdict) {
  const int status = ParseNumber<uint8_t>(Variable(variable)).value_or(0);
  return verdict.ok() || status == 0 ? verdict : std::move(verdict).WithStatus(status);
}

Status Attend(v1::AllocateRequest request, Client& client, const Feed<v1::Allocation>::Put& put) {
  uint32_t id = 0;
  bool ended = false;
  const auto take = [&](const v1::Allocation& allocation) {
    if (allocation.jobs().empty()) return;
    id = allocation.jobs(0).id();
    ended = IsFinal(allocation.jobs(0).status().state());
    put(allocation);
  };
  // Until there is a job, a controller that cannot be reached is a failure.
  auto method = kAllocate;
  method.retry = Retry::kPatient;
  while (true) {
    Status status = client.Stream(id == 0 ? method : kAllocate, request, take);
    if (ended) return {};
    if (id == 0) return status.ok() ? Refusal(Error::kUnreachable) : std::move(status).refusal();
    if (!status.ok() && status.refusal().error() == Error::kInvalidJobId) return status;
    request.Clear();
    request.set_job_id(id);
    const bool broke = status.ok() || status.refusal().error() == Error::kUnreachable;
    std::this_thread::sleep_for(broke ? kPauseAfterBreak : Duration{1});
  }
}

}  // namespace

std::string NewRequestId() { return RandomBytes(kRequestIdSize); }

v1::SubmitRequest SubmissionOf(std::span<const JobOptions> components) {
  v1::SubmitRequest request;
  *request.mutable_spec() = components.front().spec;
  for (const JobOptions& other : components.subspan(1)) *request.add_more_components() = other.spec;
  request.set_request_id(NewRequestId());
  return request;
}

void SayMessages(const google::protobuf::RepeatedPtrField<std::string>& messages) {
  for (const std::string& message : messages) {
    for (const std::string_view line : Split(message, '\n')) {
      if (!line.empty()) Say(line);
    }
  }
}

Verdict EstimateStart(const v1::SubmitRequest& request, Client& client) {
  const auto reply = client.Call(kEstimate, request);
  if (reply.ok()) {
    Say(fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}",
                    reply->job_id(), ShowTime(reply->start_time(), "Unknown"), reply->cpus(),
                    reply->nodes(), reply->partition()));
    return {};
  }
  constexpr std::string_view kLead = "allocation failure: ";
  const Refusal& refusal = reply.refusal();
  if (refusal.error() != Error::kNodeConfigUnavailable) {
    return WithErrorStatus(Verdict::Failed(kLead, refusal));
  }
  // Slurm does not say here what is short.
  return WithErrorStatus(Verdict::Plain("{}{}", kLead, refusal.message()).WithHintsOf(refusal));
}

Verdict WithErrorStatus(Verdict verdict) {
  return WithStatusFrom("SLURM_EXIT_ERROR", std::move(verdict));
}

Verdict TooBusy(std::string_view lead) {
  return WithStatusFrom("SLURM_EXIT_IMMEDIATE",
                        Verdict::Failed(lead, Refusal(Error::kNodesBusy), true));
}

bool AnyInterrupts(std::span<const int> signals) {
  return std::ranges::any_of(signals, [](int signal) {
    return signal != SIGCONT && signal != SIGWINCH && signal != SIGCHLD;
  });
}

Allocation::Allocation(v1::SubmitRequest submission, Client& client)
    : client_(client),
      for_salloc_(submission.spec().kind() != v1::JobSpec::KIND_FOR_STEP),
      feed_(client, [submission = std::move(submission)](Client& own, const auto& put) {
        v1::AllocateRequest request;
        *request.mutable_submission() = submission;
        return Attend(std::move(request), own, put);
      }) {}

Verdict Allocation::AwaitStart(const JobOptions& options, SignalQueue& signals) {
  const auto say = [&options](const std::string& text) {
    if (!options.quiet) Say(text);
  };
  const Instant deadline = options.immediate ? Now() + *options.immediate : kNever;
  bool queued = false;
  Instant give_up = kNever;
  while (true) {
    AwaitReadable({fd(), signals.fd()}, jobs_.empty() ? give_up : deadline);
    Refresh();
    // The first signal waits a moment for the job's id, so that the job can be cancelled at once.
    if (AnyInterrupts(signals.Take())) give_up = give_up == kNever ? Now() + Duration{1} : Now();
    const bool interrupted = give_up != kNever;
    if (jobs_.empty() && Now() >= give_up) return Verdict::Exit(1);
    if (failure_) return Failed(*failure_);
    if (jobs_.empty()) continue;
    for (const std::string& hint : std::exchange(hints_, {})) {
      if (!options.quiet) Advise("hint", hint);
    }
    if (interrupted || ended()) {
      Relinquish(std::nullopt);
      say(fmt::format("Job allocation {} has been revoked{}", id(), for_salloc_ ? "." : ""));
      return interrupted ? WithErrorStatus(Verdict::Exit(1))
                         : Failed(Refusal(Error::kJobCompleting));
    }
    if (state() != v1::JOB_PENDING) break;
    if (Now() >= deadline) {
      Relinquish(std::nullopt);
      return TooBusy(kNoResources);
    }
    if (std::exchange(queued, true)) continue;
    if (for_salloc_) say(fmt::format("Pending job allocation {}", id()));
    say(fmt::format("job {} queued and waiting for resources", id()));
    if (!options.quiet) Advise("hint", fmt::format("`sluice why {}` says what it waits for", id()));
  }
  if (queued) say(fmt::format("job {} has been allocated resources", id()));
  return {};
}

void Allocation::Refresh() {
  while (const auto item = feed_.Take()) {
    if (!item->ok()) {
      failure_ = item->refusal();
      continue;
    }
    const v1::Allocation& allocation = **item;
    jobs_.assign(allocation.jobs().begin(), allocation.jobs().end());
    SayMessages(allocation.messages());
    hints_.insert(hints_.end(), allocation.hints().begin(), allocation.hints().end());
  }
}

bool Allocation::ended() const { return failure_ || IsFinal(state()); }

void Allocation::Relinquish(const std::optional<v1::ExitStatus>& exit) {
  if (ended()) return;
  v1::RelinquishRequest request;
  request.set_job_id(id());
  if (exit) *request.mutable_exit() = *exit;
  const auto reply = client_.Call(kRelinquish, request);
  if (reply.ok()) return;
  Say(fmt::format("warning: job {} is left for the controller to end: {}", id(),
                  reply.refusal().message()));
}

Verdict Allocation::Failed(const Refusal& refusal) const {
  return WithErrorStatus(
      Verdict::Failed(for_salloc_ ? "Job submit/allocate failed: " : kNoResources, refusal, true));
}

}  // namespace sluice::cli
