#include "noded/shepherd/as_owner.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>

namespace sluice::node {
namespace {

std::string LocalTime(time_t seconds) {
  tm parts{};
  char text[32];
  return {text, strftime(text, sizeof text, "%FT%T", localtime_r(&seconds, &parts))};
}

bool MakeParents(const std::string& path) {
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    if (mkdir(path.substr(0, slash).c_str(), 0777) != 0 && errno != EEXIST) return false;
  }
  return true;
}

}  // namespace

void KeepOnly(std::vector<int> fds) {
  const int count = static_cast<int>(fds.size());
  // Out of the way first, since one may have the number that another is to get.
  for (int& fd : fds) {
    if (fd >= 0 && fd < count && (fd = fcntl(fd, F_DUPFD, count)) < 0) _exit(kCannotRun);
  }
  for (int number = 0; number < count; ++number) {
    if (fds[number] >= 0) dup2(fds[number], number);
  }
  closefrom(count);
}

void BeginSession() {
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void Detach(int kept) {
  KeepOnly({-1, -1, -1, kept});
  fcntl(kKeptFd, F_SETFD, FD_CLOEXEC);
  BeginSession();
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

int OutputFlags(bool append) { return O_WRONLY | O_CREAT | O_APPEND | (append ? 0 : O_TRUNC); }

Result<Fd> OpenStream(const std::string& path, int flags) {
  flags |= O_NOCTTY;
  Fd file(open(path.c_str(), flags, 0666));
  if (!file.valid() && errno == ENOENT && (flags & O_CREAT) != 0 && MakeParents(path)) {
    file.Reset(open(path.c_str(), flags, 0666));
  }
  if (!file.valid()) return SystemFailure("cannot open " + path);
  return file;
}

Status EnterWorkDir(const std::string& folder) {
  if (chdir(folder.c_str()) == 0) return {};
  PrintError(STDERR_FILENO, fmt::format("couldn't chdir to `{}': {}: going to /tmp instead", folder,
                                        std::strerror(errno)));
  return chdir("/tmp") == 0 ? Status() : SystemFailure("cannot enter /tmp");
}

void ProvideTmpDir(Environment& environment) {
  if (const std::optional<std::string_view> value = environment.Get("TMPDIR")) {
    const std::string folder(*value);
    if ((mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST) &&
        access(folder.c_str(), W_OK | X_OK) == 0) {
      return;
    }
    PrintError(STDERR_FILENO,
               fmt::format("Unable to create TMPDIR [{}]: {}", folder, std::strerror(errno)));
    PrintError(STDERR_FILENO, "Setting TMPDIR to /tmp");
  }
  environment.Put("TMPDIR=/tmp");
}

void BindTo(const google::protobuf::RepeatedField<uint32_t>& cpus, pid_t pid) {
  if (cpus.empty()) return;
  std::vector<cpu_set_t> mask(*std::max_element(cpus.begin(), cpus.end()) / CPU_SETSIZE + 1);
  const size_t size = mask.size() * sizeof(cpu_set_t);
  for (const uint32_t cpu : cpus) CPU_SET_S(cpu, size, mask.data());
  if (sched_setaffinity(pid, size, mask.data()) != 0)
    PrintError(STDERR_FILENO, fmt::format("cannot bind to CPUs: {}", std::strerror(errno)));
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

std::string ErrorLine(std::string_view text) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("[{}.{:03}] error: {}\n", LocalTime(now.tv_sec), now.tv_nsec / 1'000'000,
                     text);
}

void PrintError(int fd, std::string_view text) { (void)WriteAll(fd, ErrorLine(text)); }

std::string Cancellation(std::string_view what, std::string_view node, std::string_view cause) {
  return fmt::format("*** {} ON {} CANCELLED AT {} {} ***", what, node, LocalTime(time(nullptr)),
                     cause);
}

}  // namespace sluice::node
