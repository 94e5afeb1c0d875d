// An attempt's folder in the spool:
//
//   record        the Plan, which the daemon writes, and then each Progress that a shepherd adds;
//                 every entry is a 32-bit little-endian length followed by the message
//   control.1     where the shepherd listens; the number is the version of its protocol
//   slurm_script  the batch script, under the name that scripts expect
//   scratch       the owner's, with a folder for the MPI server of each step
//
// A shepherd adds a Progress before it does anything else, and its socket is open from before its
// birth until its death. So a folder with a dead socket and no Progress proves that nothing ran.
// Nothing is synced: after a crash of the host the node is another incarnation.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/base/result.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

inline std::string RecordPath(const std::string& folder) { return folder + "/record"; }
inline std::string SocketPath(const std::string& folder) { return folder + "/control.1"; }
inline std::string ScriptPath(const std::string& folder) { return folder + "/slurm_script"; }
inline std::string ScratchPath(const std::string& folder) { return folder + "/scratch"; }

struct Record {
  Plan plan;
  // The last one that is whole.
  std::optional<Progress> progress;
  // The last word on each step.
  std::map<std::string, StepResult> steps;
};

// Makes the folder too.
Status CreateRecord(const std::string& folder, const Plan& plan);
Status AppendProgress(const std::string& folder, const Progress& progress);
Result<Record> ReadRecord(const std::string& folder);
void RemoveFolder(const std::string& folder);

}  // namespace sluice::node
