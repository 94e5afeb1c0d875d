#include <cmath>

#include "cli/commands/commands.h"
#include "cli/format/text.h"
#include "common/job/job_state.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

std::string ShowBytes(double bytes) {
  constexpr std::string_view kUnits[] = {"MB", "GB", "TB", "PB"};
  size_t unit = 0;
  for (bytes /= 1 << 20; bytes >= 1024 && unit + 1 < std::size(kUnits); bytes /= 1024) ++unit;
  return fmt::format("{:.2f} {}", bytes, kUnits[unit]);
}

double Percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

void PrintEfficiency(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  double cpu_seconds = 0;
  double peak_bytes = 0;
  for (const v1::Step& step : status.steps()) {
    const v1::Usage& usage = step.usage();
    cpu_seconds +=
        static_cast<double>(usage.user_cpu_microseconds() + usage.system_cpu_microseconds()) / 1e6;
    peak_bytes = std::max(peak_bytes, static_cast<double>(TotalRss(step)));
  }
  const int64_t core_seconds = RunTime(row) * status.cpus();
  PrintLine("CPU Utilized: {}", FormatDuration(Duration{std::llround(cpu_seconds)}));
  PrintLine("CPU Efficiency: {:.2f}% of {} core-walltime",
            Percent(cpu_seconds, static_cast<double>(core_seconds)),
            FormatDuration(Duration{core_seconds}));
  PrintLine("Job Wall-clock time: {}", FormatDuration(Duration{RunTime(row)}));
  const double given = static_cast<double>(TresCount(status.allocated_tres(), "mem")) * (1 << 20);
  const bool per_core = status.has_memory_per_cpu();
  PrintLine("Memory Utilized: {}", ShowBytes(peak_bytes));
  PrintLine("Memory Efficiency: {:.2f}% of {} ({}/{})", Percent(peak_bytes, given),
            ShowBytes(given),
            ShowBytes(given / std::max(per_core ? status.cpus() : status.node_count(), 1U)),
            per_core ? "core" : "node");
}

void PrintJob(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  PrintLine("Job ID: {}", row.job->id());
  if (status.has_array()) PrintLine("Array Job ID: {}", DisplayId(row));
  PrintLine("Cluster: {}\nUser/Group: {}/{}", row.display->cluster, Printable(row.spec().user()),
            Printable(row.spec().group()));
  const bool ended = IsFinal(status.state());
  PrintLine("State: {}{}", StateName(status.state()),
            ended ? fmt::format(" (exit code {})", status.exit().code()) : "");
  if (status.cpus() == 1) {
    PrintLine("Cores: 1");
  } else {
    PrintLine("Nodes: {}\nCores per node: {}", status.node_count(),
              status.cpus() / std::max(status.node_count(), 1U));
  }
  if (ended && status.start_time() != 0) return PrintEfficiency(row);
  PrintLine("Efficiency is measured when a job has run and ended.");
}

}  // namespace

Verdict Seff(Words words, Client& client) {
  std::vector<v1::JobRef> jobs;
  RETURN_IF_REFUSED(ParseJobOperands("JOB...", words, jobs));
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(client));
  Verdict verdict;
  bool first = true;
  for (const v1::JobRef& wanted : jobs) {
    v1::HistoryRequest request;
    *request.mutable_filter()->add_jobs() = wanted;
    bool found = false;
    RETURN_IF_REFUSED(client.Stream(kHistory, request, [&](const v1::JobPage& page) {
      for (const v1::Job& job : page.jobs()) {
        if (!std::exchange(first, false)) Print("\n");
        PrintJob(JobRow(job, display));
        found = true;
      }
    }));
    if (!found) verdict += RefusedForJob(wanted, Refusal(Error::kInvalidJobId));
  }
  return verdict;
}

}  // namespace sluice::cli
