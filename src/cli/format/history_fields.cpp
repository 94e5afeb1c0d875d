#include "cli/format/history_fields.h"

#include <algorithm>

#include "cli/format/table.h"
#include "common/job/file_pattern.h"
#include "common/job/job_state.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using enum HistoryField::Scope;

std::string Length(int64_t seconds) { return FormatDuration(Duration{seconds}); }

const TresList& Allocation(const JobRow& row) {
  return row.step ? row.step->tres() : row.status().allocated_tres();
}

int64_t Requested(const JobRow& row, std::string_view name) {
  return TresCount(row.step ? row.step->tres() : row.status().requested_tres(), name);
}

std::string AllocatedCpus(const JobRow& row) {
  return std::to_string(TresCount(Allocation(row), "cpu"));
}

int64_t CpuSeconds(const JobRow& row) { return RunTime(row) * TresCount(Allocation(row), "cpu"); }

// From when the job could have started until it did.
int64_t WaitSeconds(const JobRow& row) {
  if (EligibleTime(row) == 0) return 0;
  const bool waits = row.status().state() == v1::JOB_PENDING;
  return std::max<int64_t>((waits ? row.display->now : StartTime(row)) - EligibleTime(row), 0);
}

v1::JobState StateOf(const JobRow& row) {
  return row.step ? row.step->state() : row.status().state();
}

std::string State(const JobRow& row) {
  std::string name(StateName(StateOf(row)));
  const bool known = row.step ? row.step->has_cancelled_by() : row.status().has_cancelled_by();
  if (StateOf(row) != v1::JOB_CANCELLED || !known) return name;
  return fmt::format("{} by {}", name,
                     row.step ? row.step->cancelled_by() : row.status().cancelled_by());
}

// When a job is ended from outside, how its script took that is on the script's own row.
std::string ExitCode(const JobRow& row) {
  if (StateOf(row) == v1::JOB_OUT_OF_MEMORY) return "0:125";
  if (row.step) return ExitText(row.step->exit());
  return StateOf(row) == v1::JOB_FAILED ? ExitText(row.status().exit()) : "0:0";
}

std::string Start(const JobRow& row) {
  if (StateOf(row) == v1::JOB_PENDING) return "Unknown";
  return ShowTime(row.step ? row.step->start_time() : row.status().start_time(), "None");
}

std::string End(const JobRow& row) {
  if (!IsFinal(StateOf(row))) return "Unknown";
  return ShowTime(row.step ? row.step->end_time() : row.status().end_time(), "Unknown");
}

std::string FileName(const JobRow& row, const std::string& pattern) {
  if (pattern.empty() || !HasScript(row.spec())) return "";
  if (row.display->expand_patterns) return ExpandFilePattern(pattern, *row.job);
  return pattern.starts_with('/') ? pattern : row.spec().work_dir() + '/' + pattern;
}

// A step's own, or the sum over a job's steps. Under an hour it has milliseconds.
template <bool kUser, bool kSystem>
std::string CpuTime(const JobRow& row) {
  int64_t microseconds = 0;
  for (const v1::Step& step : row.status().steps()) {
    if (row.step && row.step != &step) continue;
    if (kUser) microseconds += step.usage().user_cpu_microseconds();
    if (kSystem) microseconds += step.usage().system_cpu_microseconds();
  }
  const int64_t seconds = microseconds / 1'000'000;
  if (seconds >= 3600 || microseconds == 0) return Length(seconds);
  return fmt::format("{:02}:{:02}.{:03}", seconds / 60, seconds % 60, microseconds / 1000 % 1000);
}

// A step is measured as a whole, when it ends.
std::string IfMeasured(const JobRow& row, std::string text) {
  return row.step->has_usage() ? std::move(text) : "";
}

// Only memory is measured task by task. Of the rest there are sums, so the least and the most of a
// task are given as the mean, and have a place only where there is no other.
int64_t Mean(const JobRow& row, int64_t sum) { return sum / std::max(row.step->tasks(), 1U); }

std::string MeasuredNode(const JobRow& row) {
  return IfMeasured(row, TresCount(row.step->tres(), "node") > 1 ? "" : row.step->nodes());
}

std::string MeasuredTask(const JobRow& row) {
  return IfMeasured(row, row.step->tasks() > 1 ? "" : "0");
}

std::string PeakNode(const JobRow& row) {
  return Or(row.step->usage().max_rss_node(), MeasuredNode(row));
}

