// A job without a script, which lasts as long as the srun or salloc that asked for it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/client/client.h"
#include "cli/options/job_options.h"
#include "cli/steps/feed.h"

namespace sluice::cli {

// Lets a call whose reply was lost be made again.
std::string NewRequestId();

// The request for a job with these components.
v1::SubmitRequest SubmissionOf(std::span<const JobOptions> components);

// What the site's submit filter has to say, which not even --quiet hides.
void SayMessages(const google::protobuf::RepeatedPtrField<std::string>& messages);

// For --test-only.
Verdict EstimateStart(const v1::SubmitRequest& request, Client& client);

// A failure's status from SLURM_EXIT_ERROR, by which a caller tells it from the job's own.
Verdict WithErrorStatus(Verdict verdict);

// The same for --immediate and SLURM_EXIT_IMMEDIATE.
Verdict TooBusy(std::string_view lead);

// Whether it asks a command that waits for resources to stop.
bool AnyInterrupts(std::span<const int> signals);

class Allocation {
 public:
  // Submits the job, and attends it through restarts of the controller.
  Allocation(v1::SubmitRequest submission, Client& client);

  // Waits until the job runs, and says so as Slurm does. Otherwise the job is given up.
  Verdict AwaitStart(const JobOptions& options, SignalQueue& signals);

  // Once this is readable, Refresh brings `jobs` up to date.
  int fd() const { return feed_.fd(); }
  void Refresh();

  // The components of a job that has started.
  const std::vector<v1::Job>& jobs() const { return jobs_; }
  uint32_t id() const { return jobs_.front().id(); }
  v1::JobState state() const { return jobs_.front().status().state(); }
  bool ended() const;

  // Without `exit`, the job is cancelled.
  void Relinquish(const std::optional<v1::ExitStatus>& exit);

 private:
  Verdict Failed(const Refusal& refusal) const;

  Client& client_;
  bool for_salloc_;
  Feed<v1::Allocation> feed_;
  std::vector<v1::Job> jobs_;
  std::vector<std::string> hints_;
  std::optional<Refusal> failure_;
};

}  // namespace sluice::cli
