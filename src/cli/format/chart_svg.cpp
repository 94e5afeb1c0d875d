#include <algorithm>

#include "cli/format/chart.h"

namespace sluice::cli {
namespace {

using Bar = Chart::Bar;
using Kind = Bar::Kind;

// In pixels.
constexpr double kWidth = 1200;
constexpr double kLeft = 110;
constexpr double kRight = 20;
constexpr double kTop = 64;
constexpr double kBottom = 16;
constexpr double kTallestBand = 48;
constexpr double kThinnestBand = 2;
constexpr double kPlotHeight = 1200;
constexpr double kTextHeight = 11;
constexpr double kLetterWidth = 7;
constexpr size_t kMostTicks = 12;

constexpr std::string_view kStyle =
    "text{font:11px sans-serif;fill:#222;pointer-events:none}line{stroke:#ccc}"
    ".free{fill:#f4f4f4}.out{fill:#bbb}.running{fill:#6baed6}.planned{fill:#fdd49e}"
    ".reserved{fill:#9e7bb5;fill-opacity:.45}rect{stroke:#fff;stroke-width:.5}";

std::string_view ClassOf(Kind kind) {
  return kind == Kind::kRunning ? "running" : kind == Kind::kPlanned ? "planned" : "reserved";
}

std::string Escaped(std::string_view text) {
  const std::string printable = Printable(text);
  const bool utf8 = IsUtf8(printable);
  std::string escaped;
  for (const char c : printable) {
    if (c == '&' || c == '<' || c == '>') {
      escaped += fmt::format("&#{:d};", c);
    } else {
      escaped += utf8 || isascii(c) ? c : '?';
    }
  }
  return escaped;
}

class Drawing {
 public:
  explicit Drawing(const Chart& chart)
      : chart_(chart),
        band_(std::clamp(kPlotHeight / std::max(Count(chart.nodes.size()), 1.0), kThinnestBand,
                         kTallestBand)) {
    for (const Chart::Node& node : chart.nodes) busy_until_.emplace_back(node.cpus, INT64_MIN);
  }

  std::string Finish() && {
    const double floor = Y(chart_.nodes.size());
    svg_ = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1:.0f}' "
        "viewBox='0 0 {0} {1:.0f}'>\n<style>{2}</style>\n"
        "<rect width='100%' height='100%' fill='#fff'/>\n",
        kWidth, floor + kBottom, kStyle);
    DrawLegend();
    DrawNodes();
    for (const Tick& tick : Ticks(chart_, kMostTicks)) {
      svg_ += fmt::format("<line x1='{0:.1f}' x2='{0:.1f}' y1='{1}' y2='{2:.1f}'/>\n", X(tick.time),
                          kTop - 4, floor);
      Text(X(tick.time) - 2 * kLetterWidth, kTop - 8, tick.label);
    }
    // Reservations lie beneath the jobs that run in them.
    for (const bool reserved : {true, false}) {
      for (const Bar& bar : chart_.bars) {
        if ((bar.kind == Kind::kReserved) == reserved) DrawBar(bar);
      }
    }
    return std::move(svg_) + "</svg>\n";
  }

 private:
  static double Count(size_t count) { return static_cast<double>(count); }

  double X(int64_t time) const {
    const int64_t offset = std::clamp(time, chart_.from, chart_.until) - chart_.from;
    return kLeft + (kWidth - kLeft - kRight) * static_cast<double>(offset) /
                       static_cast<double>(chart_.until - chart_.from);
  }
  double Y(size_t node) const { return kTop + band_ * Count(node); }

  void Rect(std::string_view kind, double x, double y, double width, double height) {
    svg_ += fmt::format("<rect class='{}' x='{:.1f}' y='{:.2f}' width='{:.1f}' height='{:.2f}'/>\n",
                        kind, x, y, width, height);
  }

  void Text(double x, double y, std::string_view text) {
    svg_ += fmt::format("<text x='{:.1f}' y='{:.1f}'>{}</text>\n", x, y, Escaped(text));
  }

  void DrawLegend() {
    Text(kLeft, 24,
         fmt::format("From {} to {}", ShowTime(chart_.from, ""), ShowTime(chart_.until, "")));
    constexpr double kEntryWidth = 100;
    double x = kWidth - kRight - 4 * kEntryWidth;
    for (const std::string_view kind : {"running", "planned", "reserved", "out"}) {
      Rect(kind, x, 14, 12, 12);
      Text(x + 16, 24, kind == "out" ? "out of service" : kind);
      x += kEntryWidth;
    }
  }

  void DrawNodes() {
    const auto label_every = static_cast<size_t>(kTextHeight / band_) + 1;
    for (size_t i = 0; i < chart_.nodes.size(); ++i) {
      Rect(chart_.nodes[i].out_of_service ? "out" : "free", kLeft, Y(i), kWidth - kLeft - kRight,
           band_);
      if (i % label_every == 0) Text(8, Y(i) + band_ / 2 + 4, chart_.nodes[i].name);
    }
  }

  // Runs of a node's CPUs, as first and count, that a job which starts no earlier than those
  // before it finds free. On a node that is oversubscribed it is drawn over another.
  std::vector<std::pair<size_t, size_t>> TakeCpus(const Bar& bar, const Chart::Part& part) {
    if (bar.kind == Kind::kReserved) return {{0, part.cpus}};
    std::vector<int64_t>& cpus = busy_until_[part.node];
    std::vector<std::pair<size_t, size_t>> runs;
    for (size_t cpu = 0, needed = part.cpus; cpu < cpus.size() && needed > 0; ++cpu) {
      if (cpus[cpu] > bar.start) continue;
      cpus[cpu] = bar.end;
      --needed;
      if (runs.empty() || runs.back().first + runs.back().second != cpu) runs.emplace_back(cpu, 0);
      ++runs.back().second;
    }
    if (runs.empty()) runs.emplace_back(0, part.cpus);
    return runs;
  }

  void DrawBar(const Bar& bar) {
    svg_ += fmt::format(
        "<g><title>{}</title>\n",
        Escaped(fmt::format("{} {} of {} on {}, {} to {}", ClassOf(bar.kind), bar.name, bar.owner,
                            bar.hostlist, ShowTime(bar.start, "Unknown"),
                            ShowTime(bar.end == Chart::kNoEnd ? 0 : bar.end, "Unknown"))));
    const double x = X(bar.start);
    const double width = std::max(X(bar.end) - x, 1.0);
    for (const Chart::Part& part : bar.parts) {
      const double cpu_height = band_ / chart_.nodes[part.node].cpus;
      for (const auto& [first, count] : TakeCpus(bar, part)) {
        const double y = Y(part.node) + cpu_height * Count(first);
        const double height = cpu_height * Count(count);
        Rect(ClassOf(bar.kind), x, y, width, height);
        if (height >= kTextHeight && width >= kLetterWidth * Count(bar.name.size() + 1)) {
          Text(x + 3, y + height / 2 + 4, bar.name);
        }
      }
    }
    svg_ += "</g>\n";
  }

  const Chart& chart_;
  double band_;
  std::vector<std::vector<int64_t>> busy_until_;  // By node and CPU.
  std::string svg_;
};

}  // namespace

std::string ChartSvg(const Chart& chart) { return Drawing(chart).Finish(); }

}  // namespace sluice::cli
