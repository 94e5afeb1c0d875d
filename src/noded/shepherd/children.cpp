#include "noded/shepherd/children.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <ctime>
#include <set>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kLoginMarker = "sluice-login-environment-follows";
constexpr int kCannotRun = 127;

constexpr int kKeptFd = STDERR_FILENO + 1;

// A session of its own, and nothing of the shepherd's but `kept`, which becomes kKeptFd. A child
// that hung on a file with the shepherd's socket open would hide the shepherd's death.
void Detach(int kept = STDIN_FILENO) {
  dup3(kept, kKeptFd, O_CLOEXEC);
  closefrom(kKeptFd + 1);
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

Status BecomeOwner(const Plan::Owner& owner) {
  if (geteuid() != 0) {
    if (geteuid() == owner.uid()) return {};
    return Failure("the node's daemon is not root, so it cannot run a job of {}", owner.name());
  }
  // To the kernel, -1 means that the id is to stay as it is.
  if (owner.uid() == static_cast<uid_t>(-1) || owner.gid() == static_cast<gid_t>(-1)) {
    return Failure("the job has no valid owner");
  }
  if (setgroups(owner.groups_size(), owner.groups().data()) != 0 || setgid(owner.gid()) != 0 ||
      setuid(owner.uid()) != 0) {
    return SystemFailure(fmt::format("cannot become user {}", owner.name()));
  }
  return {};
}

std::vector<char*> Pointers(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void Exec(const std::string& program, const Strings& arguments, const Strings& environment) {
  execve(program.c_str(), Pointers(arguments).data(), Pointers(environment).data());
}

std::string LocalTime(time_t seconds) {
  tm parts{};
  char text[32];
  return {text, strftime(text, sizeof text, "%FT%T", localtime_r(&seconds, &parts))};
}

void PrintError(int fd, std::string_view text) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::string line =
      fmt::format("[{}.{:03}] error: {}\n", LocalTime(now.tv_sec), now.tv_nsec / 1'000'000, text);
  (void)WriteAll(fd, line);
}

bool MakeParents(const std::string& path) {
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    if (mkdir(path.substr(0, slash).c_str(), 0777) != 0 && errno != EEXIST) return false;
  }
  return true;
}

Status Redirect(int stream, const std::string& path, int flags) {
  flags |= O_NOCTTY;
  Fd file(open(path.c_str(), flags, 0666));
  if (!file.valid() && errno == ENOENT && (flags & O_CREAT) != 0 && MakeParents(path)) {
    file.Reset(open(path.c_str(), flags, 0666));
  }
  if (!file.valid() || dup2(file.get(), stream) < 0) return SystemFailure("cannot open " + path);
  return {};
}

Status OpenStreams(const Plan::Batch& batch) {
  // Every writer appends, so that a notice or another task of an array overwrites nothing.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | (batch.append() ? 0 : O_TRUNC);
  RETURN_IF_REFUSED(Redirect(STDIN_FILENO, batch.stdin_path(), O_RDONLY));
  RETURN_IF_REFUSED(Redirect(STDOUT_FILENO, batch.stdout_path(), flags));
  if (batch.stderr_path() != batch.stdout_path()) {
    return Redirect(STDERR_FILENO, batch.stderr_path(), flags);
  }
  dup2(STDOUT_FILENO, STDERR_FILENO);
  return {};
}

Status EnterWorkDir(const std::string& folder) {
  if (chdir(folder.c_str()) == 0) return {};
  PrintError(STDERR_FILENO, fmt::format("couldn't chdir to `{}': {}: going to /tmp instead", folder,
                                        std::strerror(errno)));
  return chdir("/tmp") == 0 ? Status() : SystemFailure("cannot enter /tmp");
}

// The submitter's TMPDIR need not exist on this node.
void ProvideTmpDir(Strings& environment) {
  constexpr std::string_view kName = "TMPDIR=";
  const auto entry = std::ranges::find_if(
      environment, [&](const std::string& variable) { return variable.starts_with(kName); });
  if (entry != environment.end()) {
    const std::string folder = entry->substr(kName.size());
    if ((mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST) &&
        access(folder.c_str(), W_OK | X_OK) == 0) {
      return;
    }
    PrintError(STDERR_FILENO,
               fmt::format("Unable to create TMPDIR [{}]: {}", folder, std::strerror(errno)));
    PrintError(STDERR_FILENO, "Setting TMPDIR to /tmp");
    environment.erase(entry);
  }
  environment.emplace_back("TMPDIR=/tmp");
}

void ApplyLimits(const Plan::Batch& batch) {
  if (batch.has_nice()) setpriority(PRIO_PROCESS, 0, batch.nice());
  for (const Plan::Limit& wanted : batch.limits()) {
    const auto resource = static_cast<__rlimit_resource>(wanted.resource());
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = std::min<rlim_t>(wanted.value(), limit.rlim_max);
    setrlimit(resource, &limit);
  }
}

