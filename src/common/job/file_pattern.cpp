#include "common/job/file_pattern.h"

#include <algorithm>
#include <optional>

#include "common/base/strings.h"

namespace sluice {
namespace {

// What Slurm writes for %a outside an array.
constexpr uint32_t kNoArrayTask = 4294967294;
constexpr size_t kMaxPadding = 10;

// Nothing for a letter that is no pattern, or whose value is not known yet.
std::optional<std::string> Substitute(char letter, size_t width, const v1::Job& job) {
  const v1::JobStatus& status = job.status();
  const uint32_t task = status.array().has_task_id() ? status.array().task_id() : kNoArrayTask;
  const auto padded = [width](uint32_t number) { return fmt::format("{:0{}}", number, width); };
  switch (letter) {
    case 'A':
      return padded(status.has_array() ? status.array().job_id() : job.id());
    case 'a':
      return padded(task);
    case 'b':
      return padded(task % 10);
    case 'J':
    case 'j':
      return padded(job.id());
    case 'N':
      if (status.batch_host().empty()) return std::nullopt;
      return std::string(SplitOnce(status.batch_host(), '.').first);
    case 'n':
    case 't':
      return padded(0);
    case 'r':
      return padded(status.restarts());
    case 's':
      return "batch";
    case 'u':
      return job.spec().user();
    case 'x':
      return job.spec().name();
    default:
      return std::nullopt;
  }
}

// A backslash anywhere turns the patterns off, and stands for the character after it.
std::string Unescape(std::string_view pattern) {
  std::string name;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && ++i == pattern.size()) break;
    name += pattern[i];
  }
  return name;
}

// `substitute` is given a letter and a width. What it has no value for stays as it is.
template <typename Substituter>
std::string Expand(std::string_view pattern, const Substituter& substitute) {
  std::string name;
  for (size_t percent = 0; (percent = pattern.find('%')) != std::string_view::npos;) {
    name += pattern.substr(0, percent);
    pattern.remove_prefix(percent);
    const size_t letter = pattern.find_first_not_of("0123456789", 1);
    if (letter == std::string_view::npos) break;
    const std::string_view digits = pattern.substr(1, letter - 1);
    const size_t width = digits.empty() ? 1 : ParseNumber<size_t>(digits).value_or(kMaxPadding);
    std::optional<std::string> value = "%";
    if (pattern[letter] != '%' || !digits.empty()) {
      value = substitute(pattern[letter], std::clamp<size_t>(width, 1, kMaxPadding));
    }
    name += value.value_or(std::string(pattern.substr(0, letter + 1)));
    pattern.remove_prefix(letter + 1);
  }
  return name.append(pattern);
}

template <typename Substituter>
std::string PathOf(std::string_view pattern, std::string_view folder,
                   const Substituter& substitute) {
  const bool literal = pattern.find('\\') != std::string_view::npos;
  std::string name = literal ? Unescape(pattern) : Expand(pattern, substitute);
  if (pattern.starts_with('/')) return name;
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

}  // namespace

std::string StdinPattern(const v1::Job& job) {
  return job.spec().stdin_path().empty() ? "/dev/null" : job.spec().stdin_path();
}

std::string StdoutPattern(const v1::Job& job) {
  if (!job.spec().stdout_path().empty()) return job.spec().stdout_path();
  return job.status().has_array() ? "slurm-%A_%a.out" : "slurm-%j.out";
}

std::string StderrPattern(const v1::Job& job) {
  return job.spec().stderr_path().empty() ? StdoutPattern(job) : job.spec().stderr_path();
}

std::string ExpandFilePattern(std::string_view pattern, const v1::Job& job) {
  return PathOf(pattern, job.spec().work_dir(),
                [&job](char letter, size_t width) { return Substitute(letter, width, job); });
}

StepFile ExpandForStep(std::string_view pattern, const v1::Job& job, std::string_view step,
                       std::string_view work_dir) {
  // No path has a NUL byte, so one can tell a pattern that is kept from a "%" of the name.
  StepFile file;
  const auto substitute = [&](char letter, size_t width) -> std::optional<std::string> {
    if (letter == 'J') return fmt::format("{:0{}}.{}", job.id(), width, step);
    if (letter == 's') return fmt::format("{:0>{}}", step, width);
    if (letter != 'N' && letter != 'n' && letter != 't') return Substitute(letter, width, job);
    file.per_task = true;
    return '\0' + (width > 1 ? std::to_string(width) : "") + letter;
  };
  for (const char c : PathOf(pattern, work_dir, substitute)) {
    if (c == '%' && file.per_task) file.path += '%';
    file.path += c == '\0' ? '%' : c;
  }
  return file;
}

std::string ExpandForTask(std::string_view pattern, std::string_view node, uint32_t node_id,
                          uint32_t rank) {
  return Expand(pattern, [&](char letter, size_t width) -> std::optional<std::string> {
    if (letter == 'N') return std::string(SplitOnce(node, '.').first);
    if (letter != 'n' && letter != 't') return std::nullopt;
    return fmt::format("{:0{}}", letter == 'n' ? node_id : rank, width);
  });
}

}  // namespace sluice
