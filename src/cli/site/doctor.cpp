// sluice doctor: whether this host can take its part in the cluster.
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "cli/site/site_commands.h"
#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/config/review.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::cli {
namespace {

constexpr Method<v1::Empty, v1::Statistics> kAskTheTime{"/sluice.v1.Site/GetStatistics",
                                                        Retry::kSafe};
constexpr Duration kLongestWait{3};
constexpr int64_t kHarmlessSkewSeconds = 5;

struct Choices {
  std::string node;
};

constexpr Option<Choices> kOptions[] = {
    {"node", 'N', "NAME", "", "the node that this host is, if it has another name",
     Store<&Choices::node>},
};

struct Diagnosis {
  enum class Grade : uint8_t { kOk, kSkipped, kWarning, kError };

  Grade grade;
  std::string text;
  std::string fix;
};

using enum Diagnosis::Grade;

std::string HintsOf(const Refusal& refusal) {
  return refusal.hints().empty() ? refusal.message() : Join(refusal.hints(), "; ");
}

Diagnosis ExamineFile(const conf::Review& review, const std::string& path) {
  if (review.errors.empty()) return {kOk, path};
  const conf::Finding& first = review.errors.front();
  return {kError, fmt::format("{} line {}: {}", first.file, first.line, first.message),
          first.fix + "; `sluice check-config` lists all"};
}

bool IsRejected(const Status& answer) {
  return !answer.ok() && answer.refusal().error() == Error::kAuthentication;
}

bool BlamesClock(const Status& answer) {
  return IsRejected(answer) && HintsOf(answer.refusal()).find("clocks") != std::string::npos;
}

Diagnosis ExamineKey(const Settings& settings, const Status& answer) {
  const bool munge = settings.auth_type == AuthType::kMunge;
  const std::string path = conf::Beside(settings.path, "slurm.key");
  if (struct stat info{};
      !munge && stat(path.c_str(), &info) == 0 && (info.st_mode & (S_IRWXO | S_IWGRP)) != 0) {
    return {kError, "other users have access to " + path, "chmod 600 " + path};
  }
  if (const auto signature = SignRequest(settings, kPing.path, ""); !signature.ok()) {
    return {kError, HintsOf(signature.refusal()),
            munge ? "start munged" : "start sluiced, which needs " + path};
  }
  if (answer.ok()) return {kOk, "the controller accepts this host's credentials"};
  if (!IsRejected(answer) || BlamesClock(answer))
    return {kSkipped, "this host can sign, but the controller has not confirmed the key"};
  return {kError, HintsOf(answer.refusal()),
          munge ? "copy the controller's munge key here, and restart munged"
                : "copy the controller's slurm.key here, and restart sluiced"};
}

Diagnosis ExamineController(const Settings& settings, const ControllerHost& host,
                            const Status& answer) {
  const std::string place = fmt::format("{} port {}", host.address, settings.slurmctld_port);
  if (answer.ok() || IsRejected(answer)) return {kOk, place + " answers"};
  return {kError, fmt::format("{}: {}", place, answer.refusal().message()),
          "start sluicectld there, and open the port to this host"};
}

Diagnosis ExamineClock(Client& client, const Status& answer) {
  const std::string fix = "run NTP on both hosts";
  if (BlamesClock(answer)) return {kError, HintsOf(answer.refusal()), fix};
  if (!answer.ok()) return {kSkipped, "there is no time from the controller"};
  const Result<v1::Statistics> there = client.Call(kAskTheTime, {});
  if (!there.ok()) return {kSkipped, there.refusal().message()};
  const int64_t ahead = ToUnix(WallClock()) - there->now();
  if (std::abs(ahead) <= kHarmlessSkewSeconds) return {kOk, "agrees with the controller's"};
  return {
      kWarning,
      fmt::format("{} s {} the controller's", std::abs(ahead), ahead > 0 ? "ahead of" : "behind"),
      fix};
}

Diagnosis ExamineCgroups(const Config& config) {
  if (!config.cgroup.enabled || config.settings.slurmd_parameters.Has("no_cgroups"))
    return {kSkipped, "turned off in the configuration"};
  const std::string fix = "boot with systemd.unified_cgroup_hierarchy=1";
  for (const std::string top : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    const Result<std::string> offered = ReadFile(top + "/cgroup.controllers");
    if (!offered.ok()) continue;
    if (geteuid() == 0 && access(top.c_str(), W_OK) != 0)
      return {kWarning, top + " is read-only, so jobs get no cgroups", "mount it writable"};
    std::vector<std::string_view> lacking = {"cpuset", "memory", "pids"};
    for (const std::string_view name : SplitList(Trim(*offered), ' ')) std::erase(lacking, name);
    if (lacking.empty()) return {kOk, "v2, with cpuset, memory and pids"};
    return {kWarning,
            fmt::format("v2 lacks {}: jobs are contained, but the kernel does not limit them",
                        Join(lacking, ", ")),
            fix};
  }
  return {kWarning, "v2 is not mounted, so jobs get no cgroups", fix};
}

// The line of `sluiced -C`. This program does without hwloc, which would slow every command down.
Result<std::string> DetectedLine(const Settings& settings) {
  std::error_code unknown;
  std::vector<std::string> words = {
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path() /
          "sbin/sluiced",
      "-C", "-f", settings.path};
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return SystemFailure("pipe");
  const Fd reader(ends[0]);
  Fd writer(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, words[0].c_str(), &actions, nullptr, ArgumentVector(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) return SystemFailure(words[0]);
  writer.Reset();
  const Result<std::string> output = ReadAll(reader.get());
  int status = 0;
  if (waitpid(pid, &status, 0) < 0 || status != 0 || !output.ok())
    return Failure("sluiced -C failed");
  return std::string(SplitOnce(*output, '\n').first);
}

Diagnosis ExamineHardware(const Settings& settings, const NodeConfig& node) {
  for (const GresConfig& gres : node.gres) {
    for (const std::string& unit : gres.files) {
      for (const std::string_view file : SplitList(unit)) {
        if (access(std::string(file).c_str(), F_OK) == 0) continue;
        return {kError, fmt::format("{} lacks the device {}", node.name, file),
                "load its driver, or correct gres.conf"};
      }
    }
  }
  if (settings.slurmd_parameters.Has("config_overrides"))
    return {kSkipped, "config_overrides takes the file's word for it"};
  const Result<std::string> line = DetectedLine(settings);
  if (!line.ok()) return {kError, line.refusal().message(), "install sluiced on this node"};
  std::string list = *line;
  std::ranges::replace(list, ' ', ',');
  const Parameters found(list);
  const int64_t cpus = found.Number("CPUs", 0);
  const int64_t memory = found.Number("RealMemory", 0);
  const std::string text =
      fmt::format("{} has {} CPUs and {} MB, and is configured with {} and {}", node.name, cpus,
                  memory, node.hardware.cpus(), node.hardware.memory());
  const std::string fix =
      fmt::format("write NodeName={} {}", node.name, SplitOnce(*line, ' ').second.value_or(""));
  const int64_t percent = settings.slurmctld_parameters.Number("node_reg_mem_percent", 100);
  if (cpus < node.hardware.cpus() || memory * 100 < node.hardware.memory() * percent)
    return {kError, text, fix};
  const int64_t cores = found.Number("SocketsPerBoard", 0) * found.Number("CoresPerSocket", 0);
  return cores > node.hardware.cpus() ? Diagnosis{kWarning, text, fix} : Diagnosis{kOk, text};
}

const NodeConfig* OwnNode(const Config& config, std::string_view wanted) {
  utsname names{};
  uname(&names);
  const std::string_view host = names.nodename;
  const auto node = std::ranges::find_if(config.nodes, [&](const NodeConfig& each) {
    if (!wanted.empty()) return each.name == wanted;
    return each.hostname == host || each.hostname == SplitOnce(host, '.').first ||
           each.name == SplitOnce(host, '.').first || each.hostname == "localhost";
  });
  return node == config.nodes.end() ? nullptr : &*node;
}

}  // namespace

Verdict Doctor(Words words, Client& client) {
  Choices choices;
  const OptionTable<Choices> table({.synopsis = "doctor [OPTION...]", .help_letter = 'h'},
                                   kOptions);
  RETURN_IF_REFUSED(table.Parse(words, choices));
  bool sick = false;
  const auto report = [&sick](std::string_view subject, const Diagnosis& diagnosis) {
    constexpr std::string_view kGrades[] = {"ok", "skipped", "warning", "error"};
    PrintLine("{:11} {:8} {}", subject, kGrades[static_cast<size_t>(diagnosis.grade)],
              diagnosis.text);
    if (!diagnosis.fix.empty()) PrintLine("{:20} fix: {}", "", diagnosis.fix);
    sick |= diagnosis.grade == kError;
  };

  ASSIGN_OR_RETURN(const std::string path, FindConfigFile());
  const conf::Review review = conf::ReviewConfig({}, path);
  const NodeConfig* const node = OwnNode(review.config, choices.node);
  if (node == nullptr && !choices.node.empty() && review.errors.empty())
    return Verdict::Error("{} has no node named {}", path, choices.node);
  report("config", ExamineFile(review, path));
  const Result<const Settings*> loaded = client.settings();
  if (!loaded.ok()) return Verdict::Exit(1);
  const Settings& settings = **loaded;

  client.Hurry(kLongestWait);
  const auto [leader, answer] = client.FindLeader();
  report("controller", ExamineController(settings, leader, answer));
  report("key", ExamineKey(settings, answer));
  report("clock", ExamineClock(client, answer));
  report("cgroups", ExamineCgroups(review.config));
  report("hardware", node == nullptr ? Diagnosis{kSkipped, "the file has no node on this host"}
                                     : ExamineHardware(settings, *node));
  return sick ? Verdict::Exit(1) : Verdict();
}

}  // namespace sluice::cli
