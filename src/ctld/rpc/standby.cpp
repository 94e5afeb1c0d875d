#include "ctld/rpc/standby.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "common/base/version.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::rpc {
namespace {

constexpr std::string_view kPing = "/sluice.v1.Cluster/Ping";
constexpr std::string_view kShutdown = "/sluice.v1.Cluster/Shutdown";
constexpr std::string_view kTakeover = "/sluice.v1.Cluster/Takeover";
constexpr size_t kMaxRequest = 1 << 10;

void ServeHttp(const Fd& socket, const std::string& /*head*/) {
  constexpr std::string_view kResponse =
      "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 8\r\nConnection: close\r\n\r\nstandby\n";
  send(socket.get(), kResponse.begin(), kResponse.size(), MSG_NOSIGNAL);
}

}  // namespace

Result<std::unique_ptr<Standby>> Standby::Start(const Station& station) {
  auto standby = std::make_unique<Standby>(station);
  Server::Options options = station.port;
  options.serve = std::bind_front(&Standby::Serve, standby.get());
  options.serve_http = ServeHttp;
  ASSIGN_OR_RETURN(standby->server_, Server::Start(options));
  return standby;
}

Standby::~Standby() {
  workers_.Drain();
  AnswerTakeovers(Refusal(Error::kUnreachable).Hint("the controller is stopping"));
}

bool Standby::IsWanted() {
  const std::lock_guard lock(mutex_);
  return !takeovers_.empty();
}

void Standby::AnswerTakeovers(const Status& outcome) {
  const std::lock_guard lock(mutex_);
  for (const CallPtr& call : std::exchange(takeovers_, {}))
    outcome.ok() ? call->Reply("") : call->Finish(outcome);
}

void Standby::Serve(const CallPtr& call) {
  const std::string& method = call->method();
  // The secret of tokens is in the store.
  if ((method != kPing && method != kShutdown && method != kTakeover) || call->credential().empty())
    return call->Finish(Refusal(Error::kStandby));
  call->Read([this, call](std::optional<std::string> request) {
    if (!request || request->size() > kMaxRequest)
      return call->Finish(Refusal(Error::kInvalidRequest));
    workers_.Post([this, call, request = *std::move(request)] {
      if (Status taken = Act(call, request); !taken.ok()) call->Finish(std::move(taken));
    });
  });
}

Status Standby::Act(const CallPtr& call, const std::string& request) {
  ASSIGN_OR_RETURN(const Identity caller,
                   station_.authenticator.Verify(call->credential(), call->method(), request));
  if (call->method() == kPing) {
    v1::PingReply reply;
    reply.set_cluster(station_.settings.cluster_name);
    reply.set_version(std::string(SluiceVersion()));
    reply.set_standby(true);
    call->Reply(reply.SerializeAsString());
    return {};
  }
  if (caller.uid != 0 && caller.uid != station_.slurm_uid)
    return Refusal(Error::kInvalidUser).Hint("a standby takes this from root and SlurmUser");
  if (call->method() == kShutdown) {
    call->Reply("");
    kill(getpid(), SIGTERM);
  } else {
    const std::lock_guard lock(mutex_);
    takeovers_.push_back(call);
  }
  return {};
}

}  // namespace sluice::rpc
