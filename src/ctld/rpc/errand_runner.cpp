#include "ctld/rpc/errand_runner.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/config/conf_reader.h"
#include "common/daemon/log.h"
#include "ctld/rpc/program.h"

namespace sluice::rpc {
namespace {

using Kind = core::Errand::Kind;

constexpr size_t kMaxWaiting = 100'000;
constexpr Duration kLastChance{5};

std::string_view KeyOf(Kind kind) {
  switch (kind) {
    case Kind::kProlog:
      return "PrologSlurmctld";
    case Kind::kEpilog:
      return "EpilogSlurmctld";
    case Kind::kCompletion:
    case Kind::kRecord:
      return "JobCompLoc";
    case Kind::kTrigger:
      break;
  }
  return "a trigger's program";
}

// It is opened for each line, so the file can be rotated without a word to the controller.
Status Append(const std::string& path, std::string_view line) {
  const Fd file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644));
  return file.valid() ? WriteAll(file.get(), line) : SystemFailure(path);
}

Status RunAll(const core::Errand& errand, const std::function<bool()>& give_up) {
  if (errand.kind == Kind::kRecord) return Append(errand.programs.front(), errand.text);
  for (const std::string& program : errand.programs) {
    std::vector<std::string> paths = {program};
    if (errand.kind != Kind::kTrigger && conf::IsPattern(program))
      paths = conf::Files().Match(program);
    // Slurm runs the matches of a pattern in this order.
    std::ranges::reverse(paths);
    for (const std::string& path : paths) {
      if (give_up()) return Failure("{} was not run", path);
      Program run{{path}, errand.environment, errand.timeout};
      run.arguments.insert(run.arguments.end(), errand.arguments.begin(), errand.arguments.end());
      RETURN_IF_REFUSED(RunProgram(std::move(run), give_up));
    }
  }
  return {};
}

Status CarryOut(const core::Errand& errand, const std::function<bool()>& give_up) {
  const Status done = RunAll(errand, give_up);
  return done.ok() ? done : Refusal(done.refusal()).At(KeyOf(errand.kind));
}

}  // namespace

void ErrandRunner::Run(core::Errand errand) {
  if (errand.kind == Kind::kProlog) {
    const std::lock_guard lock(mutex_);
    const Attempt attempt(errand.job, errand.attempt);
    if (errand.programs.empty()) {
      wanted_prologs_.erase(attempt);
    } else if (wanted_prologs_.insert(attempt).second) {
      prologs_.Post([this, errand = std::move(errand)] { RunProlog(errand); });
    }
    return;
  }
  if (waiting_ >= kMaxWaiting)
    return log::Error("{} is skipped, since too many runs wait", KeyOf(errand.kind));
  ++waiting_;
  Workers& workers = errand.kind == Kind::kEpilog    ? epilogs_
                     : errand.kind == Kind::kTrigger ? triggers_
                                                     : completions_;
  workers.Post([this, errand = std::move(errand)] {
    --waiting_;
    const Status done = CarryOut(errand, [this] { return IsOutOfTime(); });
    if (done.ok()) return;
    log::Error("{}{}", errand.job == JobId{} ? "" : fmt::format("job {}: ", errand.job),
               done.refusal().ToString());
  });
}

void ErrandRunner::RunProlog(const core::Errand& errand) {
  const Attempt attempt(errand.job, errand.attempt);
  Status outcome = CarryOut(errand, [&] { return !IsWanted(attempt); });
  {
    const std::lock_guard lock(mutex_);
    wanted_prologs_.erase(attempt);
  }
  if (stop_time_.load() == Time::max()) prolog_ended_(errand.job, errand.attempt, outcome);
}

bool ErrandRunner::IsWanted(Attempt attempt) {
  const std::lock_guard lock(mutex_);
  return stop_time_.load() == Time::max() && wanted_prologs_.contains(attempt);
}

bool ErrandRunner::IsOutOfTime() const { return WallClock() >= stop_time_.load(); }

void ErrandRunner::Stop() {
  stop_time_ = std::min(stop_time_.load(), WallClock() + kLastChance);
  for (Workers* workers : {&prologs_, &epilogs_, &triggers_, &completions_}) workers->Drain();
}

}  // namespace sluice::rpc
