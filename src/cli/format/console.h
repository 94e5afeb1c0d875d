// A command's standard output and standard error, and the ways in which it can end.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace sluice::cli {

// Names the command in messages, and keeps a closed pipe from killing it.
void OpenConsole(std::string_view program);
std::string_view ProgramName();

// Writes all of `text`, even if whoever shares the descriptor has made it non-blocking. Returns
// errno, or 0.
int WriteTo(int fd, std::string_view text);

// Standard output is buffered until there is much of it, or until something is said on standard
// error.
void Print(std::string_view text);
template <typename... Args>
void PrintLine(fmt::format_string<Args...> format, Args&&... args) {
  Print(fmt::format(format, std::forward<Args>(args)...) + '\n');
}

// False once nobody reads the output any more, or it cannot be written.
bool Flush();

// Flushes, and returns `status`, or 1 if output was lost to anything but a closed pipe.
int CloseConsole(int status);

// Replaces the file, or for "-" prints the text.
Status WriteOutputFile(const std::string& path, std::string_view text);

// The next line of standard input, without a byte-order mark and without its LF, CRLF or CR.
std::optional<std::string> ReadLine();

// "PROGRAM: TEXT" on standard error.
void Say(std::string_view text);

// "PROGRAM: KIND: TEXT", if standard error is a terminal. Tools read both streams of a command
// that succeeded as one, so they are told nothing that Slurm would not tell them.
void Advise(std::string_view kind, std::string_view text);

// Whether a command goes on, and if not, its last words and exit status. It works with
// RETURN_IF_REFUSED, and a Refusal turns into "PROGRAM: error: ..." with status 1.
class [[nodiscard]] Verdict {
 public:
  Verdict() = default;
  Verdict(const Refusal& refusal);

  // The refusal's message after `lead`, and after "PROGRAM: error: " only if `as_error`.
  static Verdict Failed(std::string_view lead, const Refusal& refusal, bool as_error = false);

  // Ends the command without a word.
  static Verdict Exit(int status);

  template <typename... Args>
  static Verdict Error(fmt::format_string<Args...> format, Args&&... args) {
    return Exit(1).Add("error", fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  static Verdict Fatal(fmt::format_string<Args...> format, Args&&... args) {
    return Exit(1).Add("fatal", fmt::format(format, std::forward<Args>(args)...));
  }
  // Without the program's name in front.
  template <typename... Args>
  static Verdict Plain(fmt::format_string<Args...> format, Args&&... args) {
    return Exit(1).Add("", fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename... Args>
  Verdict Hint(fmt::format_string<Args...> format, Args&&... args) && {
    hints_.push_back(fmt::format(format, std::forward<Args>(args)...));
    return std::move(*this);
  }
  // Adds the refusal's causes and hints as hints, where Slurm's message has no place for them.
  Verdict WithHintsOf(const Refusal& refusal) &&;
  Verdict WithStatus(int status) &&;

  // Adds the lines of `next`. The higher status counts.
  Verdict& operator+=(const Verdict& next);
  friend Verdict operator+(Verdict first, const Verdict& next) { return std::move(first += next); }

  bool ok() const { return !stops_; }
  Verdict refusal() && { return std::move(*this); }
  int status() const { return status_; }

  // Slurm's lines, then the hints.
  std::string Text() const;

  // Writes Text() to standard error, and returns the status.
  int Report() const;

 private:
  Verdict Add(std::string_view kind, std::string_view text) &&;

  bool stops_ = false;
  int status_ = 0;
  std::string lines_;
  std::vector<std::string> hints_;
};

}  // namespace sluice::cli
