#include <algorithm>

#include "cli/format/chart.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

using Bar = Chart::Bar;
using Kind = Bar::Kind;

constexpr size_t kNameWidth = 12;
constexpr size_t kOwnerWidth = 8;
constexpr size_t kNodesWidth = 12;
constexpr size_t kLabelWidth = kNameWidth + kOwnerWidth + kNodesWidth + 2;
constexpr size_t kFewestColumns = 20;
constexpr size_t kTickWidth = 8;

// What one node holds in one column, in CPUs times seconds.
struct Load {
  int64_t running = 0;
  int64_t planned = 0;
  bool reserved = false;
};

class Canvas {
 public:
  Canvas(const Chart& chart, size_t columns)
      : chart_(chart), columns_(std::min<size_t>(columns, chart.until - chart.from)) {}

  std::string Axis() const {
    std::string axis(columns_ + kTickWidth, ' ');
    for (const Tick& tick : Ticks(chart_, columns_ / kTickWidth)) {
      const std::string label = '|' + tick.label;
      if (const size_t column = ColumnOf(tick.time); column + label.size() <= columns_) {
        axis.replace(column, label.size(), label);
      }
    }
    return axis.erase(axis.find_last_not_of(' ') + 1);
  }

  std::string Strip(const Bar& bar) const {
    std::string strip(columns_, '.');
    const char mark = bar.kind == Kind::kRunning ? '#' : bar.kind == Kind::kPlanned ? '=' : 'R';
    Cover(bar, [&](size_t column, int64_t) { strip[column] = mark; });
    if (bar.end > chart_.until) strip.back() = '>';
    return strip;
  }

  std::vector<std::string> NodeStrips() const {
    std::vector<std::vector<Load>> loads(chart_.nodes.size(), std::vector<Load>(columns_));
    for (const Bar& bar : chart_.bars) {
      Cover(bar, [&](size_t column, int64_t seconds) {
        for (const Chart::Part& part : bar.parts) {
          Load& load = loads[part.node][column];
          if (bar.kind == Kind::kReserved) load.reserved = true;
          if (bar.kind == Kind::kRunning) load.running += seconds * part.cpus;
          if (bar.kind == Kind::kPlanned) load.planned += seconds * part.cpus;
        }
      });
    }
    std::vector<std::string> strips(loads.size());
    for (size_t node = 0; node < loads.size(); ++node) {
      for (size_t column = 0; column < columns_; ++column) {
        strips[node] += Mark(chart_.nodes[node], loads[node][column], column);
      }
    }
    return strips;
  }

 private:
  int64_t StartOf(size_t column) const {
    const auto count = static_cast<int64_t>(columns_);
    return chart_.from +
           ((chart_.until - chart_.from) * static_cast<int64_t>(column) + count - 1) / count;
  }

  size_t ColumnOf(int64_t time) const {
    return static_cast<size_t>(time - chart_.from) * columns_ /
           static_cast<size_t>(chart_.until - chart_.from);
  }

  // Calls `paint` with each column that the bar reaches into, and for how many seconds.
  template <typename Paint>
  void Cover(const Bar& bar, const Paint& paint) const {
    for (size_t column = ColumnOf(std::max(bar.start, chart_.from));
         column < columns_ && StartOf(column) < bar.end; ++column) {
      paint(column, std::min(bar.end, StartOf(column + 1)) - std::max(bar.start, StartOf(column)));
    }
  }

  char Mark(const Chart::Node& node, const Load& load, size_t column) const {
    const int64_t busy = load.running + load.planned;
    if (busy == 0) return load.reserved ? 'R' : node.out_of_service ? 'x' : '.';
    const bool full = busy >= node.cpus * (StartOf(column + 1) - StartOf(column));
    if (load.running >= load.planned) return full ? '#' : '+';
    return full ? '=' : '-';
  }

  const Chart& chart_;
  size_t columns_;
};

void AppendLabel(std::string& text, std::string_view label, size_t width) {
  AppendCell(text, label, {.width = width, .mark_cut = true});
  text += ' ';
}

void AppendBarLine(std::string& text, std::string_view name, std::string_view owner,
                   std::string_view nodes, std::string_view strip) {
  AppendLabel(text, name, kNameWidth);
  AppendLabel(text, owner, kOwnerWidth);
  AppendLabel(text, nodes, kNodesWidth);
  text.append(strip) += '\n';
}

}  // namespace

std::string ChartText(const Chart& chart, size_t terminal_width, size_t most_bars) {
  const Canvas canvas(chart,
                      std::max(terminal_width, kLabelWidth + 1 + kFewestColumns) - kLabelWidth - 1);
  std::string text =
      fmt::format("From {} to {}\n\n", ShowTime(chart.from, ""), ShowTime(chart.until, ""));
  AppendLabel(text, "NODES", kLabelWidth);
  text += canvas.Axis() + '\n';
  const std::vector<std::string> strips = canvas.NodeStrips();
  std::vector<std::string> alike;
  for (size_t node = 0; node < strips.size(); ++node) {
    alike.push_back(chart.nodes[node].name);
    if (node + 1 < strips.size() && strips[node + 1] == strips[node]) continue;
    AppendLabel(text, FoldHostlist(std::exchange(alike, {})), kLabelWidth);
    text += strips[node] + '\n';
  }

  const size_t shown = std::min(most_bars, chart.bars.size());
  if (shown > 0) AppendBarLine(text += '\n', "JOB/RESV", "USER", "NODES", canvas.Axis());
  for (const Bar& bar : std::span(chart.bars).first(shown)) {
    AppendBarLine(text, bar.name, bar.owner, bar.hostlist, canvas.Strip(bar));
  }
  if (shown < chart.bars.size()) {
    text += fmt::format("... and {} more, which --long lists\n", chart.bars.size() - shown);
  }
  text += "\n# running  = planned  + - the same, in part  R reserved  x out of service\n";
  if (chart.jobs_left_out > 0) {
    text += fmt::format("Waiting jobs with no place in this window: {}\n", chart.jobs_left_out);
  }
  return text;
}

}  // namespace sluice::cli
