// The pipes, terminals and sockets between a keeper and its neighbours.
#pragma once

#include <array>

#include "common/base/file.h"
#include "common/base/result.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// A task's standard input, output and error. One that is not open stands for /dev/null.
using TaskStreams = std::array<Fd, 3>;

struct Conduit {
  Fd ours;
  Fd theirs;
};

// In these two, our end does not block. Theirs is the owner's, so that /dev/stdout can be opened.
Result<Conduit> MakePipe(const Plan::Owner& owner, bool to_task);

// A `raw` one changes no byte, and is only there so that the C library does not buffer.
Result<Conduit> MakeTerminal(const Plan::Owner& owner, bool raw);

// Two sockets alike, of `type` as for socketpair(2).
Result<Conduit> MakeSockets(int type);

void Resize(const Fd& terminal, const LaunchTasks::Terminal& size);

Result<Fd> Duplicate(const Fd& fd);

}  // namespace sluice::node
