// `sluice up` and `sluice down`: a cluster of this one machine, which needs no configuration, no
// munge and no privileges. It listens only on loopback, and keeps its state in LocalClusterFolder.
#pragma once

namespace sluice::cli {

// argv[0] is "up" or "down". They return the exit status.
int RunUp(int argc, char** argv);
int RunDown(int argc, char** argv);

}  // namespace sluice::cli
