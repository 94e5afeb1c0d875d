#include "common/notation/signal.h"

#include <csignal>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr int kMaxSignal = 64;

struct NamedSignal {
  std::string_view name;
  int number;
};

constexpr NamedSignal kSignals[] = {
    {"HUP", SIGHUP},   {"INT", SIGINT},     {"QUIT", SIGQUIT}, {"ILL", SIGILL},
    {"TRAP", SIGTRAP}, {"ABRT", SIGABRT},   {"BUS", SIGBUS},   {"FPE", SIGFPE},
    {"KILL", SIGKILL}, {"USR1", SIGUSR1},   {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
    {"PIPE", SIGPIPE}, {"ALRM", SIGALRM},   {"TERM", SIGTERM}, {"CHLD", SIGCHLD},
    {"CONT", SIGCONT}, {"STOP", SIGSTOP},   {"TSTP", SIGTSTP}, {"TTIN", SIGTTIN},
    {"TTOU", SIGTTOU}, {"URG", SIGURG},     {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ},
    {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"IO", SIGIO},     {"VTALRM", SIGVTALRM},
    {"PWR", SIGPWR},   {"SYS", SIGSYS},
};

}  // namespace

std::optional<int> ParseSignal(std::string_view text) {
  text = Trim(text);
  if (const auto number = ParseNumber<int>(text)) {
    return *number >= 0 && *number <= kMaxSignal ? number : std::nullopt;
  }
  if (StartsWithIgnoringCase(text, "SIG")) text.remove_prefix(3);
  for (const NamedSignal& signal : kSignals) {
    if (EqualsIgnoringCase(text, signal.name)) return signal.number;
  }
  return std::nullopt;
}

std::string SignalName(int signal) {
  for (const NamedSignal& known : kSignals) {
    if (known.number == signal) return std::string(known.name);
  }
  return std::to_string(signal);
}

}  // namespace sluice
