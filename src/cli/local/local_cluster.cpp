#include "cli/local/local_cluster.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

#include "cli/local/local_files.h"
#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/config/settings.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration kPatience{60};

constexpr std::string_view kUsage = R"(Usage: sluice up | sluice down
Starts or stops a cluster of this one machine. Its configuration, queue and
history stay in {}, or in $SLUICE_HOME if that is set.
)";

bool Eventually(const std::function<bool()>& done) {
  const auto give_up = std::chrono::steady_clock::now() + kPatience;
  for (; !done(); std::this_thread::sleep_for(std::chrono::milliseconds{10})) {
    if (std::chrono::steady_clock::now() > give_up) return false;
  }
  return true;
}

// The daemon that holds a pid file, or 0. Asking the lock is proof against a stale number.
pid_t HolderOf(const fs::path& pid_file) {
  const Fd file(open(pid_file.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  const bool held = fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  return held && lock.l_pid > 0 ? lock.l_pid : 0;
}

class LocalCluster {
 public:
  LocalCluster() {
    std::error_code unknown;
    folder_ = fs::absolute(LocalClusterFolder(), unknown).lexically_normal();
    prefix_ = fs::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
  }

  Status Up() const {
    // Root's cluster serves all users.
    umask(022);
    std::error_code error;
    fs::create_directories(folder_ / "state", error);
    if (error) return Failure("{}: {}", folder_.string(), error.message());
    const Fd turn = TakeTurn();

    const bool controller_runs = HolderOf(folder_ / "sluicectld.pid") != 0;
    if (!controller_runs) {
      // It would go on dialling the old port.
      RETURN_IF_REFUSED(Stop("sluiced"));
      ASSIGN_OR_RETURN(const std::string hardware, Run("sbin", {"sluiced", "-C"}));
      RETURN_IF_REFUSED(WriteLocalFiles(folder_, SplitOnce(hardware, '\n').first));
    }
    Status started = controller_runs ? Status() : Start("sluicectld");
    if (started.ok() && HolderOf(folder_ / "sluiced.pid") == 0) started = Start("sluiced");
    if (started.ok()) started = AwaitNode();
    if (!started.ok() && !controller_runs) RETURN_IF_REFUSED(StopBoth());
    RETURN_IF_REFUSED(std::move(started));

    fmt::print("The cluster is up; its files are in {}.\n", folder_.string());
    const Result<std::string> found = FindConfigFile();
    if (!found.ok() || !fs::equivalent(*found, ConfigFile(), error)) {
      fmt::print("To use it: export SLURM_CONF='{}'\n", ConfigFile());
    }
    return {};
  }

  Status Down() const {
    const Fd turn = TakeTurn();
    const bool controller_runs = HolderOf(folder_ / "sluicectld.pid") != 0;
    if (!controller_runs && HolderOf(folder_ / "sluiced.pid") == 0) {
      fmt::print("No cluster is up in {}.\n", folder_.string());
      return {};
    }
    const Result<std::string> running =
        controller_runs ? Run("bin", {"squeue", "-h", "-t", "R,S", "-o", "%i"}) : std::string();
    RETURN_IF_REFUSED(StopBoth());
    fmt::print("The cluster is down; its state stays in {}.\n", folder_.string());
    if (running.ok() && !running->empty()) {
      fmt::print("These jobs run on, and the next `sluice up` records their ends: {}\n",
                 Join(SplitList(*running, '\n'), " "));
    }
    return {};
  }

 private:
  std::string ConfigFile() const { return folder_ / "slurm.conf"; }

  // One `up` or `down` at a time.
  Fd TakeTurn() const {
    Fd lock(open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    flock(lock.get(), LOCK_EX);
    return lock;
  }

  // Runs one of the installed programs on this cluster, and returns its standard output.
  Result<std::string> Run(std::string_view place, std::vector<std::string> words) const {
    const std::string program = prefix_ / place / words[0];
    int ends[2];
    if (access(program.c_str(), X_OK) != 0 || pipe2(ends, O_CLOEXEC) != 0)
      return SystemFailure(program);
    const Fd reader(ends[0]);
    Fd writer(ends[1]);
    const pid_t pid = fork();
    if (pid < 0) return SystemFailure("fork");
    if (pid == 0) {
      // Variables such as SQUEUE_USERS would change the answers.
      const char* const zone = std::getenv("TZ");
      std::string variables[] = {"SLURM_CONF=" + ConfigFile(), "PATH=/usr/local/bin:/usr/bin:/bin",
                                 fmt::format("TZ={}", zone == nullptr ? "" : zone)};
      char* const environment[] = {variables[0].data(), variables[1].data(),
                                   zone == nullptr ? nullptr : variables[2].data(), nullptr};
      std::vector<char*> arguments(words.size() + 1);
      for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
      dup2(writer.get(), STDOUT_FILENO);
      closefrom(STDERR_FILENO + 1);
      if (chdir("/") == 0) execve(program.c_str(), arguments.data(), environment);
      _exit(EXIT_FAILURE);
    }
    writer.Reset();
    Result<std::string> output = ReadAll(reader.get());
    int status = 0;
    if (waitpid(pid, &status, 0) < 0 || status != 0) return Failure("{} failed", words[0]);
    return output;
  }

  Status Start(const std::string& daemon) const {
    RETURN_IF_REFUSED(Run("sbin", {daemon}));
    return {};
  }

  Status AwaitNode() const {
    Result<std::string> states = std::string();
    const bool settled = Eventually([&] {
      states = Run("bin", {"sinfo", "-h", "-N", "-o", "%t"});
      return !states.ok() ||
             !(states->starts_with("unk") || states->find('*') != std::string::npos);
    });
    if (settled && states.ok()) return {};
    return Failure("the node did not join").Hint("the logs in {} say why", folder_.string());
  }

  Status Stop(const std::string& daemon) const {
    const fs::path pid_file = folder_ / (daemon + ".pid");
    const pid_t pid = HolderOf(pid_file);
    if (pid == 0) return {};
    if (kill(pid, SIGTERM) != 0) return SystemFailure("cannot stop " + daemon);
    if (Eventually([&] { return HolderOf(pid_file) != pid; })) return {};
    return Failure("{}, process {}, does not stop", daemon, pid);
  }

  Status StopBoth() const {
    RETURN_IF_REFUSED(Stop("sluicectld"));
    return Stop("sluiced");
  }

  fs::path folder_;
  fs::path prefix_;
};

int RunVerb(int argc, char** argv, Status (LocalCluster::*verb)() const) {
  if (argc > 1) {
    const bool asked = argv[1] == std::string_view("--help") || argv[1] == std::string_view("-h");
    fmt::print(asked ? stdout : stderr, kUsage, LocalClusterFolder());
    return asked ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  const Status done = (LocalCluster().*verb)();
  if (done.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "sluice: error: {}\n", done.refusal().message());
  for (const std::string& hint : done.refusal().hints())
    fmt::print(stderr, "sluice: hint: {}\n", hint);
  return EXIT_FAILURE;
}

}  // namespace

int RunUp(int argc, char** argv) { return RunVerb(argc, argv, &LocalCluster::Up); }
int RunDown(int argc, char** argv) { return RunVerb(argc, argv, &LocalCluster::Down); }

}  // namespace sluice::cli
