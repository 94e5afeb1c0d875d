// load SLURM_CONF TOKEN: nodes and callers for `scale`. It takes a command a line, and answers each
// with four counts: nodes registered, jobs started, jobs finished, and calls answered.
//
//   nodes N       adds nodes                 ping N        makes empty calls
//   end N         ends jobs                  alike N       submits equal jobs
//   count 0       only answers               distinct N    each with its own name, time and memory
#include <sys/resource.h>
#include <unistd.h>

#include <iostream>

#include "common/config/config.h"
#include "common/daemon/process.h"
#include "sluice/v1/job_service.pb.h"
#include "tests/bench/load/fleet.h"
#include "tests/bench/load/line.h"

namespace sluice::bench {
namespace {

constexpr size_t kCallers = 64;

// With all that sbatch would send.
std::string Submission(size_t serial, size_t variant) {
  v1::SubmitRequest request;
  request.set_request_id(fmt::format("{:016}", serial));
  v1::JobSpec& spec = *request.mutable_spec();
  spec.set_name(fmt::format("sample-{}", variant));
  spec.set_partition("big");
  spec.set_time_limit(60 + variant * 7919 % 1380);
  spec.set_memory_per_node(static_cast<int64_t>(500 + variant * 104'729 % 20'000));
  spec.set_command("/home/alice/project/analyse.sh");
  spec.set_work_dir("/home/alice/project");
  spec.set_submit_dir(spec.work_dir());
  spec.set_submit_host("login1");
  spec.set_submit_line(fmt::format("sbatch -p big -J {} -t {} --mem {} analyse.sh", spec.name(),
                                   spec.time_limit(), spec.memory_per_node()));
  for (int resource = 0; resource < 10; ++resource) {
    v1::JobSpec::ResourceLimit& limit = *spec.add_limits();
    limit.set_resource(resource);
    limit.set_value(1 << 20);
  }
  request.mutable_script()->set_text("#!/bin/sh\nanalyse \"$SLURM_JOB_NAME\"\n");
  request.mutable_script()->set_environment("SETTINGS=" + std::string(2000, 'x') + '\0');
  return request.SerializeAsString();
}

// Each has a connection, and makes a call when its last one has been answered.
class Callers {
 public:
  Callers(node::EventLoop& loop, node::Route route, std::string token)
      : loop_(loop), route_(std::move(route)), token_(std::move(token)) {}

  void Begin(std::string kind, size_t count) {
    INVARIANT(made_ == answered_);
    kind_ = std::move(kind);
    wanted_ += count;
    lines_.clear();
    for (size_t i = 0; i < kCallers; ++i) {
      Result<Fd> socket = node::Dial(route_, Duration{3});
      INVARIANT(socket.ok());
      lines_.emplace_back(loop_, *std::move(socket), [this, i](const Status& outcome) {
        if (!outcome.ok()) _exit(ExitStatusFor(outcome));
        ++answered_;
        Call(lines_[i]);
      });
      Call(lines_.back());
    }
  }

  size_t answered() const { return answered_; }

 private:
  void Call(Line& line) {
    if (made_ == wanted_) return;
    ++made_;
    const bool is_empty = kind_ == "ping";
    http2::Exchange exchange{.sink = [](std::string_view) { return true; }};
    http2::AppendMessage(is_empty ? "" : Submission(made_, kind_ == "alike" ? 0 : made_),
                         exchange.outgoing);
    line.Call({.authority = "controller",
               .method = is_empty ? "/sluice.v1.Cluster/Ping" : "/sluice.v1.Jobs/Submit",
               .token = token_},
              std::move(exchange));
  }

  node::EventLoop& loop_;
  const node::Route route_;
  const std::string token_;
  std::deque<Line> lines_;
  std::string kind_;
  size_t wanted_ = 0;
  size_t made_ = 0;
  size_t answered_ = 0;
};

Status Run(const std::string& path, const std::string& token) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  ASSIGN_OR_RETURN(const Config config, LoadConfig(path));
  ASSIGN_OR_RETURN(const auto authenticator, Authenticator::Create(config.settings));
  const node::Route route{"127.0.0.1", config.settings.slurmctld_port};
  node::EventLoop loop;
  Fleet fleet(loop, route, *authenticator);
  Callers callers(loop, route, token);
  loop.Watch(STDIN_FILENO, [&] {
    std::string command;
    size_t count = 0;
    if (!(std::cin >> command >> count)) _exit(EXIT_SUCCESS);
    if (command == "nodes") fleet.Grow(count);
    if (command == "end") fleet.EndJobs(count);
    if (command == "ping" || command == "alike" || command == "distinct")
      callers.Begin(command, count);
    fmt::print("{} {} {} {}\n", fleet.registered(), fleet.started(), fleet.finished(),
               callers.answered());
    std::fflush(stdout);
  });
  loop.Run();
  return {};
}

}  // namespace
}  // namespace sluice::bench

int main(int argc, char** argv) {
  return sluice::ExitStatusFor(argc == 3 ? sluice::bench::Run(argv[1], argv[2])
                                         : sluice::Failure("usage: load SLURM_CONF TOKEN"));
}
