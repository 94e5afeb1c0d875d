// What both daemons do to become one.
#pragma once

#include <string>

#include "common/base/file.h"
#include "common/base/result.h"

namespace sluice {

// Going into the background without hiding a failed start from whoever started the daemon.
class Startup {
 public:
  // Call before any thread exists. Unless `foreground`, this forks, and the parent exits with 0 on
  // Ready, or with 1 if the daemon ends first. Until then standard error stays the caller's.
  static Result<Startup> Begin(bool foreground);

  void Ready();

 private:
  Fd parent_;
};

// The signals that a daemon acts on, as a descriptor. Create it before any thread exists, so that
// all of them leave these signals to it.
class Signals {
 public:
  enum class Meaning : uint8_t { kNone, kStop, kReconfigure, kReopenLog };

  Signals();

  int fd() const { return fd_.get(); }
  // Waits for one.
  Meaning Next() const;

 private:
  Fd fd_;
};

// A daemon has a descriptor for each running job or each connection.
void RaiseFileLimit();

// Prints why the daemon ends, if it failed, and returns its exit status.
int ExitStatusFor(const Status& outcome);

// Holds a pid file, and removes it on destruction.
class PidFile {
 public:
  // Fails, naming the other process, if one that still runs holds the file.
  static Result<PidFile> Create(const std::string& path);

  PidFile(PidFile&&) noexcept = default;
  ~PidFile();

 private:
  PidFile(std::string path, Fd lock);

  std::string path_;
  Fd lock_;
};

}  // namespace sluice
