#include "cli/client/client.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "common/auth/credential.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Patience kFirstPause{10};
constexpr Patience kLongestPause{250};
constexpr Patience kLongestSearch{1500};
// For a user who is over the rate limit, whose scripts should slow down rather than fail.
constexpr Minutes kTimeToBeServed{5};
// How many times MessageTimeout a call with Retry::kInsist waits for its answer.
constexpr int kInsistence = 3;
constexpr size_t kHugePage = size_t{2} << 20;

// Page faults would be most of what a long listing costs.
void* AllocateBlock(size_t size) {
  void* const block = size == kHugePage ? std::aligned_alloc(kHugePage, size) : std::malloc(size);
  INVARIANT(block != nullptr);
  if (size == kHugePage) madvise(block, size, MADV_HUGEPAGE);
  return block;
}

bool Is(const Status& status, Error error) {
  return !status.ok() && status.refusal().error() == error;
}

bool Unanswered(const Status& status) {
  return Is(status, Error::kUnreachable) || Is(status, Error::kTimedOut);
}

std::optional<Patience> PatienceFor(Retry retry, Duration message_timeout) {
  if (retry == Retry::kForever || retry == Retry::kPatient) return std::nullopt;
  return message_timeout * (retry == Retry::kInsist ? kInsistence : 1);
}

// Protobuf writes a `string` field that is not UTF-8, and then refuses to read it.
Result<std::string> Serialize(const google::protobuf::MessageLite& request) {
  const google::protobuf::LogSilencer silencer;
  std::string message = request.SerializeAsString();
  const std::unique_ptr<google::protobuf::MessageLite> copy(request.New());
  if (copy->ParseFromString(message)) return message;
  return Refusal(Error::kInvalidRequest).Hint("a name in the command is not UTF-8");
}

}  // namespace

Client::Client() : signer_(SignRequest) {
  if (const char* token = std::getenv("SLURM_JWT")) token_ = Trim(token);
}

Client::Client(Settings settings, Signer signer)
    : settings_(std::move(settings)), signer_(std::move(signer)) {}

Result<const Settings*> Client::settings() {
  if (!settings_) {
    ASSIGN_OR_RETURN(const std::string path, FindConfigFile());
    ASSIGN_OR_RETURN(settings_, LoadSettings(path));
  }
  return &*settings_;
}

Client Client::Another() const {
  Client other;
  other.settings_ = settings_;
  other.signer_ = signer_;
  other.token_ = token_;
  return other;
}

void Client::Hurry(Duration timeout) {
  if (settings_) settings_->message_timeout = std::min(settings_->message_timeout, timeout);
}

Result<std::string> Client::Sign(std::string_view method, std::string_view request) {
  ASSIGN_OR_RETURN(const Settings* config, settings());
  return signer_(*config, method, request);
}

Result<JobList> Client::ListJobs(const v1::ListJobsRequest& request) {
  google::protobuf::ArenaOptions options;
  options.max_block_size = kHugePage;
  options.block_alloc = AllocateBlock;
  options.block_dealloc = [](void* block, size_t) { std::free(block); };
  JobList list{.storage = std::make_unique<google::protobuf::Arena>(options)};
  const auto keep_page = [&list](std::string_view bytes) {
    auto* page = google::protobuf::Arena::CreateMessage<v1::JobPage>(list.storage.get());
    if (!ParseInto(*page)(bytes)) return false;
    for (const v1::Job& job : page->jobs()) list.jobs.push_back(&job);
    return true;
  };
  const auto start_over = [&list] {
    list.jobs.clear();
    return true;
  };
  RETURN_IF_REFUSED(Exchange(kListJobs.path, kListJobs.retry, request, keep_page, start_over));
  return list;
}

Status Client::VisitJobs(const v1::ListJobsRequest& request,
                         const std::function<void(const v1::JobPage&)>& take,
                         const std::function<void()>& start_over) {
  constexpr size_t kRoom = size_t{1} << 20;
  const auto room = std::make_unique_for_overwrite<char[]>(kRoom);
  const auto hand_over = [&](std::string_view bytes) {
    google::protobuf::Arena arena(room.get(), kRoom);
    auto* page = google::protobuf::Arena::CreateMessage<v1::JobPage>(&arena);
    if (!ParseInto(*page)(bytes)) return false;
    take(*page);
    return true;
  };
  return Exchange(kListJobs.path, kListJobs.retry, request, hand_over, [&] {
    start_over();
    return true;
  });
}

Result<v1::PingReply> Client::Ping(const ControllerHost& host) {
  Result<v1::PingReply> reply = CallAt(host, kPing, {});
  if (reply.ok() || reply.refusal().error() != Error::kStandby) return reply;
  // A standby cannot check a token.
  v1::PingReply standby;
  standby.set_standby(true);
  return standby;
}

