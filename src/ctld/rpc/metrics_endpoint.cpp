#include "ctld/rpc/metrics_endpoint.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include "common/base/strings.h"
#include "ctld/metrics/exposition.h"
#include "ctld/rpc/jwt.h"
#include "ctld/rpc/statistics.h"

namespace sluice::rpc {
namespace {

// Each costs the core a walk through the queue.
constexpr int kMaxOpen = 16;
constexpr Duration kTimeToRead{10};

std::string_view TokenIn(std::string_view head) {
  for (const std::string_view line : Split(head, '\n')) {
    const auto [name, value] = SplitOnce(line, ':');
    if (EqualsIgnoringCase(name, "X-SLURM-USER-TOKEN")) return Trim(value.value_or(""));
    if (EqualsIgnoringCase(name, "Authorization"))
      return Trim(SplitOnce(Trim(value.value_or("")), ' ').second.value_or(""));
  }
  return "";
}

std::string_view Given(const Settings& settings, std::string_view key) {
  const auto found = settings.given.find(key);
  return found == settings.given.end() ? std::string_view() : found->second;
}

bool MayRead(const Settings& settings, const Result<std::string>& user) {
  const std::string_view users = Given(settings, "MetricsAuthUsers");
  if (user.ok() && (*user == "root" || *user == settings.slurm_user || ListContains(users, *user)))
    return true;
  const bool is_private =
      std::ranges::any_of(SplitList(settings.private_data.text()),
                          [](std::string_view word) { return !EqualsIgnoringCase(word, "none"); });
  return users.empty() &&
         (!is_private ||
          Parameters(Given(settings, "MetricsParameters")).Has("ignore_private_data"));
}

}  // namespace

struct MetricsEndpoint::Scrape {
  Scrape(Fd socket, std::string head, std::shared_ptr<std::atomic<int>> open)
      : socket(std::move(socket)), head(std::move(head)), open(std::move(open)) {}
  Scrape(const Scrape&) = delete;
  ~Scrape() { --*open; }

  std::string_view Path() const {
    const std::string_view rest = SplitOnce(head, ' ').second.value_or("");
    return rest.substr(0, rest.find_first_of(" ?\r\n"));
  }

  // A short answer fits the socket's buffer, and so never blocks.
  void Respond(std::string_view status, std::string_view body) const {
    const std::string response = fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
        "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
        status, body.size(), head.starts_with("HEAD") ? "" : body);
    const auto deadline = std::chrono::steady_clock::now() + kTimeToRead;
    for (std::string_view rest = response;
         !rest.empty() && std::chrono::steady_clock::now() < deadline;) {
      const ssize_t sent = send(socket.get(), rest.begin(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return;
      rest.remove_prefix(std::max<ssize_t>(sent, 0));
      pollfd room{socket.get(), POLLOUT};
      if (!rest.empty()) poll(&room, 1, 1000);
    }
  }

  const Fd socket;
  const std::string head;
  const std::shared_ptr<std::atomic<int>> open;
};

void MetricsEndpoint::Serve(Fd socket, std::string head) {
  const bool has_room = ++*open_ <= kMaxOpen;
  const auto scrape = std::make_shared<Scrape>(std::move(socket), std::move(head), open_);
  if (!has_room) return scrape->Respond("503 Service Unavailable", "too many scrapes at once\n");
  backend_.engine.Post([this, scrape](Turn& turn) { Answer(turn, scrape); });
}

void MetricsEndpoint::Answer(Turn& turn, const std::shared_ptr<Scrape>& scrape) {
  const core::State& state = turn.state();
  const std::optional<metrics::Page> page = metrics::PageAt(scrape->Path());
  if (!page) return scrape->Respond("404 Not Found", "this port has gRPC, and /metrics\n");
  if (!state.settings().metrics)
    return scrape->Respond("404 Not Found", "slurm.conf lacks MetricsType=metrics/openmetrics\n");
  if (!MayRead(state.settings(), backend_.jwt_key.Verify(TokenIn(scrape->head), state.now))) {
    return scrape->Respond("401 Unauthorized",
                           "this needs a token of root, SlurmUser or one of MetricsAuthUsers\n");
  }
  metrics::Census census = metrics::TakeCensus(state, *page);
  if (metrics::HasScheduler(*page)) census.statistics = backend_.statistics.Read(state);
  census.latencies = backend_.statistics.latencies();
  writers_.Post([scrape, page, census = std::move(census)] {
    scrape->Respond("200 OK", metrics::Expose(census, *page));
  });
}

}  // namespace sluice::rpc
