#include "noded/shepherd/children.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <filesystem>
#include <set>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/task_hooks.h"

namespace sluice::node {
namespace {

constexpr std::string_view kLoginMarker = "sluice-login-environment-follows";

Status Redirect(int stream, const std::string& path, int flags) {
  ASSIGN_OR_RETURN(const Fd file, OpenStream(path, flags));
  return dup2(file.get(), stream) < 0 ? SystemFailure("cannot open " + path) : Status();
}

Status OpenStreams(const Plan::Batch& batch) {
  const int flags = OutputFlags(batch.append());
  RETURN_IF_REFUSED(Redirect(STDIN_FILENO, batch.stdin_path(), O_RDONLY));
  RETURN_IF_REFUSED(Redirect(STDOUT_FILENO, batch.stdout_path(), flags));
  if (batch.stderr_path() != batch.stdout_path()) {
    return Redirect(STDERR_FILENO, batch.stderr_path(), flags);
  }
  dup2(STDOUT_FILENO, STDERR_FILENO);
  return {};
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

Environment BatchEnvironment(const Plan::Batch& batch, pid_t script) {
  Environment environment(batch.environment());
  environment.Put(fmt::format("SLURM_TASK_PID={}", script));
  return environment;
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

  Environment environment = BatchEnvironment(batch, getpid());
  ProvideTmpDir(environment);
  BindTo(batch.cpus());
  RunTaskPrologs(batch.task_prologs(), environment);
  Strings arguments = {script_path};
  arguments.insert(arguments.end(), batch.arguments().begin(), batch.arguments().end());
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment.entries());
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

void RunScriptEpilogs(const Plan& plan, pid_t script) {
  const Plan::Batch& batch = plan.batch();
  RunTaskEpilogs(plan.owner(), batch.task_epilogs(), batch.work_dir(),
                 BatchEnvironment(batch, script));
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

void WriteNotice(const Plan& plan, const Strings& lines) {
  Detach();
  if (!BecomeOwner(plan.owner()).ok()) _exit(EXIT_FAILURE);
  const int file =
      open(plan.batch().stderr_path().c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
  for (const std::string& line : lines) PrintError(file, line);
  _exit(EXIT_SUCCESS);
}

void WriteCancellation(const Plan& plan, std::string_view cause) {
  WriteNotice(plan, {Cancellation(fmt::format("JOB {}", plan.job_id()), plan.node(), cause)});
}

void RemoveAsOwner(const Plan::Owner& owner, const std::string& path) {
  Detach();
  std::error_code ignored;
  if (BecomeOwner(owner).ok()) std::filesystem::remove_all(path, ignored);
  _exit(EXIT_SUCCESS);
}

}  // namespace sluice::node