std::string PeakTask(const JobRow& row) {
  return IfMeasured(row, std::to_string(row.step->usage().max_rss_task()));
}

std::string Faults(const JobRow& row) {
  return IfMeasured(row, std::to_string(Mean(row, row.step->usage().major_faults())));
}

std::string Memory(const JobRow& row, int64_t bytes) {
  const int64_t kibibytes = bytes / 1024;
  return IfMeasured(row,
                    ShowAmount(static_cast<double>(kibibytes), Unit::kKibi, row.display->units));
}

std::string PeakMemory(const JobRow& row) { return Memory(row, row.step->usage().max_rss_bytes()); }
std::string MeanMemory(const JobRow& row) { return Memory(row, Mean(row, TotalRss(*row.step))); }

template <int64_t (v1::Usage::*kBytes)() const>
std::string Traffic(const JobRow& row) {
  UnitStyle style = row.display->units;
  if (style.convert && !style.fixed) style.fixed = Unit::kMebi;
  const auto bytes = static_cast<double>(Mean(row, (row.step->usage().*kBytes)()));
  return IfMeasured(row, ShowAmount(bytes, Unit::kOne, style));
}

int64_t UsedSeconds(const v1::Usage& usage) {
  return (usage.user_cpu_microseconds() + usage.system_cpu_microseconds()) / 1'000'000;
}

std::string CpuPerTask(const JobRow& row) {
  return IfMeasured(row, Length(Mean(row, UsedSeconds(row.step->usage()))));
}

enum class Over : uint8_t { kMean, kMost, kAll };

template <Over kOver>
std::string UsageIn(const JobRow& row) {
  const v1::Usage& usage = row.step->usage();
  const auto share = [&row](int64_t sum) { return kOver == Over::kAll ? sum : Mean(row, sum); };
  const int64_t memory = kOver == Over::kMost ? usage.max_rss_bytes() : share(TotalRss(*row.step));
  return IfMeasured(row, fmt::format("cpu={},energy=0,fs/disk={},mem={},pages={}",
                                     Length(share(UsedSeconds(usage))), share(usage.read_bytes()),
                                     Memory(row, memory), share(usage.major_faults())));
}

// Where each part of a usage was measured.
template <bool kIn, bool kByNode>
std::string UsagePlace(const JobRow& row) {
  const std::string place = kByNode ? MeasuredNode(row) : MeasuredTask(row);
  if (place.empty()) return "";
  return kIn ? fmt::format("cpu={0},fs/disk={0},mem={0},pages={0}", place) : "fs/disk=" + place;
}

template <Over kOver>
std::string UsageOut(const JobRow& row) {
  const int64_t sum = row.step->usage().written_bytes();
  return IfMeasured(row,
                    fmt::format("energy=0,fs/disk={}", kOver == Over::kAll ? sum : Mean(row, sum)));
}

