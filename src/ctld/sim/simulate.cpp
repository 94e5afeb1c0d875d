#include "ctld/sim/simulate.h"

#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include <cstdio>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/sim/report.h"

namespace sluice::sim {
namespace {

constexpr std::string_view kUsage = R"(Usage: sluice simulate TRACE [OPTION]...
Replays past jobs through the scheduler, to show what a policy would have made of them. TRACE is in
the Standard Workload Format or the output of `sacct -P`, and may be gzipped; - is standard input.

  -f FILE          use the nodes, partitions and policy of this slurm.conf
  --cpus N         use N nodes of one CPU, and priority by submit time
  --set KEY=VALUE  add a word to SchedulerParameters, such as reserve_depth=1
  --json           print the figures as JSON
  --svg FILE       draw the CPUs in use and the length of the queue

Without -f or --cpus it takes this cluster's slurm.conf, or else the MaxProcs of the trace.
)";

struct Options {
  std::string trace;
  std::string config_file;
  uint32_t cpus = 0;
  std::vector<std::string> words;
  std::string svg_file;
  bool json = false;
  bool help = false;
};

// slurm.conf tolerates any word. Here a misspelt one would quietly give the figures of another
// policy.
Status CheckWord(std::string_view word) {
  const auto [key, value] = SplitOnce(word, '=');
  const std::string name = ToLower(key);
  if (name == "backfill_order") {
    if (value == "priority" || value == "shortest") return {};
    return Failure("--set {}: backfill_order is priority or shortest", word);
  }
  if (name == "reserve_depth" || name == "requeue_delay") {
    if (ParseNumber<uint32_t>(value.value_or(""))) return {};
    return Failure("--set {}: {} is a whole number", word, name);
  }
  if (name.starts_with("bf_") || name.starts_with("sched_") || name == "default_queue_depth" ||
      name == "partition_job_depth") {
    fmt::print(stderr, "sluice simulate: warning: {} has no effect in Sluice\n", key);
    return {};
  }
  return Failure("--set {}: a simulation has no use for \"{}\"", word, key)
      .Hint(
          "it heeds reserve_depth, backfill_order and requeue_delay; other settings go in the file "
          "of -f");
}

Result<Options> ParseOptions(int argc, char** argv) {
  constexpr option kLongOptions[] = {
      {"cpus", required_argument, nullptr, 'c'}, {"help", no_argument, nullptr, 'h'},
      {"json", no_argument, nullptr, 'j'},       {"set", required_argument, nullptr, 's'},
      {"svg", required_argument, nullptr, 'g'},  {}};
  Options options;
  optind = 0;
  for (int code = 0; (code = getopt_long(argc, argv, ":f:h", kLongOptions, nullptr)) != -1;) {
    switch (code) {
      case 'c':
        options.cpus = ParseNumber<uint32_t>(optarg).value_or(0);
        if (options.cpus == 0 || options.cpus > kMaxHostlistNames) {
          return Failure("--cpus {}: give a whole number from 1 to {}", optarg, kMaxHostlistNames);
        }
        break;
      case 'f':
        options.config_file = optarg;
        break;
      case 'g':
        options.svg_file = optarg;
        break;
      case 'h':
        return Options{.help = true};
      case 'j':
        options.json = true;
        break;
      case 's':
        for (const std::string_view word : SplitList(optarg)) {
          RETURN_IF_REFUSED(CheckWord(word));
          options.words.emplace_back(word);
        }
        break;
      case ':':
        return Failure("{} needs a value", argv[optind - 1]);
      default:
        return Failure("unknown option {}",
                       optopt != 0 ? fmt::format("-{:c}", optopt) : argv[optind - 1])
            .Hint("--help lists the options");
    }
  }
  if (optind + 1 != argc) return Failure("name one trace").Hint("--help shows how");
  if (options.cpus > 0 && !options.config_file.empty())
    return Failure("give -f or --cpus, not both");
  options.trace = argv[optind];
  return options;
}

// One-CPU nodes can honour nothing of a job but its CPUs and its time.
Result<Config> FlatCluster(uint32_t cpus, Trace& trace) {
  for (TraceJob& job : trace.jobs) {
    job.nodes = job.gpus = 0;
    job.memory = 0;
    job.partition.clear();
  }
  return ParseConfig({{"slurm.conf", fmt::format("ClusterName=simulated\n"
                                                 "SlurmctldHost=localhost\n"
                                                 "PriorityType=priority/basic\n"
                                                 "NodeName=n[1-{}] CPUs=1\n"
                                                 "PartitionName=all Nodes=ALL Default=YES\n",
                                                 cpus)}});
}

Result<Config> ChooseCluster(const Options& options, Trace& trace) {
  if (options.cpus > 0) return FlatCluster(options.cpus, trace);
  if (!options.config_file.empty() || FindConfigFile().ok()) return LoadConfig(options.config_file);
  if (trace.cpus > 0) return FlatCluster(trace.cpus, trace);
  return Failure("there is no cluster to replay the trace on")
      .Hint("give -f slurm.conf or --cpus N");
}

// One line that is rewritten on a terminal, and otherwise a line now and then.
class ProgressLine {
 public:
  explicit ProgressLine(size_t total) : total_(total) {}
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (is_terminal_ && shown_) std::fputs("\r\033[K", stderr);
  }

