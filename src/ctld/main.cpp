// sluicectld, also installed as slurmctld.
#include <getopt.h>
#include <malloc.h>

#include <cerrno>

#include "common/base/version.h"
#include "common/daemon/process.h"
#include "ctld/rpc/controller.h"
#include "ctld/sim/simulate.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: {} [OPTION]...
Keeps the queue, and decides which job runs where.

  -D         stay in the foreground, and log to standard error too
  -f FILE    read FILE instead of slurm.conf
  -L FILE    log to FILE instead of SlurmctldLogFile
  -v         log in detail
  --restore FILE
             start from a copy that `sluice backup` has made
  -V         print the version
)";

Status Run(int argc, char** argv) {
  constexpr option kLongOptions[] = {{"help", no_argument, nullptr, 'h'},
                                     {"restore", required_argument, nullptr, 'B'},
                                     {"systemd", no_argument, nullptr, 'D'},
                                     {"version", no_argument, nullptr, 'V'},
                                     {}};
  rpc::ControllerOptions options;
  for (int code = 0;
       (code = getopt_long(argc, argv, "cDf:hL:rsvV", kLongOptions, nullptr)) != -1;) {
    switch (code) {
      case 'c':
        return Failure("-c is not supported: Sluice never discards its store")
            .Hint("to start afresh, move the files out of StateSaveLocation");
      case 'B':
        options.restore_file = optarg;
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
      case 'r':
      case 's':
        // Recovering the state is the default, and nothing depends on the working directory.
        break;
      case 'v':
        options.verbose = true;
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
  return rpc::RunController(options);
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  // Passes and batches free many small blocks and then ask for a large one, for which glibc would
  // merge its fast bins all over again.
  mallopt(M_MXFAST, 0);
  if (argc > 1 && std::string_view(argv[1]) == "simulate") {
    return sluice::sim::RunSimulate(argc - 1, argv + 1);
  }
  return sluice::ExitStatusFor(sluice::Run(argc, argv));
}
