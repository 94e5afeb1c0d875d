// The output of `sacct -P` or `sacct -p`: a header that names the columns, then jobs and their
// steps, with bars or the --delimiter between the values.
#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/strings.h"
#include "common/notation/size.h"
#include "common/notation/time.h"
#include "ctld/sim/trace.h"

namespace sluice::sim {
namespace {

constexpr std::string_view kCommand =
    "sacct -aXP -S START -E END -o "
    "JobID,User,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocTRES";

using Names = std::initializer_list<std::string_view>;
using Values = std::vector<std::string_view>;

Values ValuesOf(std::string_view line, char delimiter) {
  Values values = Split(line, delimiter);
  for (std::string_view& value : values) {
    value = Trim(value);
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
      value = value.substr(1, value.size() - 2);
    }
  }
  return values;
}

std::optional<size_t> ColumnOf(const Values& header, std::string_view name) {
  const auto found = std::ranges::find_if(
      header, [&](std::string_view title) { return EqualsIgnoringCase(title, name); });
  if (found == header.end()) return std::nullopt;
  return found - header.begin();
}

bool HasAny(const Values& header, Names names) {
  return std::ranges::any_of(
      names, [&](std::string_view name) { return ColumnOf(header, name).has_value(); });
}

// Slurm prints sizes with fractions, as in "1.50G".
std::optional<double> ParseSize(std::string_view text) {
  constexpr std::string_view kUnits = "KMGTP";
  const size_t unit = text.empty() ? text.npos : kUnits.find(text.back());
  if (unit != text.npos) text.remove_suffix(1);
  const std::optional<double> number = ParseNumber<double>(text);
  if (!number || !(*number >= 0)) return std::nullopt;
  return unit == text.npos ? *number : *number * std::pow(1024, static_cast<double>(unit) - 1);
}

// A moment as sacct prints it by default, or with SLURM_TIME_FORMAT=%s.
std::optional<Duration> ParseMoment(std::string_view text) {
  if (const std::optional<uint32_t> seconds = ParseNumber<uint32_t>(text))
    return Duration{*seconds};
  constexpr size_t kDateLength = std::string_view("YYYY-MM-DD").size();
  if (text.size() <= kDateLength || text[4] != '-') return std::nullopt;
  std::string plain(text);
  if (plain[kDateLength] == ' ') plain[kDateLength] = 'T';
  const Result<Time> time = ParseTime(plain, {});
  if (!time.ok()) return std::nullopt;
  return time->time_since_epoch();
}

// One job's line. A value that is there and cannot be read spoils it.
class Row {
 public:
  Row(const Values& header, Values values) : header_(header), values_(std::move(values)) {}

  // Empty while the row is of use.
  const std::string& fault() const { return fault_; }

  // The first of these columns that has a value.
  std::string_view Text(Names names) const {
    for (const std::string_view name : names) {
      const std::optional<size_t> column = ColumnOf(header_, name);
      if (column && !values_[*column].empty()) return values_[*column];
    }
    return "";
  }

  TraceJob ToJob() {
    TraceJob job{.submit = SubmitTime(),
                 .run_time = RunTime(),
                 .cpus = Count({"AllocCPUS", "NCPUS", "ReqCPUS"}, "cpu"),
                 .nodes = Count({"NNodes", "AllocNodes", "ReqNodes"}, "node"),
                 .gpus = Count({}, "gres/gpu"),
                 .user = std::string(Text({"User", "UID"})),
                 .partition = std::string(Text({"Partition"}))};
    if (job.cpus == 0) Spoil("no CPUs");
    job.time_limit = TimeLimit(job.run_time);
    job.memory = Memory(job);
    return job;
  }

 private:
  void Spoil(std::string reason) {
    if (fault_.empty()) fault_ = std::move(reason);
  }

  template <typename Parse>
  auto Read(std::string_view name, std::string_view text, Parse parse) -> decltype(parse(text)) {
    if (text.empty() || text == "None" || text == "Unknown") return std::nullopt;
    const auto value = parse(text);
    if (!value) Spoil(fmt::format("{} cannot be read", name));
    return value;
  }
  template <typename Parse>
  auto Read(std::string_view name, Parse parse) {
    return Read(name, Text({name}), parse);
  }

  std::string_view Tres(std::string_view name) const {
    for (const std::string_view item : SplitList(Text({"AllocTRES", "ReqTRES"}))) {
      if (const auto [key, value] = SplitOnce(item, '='); key == name) return value.value_or("");
    }
    return "";
  }

  uint32_t Count(Names columns, std::string_view tres) {
    int64_t count = 0;
    for (const std::string_view column : columns) {
      if (count == 0) count = Read(column, ParseCount).value_or(0);
    }
    if (count == 0) count = Read(tres, Tres(tres), ParseCount).value_or(0);
    return std::clamp<int64_t>(count, 0, kLargestValue);
  }

  // A job that was held or had dependencies arrives when it became eligible.
  Duration SubmitTime() {
    const std::optional<Duration> time =
        std::max(Read("Submit", ParseMoment), Read("Eligible", ParseMoment));
    if (!time) Spoil("no submit time");
    return time.value_or(Duration{0});
  }

