// Every cluster-wide key of slurm.conf, and what Sluice does with it.
#pragma once

#include <span>
#include <string_view>

#include "common/base/result.h"
#include "common/config/settings.h"

namespace sluice::conf {

struct SettingKey {
  enum class Use : uint8_t {
    kUsed,
    // Loads with a warning.
    kUnneeded,
    // Would guard something and is not implemented, so no daemon starts unless it is off.
    kGuard,
  };

  // How `scontrol show config` prints the value.
  enum class Show : uint8_t {
    kText,
    kUpper,
    kYesNo,
    kSeconds,
    kMinutes,
    kTime,
    kUser,
    // An old spelling, or a key that shares its line with another.
    kHidden,
  };

  std::string_view name;
  Use use = Use::kUnneeded;
  // Slurm's default.
  std::string_view fallback;
  Show show = Show::kText;
  Status (*apply)(std::string_view value, Settings& settings) = nullptr;
};

// In the order of `scontrol show config`.
std::span<const SettingKey> SettingKeys();

}  // namespace sluice::conf
