#include "common/daemon/log.h"

// These select Debian's compiled spdlog.
#define SPDLOG_COMPILED_LIB
#define SPDLOG_SHARED_LIB
#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::log {
namespace {

// Slurm's levels, which may also be given by position.
constexpr std::pair<std::string_view, Level> kLevels[] = {
    {"quiet", Level::kQuiet},  {"fatal", Level::kError},   {"error", Level::kError},
    {"info", Level::kInfo},    {"verbose", Level::kDebug}, {"debug", Level::kDebug},
    {"debug2", Level::kDebug}, {"debug3", Level::kDebug},  {"debug4", Level::kDebug},
    {"debug5", Level::kDebug}};

struct Severity {
  spdlog::level::level_enum level;
  std::string_view prefix;
};

// By Level.
constexpr Severity kSeverities[] = {{spdlog::level::debug, "debug: "},
                                    {spdlog::level::info, ""},
                                    {spdlog::level::warn, "warning: "},
                                    {spdlog::level::err, "error: "},
                                    {spdlog::level::off, ""}};

std::unique_ptr<spdlog::logger> MakeLogger(const std::vector<spdlog::sink_ptr>& sinks) {
  auto logger = std::make_unique<spdlog::logger>("", sinks.begin(), sinks.end());
  logger->set_pattern("[%Y-%m-%dT%H:%M:%S.%e] %v");
  logger->set_level(spdlog::level::trace);
  logger->flush_on(spdlog::level::trace);
  return logger;
}

struct State {
  std::atomic<Level> level = Level::kInfo;
  std::mutex mutex;
  std::unique_ptr<spdlog::logger> logger =
      MakeLogger({std::make_shared<spdlog::sinks::stderr_sink_st>()});
};

// Never destroyed, since threads may log while the process exits.
State& TheLog() {
  static State& state = *new State;
  return state;
}

Result<spdlog::sink_ptr> OpenFile(const std::string& path) {
  // Made here first, so that it is private and a failure is a value.
  if (!Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)).valid()) {
    return SystemFailure("cannot open the log file " + path);
  }
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string&, std::FILE* file) {
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  try {
    return spdlog::sink_ptr(
        std::make_shared<spdlog::sinks::basic_file_sink_mt>(path, false, handlers));
  } catch (const spdlog::spdlog_ex& error) {
    return Failure("{}", error.what());
  }
}

}  // namespace

std::optional<Level> ParseLevel(std::string_view name) {
  if (const auto number = ParseNumber<size_t>(name)) {
    return kLevels[std::min(*number, std::size(kLevels) - 1)].second;
  }
  for (const auto& [known, level] : kLevels) {
    if (EqualsIgnoringCase(known, name)) return level;
  }
  return std::nullopt;
}

Status Configure(const Options& options) {
  std::vector<spdlog::sink_ptr> sinks;
  if (!options.file.empty()) {
    ASSIGN_OR_RETURN(sinks.emplace_back(), OpenFile(options.file));
  }
  if (options.foreground) sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_st>());

  State& state = TheLog();
  const std::lock_guard lock(state.mutex);
  // A process has one connection to syslog, which the old sink closes as it goes.
  state.logger.reset();
  if (sinks.empty()) {
    sinks.push_back(std::make_shared<spdlog::sinks::syslog_sink_st>(options.program, LOG_PID,
                                                                    LOG_DAEMON, false));
  }
  state.logger = MakeLogger(sinks);
  SetLevel(options.level);
  return {};
}

void SetLevel(Level level) { TheLog().level = level; }

bool Enabled(Level level) { return level >= TheLog().level; }

void Write(Level level, std::string_view message) {
  const Severity& severity = kSeverities[static_cast<size_t>(level)];
  std::string line(severity.prefix);
  for (const char c : message) {
    if (const auto byte = static_cast<unsigned char>(c); byte < ' ' || byte == 0x7F) {
      line += fmt::format("\\x{:02x}", byte);
    } else {
      line += c;
    }
  }
  State& state = TheLog();
  const std::lock_guard lock(state.mutex);
  state.logger->log(severity.level, spdlog::string_view_t(line));
}

}  // namespace sluice::log