// In the order of --helpformat, which also decides what the start of a name means.
constexpr HistoryField kFields[] = {
    {"Account", 10, kBoth, TEXT(row.spec().account())},
    {"AdminComment", 15, kJobs, TEXT(row.status().admin_comment())},
    {"AllocCPUS", 10, kBoth, AllocatedCpus},
    {"AllocNodes", 10, kBoth, TEXT(std::to_string(TresCount(Allocation(row), "node")))},
    {"AllocTRES", 10, kBoth, TEXT(ShowTres(Allocation(row), row.display->units, true))},
    {"AssocID", 7, kBoth, TEXT(std::to_string(row.status().association_id()))},
    {"AveCPU", 10, kSteps, CpuPerTask},
    {"AveCPUFreq", 10, kSteps, TEXT("0")},
    {"AveDiskRead", 14, kSteps, Traffic<&v1::Usage::read_bytes>},
    {"AveDiskWrite", 14, kSteps, Traffic<&v1::Usage::written_bytes>},
    {"AvePages", 10, kSteps, Faults},
    {"AveRSS", 10, kSteps, MeanMemory},
    {"AveVMSize", 10},
    {"BlockID", 16},
    {"Cluster", 10, kBoth, TEXT(row.display->cluster)},
    {"Comment", 14, kJobs, TEXT(row.spec().comment())},
    {"Constraints", 19, kJobs, TEXT(row.spec().constraint())},
    {"ConsumedEnergy", 14, kBoth, TEXT("0")},
    {"ConsumedEnergyRaw", 17, kBoth, TEXT("0")},
    {"Container", 19},
    {"CPUTime", 10, kBoth, TEXT(Length(CpuSeconds(row)))},
    {"CPUTimeRAW", 10, kBoth, TEXT(std::to_string(CpuSeconds(row)))},
    {"DBIndex", 10, kBoth, TEXT(std::to_string(row.job->id()))},
    {"DerivedExitCode", 15, kJobs, TEXT(ExitText(row.status().derived_exit()))},
    {"Elapsed", 10, kBoth, TEXT(Length(RunTime(row)))},
    {"ElapsedRaw", 10, kBoth, TEXT(std::to_string(RunTime(row)))},
    {"Eligible", 19, kBoth,
     TEXT(ShowTime(row.step ? StartTime(row) : EligibleTime(row), "Unknown"))},
    {"End", 19, kBoth, End},
    {"Exclusive", 9, kJobs, TEXT(ExclusiveText(row.status()))},
    {"ExitCode", 8, kBoth, ExitCode},
    {"Extra", 14, kJobs, TEXT(row.spec().extra())},
    {"FailedNode", 10, kBoth,
     TEXT(row.step ? row.step->failed_node() : row.status().failed_node())},
    {"Flags", 19, kJobs, TEXT(std::string(SchedulerFlag(row.status())))},
    {"GID", 6, kJobs, TEXT(std::to_string(row.spec().gid()))},
    {"Group", 9, kJobs, TEXT(row.spec().group())},
    {"JobID", -12, kBoth, TEXT(DisplayId(row))},
    {"JobIDRaw", -12, kBoth,
     TEXT(std::to_string(row.job->id()) + (row.step ? '.' + row.step->id() : ""))},
    {"JobName", 10, kBoth, TEXT(row.step ? row.step->name() : row.spec().name())},
    {"Layout", 9, kSteps, TEXT(DistributionName(*row.step))},
    {"Licenses", 10, kJobs, TEXT(row.spec().licenses())},
    {"MaxDiskRead", 12, kSteps, Traffic<&v1::Usage::read_bytes>},
    {"MaxDiskReadNode", 15, kSteps, MeasuredNode},
    {"MaxDiskReadTask", 15, kSteps, MeasuredTask},
    {"MaxDiskWrite", 12, kSteps, Traffic<&v1::Usage::written_bytes>},
    {"MaxDiskWriteNode", 16, kSteps, MeasuredNode},
    {"MaxDiskWriteTask", 16, kSteps, MeasuredTask},
    {"MaxPages", 8, kSteps, Faults},
    {"MaxPagesNode", 12, kSteps, MeasuredNode},
    {"MaxPagesTask", 14, kSteps, MeasuredTask},
    {"MaxRSS", 10, kSteps, PeakMemory},
    {"MaxRSSNode", 10, kSteps, PeakNode},
    {"MaxRSSTask", 10, kSteps, PeakTask},
    {"MaxVMSize", 10},
    {"MaxVMSizeNode", 14},
    {"MaxVMSizeTask", 14},
    {"McsLabel", 12},
    {"MinCPU", 10, kSteps, CpuPerTask},
    {"MinCPUNode", 10, kSteps, MeasuredNode},
    {"MinCPUTask", 10, kSteps, MeasuredTask},
    {"NCPUS", 10, kBoth, AllocatedCpus},
    {"NNodes", 8, kBoth,
     TEXT(std::to_string(row.step ? TresCount(Allocation(row), "node")
                                  : row.status().node_count()))},
    {"NodeList", 15, kBoth,
     TEXT(row.step ? row.step->nodes() : Or(row.status().nodes(), "None assigned"))},
    {"NTasks", 8, kSteps, TEXT(std::to_string(row.step->tasks()))},
    {"OriginalSLUID", 14},
    {"OverSubscribe", 13, kJobs, TEXT(OverSubscribeText(row.status()))},
    {"Partition", 10, kJobs, TEXT(row.status().partition())},
    {"Planned", 10, kJobs, TEXT(Length(WaitSeconds(row)))},
    {"PlannedCPU", 10, kJobs, TEXT(Length(WaitSeconds(row) * Requested(row, "cpu")))},
    {"PlannedCPURAW", 13, kJobs, TEXT(std::to_string(WaitSeconds(row) * Requested(row, "cpu")))},
    {"Priority", 10, kJobs, TEXT(std::to_string(row.status().priority()))},
    {"QOS", 10, kJobs, TEXT(QosOf(row.spec()))},
    {"QOSRAW", 6, kJobs, TEXT(std::to_string(row.status().qos_id()))},
    {"QOSREQ", 10, kJobs, TEXT(QosOf(row.spec()))},
    {"Reason", 22, kJobs,
     TEXT(IsFinal(row.status().state()) ? "None" : std::string(ReasonOf(row.status())))},
    {"ReqCPUFreq", 10, kBoth, TEXT("Unknown")},
    {"ReqCPUFreqGov", 13, kBoth, TEXT("Unknown")},
    {"ReqCPUFreqMax", 13, kBoth, TEXT("Unknown")},
    {"ReqCPUFreqMin", 13, kBoth, TEXT("Unknown")},
    {"ReqCPUS", 8, kBoth, TEXT(std::to_string(Requested(row, "cpu")))},
    {"ReqMem", 10, kJobs,
     TEXT(ShowAmount(static_cast<double>(Requested(row, "mem")), Unit::kMebi, row.display->units))},
    {"ReqNodes", 8, kBoth, TEXT(std::to_string(Requested(row, "node")))},
    {"ReqTRES", 10, kJobs, TEXT(ShowTres(row.status().requested_tres(), row.display->units, true))},
    {"Reservation", 20, kJobs, TEXT(row.status().reservation())},
    {"ReservationId", 8},
    {"ReqReservation", 20, kJobs, TEXT(row.spec().reservation())},
    {"Restarts", 8, kJobs, TEXT(std::to_string(row.status().restarts()))},
    {"SegmentSize", 11},
    {"SLUID", 14},
    {"Start", 19, kBoth, Start},
    {"State", 10, kBoth, State},
    {"StdErr", 20, kJobs, TEXT(FileName(row, row.spec().stderr_path()))},
    {"StdIn", 20, kJobs, TEXT(FileName(row, StdinPattern(*row.job)))},
    {"StdOut", 20, kJobs, TEXT(FileName(row, StdoutPattern(*row.job)))},
    {"Submit", 19, kBoth,
     TEXT(ShowTime(row.step ? StartTime(row) : row.status().submit_time(), "Unknown"))},
    {"SubmitLine", 20, kBoth, TEXT(row.step ? row.step->submit_line() : row.spec().submit_line())},
    {"Suspended", 10, kBoth, TEXT(Length(row.status().seconds_suspended()))},
    {"SystemComment", 15, kJobs, TEXT(row.status().system_comment())},
    {"SystemCPU", 10, kBoth, CpuTime<false, true>},
    {"Timelimit", 10, kJobs, TEXT(FormatMinutes(row.status().time_limit()))},
    {"TimelimitRaw", 10, kJobs,
     TEXT(row.status().time_limit() == kUnlimited ? "UNLIMITED"
                                                  : std::to_string(row.status().time_limit()))},
    {"TotalCPU", 10, kBoth, CpuTime<true, true>},
    {"TRESUsageInAve", 14, kSteps, UsageIn<Over::kMean>},
    {"TRESUsageInMax", 14, kSteps, UsageIn<Over::kMost>},
    {"TRESUsageInMaxNode", 18, kSteps, UsagePlace<true, true>},
    {"TRESUsageInMaxTask", 18, kSteps, UsagePlace<true, false>},
    {"TRESUsageInMin", 14, kSteps, UsageIn<Over::kMean>},
    {"TRESUsageInMinNode", 18, kSteps, UsagePlace<true, true>},
    {"TRESUsageInMinTask", 18, kSteps, UsagePlace<true, false>},
    {"TRESUsageInTot", 14, kSteps, UsageIn<Over::kAll>},
    {"TRESUsageOutAve", 15, kSteps, UsageOut<Over::kMean>},
    {"TRESUsageOutMax", 15, kSteps, UsageOut<Over::kMost>},
    {"TRESUsageOutMaxNode", 19, kSteps, UsagePlace<false, true>},
    {"TRESUsageOutMaxTask", 19, kSteps, UsagePlace<false, false>},
    {"TRESUsageOutMin", 15, kSteps, UsageOut<Over::kMean>},
    {"TRESUsageOutMinNode", 19, kSteps, UsagePlace<false, true>},
    {"TRESUsageOutMinTask", 19, kSteps, UsagePlace<false, false>},
    {"TRESUsageOutTot", 15, kSteps, UsageOut<Over::kAll>},
    {"UID", 6, kJobs, TEXT(std::to_string(row.spec().uid()))},
    {"User", 9, kJobs, TEXT(row.spec().user())},
    {"UserCPU", 10, kBoth, CpuTime<true, false>},
    {"WCKey", 10, kJobs, TEXT(row.spec().wckey())},
    {"WCKeyID", 10},
    {"WorkDir", 20, kJobs, TEXT(row.spec().work_dir())},
};