  Duration RunTime() {
    const std::optional<Duration> start = Read("Start", ParseMoment);
    const std::optional<Duration> end = Read("End", ParseMoment);
    const std::string_view state = Text({"State"});
    if ((!start && HasAny(header_, {"Start"})) || state == "PENDING" ||
        Text({"NodeList"}) == "None assigned") {
      Spoil("the job never started");
    }
    if ((!end && HasAny(header_, {"End"})) || state == "RUNNING" || state == "SUSPENDED") {
      Spoil("the job had not ended");
    }
    std::optional<Duration> length = Read("Elapsed", ParseDuration);
    if (const auto raw = Read("ElapsedRaw", ParseNumber<uint32_t>)) length = Duration{*raw};
    if (!length && start && end) length = *end - *start;
    if (!length || length->count() < 0 || length->count() > kLargestValue) Spoil("no run time");
    // Older releases give a job that was cancelled in the queue a start.
    if (length == Duration{0} && state.starts_with("CANCELLED")) Spoil("the job never started");
    return fault_.empty() ? *length : Duration{0};
  }

  std::optional<uint32_t> TimeLimit(Duration run_time) {
    const std::string_view text = Text({"Timelimit", "TimelimitRaw"});
    if (text == "Partition_Limit") return std::nullopt;
    return Read("Timelimit", text, ParseMinutes).value_or(LimitFor(run_time));
  }

  // Releases before 21.08 end ReqMem with "c" for each CPU or "n" for each node.
  Mebibytes Memory(const TraceJob& job) {
    std::string_view text = Tres("mem");
    uint32_t times = 1;
    if (text.empty()) text = Text({"ReqMem"});
    if (text.ends_with('c')) times = job.cpus;
    if (text.ends_with('n')) times = std::max(job.nodes, 1U);
    if (text.ends_with('c') || text.ends_with('n') || text.ends_with('?')) text.remove_suffix(1);
    const double size = Read("the memory", text, ParseSize).value_or(0) * times;
    return std::llround(std::min<double>(size, kLargestValue));
  }

  const Values& header_;
  Values values_;
  std::string fault_;
};

// A job may be named "submit", but then its line has a time too.
bool IsHeader(const Values& values) {
  return values.size() > 1 && HasAny(values, {"JobID", "JobIDRaw", "Submit", "Eligible"}) &&
         std::ranges::none_of(values, [](auto value) { return ParseMoment(value).has_value(); });
}

Status CheckHeader(const Values& header) {
  std::vector<std::string_view> missing;
  if (!HasAny(header, {"Submit", "Eligible"})) missing.emplace_back("Submit");
  if (!HasAny(header, {"Elapsed", "ElapsedRaw"}) &&
      !(HasAny(header, {"Start"}) && HasAny(header, {"End"}))) {
    missing.emplace_back("Elapsed");
  }
  if (!HasAny(header, {"AllocCPUS", "NCPUS", "ReqCPUS", "AllocTRES", "ReqTRES"})) {
    missing.emplace_back("AllocCPUS");
  }
  if (missing.empty()) return {};
  return Failure("sacct's header has no column {}", Join(missing, " or "))
      .Hint("make the trace with `{}`", kCommand);
}

// sacct does not escape a bar in a job's name. The name is of no use here, so it may lose pieces.
bool FitToHeader(const Values& header, char delimiter, Values& values) {
  const std::optional<size_t> name = ColumnOf(header, "JobName");
  if (name && delimiter == '|' && values.size() > header.size()) {
    const auto first = values.begin() + static_cast<ptrdiff_t>(*name);
    values.erase(first, first + static_cast<ptrdiff_t>(values.size() - header.size()));
  }
  return values.size() == header.size();
}

}  // namespace

std::optional<char> SacctDelimiter(std::span<const std::string_view> lines) {
  constexpr size_t kOpeningLines = 20;
  for (const std::string_view line : lines.first(std::min(lines.size(), kOpeningLines))) {
    if (Trim(line).starts_with(';') || Trim(line).starts_with('#')) continue;
    if (line.find('|') != line.npos) return '|';
    for (const char delimiter : {'\t', ';', ','}) {
      if (IsHeader(ValuesOf(line, delimiter))) return delimiter;
    }
  }
  return std::nullopt;
}

Result<Trace> ParseSacct(std::span<const std::string_view> lines, char delimiter) {
  Trace trace;
  Values header;
  // Outputs for adjacent periods both have the jobs that span the boundary.
  std::set<std::pair<std::string_view, Duration>> seen;
  for (size_t number = 1; number <= lines.size(); ++number) {
    const std::string_view line = lines[number - 1];
    Values values = ValuesOf(line, delimiter);
    if (line.starts_with('#') || std::ranges::all_of(values, &std::string_view::empty)) continue;
    if (IsHeader(values)) {
      RETURN_IF_REFUSED(CheckHeader(values));
      header = std::move(values);
      continue;
    }
    if (!FitToHeader(header, delimiter, values)) {
      trace.skips.Add("the columns do not match the header", number);
      continue;
    }
    Row row(header, std::move(values));
    const std::string_view id = row.Text({"JobID", "JobIDRaw"});
    if (id.find('.') != id.npos) continue;  // A step.
    TraceJob job = row.ToJob();
    job.line = number;
    if (!row.fault().empty()) {
      trace.skips.Add(row.fault(), number);
    } else if (!id.empty() && !seen.emplace(id, job.submit).second) {
      trace.skips.Add("the job is listed twice", number);
    } else {
      trace.jobs.push_back(std::move(job));
    }
  }
  if (header.empty()) {
    return Failure("it has no header that names the columns")
        .Hint("make the trace with `{}`", kCommand);
  }
  return trace;
}

}  // namespace sluice::sim
