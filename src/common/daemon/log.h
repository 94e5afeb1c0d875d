// A daemon's log. Safe to use from any thread; before Configure it goes to standard error.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"

namespace sluice::log {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError, kQuiet };

// Reads a value of SlurmctldDebug or SlurmdDebug.
std::optional<Level> ParseLevel(std::string_view name);

struct Options {
  std::string program;
  std::string file;         // Empty for syslog, which a daemon in the foreground does not use.
  bool foreground = false;  // Also write to standard error.
  Level level = Level::kInfo;
};

// May be called again, to reopen the file after it was rotated.
Status Configure(const Options& options);
void SetLevel(Level level);
bool Enabled(Level level);

// Control characters are escaped, so that a user's text cannot forge a line.
void Write(Level level, std::string_view message);

template <typename... Args>
void Print(Level level, fmt::format_string<Args...> format, Args&&... args) {
  if (Enabled(level)) Write(level, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void Debug(fmt::format_string<Args...> format, Args&&... args) {
  Print(Level::kDebug, format, std::forward<Args>(args)...);
}

template <typename... Args>
void Info(fmt::format_string<Args...> format, Args&&... args) {
  Print(Level::kInfo, format, std::forward<Args>(args)...);
}

template <typename... Args>
void Warning(fmt::format_string<Args...> format, Args&&... args) {
  Print(Level::kWarning, format, std::forward<Args>(args)...);
}

template <typename... Args>
void Error(fmt::format_string<Args...> format, Args&&... args) {
  Print(Level::kError, format, std::forward<Args>(args)...);
}

}  // namespace sluice::log
