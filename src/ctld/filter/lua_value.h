// The values that pass between the controller and job_submit.lua.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

namespace sluice::filter {

// nil, an integer, a float or a string.
using Value = std::variant<std::monostate, int64_t, double, std::string>;
using Record = std::map<std::string, Value, std::less<>>;

// Slurm's numbers for what is not set, and for no limit.
inline constexpr int64_t kNoVal16 = 0xfffe;
inline constexpr int64_t kNoVal = 0xfffffffe;
inline constexpr int64_t kInfinite = 0xffffffff;
// These two are half of Slurm's, which Lua has only as floats that lose the amount. The second is
// added to an amount of memory that is for each CPU.
inline constexpr int64_t kNoVal64 = INT64_MAX - 1;
inline constexpr int64_t kMemPerCpu = int64_t{1} << 62;
// Added to a nice value or a site factor.
inline constexpr int64_t kNiceOffset = 0x80000000;

}  // namespace sluice::filter
