#include "cli/format/explanation.h"

#include <algorithm>
#include <map>

#include "cli/format/node_state.h"
#include "common/base/strings.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"
#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Blocker = v1::Explanation::BlockingJob;

// Of each role. The rest are counted.
constexpr size_t kMostJobsNamed = 5;

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Roughly(int64_t seconds) {
  const int64_t minutes = (seconds + 30) / 60;
  if (minutes < 120) return Counted(minutes, "minute");
  const int64_t hours = (minutes + 30) / 60;
  return hours < 48 ? Counted(hours, "hour") : Counted((hours + 12) / 24, "day");
}

std::string AwaitedNodes(const v1::JobStatus& status) {
  std::vector<std::string> names;
  for (const v1::NodeShare& share : status.shares()) {
    if (status.completing() && !share.released()) names.push_back(share.node());
  }
  return FoldHostlist(names);
}

class Story {
 public:
  Story(const v1::Explanation& explanation, std::span<const v1::Node> nodes, const Display& display)
      : explanation_(explanation), nodes_(nodes), row_(explanation.job(), display) {}

  std::string Tell() && {
    const bool waits = ShownState(row_.status()) == v1::JOB_PENDING;
    waits ? TellObstacles() : TellState();
    TellFailure();
    if (waits) TellProspects();
    return std::move(text_);
  }

