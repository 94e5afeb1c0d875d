// `sluice simulate`, which runs as `sluicectld simulate`.
#pragma once

namespace sluice::sim {

// `argv[0]` is the word "simulate". Returns the exit status.
int RunSimulate(int argc, char** argv);

}  // namespace sluice::sim
