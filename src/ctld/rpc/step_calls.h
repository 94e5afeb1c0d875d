// The calls of srun and salloc that stay open while something happens to a job.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/link/signing_key.h"
#include "ctld/core/state.h"
#include "ctld/rpc/transport.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::rpc {

class Turn;

// For the core's thread. Nothing here is stored: after a restart the callers call again.
class StepCalls {
 public:
  struct Creation {
    CallPtr call;
    core::Caller caller;
    v1::CreateStepRequest request;
    const SigningKey* key = nullptr;
  };

  // `job` is the leader of a heterogeneous job.
  void Attend(Turn& turn, core::Job& job, CallPtr call, v1::SubmitReply submitted);
  // Answers at once, or says why not and answers when it can. Gives the job that it waits in.
  std::optional<JobId> Create(Turn& turn, Creation creation);
  void AwaitStep(JobId job, std::string step, CallPtr call);

  // The caller has gone.
  void Drop(Turn& turn, JobId job, const Call* call);

  // Follows what this turn has changed.
  void CatchUp(Turn& turn);

  // Has them all call again.
  void HangUp(const Refusal& why);

 private:
  struct Attendant {
    CallPtr call;
    // Its hints and messages go out with the first news.
    v1::SubmitReply submitted;
    // The state and the end that it has been told.
    std::optional<std::pair<v1::JobState, int64_t>> told;
  };

  struct Waiting {
    Creation creation;
    // Equal for requests that fit or fail alike.
    std::string shape;
  };

  struct Calls {
    std::vector<Attendant> attendants;
    std::deque<Waiting> waiting;
    std::vector<std::pair<std::string, CallPtr>> step_waiters;

    bool empty() const { return attendants.empty() && waiting.empty() && step_waiters.empty(); }
  };

  void Inform(Turn& turn, JobId id, std::vector<Attendant>& attendants);

  // By the job, or the leader of its heterogeneous job.
  std::map<JobId, Calls> calls_;
  // The jobs with an attendant that has yet to be told anything.
  std::set<JobId> untold_;
};

}  // namespace sluice::rpc
