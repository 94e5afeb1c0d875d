#include "cli/accounts/limits.h"

#include <cmath>

#include "cli/format/job_row.h"
#include "common/base/strings.h"
#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

using L = v1::Limit;
using enum LimitName::Form;

constexpr Entities kBoth = kHolders | kQos;

// The first name of a row is the one that dumps use, and the rows are in their order.
// clang-format off
constexpr LimitName kLimitNames[] = {
  {{"GrpTRESMins", 8}, L::GRP_TRES_MINS, kTresList, kBoth, "GrpTRESMins", 13},
  {{"GrpTRESRunMins", 8}, L::GRP_TRES_RUN_MINS, kTresList, kBoth, "GrpTRESRunMins", 13},
  {{"GrpTRES", 4}, L::GRP_TRES, kTresList, kBoth, "GrpTRES", 13},
  {{"GrpJobs|GrpJobsRun", 4}, L::GRP_JOBS, kCount, kBoth, "GrpJobs", 7},
  {{"GrpJobsAccrue", 8}, L::GRP_JOBS_ACCRUE, kCount, kBoth, "GrpJobsAccrue", 13},
  {{"GrpSubmitJobs", 4}, L::GRP_SUBMIT_JOBS, kCount, kBoth, "GrpSubmit", 9},
  {{"GrpWall", 4}, L::GRP_WALL, kTime, kBoth, "GrpWall", 11},
  {{"MaxTRESMinsPerJob", 8}, L::MAX_TRES_MINS_PER_JOB, kTresList, kBoth, "MaxTRESMins", 13},
  {{"MaxTRESRunMinsPerAccount|MaxTRESRunMinsPerAcct|MaxTRESRunMinsPA", 16},
   L::MAX_TRES_RUN_MINS_PER_ACCOUNT, kTresList, kQos, "MaxTRESRunMinsPA", 22},
  {{"MaxTRESRunMinsPerUser|MaxTRESRunMinsPU", 8},
   L::MAX_TRES_RUN_MINS_PER_USER, kTresList, kQos, "MaxTRESRunMinsPU", 22},
  {{"MaxTRESPerAccount|MaxTRESPerAcct|MaxTRESPA", 11},
   L::MAX_TRES_PER_ACCOUNT, kTresList, kQos, "MaxTRESPA", 13},
  {{"MaxTRESPerJob|MaxTRESPJ", 4}, L::MAX_TRES_PER_JOB, kTresList, kBoth, "MaxTRES", 13},
  {{"MaxTRESPerNode|MaxTRESPN", 11}, L::MAX_TRES_PER_NODE, kTresList, kBoth, "MaxTRESPerNode", 14},
  {{"MaxTRESPerUser|MaxTRESPU", 11}, L::MAX_TRES_PER_USER, kTresList, kQos, "MaxTRESPU", 13},
  {{"MaxJobs|MaxJobsRun", 4}, L::MAX_JOBS, kCount, kHolders, "MaxJobs", 7},
  {{"MaxJobsAccrue", 8}, L::MAX_JOBS_ACCRUE, kCount, kHolders, "MaxJobsAccrue", 13},
  {{"MaxSubmitJobs", 4}, L::MAX_SUBMIT_JOBS, kCount, kHolders, "MaxSubmit", 9},
  {{"MaxJobsPerAccount|MaxJobsPerAcct|MaxJobsPA", 11},
   L::MAX_JOBS_PER_ACCOUNT, kCount, kQos, "MaxJobsPA", 9},
  {{"MaxJobsPerUser|MaxJobsPU|MaxJobsRunPerUser", 4}, L::MAX_JOBS, kCount, kQos, "MaxJobsPU", 9},
  {{"MaxJobsAccruePerAccount|MaxJobsAccruePerAcct|MaxJobsAccruePA", 17},
   L::MAX_JOBS_ACCRUE_PER_ACCOUNT, kCount, kQos, "MaxJobsAccruePA", 15},
  {{"MaxJobsAccruePerUser|MaxJobsAccruePU", 8},
   L::MAX_JOBS_ACCRUE, kCount, kQos, "MaxJobsAccruePU", 15},
  {{"MaxSubmitJobsPerAccount|MaxSubmitJobsPerAcct|MaxSubmitJobsPA|MaxSubmitPA", 17},
   L::MAX_SUBMIT_JOBS_PER_ACCOUNT, kCount, kQos, "MaxSubmitPA", 11},
  {{"MaxSubmitJobsPerUser|MaxSubmitJobsPU|MaxSubmitPU", 4},
   L::MAX_SUBMIT_JOBS, kCount, kQos, "MaxSubmitPU", 11},
  {{"MaxWallDurationPerJob", 4}, L::MAX_WALL, kTime, kBoth, "MaxWall", 11},
  {{"MinPrioThresh|MinPrioThreshold", 4}, L::MIN_PRIO_THRESHOLD, kCount, kBoth, "MinPrioThres", 12},
  {{"MinTRESPerJob", 4}, L::MIN_TRES_PER_JOB, kTresList, kQos, "MinTRES", 13},

  {{"GrpCPUs", 4}, L::GRP_TRES, kOneTres, kBoth, "GrpCPUs", 8, "cpu"},
  {{"GrpCPUMins", 7}, L::GRP_TRES_MINS, kOneTres, kBoth, "GrpCPUMins", 11, "cpu"},
  {{"GrpCPURunMins", 7}, L::GRP_TRES_RUN_MINS, kOneTres, kBoth, "GrpCPURunMins", 13, "cpu"},
  {{"GrpMemory", 4}, L::GRP_TRES, kOneTres, kBoth, "GrpMem", 7, "mem"},
  {{"GrpNodes", 4}, L::GRP_TRES, kOneTres, kBoth, "GrpNodes", 8, "node"},
  {{"MaxCPUsPerJob", 4}, L::MAX_TRES_PER_JOB, kOneTres, kBoth, "MaxCPUs", 8, "cpu"},
  {{"MaxCPUMinsPerJob", 7}, L::MAX_TRES_MINS_PER_JOB, kOneTres, kBoth, "MaxCPUMins", 11, "cpu"},
  {{"MaxCPUsPerUser|MaxCPUsPU", 11}, L::MAX_TRES_PER_USER, kOneTres, kQos, "MaxCPUsPU", 9, "cpu"},
  {{"MaxNodesPerJob", 4}, L::MAX_TRES_PER_JOB, kOneTres, kBoth, "MaxNodes", 8, "node"},
  {{"MaxNodesPerUser|MaxNodesPU", 12},
   L::MAX_TRES_PER_USER, kOneTres, kQos, "MaxNodesPU", 10, "node"},
  {{"MinCPUsPerJob", 4}, L::MIN_TRES_PER_JOB, kOneTres, kQos, "MinCPUs", 8, "cpu"},
};
// clang-format on

