// sluiced, also installed as slurmd.
#include <getopt.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/base/strings.h"
#include "common/base/version.h"
#include "common/daemon/process.h"
#include "noded/host.h"
#include "noded/host/devices.h"
#include "noded/node_daemon.h"
#include "noded/node_line.h"

namespace sluice::node {
namespace {

constexpr std::string_view kUsage = R"(Usage: {} [OPTION]...
Runs the jobs that the controller sends to this node.

  -b         report that this machine has just booted
  -C         print this machine's hardware as a line for slurm.conf
  -D         stay in the foreground, and log to standard error too
  -f FILE    read FILE instead of slurm.conf
  -G         print the node's generic resources and their device files
  -L FILE    log to FILE instead of SlurmdLogFile
  -N NAME    be the node NAME instead of the one that has this host's name
  -v         log in detail
  -V         print the version
  -Z         join the cluster without a line in slurm.conf, with the hardware that -C prints
  --conf WORDS
             with -Z, more of the node's line, such as "Features=big RealMemory=64000"
  --conf-server HOST[:PORT][,...]
             fetch slurm.conf and its siblings from the controller there
  --ca-cert-file FILE
             with --conf-server, fetch over TLS, and trust the authority in FILE
  --slurm-user NAME
             with --conf-server, trust a controller that runs as NAME, instead of slurm
  --cgroup FOLDER
             make the jobs' cgroups in that one, instead of beside the daemon's own
  --login    run no jobs; only serve this host's commands, under auth/slurm or --conf-server
)";

Status PrintHardware(const DaemonOptions& options) {
  // This is how a slurm.conf gets written in the first place, so there need not be one.
  const Result<Settings> settings = LoadSettings(options.config_file);
  ASSIGN_OR_RETURN(const v1::Hardware hardware,
                   DetectHardware(settings.ok() ? *settings : Settings()));
  const std::string hostname = Hostname();
  const std::string gpus = GresText(FindNvidiaGpus());
  fmt::print("NodeName={} {} RealMemory={}{}\n", SplitOnce(hostname, '.').first,
             ProcessorWords(hardware), hardware.memory(), gpus.empty() ? "" : " Gres=" + gpus);
  const v1::HostInfo host = DescribeHost();
  const int64_t up = host.daemon_start_time() - host.boot_time();
  fmt::print("UpTime={}-{:02}:{:02}:{:02}\n", up / 86'400, up / 3600 % 24, up / 60 % 60, up % 60);
  return {};
}

Status Run(int argc, char** argv) {
  enum : uint16_t { kLogin = 256, kCgroup, kConf, kConfServer, kSlurmUser, kCaFile };
  constexpr option kLongOptions[] = {{"ca-cert-file", required_argument, nullptr, kCaFile},
                                     {"cgroup", required_argument, nullptr, kCgroup},
                                     {"conf", required_argument, nullptr, kConf},
                                     {"conf-server", required_argument, nullptr, kConfServer},
                                     {"slurm-user", required_argument, nullptr, kSlurmUser},
                                     {"help", no_argument, nullptr, 'h'},
                                     {"login", no_argument, nullptr, kLogin},
                                     {"systemd", no_argument, nullptr, 'D'},
                                     {"version", no_argument, nullptr, 'V'},
                                     {}};
  DaemonOptions options;
  Status (*action)(const DaemonOptions&) = RunDaemon;
  for (int code = 0;
       (code = getopt_long(argc, argv, "bCDf:GhL:N:svVZ", kLongOptions, nullptr)) != -1;) {
    switch (code) {
      case 'b':
        options.rebooted = true;
        break;
      case 'C':
        action = PrintHardware;
        break;
      case 'G':
        action = PrintGres;
        break;
      case 'D':
        options.foreground = true;
        break;
      case 'f':
        options.config_file = optarg;
        break;
      case 'L':
        options.log_file = optarg;
        break;
      case 'N':
        options.node = optarg;
        break;
      case 's':
        // Slurm's units pass it to choose a working directory, which nothing here depends on.
        break;
      case 'v':
        options.verbose = true;
        break;
      case 'Z':
        options.joins = true;
        break;
      case kCaFile:
        options.ca_file = optarg;
        break;
      case kCgroup:
        options.cgroup = optarg;
        break;
      case kConf:
        options.node_words = optarg;
        break;
      case kConfServer:
        options.conf_server = optarg;
        break;
      case kSlurmUser:
        options.slurm_user = optarg;
        break;
      case kLogin:
        options.login = true;
        break;
      case 'h':
        fmt::print(kUsage, program_invocation_short_name);
        return {};
      case 'V':
        fmt::print("slurm {}\n", kSlurmVersion);
        return {};
      default:
        return Failure("invalid command line").Hint("--help lists the options");
    }
  }
  if (optind < argc) return Failure("unexpected argument \"{}\"", argv[optind]);
  if (!options.node_words.empty() && !options.joins) return Failure("--conf needs -Z");
  umask(022);
  return action(options);
}

}  // namespace
}  // namespace sluice::node

int main(int argc, char** argv) { return sluice::ExitStatusFor(sluice::node::Run(argc, argv)); }