std::pair<ControllerHost, Status> Client::FindLeader() {
  const Result<const Settings*> config = settings();
  if (!config.ok()) return {{}, config.refusal()};
  std::optional<Refusal> first;
  for (const ControllerHost& host : (*config)->ControllersInUse()) {
    const Result<v1::PingReply> reply = Ping(host);
    if (reply.ok() && !reply->standby()) return {host, {}};
    if (!first) first = reply.ok() ? Refusal(Error::kStandby) : reply.refusal();
  }
  return {(*config)->controllers.front(), first.value_or(Refusal(Error::kUnreachable))};
}

MessageSink Client::ParseInto(google::protobuf::MessageLite& message) {
  return [&message](std::string_view bytes) {
    return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  };
}

Status Client::Exchange(std::string_view path, Retry retry,
                        const google::protobuf::MessageLite& request, const MessageSink& sink,
                        const std::function<bool()>& start_over) {
  ASSIGN_OR_RETURN(const Settings* config, settings());
  ASSIGN_OR_RETURN(const std::string message, Serialize(request));
  const std::optional<Patience> patience = PatienceFor(retry, config->message_timeout);
  // A connection left from an earlier call may have died since, which only a retry can mend.
  if (retry == Retry::kNever) channel_.reset();

  bool sent = false;
  const Clock::time_point start = Clock::now();
  for (Patience pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    Status status =
        channel_ ? Status{} : Connect(std::chrono::floor<Patience>(Clock::now() - start));
    if (status.ok()) {
      status =
          SignAndCall(*channel_, {.method = path, .message = message, .patience = patience}, sink);
      sent |= Unanswered(status);
    }
    const bool is_limited = Is(status, Error::kRateLimited);
    const bool had_no_effect = is_limited || Is(status, Error::kStandby);
    if (!had_no_effect && !Unanswered(status)) return status;
    if (!is_limited && std::exchange(channel_, {})) ++controller_;
    if (!start_over()) return had_no_effect ? Refusal(Error::kUnreachable) : status;

    Patience limit = sent && patience ? *patience : config->message_timeout;
    if (is_limited) limit = kTimeToBeServed;
    const bool in_time = retry == Retry::kForever || Clock::now() + pause < start + limit;
    if (!in_time || (sent && retry == Retry::kNever)) {
      if (!sent || retry == Retry::kSafe || retry == Retry::kPatient) return status;
      return std::move(status).refusal().Hint("the request may have taken effect all the same");
    }
    std::this_thread::sleep_for(is_limited ? kLongestPause + pause : pause);
  }
}

Status Client::ExchangeWith(const ControllerHost& host, std::string_view path, Retry retry,
                            const google::protobuf::MessageLite& request, const MessageSink& sink) {
  ASSIGN_OR_RETURN(const Settings* config, settings());
  ASSIGN_OR_RETURN(const std::string message, Serialize(request));
  ASSIGN_OR_RETURN(Channel channel,
                   Channel::Connect(host.address, *config, config->message_timeout));
  const std::optional<Patience> patience = PatienceFor(retry, config->message_timeout);
  return SignAndCall(channel, {.method = path, .message = message, .patience = patience}, sink);
}

Status Client::Connect(Patience waited) {
  const std::span<const ControllerHost> hosts = settings_->ControllersInUse();
  // A host that is down must not cost each command long, nor a slow one be passed over for ever.
  const Patience patience = hosts.size() == 1
                                ? settings_->message_timeout
                                : std::clamp(waited / 2, kLongestPause, kLongestSearch);
  Status failure;
  for (size_t tries = 0; tries < hosts.size(); ++tries, ++controller_) {
    auto channel =
        Channel::Connect(hosts[controller_ % hosts.size()].address, *settings_, patience);
    failure = !channel.ok()      ? channel.refusal()
              : hosts.size() > 1 ? channel->KeepInTouch(patience)
                                 : Status();
    if (!failure.ok()) continue;
    channel_ = *std::move(channel);
    break;
  }
  return failure;
}

Status Client::SignAndCall(Channel& channel, Channel::Request request,
                           const MessageSink& sink) const {
  if (!token_.empty()) {
    // Such a header would break the connection, which looks like a controller that is down.
    if (!std::ranges::all_of(token_, [](char c) { return c > ' ' && c <= '~'; }))
      return Failure("SLURM_JWT is not a token").Hint("export $(scontrol token) sets it");
    request.token = token_;
    return channel.Call(request, sink);
  }
  ASSIGN_OR_RETURN(const std::string credential,
                   signer_(*settings_, request.method, request.message));
  request.credential = credential;
  return channel.Call(request, sink);
}

}  // namespace sluice::cli
