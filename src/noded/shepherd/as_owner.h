// The steps by which a child of a shepherd or a keeper becomes a process of the job's. Whatever
// takes a path, a variable or a limit of the owner's choosing comes after BecomeOwner.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"
#include "noded/wire/environment.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

using Strings = std::vector<std::string>;

inline constexpr int kKeptFd = STDERR_FILENO + 1;
inline constexpr int kCannotRun = 127;

// Makes `fds[i]` descriptor i, or leaves that as it is for -1, and closes all the rest. A child
// that hung on a file with its parent's sockets open would hide the parent's death.
void KeepOnly(std::vector<int> fds);

// A session of its own, with no signal blocked.
void BeginSession();

// Both of those. `kept` becomes kKeptFd, which an exec closes.
void Detach(int kept = STDIN_FILENO);

Status BecomeOwner(const Plan::Owner& owner);

// Every writer appends, so that a notice or another task overwrites nothing.
int OutputFlags(bool append);

// Makes the missing folders of a file that is to be created.
Result<Fd> OpenStream(const std::string& path, int flags);

// Falls back on /tmp, and says so.
Status EnterWorkDir(const std::string& folder);

// The submitter's TMPDIR need not exist on this node.
void ProvideTmpDir(Environment& environment);

// Does nothing for none. A `pid` of 0 is this process.
void BindTo(const google::protobuf::RepeatedField<uint32_t>& cpus, pid_t pid = 0);

// `source` is a Plan::Batch or a LaunchTasks.
template <typename Source>
void ApplyLimits(const Source& source) {
  if (source.has_nice()) setpriority(PRIO_PROCESS, 0, source.nice());
  for (const auto& wanted : source.limits()) {
    const auto resource = static_cast<__rlimit_resource>(wanted.resource());
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = wanted.value() < limit.rlim_max ? wanted.value() : limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

std::vector<char*> Pointers(const Strings& strings);
void Exec(const std::string& program, const Strings& arguments, const Strings& environment);

// "[TIME] error: TEXT", with its newline.
std::string ErrorLine(std::string_view text);
void PrintError(int fd, std::string_view text);

// Slurm's words for the end of `what`, which is "JOB 4" or "STEP 4.0".
std::string Cancellation(std::string_view what, std::string_view node, std::string_view cause);

}  // namespace sluice::node