 private:
  template <typename... Args>
  void Line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += Printable(fmt::format(format, std::forward<Args>(args)...)) + '\n';
  }

  // A moment, with how far off it is.
  std::string When(int64_t time) const {
    const int64_t ahead = time - row_.display->now;
    const std::string moment = ShowTime(time, "Unknown");
    if (std::abs(ahead) < 30) return moment + " (about now)";
    return ahead > 0 ? fmt::format("{} (in {})", moment, Roughly(ahead))
                     : fmt::format("{} ({} ago)", moment, Roughly(-ahead));
  }

  std::string Until(int64_t time) const {
    return time == 0 ? ", with no time limit" : " until " + When(time);
  }

  void TellState() {
    const v1::JobStatus& status = row_.status();
    const std::string id = DisplayId(row_, TaskTextLimit());
    if (status.completing()) {
      Line("Job {} has ended, and is COMPLETING.", id);
      if (explanation_.awaited().empty())
        Line("  Its processes or its Epilog have yet to end on {}.", AwaitedNodes(status));
      for (const auto& awaited : explanation_.awaited())
        Line("  It waits for {}, where {}.", awaited.nodes(), awaited.phase());
      TellNodeStates();
    } else if (status.state() == v1::JOB_RUNNING) {
      Line("Job {} is running on {}{}.", id, status.nodes(), Until(status.end_time()));
    } else if (status.state() == v1::JOB_SUSPENDED) {
      Line("Job {} has been suspended on {} since {}.", id, status.nodes(),
           When(status.suspend_time()));
    } else {
      Line("Job {} ended as {} at {}, with exit code {}.", id, StateName(status.state()),
           When(status.end_time()), ExitText(status.exit()));
    }
  }

  void TellObstacles() {
    Line("Job {} waits in partition {} ({}).", DisplayId(row_, TaskTextLimit()), row_.partition,
         ReasonOf(row_.status()));
    for (const auto& limit : explanation_.blocking_limits()) {
      Line("  {}: {}.", limit.name(), limit.detail());
    }
    for (const Blocker::Role role : {Blocker::DEPENDENCY, Blocker::RUNNING, Blocker::PLANNED}) {
      TellJobs(role);
    }
    for (const auto& reservation : explanation_.blocking_reservations()) {
      TellReservation(reservation);
    }
    TellNodeStates();
    if (const uint32_t ahead = explanation_.jobs_ahead()) {
      Line("  The queue has {} ahead of it.", Counted(ahead, "job"));
    }
  }

  void TellJobs(Blocker::Role role) {
    size_t count = 0;
    for (const Blocker& job : explanation_.blocking_jobs()) {
      if (job.role() != role || ++count > kMostJobsNamed) continue;
      const std::string needed = job.nodes().empty() ? "licenses that it needs" : job.nodes();
      if (role == Blocker::DEPENDENCY) {
        Line("  It depends on job {}{}.", job.job_id(),
             job.end_time() > row_.display->now ? ", which may run" + Until(job.end_time()) : "");
      } else if (role == Blocker::RUNNING) {
        Line("  Job {} of {} is using {}{}.", job.job_id(), job.user(), needed,
             Until(job.end_time()));
      } else {
        Line("  Job {} of {} comes first, and is to get {} at {}.", job.job_id(), job.user(),
             needed, When(job.start_time()));
      }
    }
    if (count <= kMostJobsNamed) return;
    Line("  The same goes for at least {}; --json has their ids.",
         Counted(static_cast<int64_t>(count - kMostJobsNamed), "more job"));
  }

  void TellReservation(const v1::Explanation::BlockingReservation& reservation) {
    if (reservation.own()) {
      return Line("  Its reservation {} begins at {}.", reservation.name(),
                  When(reservation.start_time()));
    }
    const bool begun = reservation.start_time() <= row_.display->now;
    Line("  Reservation {} holds {}{}{}{}.", reservation.name(),
         Or(reservation.nodes(), "licenses that it needs"),
         reservation.maintenance() ? " for maintenance" : "",
         begun ? "" : " from " + When(reservation.start_time()), Until(reservation.end_time()));
  }

  // Nodes that are in the same state for the same reason share a sentence.
  void TellNodeStates() {
    std::map<std::string, std::vector<std::string>> groups;
    for (const v1::Node& node : nodes_) {
      if (row_.status().completing() && !node.not_responding() && node.reason().empty()) continue;
      std::string state = node.not_responding() ? "not responding" : LongState(node);
      if (!node.reason().empty()) state += ": " + node.reason();
      groups[state].push_back(node.name());
    }
    for (const auto& [state, names] : groups) {
      Line("  {} {} {}.", FoldHostlist(names), names.size() == 1 ? "is" : "are", state);
    }
  }

  void TellFailure() {
    const v1::JobStatus& status = row_.status();
    if (!status.failed_node().empty()) Line("  It failed on {}.", status.failed_node());
    if (!status.system_comment().empty()) Line("  What went wrong: {}.", status.system_comment());
  }

  void TellProspects() {
    const std::string& nodes = explanation_.expected_nodes();
    if (explanation_.expected_start() == 0) {
      Line("There is no telling yet when it will start.");
    } else {
      Line("It is expected to start{}{} at {}.", nodes.empty() ? "" : " on ", nodes,
           When(std::max(explanation_.expected_start(), row_.display->now)));
    }
    const std::vector<std::string> options = SmallerOptions();
    if (!options.empty()) Line("It would start now with {}.", Join(options, ", or with "));
  }

  std::vector<std::string> SmallerOptions() const {
    const v1::Explanation::SmallerRequest& with = explanation_.starts_now_with();
    std::vector<std::string> options;
    const auto add = [&options](bool known, std::string_view option, const auto& value) {
      if (known) options.push_back(fmt::format("--{}={}", option, value));
    };
    const std::string_view memory = row_.status().has_memory_per_cpu()   ? "mem-per-cpu"
                                    : row_.status().has_memory_per_gpu() ? "mem-per-gpu"
                                                                         : "mem";
    add(with.has_time_limit(), "time", FormatMinutes(with.time_limit()));
    add(with.has_nodes(), "nodes", with.nodes());
    add(with.has_tasks(), "ntasks", with.tasks());
    add(with.has_cpus_per_task(), "cpus-per-task", with.cpus_per_task());
    add(with.has_memory(), memory, FormatMemory(with.memory()));
    add(with.has_partition(), "partition", with.partition());
    return options;
  }

  const v1::Explanation& explanation_;
  std::span<const v1::Node> nodes_;
  JobRow row_;
  std::string text_;
};

}  // namespace

std::string NodesOfInterest(const v1::Explanation& explanation) {
  return Or(AwaitedNodes(explanation.job().status()), explanation.unavailable_nodes());
}

std::string ExplanationText(const v1::Explanation& explanation, std::span<const v1::Node> nodes,
                            const Display& display) {
  return Story(explanation, nodes, display).Tell();
}

}  // namespace sluice::cli
