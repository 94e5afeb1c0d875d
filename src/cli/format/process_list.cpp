#include "cli/format/process_list.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/format/text.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using node::HostProcess;
using Json = nlohmann::ordered_json;

std::string_view OwnerOf(const HostProcess& process) {
  if (process.owner() == HostProcess::JOB) return "job";
  return process.owner() == HostProcess::STRAY ? "stray" : "system";
}

double CpuSeconds(const HostProcess& process) {
  return static_cast<double>(process.cpu_microseconds()) / 1e6;
}

// Over its whole life, as ps has it.
double CpuPercent(const HostProcess& process, int64_t now) {
  const auto age = static_cast<double>(std::max<int64_t>(now - process.start_time(), 1));
  return std::round(1000 * CpuSeconds(process) / age) / 10;
}

std::string JobText(const HostProcess& process, std::string_view node) {
  if (process.owner() != HostProcess::JOB) return "-";
  std::string text = fmt::to_string(process.job_id());
  if (!process.step().empty()) text += "." + process.step();
  if (!process.node().empty() && process.node() != node) text += "@" + process.node();
  return text;
}

Json OrNullValue(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

std::string ProcessTable(Processes processes, std::string_view node, int64_t now,
                         bool with_header) {
  constexpr std::string_view kLine = "{:>7} {:10} {:6} {:16} {:1} {:>6} {:>10} {:>8} {}\n";
  std::string text;
  if (with_header)
    text = fmt::format(kLine, "PID", "USER", "OWNER", "JOB", "S", "%CPU", "TIME", "RSS", "COMMAND");
  for (const HostProcess& process : processes) {
    text +=
        fmt::format(kLine, process.pid(), Printable(process.user()), OwnerOf(process),
                    Printable(JobText(process, node)), Printable(process.state()),
                    fmt::format("{:.1f}", CpuPercent(process, now)),
                    ShortDuration(process.cpu_microseconds() / 1'000'000),
                    fmt::format("{:.1f}M", static_cast<double>(process.rss_bytes()) / (1 << 20)),
                    Printable(process.command()));
  }
  return text;
}

std::string ProcessJson(Processes processes, std::string_view node, int64_t now) {
  Json list = Json::array();
  for (const HostProcess& process : processes) {
    list.push_back({{"pid", process.pid()},
                    {"user", process.user()},
                    {"uid", process.uid()},
                    {"command", process.command()},
                    {"owner", OwnerOf(process)},
                    {"job", process.owner() == HostProcess::JOB ? Json(process.job_id()) : Json()},
                    {"step", OrNullValue(process.step())},
                    {"job_node", OrNullValue(process.node())},
                    {"state", process.state()},
                    {"start_time", process.start_time()},
                    {"cpu_seconds", CpuSeconds(process)},
                    {"cpu_percent", CpuPercent(process, now)},
                    {"rss_bytes", process.rss_bytes()}});
  }
  const Json object = {{"node", node}, {"processes", std::move(list)}};
  // A command need not be UTF-8.
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::string PidTable(Processes processes) {
  std::vector<HostProcess> sorted(processes.begin(), processes.end());
  std::ranges::stable_sort(sorted, {}, [](const HostProcess& process) {
    return std::tuple(process.job_id(), ParseNumber<uint32_t>(process.step()).value_or(UINT32_MAX),
                      process.step(), process.has_local_id() ? process.local_id() : UINT32_MAX);
  });
  constexpr std::string_view kLine = "{:<8} {:<8} {:8} {:7} {}\n";
  std::string text = fmt::format(kLine, "PID", "JOBID", "STEPID", "LOCALID", "GLOBALID");
  for (const HostProcess& process : sorted) {
    text +=
        fmt::format(kLine, process.pid(), process.job_id(), Printable(process.step()),
                    process.has_local_id() ? fmt::to_string(process.local_id()) : "-",
                    fmt::format("{:8}", process.has_rank() ? fmt::to_string(process.rank()) : "-"));
  }
  return text;
}

}  // namespace sluice::cli
