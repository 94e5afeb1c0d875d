#include "noded/shepherd/task.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "common/base/strings.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/task_hooks.h"

namespace sluice::node {
namespace {

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";

void Require(const Status& status) {
  if (status.ok()) return;
  PrintError(STDERR_FILENO, status.refusal().message());
  _exit(EXIT_FAILURE);
}

bool IsProgram(const std::string& path) {
  struct stat info {};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && access(path.c_str(), X_OK) == 0;
}

// As srun's manual has it: along PATH, and then in the working directory.
std::string Locate(const std::string& name, const Environment& environment,
                   const std::string& work_dir) {
  if (name.starts_with('/')) return name;
  const auto anchored = [&](std::string_view path) {
    return path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", work_dir, path);
  };
  if (name.find('/') != std::string::npos) return anchored(name);
  for (const std::string_view folder : Split(environment.Get("PATH").value_or(kDefaultPath), ':')) {
    std::string path = anchored(folder.empty() ? name : fmt::format("{}/{}", folder, name));
    if (IsProgram(path)) return path;
  }
  return IsProgram(anchored(name)) ? anchored(name) : name;
}

void PrintReport(std::string report) {
  if (const size_t gap = report.find("{}"); gap != std::string::npos)
    report.replace(gap, 2, fmt::to_string(getpid()));
  (void)WriteAll(STDERR_FILENO, report);
}

}  // namespace

Environment TaskEnvironment(const StepPlan& step, int index, pid_t pid, Environment environment) {
  environment.PutAll(step.tasks(index).environment());
  environment.Put(fmt::format("SLURM_TASK_PID={}", pid));
  return environment;
}

void ExecTask(const Plan::Owner& owner, const StepPlan& step, int index, const TaskStreams& streams,
              const Fd& pmi_socket, Environment environment) {
  const LaunchTasks& launch = step.launch();
  const StepPlan::Task& task = step.tasks(index);
  std::vector<int> fds = {streams[0].get(), streams[1].get(), streams[2].get()};
  if (pmi_socket.valid()) {
    environment.Put(fmt::format("PMI_FD={}", fds.size()));
    fds.push_back(pmi_socket.get());
  }
  KeepOnly(fds);
  BeginSession();
  Require(BecomeOwner(owner));
  // Only now, since a change of user clears it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (task.streams(STDIN_FILENO).route() == StepPlan::Stream::TERMINAL)
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  umask(launch.umask());
  BindTo(task.cpus());
  PrintReport(task.report());
  Require(EnterWorkDir(launch.work_dir()));
  ProvideTmpDir(environment);
  RunTaskPrologs(step.prologs(), environment);

  const auto& words = launch.programs(launch.programs_size() == 1 ? 0 : index).arguments();
  Strings arguments(words.begin(), words.end());
  arguments[0] = Locate(arguments[0], environment, launch.work_dir());
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment.entries());
  // Last, since a limit may leave no room for the work above.
  ApplyLimits(launch);
  execve(argv[0], argv.data(), envp.data());
  const int error = errno;
  PrintError(STDERR_FILENO, fmt::format("execve(): {}: {}", arguments[0], std::strerror(error)));
  _exit(error);
}

}  // namespace sluice::node