constexpr std::pair<std::string_view, std::string_view> kRemovedFields[] = {
    {"AllocGRES", "AllocTRES"}, {"ReqGRES", "ReqTRES"}};

constexpr std::pair<std::string_view, std::string_view> kRenamedFields[] = {
    {"Reserved", "Planned"}, {"ResvCPU", "PlannedCPU"}, {"ResvCPURAW", "PlannedCPURAW"}};

const HistoryField* FindField(std::span<const HistoryField> fields, std::string_view name) {
  for (const auto& [old_name, new_name] : kRenamedFields) {
    if (EqualsIgnoringCase(name, old_name)) name = new_name;
  }
  for (const auto matches : {EqualsIgnoringCase, StartsWithIgnoringCase}) {
    for (const HistoryField& field : fields) {
      if (!name.empty() && matches(field.name, name)) return &field;
    }
  }
  return nullptr;
}

}  // namespace

std::string_view SchedulerFlag(const v1::JobStatus& status) {
  return status.start_time() == 0 ? "" : status.backfilled() ? "SchedBackfill" : "SchedMain";
}

std::span<const HistoryField> HistoryFields() { return kFields; }

Verdict PrintFieldNames(std::span<const HistoryField> fields) {
  std::vector<std::string> names;
  for (const HistoryField& field : fields) names.emplace_back(field.name);
  PrintInColumns(names);
  return Verdict::Exit(0);
}

