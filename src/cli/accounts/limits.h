// The limits of associations and QOS: their names, and their values as text.
#pragma once

#include "cli/accounts/words.h"

namespace sluice::cli::accounts {

using Limits = google::protobuf::RepeatedPtrField<v1::Limit>;

// A value that takes a limit or a setting away.
inline constexpr int64_t kCleared = -1;

// A name under which a limit is set and listed.
struct LimitName {
  enum Form : uint8_t { kCount, kTime, kTresList, kOneTres };

  Spelling spelling;
  v1::Limit::Kind kind;
  Form form;
  Entities entities;
  // Of its column.
  std::string_view title;
  int width;
  // With kOneTres.
  std::string_view tres;
};

const LimitName* FindLimitName(std::string_view word, Entities entity);

// Those that dumps use for an `entity`, in their order there.
std::vector<const LimitName*> DumpedLimitNames(Entity entity);

// Appends what the term sets or clears.
Verdict ParseLimit(const LimitName& name, const Term& term, const Ledger& ledger, Limits& changes);

// A whole number, or kCleared.
std::optional<int64_t> ParseSetting(std::string_view text);

void ApplyLimits(const Limits& changes, Limits& limits);

// That of the same kind and TRES, or null.
const v1::Limit* FindLimit(const Limits& limits, v1::Limit::Kind kind, std::string_view tres = "");

bool IsInherited(v1::Limit::Kind kind);

// Empty if it is not set.
std::string ShowLimit(const LimitName& name, const Limits& limits);

// The number that Slurm gives to the TRES at this position of a listing.
uint32_t TresId(int position);

}  // namespace sluice::cli::accounts
