#include "common/config/review.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/base/strings.h"
#include "common/config/config_reader.h"
#include "common/config/misplaced_keys.h"

namespace sluice::conf {
namespace {

// For the messages that come without a hint, by a part of their text.
constexpr std::pair<std::string_view, std::string_view> kFixes[] = {
    {"has no effect", "remove it, unless Slurm reads this file too"},
    {"is not implemented", "remove it to run without that safeguard"},
    {"as the default partition", "keep Default=YES on one partition"},
    {"is not the number of sockets", "use the line that `sluiced -C` prints on the node"},
    {"nodes that are not in slurm.conf", "remove them from the switch"},
    {"so there are no switches", "write it, or remove TopologyPlugin"},
    {"only the first controller", "remove the others, unless Slurm reads this file too"},
    {"is defined twice", "remove or rename one of the two"},
    {"must begin a line", "start a new line there"},
    {"closing quote", "add the quote"},
    {"No such file", "correct the path, or create the file"},
    {"cannot be read", "check it as a user who can read the file"},
    {"Permission denied", "check it as a user who can read the file"},
    {"is not defined", "add a SwitchName line for it"},
};

// Where to show the remarks that loading makes of no line.
constexpr std::pair<std::string_view, std::string_view> kSubjects[] = {
    {"only the first controller", "BackupController"},
    {"only the first controller", "SlurmctldHost"},
    {"so there are no switches", "TopologyPlugin"},
};

bool Has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

std::string FixFor(std::string_view message) {
  for (const auto& [part, fix] : kFixes) {
    if (Has(message, part)) return std::string(fix);
  }
  constexpr std::string_view kExpected = "expected ";
  const size_t at = message.find(kExpected);
  if (at == message.npos) return "correct the line";
  return fmt::format("write {}", message.substr(at + kExpected.size()));
}

Finding FindingOf(const Line& line, const Refusal& refusal) {
  Finding finding{std::string(line.file), std::max(line.number, 1), refusal.message(),
                  Join(refusal.hints(), "; ")};
  if (refusal.error() == Error::kInvalidNodeName) {
    finding.message = finding.fix.empty() ? finding.message : finding.fix;
    finding.fix = "correct the list of nodes, or add a NodeName line";
  }
  // A word of a list on a line of its own need not have a value.
  if (!Has(line.text, "=")) {
    const Status placed = RefuseMisplaced({line.FirstKey(), ""});
    if (!placed.ok()) finding.fix = Join(placed.refusal().hints(), "; ");
  }
  if (finding.fix.empty()) finding.fix = FixFor(finding.message);
  for (const std::string_view mark : {"“", "”", "‘", "’", "–", "—"}) {
    if (Has(line.text, mark)) finding.fix = fmt::format("replace {} with plain ASCII", mark);
  }
  return finding;
}

// A fault of the whole file begins with the key, or the word of a list, that it is about.
void Locate(const Review& review, Finding& finding) {
  const std::string subject =
      ToLower(std::string_view(finding.message).substr(0, finding.message.find_first_of("= ")));
  for (const Mention& mention : review.mentions) {
    if (!mention.in_main_file) continue;
    if (ToLower(mention.key) != subject && !Parameters(mention.value).Has(subject)) continue;
    finding.file = mention.file;
    finding.line = mention.line;
  }
}

// From "FILE line N: TEXT", "FILE: TEXT" or "TEXT".
Finding FindingOf(const Review& review, const std::set<std::string>& files, std::string_view text) {
  Finding finding{.file = review.config.settings.path, .fix = FixFor(text)};
  for (const std::string& file : files) {
    if (text.starts_with(file + ": ")) text.remove_prefix(file.size() + 2);
    const std::string lead = file + " line ";
    if (!text.starts_with(lead)) continue;
    const auto [number, rest] = SplitOnce(text.substr(lead.size()), ':');
    finding.file = file;
    finding.line = ParseNumber<int>(number).value_or(1);
    text = Trim(rest.value_or(""));
  }
  for (const auto& [part, key] : kSubjects) {
    if (!Has(text, part)) continue;
    const Mention subject = review.Find(key);
    if (subject.key.empty()) continue;
    finding.file = subject.file;
    finding.line = subject.line;
    break;
  }
  finding.message = text;
  return finding;
}

bool IsSibling(std::string_view file) {
  return ListContains(
      "gres.conf,topology.conf,cgroup.conf,job_container.conf,namespace.conf,slurmdbd.conf",
      file.substr(file.rfind('/') + 1));
}

void Tidy(std::vector<Finding>& findings) {
  std::ranges::sort(findings);
  findings.erase(std::ranges::unique(findings).begin(), findings.end());
}

}  // namespace

Mention Review::Find(std::string_view key) const {
  for (const Mention& mention : std::views::reverse(mentions)) {
    const bool describes_one = ListContains("nodename,partitionname", ToLower(mention.line_key));
    if (mention.in_main_file && EqualsIgnoringCase(mention.key, key) &&
        (!describes_one || mention.key == mention.line_key)) {
      return mention;
    }
  }
  return {.file = config.settings.path};
}

void Review::Warn(const Mention& where, std::string message, std::string fix) {
  Finding finding{where.file, where.line, std::move(message), std::move(fix)};
  const auto place = std::ranges::lower_bound(warnings, finding);
  if (place == warnings.end() || *place != finding) warnings.insert(place, std::move(finding));
}

Review ReviewConfig(const Files& files, const std::string& path) {
  Review review;
  std::set<std::string> names = {path};
  std::set<std::string> places;
  bool in_main_file = true;
  const Reviewer reviewer = [&](const Line& line, const Status& outcome) {
    names.emplace(line.file);
    // What follows the first of these is theirs, or included by them.
    in_main_file = in_main_file && (line.file == path || !IsSibling(line.file));
    if (!outcome.ok()) {
      review.errors.push_back(FindingOf(line, outcome.refusal()));
      if (line.number == 0 && line.file == path) Locate(review, review.errors.back());
      return;
    }
    const Result<std::vector<Word>> words = line.Words();
    if (!words.ok() || !places.insert(line.Place()).second) return;
    for (const auto& [key, value] : *words) {
      review.mentions.push_back({std::string(key), std::string(value), std::string(line.file),
                                 line.number, std::string(words->front().key),
                                 std::string(words->front().value), in_main_file});
    }
  };
  Result<Config> config = ReadConfig(files.ReviewedBy(reviewer), path);
  if (config.ok()) {
    review.config = *std::move(config);
  } else {
    review.errors.push_back(FindingOf({.file = path}, config.refusal()));
  }
  for (const std::string& text : review.config.settings.unenforced)
    review.errors.push_back(FindingOf(review, names, text));
  for (const std::string& text : review.config.settings.warnings)
    review.warnings.push_back(FindingOf(review, names, text));
  Tidy(review.errors);
  Tidy(review.warnings);
  // What the faulty lines have left out would look like mistakes.
  if (review.errors.empty()) ReviewIntent(review);
  return review;
}

}  // namespace sluice::conf