Verdict HistoryLayout::SetColumns(std::string_view format) {
  for (const std::string_view item : SplitList(format)) {
    const auto [name, width_text] = SplitOnce(item, '%');
    const int given_width = ParseNumber<int16_t>(width_text.value_or("")).value_or(0);
    const auto add = [&](const HistoryField& field) {
      const int width = given_width != 0 ? given_width : field.width;
      columns_.push_back(
          {&field, {.width = static_cast<size_t>(std::abs(width)), .right = width > 0}});
    };
    for (const auto& [removed, successor] : kRemovedFields) {
      if (!EqualsIgnoringCase(name, removed)) continue;
      return Verdict::Fatal("{} has been removed, please use {}", removed, successor);
    }
    if (EqualsIgnoringCase(name, "ALL")) {
      std::ranges::for_each(fields_, add);
    } else if (const HistoryField* field = FindField(fields_, name)) {
      add(*field);
    } else {
      return Verdict::Error("Invalid field requested: \"{}\"", name)
          .Hint("{} --helpformat lists the fields", ProgramName());
    }
  }
  return {};
}

void HistoryLayout::SetDelimiter(std::string delimiter, bool after_last) {
  delimiter_ = std::move(delimiter);
  after_last_ = after_last;
}

template <typename TextOf>
std::string HistoryLayout::Compose(const TextOf& text_of, bool mark_cuts) const {
  std::string line;
  for (const Column& column : columns_) {
    CellShape shape = delimiter_ ? CellShape{} : column.shape;
    shape.mark_cut = mark_cuts;
    AppendCell(line, text_of(column), shape);
    if (after_last_ || &column != &columns_.back()) line += delimiter_.value_or(" ");
  }
  return line + '\n';
}

std::string HistoryLayout::Header() const {
  std::string names = Compose([](const Column& column) { return column.field->name; }, false);
  if (delimiter_) return names;
  const auto rule = [](const Column& column) { return std::string(column.shape.width, '-'); };
  return names + Compose(rule, false);
}

std::string HistoryLayout::Line(const JobRow& row) const {
  const auto cell = [&row](const Column& column) {
    const HistoryField& field = *column.field;
    return field.text && (field.scope & (row.step ? kSteps : kJobs)) ? field.text(row) : "";
  };
  return Compose(cell, true);
}

}  // namespace sluice::cli
