// What pam_sluice_adopt.so and a node's daemon say to each other: one packet each way, on the unix
// socket FOLDER/logins/NODE. Both are root. The process to adopt is the one that has connected.
// The packets are plain structures, so that sshd need load no library to read them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice::pam {

inline constexpr uint32_t kVersion = 1;
inline constexpr const char* kDefaultFolder = "/run/sluice";
inline constexpr const char* kSubfolder = "logins";
inline constexpr size_t kMostNamespaces = 4;

struct Request {
  uint32_t version = kVersion;
  uint32_t uid = 0;
  // Otherwise the newest of the user's jobs is taken.
  uint32_t only_if_single = 0;
  // If not 0, only this job will do.
  uint32_t job_id = 0;
};

struct Reply {
  // If several daemons are asked, the highest counts.
  enum class Outcome : uint32_t { kNoAnswer, kNoJob, kSeveralJobs, kFailed, kAdopted };

  uint32_t version = kVersion;
  Outcome outcome = Outcome::kNoAnswer;
  uint32_t job_id = 0;
  // The job has no cgroup, so the login has to keep its orphans as its own children.
  uint32_t by_descent = 0;
  // Paths to give to setns(2); the unused ones are empty.
  char namespaces[kMostNamespaces][64] = {};
  char failure[256] = {};
};

}  // namespace sluice::pam
