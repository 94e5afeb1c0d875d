// What each kind of limit counts, and Slurm's words for it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sluice/v1/accounts.pb.h"

namespace sluice::accounts {

struct LimitKind {
  // Whose jobs count together. kUser is one association, or one user within a QOS.
  enum class Scope : uint8_t { kGroup, kUser, kAccount, kJob };
  enum class Measure : uint8_t {
    // Of jobs together: what they have, how many have not ended or gain in priority, and the
    // minutes that they have used or have left.
    kHeld,
    kSubmitted,
    kAccruing,
    kUsedMinutes,
    kRemainingMinutes,
    // Of one job.
    kSize,
    kSizePerNode,
    kLeastSize,
    kMinutes,
    kPriority,
  };

  v1::Limit::Kind kind;
  std::string_view name;
  Scope scope;
  Measure measure;
  // The pending reason without its "Assoc" or "QOS". Where it has "{}", the limit names a TRES;
  // otherwise it counts jobs.
  std::string_view reason;

  bool NamesTres() const { return reason.find("{}") != std::string_view::npos; }
  bool IsInherited() const { return scope != Scope::kGroup; }
  bool OnlyForQos() const { return kind >= v1::Limit::MAX_JOBS_PER_ACCOUNT; }
};

// In the order in which they are tried.
std::span<const LimitKind> LimitKinds();
// Null for a kind that only a later release knows.
const LimitKind* FindKind(v1::Limit::Kind kind);

std::string ReasonFor(const LimitKind& kind, std::string_view tres, bool of_qos);
// As sacctmgr takes it: "MaxJobs", or for a QOS "MaxJobsPerUser".
std::string NameOf(const LimitKind& kind, bool of_qos);

using Limits = google::protobuf::RepeatedPtrField<v1::Limit>;
const v1::Limit* FindLimit(const Limits& limits, v1::Limit::Kind kind, std::string_view tres);

}  // namespace sluice::accounts