void AddLimit(Limits& limits, L::Kind kind, std::string_view tres, int64_t value) {
  v1::Limit& limit = *limits.Add();
  limit.set_kind(kind);
  limit.set_tres(std::string(tres));
  limit.set_value(value);
}

std::optional<int64_t> ParseAmount(std::string_view tres, std::string_view text) {
  if (text == "-1") return kCleared;
  if (tres != "mem") return ParseCount(text);
  constexpr std::string_view kUnits = "KMGTP";
  const size_t unit = text.empty() ? kUnits.npos : kUnits.find(ToUpper(text).back());
  if (unit == kUnits.npos) return ParseCount(text);
  // Listings and dumps have halves: "1.50G".
  const double number = ParseNumber<double>(text.substr(0, text.size() - 1)).value_or(-1);
  const double mebibytes = std::ceil(std::ldexp(number, (static_cast<int>(unit) - 1) * 10));
  if (!(number >= 0 && mebibytes < 0x1p62)) return std::nullopt;
  return static_cast<int64_t>(mebibytes);
}

Verdict FindTres(std::string_view word, const Ledger& ledger, std::string& name) {
  const TresList& known = ledger.listing().tres();
  Names names;
  for (int i = 0; i < known.size(); ++i) {
    name = known[i].name();
    if (EqualsIgnoringCase(name, word) || word == std::to_string(TresId(i))) return {};
    names.push_back(name);
  }
  return Verdict::Error("slurmdb_format_tres_str: no TRES known by type {}", word)
      .Hint("there are: {}; AccountingStorageTRES in slurm.conf adds others", Join(names));
}

