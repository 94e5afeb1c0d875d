// sluiced, also installed as slurmd.
#include <getopt.h>

#include <cerrno>

#include "common/base/strings.h"
#include "common/base/version.h"
#include "common/daemon/process.h"
#include "noded/host.h"
#include "noded/host/devices.h"
#include "noded/node_daemon.h"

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
  --login    run no jobs; only vouch for this host's users under auth/slurm
)";

Status PrintHardware(const DaemonOptions& options) {
  // This is how a slurm.conf gets written in the first place, so there need not be one.
  const Result<Settings> settings = LoadSettings(options.config_file);
  ASSIGN_OR_RETURN(const v1::Hardware hardware,
                   DetectHardware(settings.ok() ? *settings : Settings()));
  const std::string hostname = Hostname();
  const std::string gpus = GresText(FindNvidiaGpus());
  fmt::print(
      "NodeName={} CPUs={} Boards={} SocketsPerBoard={} CoresPerSocket={} ThreadsPerCore={} "
      "RealMemory={}{}\n",
      SplitOnce(hostname, '.').first, hardware.cpus(), hardware.boards(), hardware.sockets(),
      hardware.cores_per_socket(), hardware.threads_per_core(), hardware.memory(),
      gpus.empty() ? "" : " Gres=" + gpus);
  const v1::HostInfo host = DescribeHost();
  const int64_t up = host.daemon_start_time() - host.boot_time();
  fmt::print("UpTime={}-{:02}:{:02}:{:02}\n", up / 86'400, up / 3600 % 24, up / 60 % 60, up % 60);
  return {};
}

Status Run(int argc, char** argv) {
  constexpr int kLogin = 256;
  constexpr option kLongOptions[] = {{"help", no_argument, nullptr, 'h'},
                                     {"login", no_argument, nullptr, kLogin},
                                     {"systemd", no_argument, nullptr, 'D'},
                                     {"version", no_argument, nullptr, 'V'},
                                     {}};
  DaemonOptions options;
  Status (*action)(const DaemonOptions&) = RunDaemon;
  for (int code = 0;
       (code = getopt_long(argc, argv, "bCDf:GhL:N:svV", kLongOptions, nullptr)) != -1;) {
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
  return action(options);
}

}  // namespace
}  // namespace sluice::node

int main(int argc, char** argv) { return sluice::ExitStatusFor(sluice::node::Run(argc, argv)); }
