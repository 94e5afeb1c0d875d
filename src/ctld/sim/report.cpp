#include "ctld/sim/report.h"

#include <nlohmann/json.hpp>

namespace sluice::sim {

Metrics Measure(const Replay& replay) {
  using Seconds = std::chrono::duration<double>;
  constexpr Duration kShortestRun{10};
  Metrics metrics{.jobs = replay.outcomes.size(), .first_submit = Duration::max()};
  Duration last_end{0};
  double cpu_seconds = 0;
  for (const Outcome& job : replay.outcomes) {
    metrics.cut_short += job.cut_short ? 1 : 0;
    metrics.mean_wait += Seconds(job.wait()).count();
    metrics.max_wait = std::max(metrics.max_wait, job.wait());
    metrics.bounded_slowdown +=
        std::max(1.0, Seconds(job.end - job.submit) / std::max(kShortestRun, job.run_time));
    metrics.first_submit = std::min(metrics.first_submit, job.submit);
    last_end = std::max(last_end, job.end);
    cpu_seconds += Seconds(job.run_time).count() * job.cpus;
  }
  metrics.mean_wait /= static_cast<double>(metrics.jobs);
  metrics.bounded_slowdown /= static_cast<double>(metrics.jobs);
  metrics.makespan = last_end - metrics.first_submit;
  if (cpu_seconds > 0) {
    metrics.utilisation =
        cpu_seconds / (Seconds(metrics.makespan).count() * static_cast<double>(replay.cpus));
  }
  return metrics;
}

std::string TextReport(const Replay& replay) {
  const Metrics metrics = Measure(replay);
  std::string text = fmt::format(
      "jobs              {}\n"
      "mean_wait         {:.1f} s\n"
      "max_wait          {} s\n"
      "bounded_slowdown  {:.2f}\n"
      "utilisation       {:.4f}\n"
      "makespan          {} s\n"
      "cpus              {}\n"
      "cut_short         {}\n"
      "skipped           {}\n",
      metrics.jobs, metrics.mean_wait, metrics.max_wait.count(), metrics.bounded_slowdown,
      metrics.utilisation, metrics.makespan.count(), replay.cpus, metrics.cut_short,
      replay.skips.total());
  for (const std::string& line : replay.skips.InWords()) text += fmt::format("  {}\n", line);
  if (replay.moved > 0) {
    text += fmt::format("moved             {}, from unknown partitions to the default one\n",
                        replay.moved);
  }
  return text;
}

std::string JsonReport(const Replay& replay) {
  using Json = nlohmann::ordered_json;
  const Metrics metrics = Measure(replay);
  Json skips = Json::array();
  for (const auto& [reason, tally] : replay.skips.by_reason()) {
    skips.push_back({{"reason", reason}, {"count", tally.count}, {"first_line", tally.first_line}});
  }
  const Json report{{"jobs", metrics.jobs},
                    {"mean_wait", metrics.mean_wait},
                    {"max_wait", metrics.max_wait.count()},
                    {"bounded_slowdown", metrics.bounded_slowdown},
                    {"utilisation", metrics.utilisation},
                    {"makespan", metrics.makespan.count()},
                    {"cpus", replay.cpus},
                    {"cut_short", metrics.cut_short},
                    {"moved", replay.moved},
                    {"skipped", replay.skips.total()},
                    {"skipped_by_reason", skips}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace sluice::sim
