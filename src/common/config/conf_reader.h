// The syntax that slurm.conf and its siblings share: lines of KEY=VALUE words, with comments,
// quotes, continuation lines and Include.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace sluice::conf {

struct Line;

// Is shown each line with what became of it. A line's number is 0 for a fault of the whole file.
using Reviewer = std::function<void(const Line&, const Status&)>;

// Where files come from: the disk, or for ParseConfig a map from name to content.
class Files {
 public:
  Files() = default;
  explicit Files(const std::map<std::string, std::string>& texts) : texts_(&texts) {}
  // The disk, with a copy in `copies` of each file that is read.
  static Files Recording(std::map<std::string, std::string>& copies);

  Result<std::string> Read(const std::string& path) const;
  // The files that match a shell pattern, in order.
  std::vector<std::string> Match(const std::string& pattern) const;
  bool Exists(const std::string& path) const;

  // The same files, whose faults go to `reviewer` and do not stop the reading.
  Files ReviewedBy(const Reviewer& reviewer) const;
  bool is_reviewed() const { return reviewer_ != nullptr; }
  // Whether the reading goes on after `outcome`. A refusal has the line's place in front.
  Status Judge(const Line& line, Status outcome) const;

 private:
  const std::map<std::string, std::string>* texts_ = nullptr;
  std::map<std::string, std::string>* copies_ = nullptr;
  const Reviewer* reviewer_ = nullptr;
};

inline bool IsPattern(std::string_view name) {
  return name.find_first_of("*?[") != std::string_view::npos;
}

struct Word {
  std::string_view key;
  std::string_view value;
};

// One line with its continuations, without comments, and never blank.
struct Line {
  std::string text;
  std::string_view file;
  int number = 0;

  std::string Place() const;
  std::string_view FirstKey() const;
  // They point into `text`.
  Result<std::vector<Word>> Words() const;
};

// Calls `visit` for each line of `path` and of the files that it includes, and puts the line's
// place in front of a refusal. `cluster_name` stands for %c, and may be set along the way.
Status ReadLines(const Files& files, const std::string& path, const std::string& cluster_name,
                 const std::function<Status(const Line&)>& visit);

void ReplaceAll(std::string& text, std::string_view from, std::string_view to);

// `name` in the folder of `path`, unless it is absolute.
std::string Beside(std::string_view path, std::string_view name);

template <typename... Args>
Refusal Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::kInvalidConfig, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace sluice::conf