  void Show(size_t done) {
    if (Clock::now() < next_) return;
    next_ = Clock::now() + interval_;
    shown_ = true;
    fmt::print(stderr, "{}replayed {} of {} jobs ({}%){}", is_terminal_ ? "\r" : "", done, total_,
               done * 100 / total_, is_terminal_ ? "" : "\n");
  }

 private:
  using Clock = std::chrono::steady_clock;

  size_t total_;
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  std::chrono::milliseconds interval_{is_terminal_ ? 200 : 10'000};
  Clock::time_point next_ = Clock::now() + interval_;
  bool shown_ = false;
};

Result<Replay> ReplayWithProgress(const Trace& trace, Config config) {
  ProgressLine line(trace.jobs.size());
  return ReplayTrace(trace, std::move(config), [&](size_t done) { line.Show(done); });
}

Status Simulate(int argc, char** argv) {
  ASSIGN_OR_RETURN(const Options options, ParseOptions(argc, argv));
  if (options.help) return WriteAll(STDOUT_FILENO, kUsage);
  ASSIGN_OR_RETURN(Trace trace, ReadTrace(options.trace));
  ASSIGN_OR_RETURN(Config config, ChooseCluster(options, trace));
  Parameters& parameters = config.settings.scheduler_parameters;
  parameters = Parameters(parameters.text() + "," + Join(options.words));

  // A replay can take minutes, so a file that cannot be written is found out first.
  Fd svg;
  if (!options.svg_file.empty()) {
    svg = Fd(open(options.svg_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!svg.valid()) return SystemFailure("cannot write " + options.svg_file);
  }
  ASSIGN_OR_RETURN(const Replay replay, ReplayWithProgress(trace, std::move(config)));
  RETURN_IF_REFUSED(
      WriteAll(STDOUT_FILENO, options.json ? JsonReport(replay) : TextReport(replay)));
  if (!svg.valid()) return {};
  Status written = WriteAll(svg.get(), SvgChart(replay));
  return written.ok() ? written : std::move(written).refusal().At(options.svg_file);
}

}  // namespace

int RunSimulate(int argc, char** argv) {
  const Status outcome = Simulate(argc, argv);
  if (outcome.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "sluice simulate: error: {}\n", outcome.refusal().message());
  for (const std::string& hint : outcome.refusal().hints()) {
    fmt::print(stderr, "sluice simulate: hint: {}\n", hint);
  }
  return EXIT_FAILURE;
}

}  // namespace sluice::sim