void Require(const Status& status, Progress::Fault fault) {
  if (status.ok()) return;
  Progress progress;
  progress.set_fault(fault);
  // Short enough for the pipe to take it at once.
  progress.set_detail(status.refusal().message().substr(0, PIPE_BUF - 16));
  (void)WriteAll(kKeptFd, progress.SerializeAsString());
  _exit(EXIT_FAILURE);
}

Strings BareLogin(const Plan::Owner& owner) {
  return {"HOME=" + owner.home(), "LOGNAME=" + owner.name(), "USER=" + owner.name(),
          "SHELL=" + owner.shell(), "PATH=/usr/local/bin:/usr/bin:/bin"};
}

}  // namespace

void ExecScript(const Plan& plan, const std::string& script_path, int faults) {
  const Plan::Batch& batch = plan.batch();
  Detach(faults);
  Require(BecomeOwner(plan.owner()), Progress::LAUNCH);
  umask(batch.umask());
  Require(OpenStreams(batch), Progress::JOB_FILES);
  Require(EnterWorkDir(batch.work_dir()), Progress::JOB_FILES);
  if (access(script_path.c_str(), X_OK) != 0) {
    Require(SystemFailure("cannot run " + script_path), Progress::LAUNCH);
  }

  Strings environment(batch.environment().begin(), batch.environment().end());
  environment.push_back(fmt::format("SLURM_TASK_PID={}", getpid()));
  ProvideTmpDir(environment);
  Strings arguments = {script_path};
  arguments.insert(arguments.end(), batch.arguments().begin(), batch.arguments().end());
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  // Last, since a limit may leave no room for the work above.
  ApplyLimits(batch);
  execve(script_path.c_str(), argv.data(), envp.data());

  const int error = errno;
  const std::string_view first_line = SplitOnce(batch.script(), '\n').first;
  const std::string what = error == ENOENT && first_line.starts_with("#!")
                               ? fmt::format("bad interpreter({})", Trim(first_line.substr(2)))
                               : script_path;
  PrintError(STDERR_FILENO, fmt::format("execve(): {}: {}", what, std::strerror(error)));
  _exit(error);
}

void ExecLoginShell(const Plan::Owner& owner, int output) {
  Detach(output);
  if (BecomeOwner(owner).ok() && dup2(kKeptFd, STDOUT_FILENO) >= 0 &&
      (chdir(owner.home().c_str()) == 0 || chdir("/") == 0)) {
    // A dash before its name makes any shell a login shell. The marker ends what a profile prints.
    const std::string shell = owner.shell().empty() ? "/bin/sh" : owner.shell();
    Exec(shell,
         {"-" + shell.substr(shell.rfind('/') + 1), "-c",
          fmt::format("/bin/echo {}; /usr/bin/env -0", kLoginMarker)},
         BareLogin(owner));
  }
  _exit(kCannotRun);
}

void AddLoginVariables(std::string_view output, Plan& plan) {
  const size_t marker = output.find(fmt::format("{}\n", kLoginMarker));
  std::vector<std::string_view> variables;
  if (marker != std::string_view::npos) {
    variables = Split(output.substr(marker + kLoginMarker.size() + 1), '\0');
    // What follows the last NUL is not from env.
    variables.pop_back();
  }
  // These serve a user whose shell refuses logins.
  const Strings bare = BareLogin(plan.owner());
  variables.insert(variables.end(), bare.begin(), bare.end());

  std::set<std::string, std::less<>> taken = {"_", "PWD", "OLDPWD", "SHLVL"};
  for (const std::string& variable : plan.batch().environment()) {
    taken.emplace(SplitOnce(variable, '=').first);
  }
  for (const std::string_view variable : variables) {
    const auto [name, value] = SplitOnce(variable, '=');
    if (value && taken.emplace(name).second)
      plan.mutable_batch()->add_environment(std::string(variable));
  }
}

void ExecHook(const Plan& plan, const std::string& program, const Strings& more_variables) {
  Detach();
  if (!plan.hook_lock().empty()) {
    // A record lock lasts through exec, and does not pass to what the hook leaves running.
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    fcntl(open(plan.hook_lock().c_str(), O_WRONLY | O_CREAT, 0600), F_SETLKW, &lock);
  }
  Strings environment(plan.hook_environment().begin(), plan.hook_environment().end());
  environment.insert(environment.end(), more_variables.begin(), more_variables.end());
  Exec(program, {program}, environment);
  _exit(kCannotRun);
}

void WriteNotice(const Plan& plan, std::string_view text) {
  Detach();
  if (!BecomeOwner(plan.owner()).ok()) _exit(EXIT_FAILURE);
  PrintError(open(plan.batch().stderr_path().c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY),
             text);
  _exit(EXIT_SUCCESS);
}

void WriteCancellation(const Plan& plan, std::string_view cause) {
  WriteNotice(plan, fmt::format("*** JOB {} ON {} CANCELLED AT {} {} ***", plan.job_id(),
                                plan.node(), LocalTime(time(nullptr)), cause));
}

}  // namespace sluice::node
