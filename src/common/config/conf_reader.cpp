#include "common/config/conf_reader.h"

#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::conf {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr int kMaxIncludeDepth = 16;
constexpr int kMaxIncludedFiles = 10'000;

void SkipBlanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::string_view TakeUntil(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// Takes the next line off `text`, whichever system's line ends it has.
std::string_view TakeLine(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  const size_t returns = text.find_first_not_of('\r');
  const bool newline = returns != std::string_view::npos && text[returns] == '\n';
  text.remove_prefix(newline ? returns + 1 : std::min<size_t>(1, text.size()));
  return line;
}

// Adds `physical` to `line` without its comment, and says whether the next line continues it.
bool Append(std::string_view physical, std::string& line) {
  bool quoted = std::ranges::count(line, '"') % 2 != 0;
  for (size_t i = 0; i < physical.size() && (quoted || physical[i] != '#'); ++i) {
    if (physical[i] == '"') quoted = !quoted;
    if (physical.substr(i).starts_with("\\#")) ++i;
    line += physical[i];
  }
  line.erase(line.find_last_not_of(" \t\f\x1A") + 1);
  if (!line.ends_with('\\')) return false;
  line.pop_back();
  return true;
}

class Reader {
 public:
  Reader(const Files& files, const std::string& top, const std::string& cluster_name,
         const std::function<Status(const Line&)>& visit)
      : files_(files), top_(top), cluster_name_(cluster_name), visit_(visit) {}

  Status Read(const std::string& path, int depth) {
    ASSIGN_OR_RETURN(std::string content, files_.Read(path));
    if (content.find('\0') != std::string::npos) {
      return Invalid("{}: not plain text", path).Hint("save it as UTF-8");
    }
    ReplaceAll(content, kByteOrderMark, "");
    ReplaceAll(content, kNoBreakSpace, " ");

    Line line{.file = path};
    int number = 0;
    for (std::string_view rest = content; !rest.empty();) {
      line.text.clear();
      line.number = number + 1;
      do {
        ++number;
      } while (Append(TakeLine(rest), line.text) && !rest.empty());
      line.text.erase(0, line.text.find_first_not_of(kBlanks));
      if (line.text.empty()) continue;
      const bool includes = EqualsIgnoringCase(line.FirstKey(), "Include");
      RETURN_IF_REFUSED(files_.Judge(line, includes ? Include(line, depth) : visit_(line)));
    }
    return {};
  }

 private:
  Status Include(const Line& line, int depth) {
    std::string name(Trim(std::string_view(line.text).substr(line.FirstKey().size())));
    std::erase(name, '"');
    if (name.empty()) return Invalid("Include names no file");
    if (name.find("%c") != std::string::npos && cluster_name_.empty()) {
      return Invalid("Include uses %c before ClusterName is set");
    }
    ReplaceAll(name, "%c", cluster_name_);
    const std::string path = Beside(top_, name);
    for (const std::string& file : IsPattern(name) ? files_.Match(path) : std::vector{path}) {
      if (depth == kMaxIncludeDepth || ++included_ > kMaxIncludedFiles) {
        included_ = kMaxIncludedFiles;
        return Invalid("too many nested Include lines").Hint("does {} include itself?", file);
      }
      RETURN_IF_REFUSED(Read(file, depth + 1));
    }
    return {};
  }

  const Files& files_;
  const std::string& top_;
  const std::string& cluster_name_;
  const std::function<Status(const Line&)>& visit_;
  int included_ = 0;
};

}  // namespace

Files Files::Recording(std::map<std::string, std::string>& copies) {
  Files files;
  files.copies_ = &copies;
  return files;
}

Result<std::string> Files::Read(const std::string& path) const {
  if (texts_ == nullptr) {
    Result<std::string> text = ReadFile(path);
    if (!text.ok()) return Invalid("{}", text.refusal().message());
    if (copies_ != nullptr) (*copies_)[path] = *text;
    return text;
  }
  if (!texts_->contains(path)) return Invalid("{}: No such file or directory", path);
  return texts_->at(path);
}

std::vector<std::string> Files::Match(const std::string& pattern) const {
  std::vector<std::string> names;
  if (texts_ != nullptr) {
    for (const auto& [name, text] : *texts_) {
      if (fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0) names.push_back(name);
    }
    return names;
  }
  glob_t found{};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    names.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return names;
}

bool Files::Exists(const std::string& path) const {
  return texts_ != nullptr ? texts_->contains(path) : access(path.c_str(), F_OK) == 0;
}

Files Files::ReviewedBy(const Reviewer& reviewer) const {
  Files files = *this;
  files.reviewer_ = &reviewer;
  return files;
}

Status Files::Judge(const Line& line, Status outcome) const {
  if (reviewer_ != nullptr) (*reviewer_)(line, outcome);
  if (reviewer_ != nullptr || outcome.ok()) return {};
  // A file that includes itself is named once.
  if (outcome.refusal().message().starts_with(line.Place() + ":")) return outcome;
  return std::move(outcome).refusal().At(line.Place());
}

std::string Line::Place() const {
  return number == 0 ? std::string(file) : fmt::format("{} line {}", file, number);
}

std::string_view Line::FirstKey() const {
  std::string_view rest = text;
  return TakeUntil(rest, "= \t");
}

Result<std::vector<Word>> Line::Words() const {
  std::vector<Word> words;
  std::string_view rest = text;
  for (SkipBlanks(rest); !rest.empty(); SkipBlanks(rest)) {
    Word word{.key = TakeUntil(rest, "= \t")};
    SkipBlanks(rest);
    if (word.key.empty() || !rest.starts_with('=')) {
      if (!words.empty() && words.back().value.ends_with(','))
        return Invalid("expected KEY=VALUE at \"{}\"", word.key)
            .Hint("remove the blank after the comma");
      return Invalid("expected KEY=VALUE at \"{}\"", word.key.empty() ? rest : word.key)
          .Hint("a value with blanks in it needs double quotes");
    }
    rest.remove_prefix(1);
    SkipBlanks(rest);
    if (rest.starts_with('"')) {
      rest.remove_prefix(1);
      word.value = TakeUntil(rest, "\"");
      if (rest.empty()) return Invalid("the value of {} lacks its closing quote", word.key);
      rest.remove_prefix(1);
    } else {
      word.value = TakeUntil(rest, kBlanks);
    }
    words.push_back(word);
  }
  return words;
}

Status ReadLines(const Files& files, const std::string& path, const std::string& cluster_name,
                 const std::function<Status(const Line&)>& visit) {
  return Reader(files, path, cluster_name, visit).Read(path, 0);
}

void ReplaceAll(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

std::string Beside(std::string_view path, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  return std::string(path.substr(0, path.rfind('/') + 1)).append(name);
}

}  // namespace sluice::conf