Verdict ParseTresLimits(const LimitName& name, const Term& term, const Ledger& ledger,
                        Limits& changes) {
  const Names items = Items(term.value);
  const auto invalid = [&] {
    return Verdict::Error("Invalid value for {} ({})", name.title, term.value)
        .Hint("as in {0}=cpu=8,mem=16G; {0}=cpu=-1 takes one away", name.title);
  };
  if (items.empty()) return invalid();
  for (const std::string& item : items) {
    const auto [word, text] = SplitOnce(item, '=');
    if (!text) return invalid();
    std::string tres;
    RETURN_IF_REFUSED(FindTres(word, ledger, tres));
    const auto amount = ParseAmount(tres, *text);
    if (!amount) return invalid();
    AddLimit(changes, name.kind, tres, *amount);
  }
  return {};
}

}  // namespace

const LimitName* FindLimitName(std::string_view word, Entities entity) {
  return FindSpelled(kLimitNames, word, entity);
}

std::vector<const LimitName*> DumpedLimitNames(Entity entity) {
  std::vector<const LimitName*> names;
  for (const LimitName& name : kLimitNames) {
    if (name.form != kOneTres && (name.entities & entity) != 0) names.push_back(&name);
  }
  return names;
}

std::optional<int64_t> ParseSetting(std::string_view text) {
  const auto number = ParseNumber<int64_t>(text);
  return number >= kCleared && number <= int64_t{UINT32_MAX} ? number : std::nullopt;
}

Verdict ParseLimit(const LimitName& name, const Term& term, const Ledger& ledger, Limits& changes) {
  if (name.form == kTresList) return ParseTresLimits(name, term, ledger, changes);
  std::optional<int64_t> value;
  if (name.form == kTime) {
    const auto minutes = ParseMinutes(term.value);
    if (!minutes) return Verdict::Plain(" Bad {} time format: {}", name.title, term.word);
    value = *minutes == kUnlimited ? kCleared : int64_t{*minutes};
  } else {
    value = name.form == kCount ? ParseSetting(term.value) : ParseAmount(name.tres, term.value);
  }
  if (!value) return Verdict::Error("Invalid value for {} ({})", name.title, term.value);
  AddLimit(changes, name.kind, name.tres, *value);
  return {};
}

void ApplyLimits(const Limits& changes, Limits& limits) {
  for (const v1::Limit& change : changes) {
    const auto same = [&change](const v1::Limit& limit) {
      return limit.kind() == change.kind() && limit.tres() == change.tres();
    };
    limits.erase(std::remove_if(limits.begin(), limits.end(), same), limits.end());
    if (change.value() != kCleared) *limits.Add() = change;
  }
}

const v1::Limit* FindLimit(const Limits& limits, L::Kind kind, std::string_view tres) {
  for (const v1::Limit& limit : limits) {
    if (limit.kind() == kind && limit.tres() == tres) return &limit;
  }
  return nullptr;
}

bool IsInherited(L::Kind kind) { return kind > L::GRP_WALL; }

std::string ShowLimit(const LimitName& name, const Limits& limits) {
  if (name.form == kTresList) {
    TresList list;
    for (const v1::Limit& limit : limits) {
      if (limit.kind() != name.kind || limit.value() == kCleared) continue;
      v1::Tres& tres = *list.Add();
      tres.set_name(limit.tres());
      tres.set_count(limit.value());
    }
    return ShowTres(list, {}, true);
  }
  const v1::Limit* limit = FindLimit(limits, name.kind, name.tres);
  if (limit == nullptr) return "";
  if (limit->value() == kCleared) return "NONE";
  return name.form == kTime ? FormatDuration(Minutes{limit->value()})
                            : std::to_string(limit->value());
}

uint32_t TresId(int position) {
  constexpr int kBuiltIn = 8;
  return position < kBuiltIn ? position + 1 : position - kBuiltIn + 1001;
}

}  // namespace sluice::cli::accounts
