// SvgChart of report.h.
#include <algorithm>
#include <array>
#include <cmath>

#include "ctld/sim/report.h"

namespace sluice::sim {
namespace {

constexpr int kColumns = 800;
constexpr int kLeft = 70;
constexpr int kPanelHeight = 180;
constexpr int kPanelPitch = 240;
constexpr int kFirstTop = 70;

// The mean of some count in each column of the picture.
class Series {
 public:
  explicit Series(const Metrics& metrics)
      : origin_(metrics.first_submit), span_(std::max(metrics.makespan, Duration{1})) {}

  void Add(Duration from, Duration until, double count) {
    const double begin = Position(from);
    const double end = Position(until);
    for (int column = static_cast<int>(begin); column < end && column < kColumns; ++column) {
      means_[column] += count * (std::min(end, column + 1.0) - std::max(begin, column + 0.0));
    }
  }

  const std::array<double, kColumns>& means() const { return means_; }

 private:
  double Position(Duration time) const {
    return std::chrono::duration<double>(time - origin_) * kColumns / span_;
  }

  Duration origin_;
  Duration span_;
  std::array<double, kColumns> means_{};
};

// A round step that cuts `range` into at most `parts`.
double Step(double range, int parts) {
  const double least = std::max(range / parts, 1.0);
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const int factor : {1, 2, 5}) {
    if (power * factor >= least) return power * factor;
  }
  return power * 10;
}

std::string Label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     text);
}

std::string Panel(const Series& series, double most, int top, std::string_view title,
                  std::string_view colour) {
  const int bottom = top + kPanelHeight;
  const auto y = [&](double value) { return bottom - value / most * kPanelHeight; };
  std::string svg = Label(kLeft, top - 10, "start", title);
  const double step = Step(most, 5);
  for (int i = 0; i * step <= most; ++i) {
    svg += fmt::format("<path d='M{} {:.1f}h{}' stroke='#ddd'/>\n", kLeft, y(i * step), kColumns);
    svg += Label(kLeft - 8, y(i * step) + 4, "end", fmt::format("{:.0f}", i * step));
  }
  svg += fmt::format("<path fill='{}' fill-opacity='0.8' d='M{} {}", colour, kLeft, bottom);
  for (const double mean : series.means()) svg += fmt::format("V{:.1f}h1", y(mean));
  return svg + fmt::format("V{}z'/>\n", bottom);
}

std::string TimeAxis(Duration span, int y) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"days", 86'400}, {"hours", 3'600}, {"minutes", 60}, {"seconds", 1}};
  const double seconds = std::max<double>(static_cast<double>(span.count()), 3);
  const auto [unit, length] =
      *std::ranges::find_if(kUnits, [&](const auto& each) { return seconds >= 3 * each.second; });
  const double range = seconds / length;
  const double step = Step(range, 10);
  std::string svg;
  for (int i = 0; i * step <= range; ++i) {
    svg += Label(kLeft + i * step / range * kColumns, y, "middle", fmt::format("{:.0f}", i * step));
  }
  return svg + Label(kLeft + kColumns / 2.0, y + 22, "middle",
                     fmt::format("{} since the first submission", unit));
}

}  // namespace

std::string SvgChart(const Replay& replay) {
  const Metrics metrics = Measure(replay);
  Series busy(metrics);
  Series waiting(metrics);
  for (const Outcome& job : replay.outcomes) {
    waiting.Add(job.submit, job.submit + job.wait(), 1);
    busy.Add(job.submit + job.wait(), job.end, job.cpus);
  }
  constexpr int kBottom = kFirstTop + kPanelPitch + kPanelHeight;
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
      "font-family='sans-serif' font-size='13'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
      kLeft + kColumns + 30, kBottom + 55);
  svg += Label(kLeft, 26, "start",
               fmt::format("{} jobs on {} CPUs: mean wait {:.0f} s, bounded slowdown {:.1f}, "
                           "utilisation {:.1f}%",
                           metrics.jobs, replay.cpus, metrics.mean_wait, metrics.bounded_slowdown,
                           metrics.utilisation * 100));
  svg += Panel(busy, std::max(static_cast<double>(replay.cpus), std::ranges::max(busy.means())),
               kFirstTop, "CPUs in use", "#2b6cb0");
  svg += Panel(waiting, std::max(std::ranges::max(waiting.means()), 1.0), kFirstTop + kPanelPitch,
               "Jobs waiting", "#c05621");
  return svg + TimeAxis(metrics.makespan, kBottom + 18) + "</svg>\n";
}

}  // namespace sluice::sim
