// What the methods of the API are made of.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ctld/rpc/directory.h"
#include "ctld/rpc/engine.h"
#include "ctld/rpc/rate_limiter.h"
#include "ctld/rpc/transport.h"
#include "ctld/rpc/workers.h"

namespace sluice::rpc {

class Filtering;
class JwtKey;
class SiteConfig;

struct Backend {
  Engine& engine;
  Workers& workers;
  // For long reads of history, which must neither slow down other requests nor use up their
  // workers.
  Workers& background;
  store::Store& store;
  Authenticator& authenticator;
  const SigningKey& signing_key;
  const JwtKey& jwt_key;
  Directory& directory;
  RateLimiter& limiter;
  SiteConfig& config;
  Filtering& filtering;
  JobFeed& feed;
  Statistics& statistics;
  // Who may run a node's daemon.
  std::vector<uid_t> node_users;
  // Follows the log settings of a new configuration.
  std::function<void(const Settings&)> reopen_log;
  // Goes with every order to a node.
  uint64_t epoch = 0;
  // False once another controller may be leading.
  std::function<bool()> leads;
};

// An authenticated call, and its one message.
struct Request {
  CallPtr call;
  core::Caller caller;
  std::string bytes;

  template <typename Message>
  Result<Message> Parse() {
    Message message;
    if (message.ParseFromString(std::exchange(bytes, {}))) return message;
    return Refusal(Error::kInvalidRequest)
        .Hint("the request is not a {}, or has a name that is not UTF-8", message.GetTypeName());
  }
};

struct Method {
  std::string_view path;
  // Runs on a worker. If it returns a refusal, that is the answer.
  Status (*serve)(Backend&, Request&);
};

std::span<const Method> JobMethods();
std::span<const Method> StepMethods();
std::span<const Method> ClusterMethods();
std::span<const Method> SchedulingMethods();
std::span<const Method> AccountMethods();
std::span<const Method> HistoryMethods();
std::span<const Method> EventMethods();
std::span<const Method> SiteMethods();

inline Status RequireAdmin(const core::Caller& caller) {
  if (caller.is_admin) return {};
  return Refusal(Error::kInvalidUser).Hint("this is for root, SlurmUser and administrators");
}

// Ends the call with `reply` once what led to it is on disk.
template <typename Reply>
void Answer(Turn& turn, CallPtr call, Result<Reply> reply) {
  turn.Then([call = std::move(call), reply = std::move(reply)](const Status& committed) {
    if (!committed.ok()) return call->Finish(committed);
    if (!reply.ok()) return call->Finish(reply.refusal());
    if constexpr (std::is_void_v<Reply>) {
      call->Reply("");
    } else {
      call->Reply(reply->SerializeAsString());
    }
  });
}

// Goes on with `read` on a worker, once the store has all that the core has now. If it returns a
// refusal, that is the answer.
inline void ThenRead(Backend& backend, Turn& turn, const CallPtr& call,
                     std::function<Status()> read) {
  turn.Then([&backend, call, read = std::move(read)](const Status& committed) {
    if (!committed.ok()) return call->Finish(committed);
    backend.workers.Post([call, read] {
      if (Status status = read(); !status.ok()) call->Finish(std::move(status));
    });
  });
}

// For a task that changes nothing. It waits in its user's line.
inline void PostRead(Backend& backend, const Request& request, Engine::Task read) {
  static constexpr size_t kLongestLine = 4096;
  backend.engine.Post([call = request.call, user = request.caller.uid,
                       read = std::move(read)](Turn& turn) mutable {
    if (turn.reads().LengthOf(user) < kLongestLine)
      return turn.reads().PutLast(user, std::move(read));
    call->Finish(Refusal(Error::kRateLimited).Hint("{} of your queries are waiting", kLongestLine));
  });
}

template <typename Reply, typename StateRef, typename Message>
Message MessageOf(Result<Reply> (*)(StateRef, const core::Caller&, const Message&));

// Serves a method that is one function of the core.
template <auto kFunction>
Status InCore(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto message, request.Parse<decltype(MessageOf(kFunction))>());
  constexpr bool kOnlyLooks =
      std::is_invocable_v<decltype(kFunction), const core::State&, core::Caller, decltype(message)>;
  Engine::Task task = [request, message = std::move(message)](Turn& turn) {
    Answer(turn, request.call, kFunction(turn.state(), request.caller, message));
  };
  kOnlyLooks ? PostRead(backend, request, std::move(task)) : backend.engine.Post(std::move(task));
  return {};
}

}  // namespace sluice::rpc
