#include "ctld/sim/trace.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "common/base/strings.h"

namespace sluice::sim {
namespace {

// zlib passes a file that is not compressed through as it is.
Result<std::string> ReadMaybeGzipped(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), &gzclose);
  if (file == nullptr) return SystemFailure("cannot read " + path);
  constexpr size_t kChunk = 1 << 20;
  std::string text;
  for (int count = 1; count > 0;) {
    const size_t size = text.size();
    text.resize(size + kChunk);
    count = gzread(file.get(), text.data() + size, kChunk);
    text.resize(size + std::max(count, 0));
  }
  int code = Z_OK;
  gzerror(file.get(), &code);
  if (code == Z_ERRNO) return SystemFailure("cannot read " + path);
  if (code != Z_OK) return Failure("{}: the gzip data is damaged or cut short", path);
  return text;
}

std::vector<std::string_view> LinesOf(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<std::string_view> lines = Split(text, text.find('\n') == text.npos ? '\r' : '\n');
  for (std::string_view& line : lines) {
    // Files that were joined have a mark each.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  }
  return lines;
}

}  // namespace

void Skips::Add(std::string_view reason, size_t line) {
  Tally& tally = by_reason_[std::string(reason)];
  tally.first_line = std::min(tally.first_line, line);
  ++tally.count;
  ++total_;
}

std::vector<std::string> Skips::InWords() const {
  std::vector<std::string> words;
  words.reserve(by_reason_.size());
  for (const auto& [reason, tally] : by_reason_) {
    words.push_back(fmt::format("{} skipped, {}on line {}: {}", tally.count,
                                tally.count > 1 ? "the first " : "", tally.first_line, reason));
  }
  return words;
}

Refusal Skips::Explain(Refusal refusal) const {
  for (const std::string& line : InWords()) refusal = std::move(refusal).Hint("{}", line);
  return refusal;
}

uint32_t LimitFor(Duration length) {
  return std::clamp<int64_t>(std::chrono::ceil<Minutes>(length).count(), 1, kUnlimited);
}

Result<Trace> ParseTrace(std::string_view text) {
  if (text.find('\0') != text.npos) {
    return Failure("it is not plain text").Hint("a trace is ASCII or UTF-8, and may be gzipped");
  }
  const std::vector<std::string_view> lines = LinesOf(text);
  const std::optional<char> delimiter = SacctDelimiter(lines);
  ASSIGN_OR_RETURN(Trace trace,
                   delimiter ? ParseSacct(lines, *delimiter) : Result<Trace>(ParseSwf(lines)));
  if (trace.jobs.empty()) {
    return trace.skips.Explain(Failure("it has no job to replay"))
        .Hint("a trace is in the Standard Workload Format, or the output of `sacct -P`");
  }
  std::ranges::stable_sort(trace.jobs, {}, &TraceJob::submit);
  return trace;
}

Result<Trace> ReadTrace(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadMaybeGzipped(path));
  Result<Trace> trace = ParseTrace(text);
  if (!trace.ok()) return std::move(trace).refusal().At(path);
  return trace;
}

}  // namespace sluice::sim
