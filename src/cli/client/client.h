// A command's way to the controller: configuration, credentials and retries.
#pragma once

#include <google/protobuf/arena.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/client/channel.h"
#include "cli/client/methods.h"
#include "common/config/settings.h"

namespace sluice::cli {

// The jobs of a whole listing.
struct JobList {
  std::unique_ptr<google::protobuf::Arena> storage;
  std::vector<const v1::Job*> jobs;
};

class Client {
 public:
  using Signer = std::function<Result<std::string>(const Settings&, std::string_view method,
                                                   std::string_view request)>;

  // Reads slurm.conf when it is first needed. Calls the controller with SLURM_JWT, if that is set.
  Client();
  Client(Settings settings, Signer signer);

  Result<const Settings*> settings();

  // One with the same settings and a connection of its own, for another thread.
  Client Another() const;

  // Lowers MessageTimeout for the calls from now on.
  void Hurry(Duration timeout);

  // A credential for something other than a call to the controller.
  Result<std::string> Sign(std::string_view method, std::string_view request);

  // Keeps trying to connect for MessageTimeout, so that a restart of the controller, or a change
  // of leader, goes unnoticed.
  template <typename Request, typename Reply>
  Result<Reply> Call(const Method<Request, Reply>& method, const Request& request) {
    Reply reply;
    RETURN_IF_REFUSED(
        Exchange(method.path, method.retry, request, ParseInto(reply), [] { return true; }));
    return reply;
  }

  // Hands over each page as it arrives, so a failure may follow some of them.
  template <typename Request, typename Page, typename Take>
  Status Stream(const Method<Request, Page>& method, const Request& request, const Take& take) {
    Page page;
    bool untouched = true;
    const auto hand_over = [&](std::string_view bytes) {
      if (!ParseInto(page)(bytes)) return false;
      untouched = false;
      take(page);
      return true;
    };
    return Exchange(method.path, method.retry, request, hand_over, [&] { return untouched; });
  }

  // For a stream without an end: succeeds once `take` returns false.
  template <typename Request, typename Page, typename Take>
  Status Follow(const Method<Request, Page>& method, const Request& request, const Take& take) {
    Page page;
    bool enough = false;
    bool untouched = true;
    const auto hand_over = [&](std::string_view bytes) {
      untouched = false;
      return ParseInto(page)(bytes) && !(enough = !take(page));
    };
    Status status =
        Exchange(method.path, method.retry, request, hand_over, [&] { return untouched; });
    if (enough) return {};
    return status.ok() ? Status(Refusal(Error::kUnreachable)) : status;
  }

  Result<JobList> ListJobs(const v1::ListJobsRequest& request);
  // The same without keeping a page beyond `take`. After `start_over` all pages come anew.
  Status VisitJobs(const v1::ListJobsRequest& request,
                   const std::function<void(const v1::JobPage&)>& take,
                   const std::function<void()>& start_over);

  // Calls one controller, whether it leads or not, and only once.
  template <typename Request, typename Reply>
  Result<Reply> CallAt(const ControllerHost& host, const Method<Request, Reply>& method,
                       const Request& request) {
    Reply reply;
    RETURN_IF_REFUSED(ExchangeWith(host, method.path, method.retry, request, ParseInto(reply)));
    return reply;
  }

  Result<v1::PingReply> Ping(const ControllerHost& host);

  // The first controller that says that it leads, or else the first of all; and what it said.
  std::pair<ControllerHost, Status> FindLeader();

 private:
  static MessageSink ParseInto(google::protobuf::MessageLite& message);

  // `start_over` undoes what the sink has taken so far, or says that it cannot.
  Status Exchange(std::string_view path, Retry retry, const google::protobuf::MessageLite& request,
                  const MessageSink& sink, const std::function<bool()>& start_over);
  Status ExchangeWith(const ControllerHost& host, std::string_view path, Retry retry,
                      const google::protobuf::MessageLite& request, const MessageSink& sink);
  // `waited` is how long the call has taken so far.
  Status Connect(Patience waited);
  Status SignAndCall(Channel& channel, Channel::Request request, const MessageSink& sink) const;

  std::optional<Settings> settings_;
  Signer signer_;
  std::string token_;
  std::optional<Channel> channel_;
  // Counts round the controllers, and stays at the one that was last heard from.
  size_t controller_ = 0;
};

}  // namespace sluice::cli
