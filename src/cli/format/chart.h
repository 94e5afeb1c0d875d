// Running jobs, planned jobs and reservations against time: what `sluice plan` draws.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/format/job_row.h"
#include "sluice/v1/cluster.pb.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::cli {

struct Chart {
  struct Node {
    std::string name;
    uint32_t cpus;
    bool out_of_service;
  };

  // What a bar has of one node.
  struct Part {
    size_t node;  // A position in `nodes`.
    uint32_t cpus;
  };

  // A job, or one occurrence of a reservation.
  struct Bar {
    enum class Kind : uint8_t { kRunning, kPlanned, kReserved };

    Kind kind;
    std::string name;
    std::string owner;
    std::string hostlist;
    // `end` is kNoEnd for a job without a time limit.
    int64_t start;
    int64_t end;
    std::vector<Part> parts;
  };

  static constexpr int64_t kNoEnd = INT64_MAX;

  int64_t from = 0;
  int64_t until = 0;
  std::vector<Node> nodes;
  // Those that reach into the window, in the order of their starts.
  std::vector<Bar> bars;
  // Waiting jobs that have no place in the plan, or one beyond the window.
  size_t jobs_left_out = 0;
};

// The window begins now. Without a `span` it takes in all that is planned, up to a week.
Chart BuildChart(std::span<const v1::Node> nodes, std::span<const v1::Job* const> jobs,
                 const v1::ReservationList& reservations, const Display& display,
                 std::optional<Duration> span);

struct Tick {
  int64_t time;
  std::string label;
};

// At most `most` round moments of the window, in the local zone.
std::vector<Tick> Ticks(const Chart& chart, size_t most);

// A line for each run of nodes that look alike, and one for each of the first `most_bars` bars.
std::string ChartText(const Chart& chart, size_t terminal_width, size_t most_bars);

// A band for each node, in which a job's height is its share of the CPUs.
std::string ChartSvg(const Chart& chart);

}  // namespace sluice::cli
