#include "noded/shepherd/unkillable.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/process_table.h"

namespace sluice::node {
namespace {

constexpr Span kProgramPatience = std::chrono::minutes{5};

// A command's name is its user's choice, and this ends up on an operator's terminal.
std::string Printable(const std::string& path) {
  const Result<std::string> text = ReadFile(path);
  std::string shown(text.ok() ? Trim(*text) : "");
  std::ranges::replace_if(
      shown, [](char each) { return each < ' ' || each > '~'; }, '?');
  return shown;
}

// Of the threads, one that sleeps uninterruptibly if there is any.
std::optional<std::string> Describe(const std::vector<pid_t>& survivors) {
  std::optional<std::string> found;
  for (const pid_t pid : survivors) {
    for (const std::string& thread : Subfolders(fmt::format("/proc/{}/task", pid))) {
      const std::string folder = fmt::format("/proc/{}/task/{}", pid, thread);
      const std::string stat = Printable(folder + "/stat");
      const size_t end = stat.rfind(") ");
      if (end == std::string::npos) continue;
      const char state = stat[end + 2];
      if (found && state != 'D') continue;
      const std::string channel = Printable(folder + "/wchan");
      found = fmt::format("pid {} ({}) in state {} at {}", pid, Printable(folder + "/comm"), state,
                          channel.empty() || channel == "0" ? "no known wait channel" : channel);
      if (state == 'D') return found;
    }
  }
  return found;
}

void RunProgram(const Plan& plan, const std::string& step, const Waiter& wait) {
  const std::string& program = plan.unkillable_program();
  const pid_t pid = program.empty() ? -1 : fork();
  if (pid == 0) {
    Detach();
    Exec(program, {program},
         {fmt::format("SLURM_JOB_ID={}", plan.job_id()),
          fmt::format("SLURM_JOBID={}", plan.job_id()), "SLURM_STEP_ID=" + step,
          "SLURM_STEPID=" + step, "SLURMD_NODENAME=" + plan.node()});
    _exit(kCannotRun);
  }
  // The waiter reaps it.
  if (pid > 0 && !wait([&] { return kill(pid, 0) != 0; }, kProgramPatience)) kill(-pid, SIGKILL);
}

}  // namespace

Waiter WithVigil(const Plan& plan, Waiter wait, Vigil vigil) {
  auto due = Clock::now() + OrForever(plan.unkillable_seconds());
  return [&plan, wait = std::move(wait), vigil = std::move(vigil), due](
             const std::function<bool()>& done, Span patience) mutable {
    if (wait(done, patience)) return true;
    if (Clock::now() < due) return false;
    if (const std::optional<std::string> stuck = Describe(vigil.survivors())) {
      due += kForever;
      if (vigil.complain(*stuck)) RunProgram(plan, vigil.step, wait);
    }
    return done();
  };
}

}  // namespace sluice::node
