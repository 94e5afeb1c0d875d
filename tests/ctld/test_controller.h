// The core on a real store, with a clock and nodes that a test works by hand.
#pragma once

#include <google/protobuf/text_format.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ctld/core/state.h"
#include "tests/ctld/test_store.h"

namespace sluice::core {

inline const Caller kRoot{0, 0, "root", "root", {"root"}, true, true};
inline const Caller kAlice{1001, 1001, "alice", "alice", {"alice", "lab"}};
inline const Caller kBob{1002, 1002, "bob", "bob", {"bob"}};

// A Monday, at midnight UTC.
inline constexpr Time kTestEpoch = FromUnix(1'893'974'400);

template <typename Message>
Message Proto(const std::string& text) {
  Message message;
  INVARIANT(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

// The name of the error, or "" for success.
template <typename T>
std::string_view ErrorOf(const Result<T>& result) {
  return result.ok() ? "" : Describe(result.refusal().error()).name;
}

class TestController {
 public:
  // Nodes n1 to n4 with 4 CPUs and 4000 MB each, in partition `batch`, and then `extra`.
  explicit TestController(const std::string& extra = "");

  State& state() { return *state_; }
  store::Store& store() { return *store_; }
  const store::TestStore& place() const { return place_; }
  Time now() const { return state_->now; }

  // Calls a function of the core with a request in text format, and lets all that follows happen.
  template <typename Reply, typename StateRef, typename Message>
  Result<Reply> Call(Result<Reply> (*function)(StateRef, const Caller&, const Message&),
                     const std::string& request, const Caller& caller = kRoot) {
    Result<Reply> reply = function(*state_, caller, Proto<Message>(request));
    Settle();
    return reply;
  }

  // `spec` is a v1::JobSpec in text format.
  Result<JobId> TrySubmit(const std::string& spec, const Caller& caller = kAlice,
                          const std::string& request_id = "");
  JobId Submit(const std::string& spec, const Caller& caller = kAlice);
  JobId SubmitHet(const std::vector<std::string>& specs);
  void Cancel(JobId id);

  // The script exits, and unless `linger` its nodes are clean at once.
  void Exit(JobId id, int code, bool linger = false);
  // Every node on which the job has been told to end reports it gone.
  void Clean(JobId id);
  // While this is set, nodes leave that to Clean.
  void set_slow_nodes(bool slow) { slow_nodes_ = slow; }

  void Wait(Duration length);
  // Loses all that is not in the store.
  void Crash();
  void Silence(const std::string& node);
  void Reconnect(const std::string& name, bool lost_spool = false);

  const Job& job(JobId id) const { return state_->jobs.at(id); }
  // "RUNNING n1", "PENDING Resources", "COMPLETING" or "FAILED".
  std::string Show(JobId id) const;
  // How often a script was started for each job and attempt.
  const std::map<std::pair<JobId, uint32_t>, int>& starts() const { return starts_; }
  // Until the next crash, changes are committed and their orders lost.
  void LoseOrders() { lose_orders_ = true; }

  std::vector<Errand> TakeErrands() { return std::exchange(errands_, {}); }

  void Settle();

 private:
  struct FakeNode {
    int incarnation = 1;
    bool silent = false;
    std::map<std::pair<JobId, uint32_t>, v1::AttemptReport> attempts;
  };

  Result<JobId> SubmitAll(const std::vector<std::string>& specs, const Caller& caller,
                          const std::string& request_id);
  void Obey(const Order& order);
  void Report(const std::string& node, const v1::AttemptReport& report);

  const std::string conf_;
  store::TestStore place_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<State> state_;
  std::map<std::string, FakeNode> nodes_;
  std::map<std::pair<JobId, uint32_t>, int> starts_;
  std::vector<Errand> errands_;
  bool slow_nodes_ = false;
  bool lose_orders_ = false;
};

}  // namespace sluice::core
