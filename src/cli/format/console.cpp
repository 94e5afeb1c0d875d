#include "cli/format/console.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "cli/format/text.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

constexpr size_t kFlushSize = size_t{1} << 16;

struct Console {
  std::string program = "sluice";
  std::string pending;
  int output_error = 0;
  bool read_cr = false;
};

Console& TheConsole() {
  static Console console;
  return console;
}

void WriteError(std::string_view text) {
  Flush();
  WriteTo(STDERR_FILENO, text);
}

// Each line of `text` after "PROGRAM: KIND: ", or after nothing if there is no kind.
std::string Labelled(std::string_view kind, std::string_view text) {
  std::string lines;
  for (const std::string_view line : Split(text, '\n')) {
    if (!kind.empty()) lines += fmt::format("{}: {}: ", ProgramName(), kind);
    lines += Printable(line) + '\n';
  }
  return lines;
}

}  // namespace

int WriteTo(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(fd, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd entry{.fd = fd, .events = POLLOUT};
      poll(&entry, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

void OpenConsole(std::string_view program) {
  TheConsole().program = program;
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise the connection to the controller would take the place of a closed stream.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

std::string_view ProgramName() { return TheConsole().program; }

void Print(std::string_view text) {
  if (TheConsole().pending.append(text).size() >= kFlushSize) Flush();
}

bool Flush() {
  Console& console = TheConsole();
  if (console.output_error == 0) console.output_error = WriteTo(STDOUT_FILENO, console.pending);
  console.pending.clear();
  return console.output_error == 0;
}

int CloseConsole(int status) {
  if (Flush() || TheConsole().output_error == EPIPE) return status;
  errno = TheConsole().output_error;
  return Verdict(SystemFailure("Unable to write the output")).Report();
}

Status WriteOutputFile(const std::string& path, std::string_view text) {
  if (path == "-") {
    Print(text);
    return {};
  }
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file.valid()) return SystemFailure(fmt::format("failed to open file `{}`", path));
  return WriteAll(file.get(), text);
}

std::optional<std::string> ReadLine() {
  Flush();
  std::string line;
  int c = std::getchar();
  // Looking past a CR for its LF at once could wait for a line that nobody has typed yet.
  if (c == '\n' && TheConsole().read_cr) c = std::getchar();
  for (; c != EOF && c != '\n' && c != '\r'; c = std::getchar()) line += static_cast<char>(c);
  TheConsole().read_cr = c == '\r';
  if (c == EOF && line.empty()) return std::nullopt;
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  return line;
}

void Say(std::string_view text) {
  WriteError(fmt::format("{}: {}\n", ProgramName(), Printable(text)));
}

void Advise(std::string_view kind, std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) WriteError(Labelled(kind, text));
}

Verdict::Verdict(const Refusal& refusal) : Verdict(Failed("", refusal, true)) {}

Verdict Verdict::Failed(std::string_view lead, const Refusal& refusal, bool as_error) {
  Verdict verdict = Exit(1);
  for (const std::string& cause : refusal.causes()) verdict.lines_ += Labelled("error", cause);
  verdict.hints_ = refusal.hints();
  return std::move(verdict).Add(as_error ? "error" : "", std::string(lead) + refusal.message());
}

Verdict Verdict::Exit(int status) {
  Verdict verdict;
  verdict.stops_ = true;
  verdict.status_ = status;
  return verdict;
}

Verdict Verdict::WithHintsOf(const Refusal& refusal) && {
  hints_.insert(hints_.end(), refusal.causes().begin(), refusal.causes().end());
  hints_.insert(hints_.end(), refusal.hints().begin(), refusal.hints().end());
  return std::move(*this);
}

Verdict Verdict::WithStatus(int status) && {
  status_ = status;
  return std::move(*this);
}

Verdict& Verdict::operator+=(const Verdict& next) {
  if (next.ok()) return *this;
  stops_ = true;
  status_ = std::max(status_, next.status_);
  lines_ += next.lines_;
  for (const std::string& hint : next.hints_) {
    if (hints_.empty() || hints_.back() != hint) hints_.push_back(hint);
  }
  return *this;
}

std::string Verdict::Text() const {
  std::string text = lines_;
  for (const std::string& hint : hints_) text += Labelled("hint", hint);
  return text;
}

int Verdict::Report() const {
  if (!ok()) WriteError(Text());
  return status_;
}

Verdict Verdict::Add(std::string_view kind, std::string_view text) && {
  lines_ += Labelled(kind, text);
  return std::move(*this);
}

}  // namespace sluice::cli
