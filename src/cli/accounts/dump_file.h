// The file of `sacctmgr dump` and `sacctmgr load`: one cluster's associations, a record to a line.
//
//   QOS - 'high':Priority=500
//   Cluster - 'test':Fairshare=1:QOS='normal'
//   Parent - 'root'
//   Account - 'physics':Description='small things':GrpTRES=cpu=12,gres/gpu:a100=2
//   Parent - 'physics'
//   User - 'alice':DefaultAccount='physics'
//
// An account or a user is below the latest parent. A value may stand between ' or ". One that has
// both, or a line break, is written as $'...' with \', \\, \n and \r, which only Sluice reads.
#pragma once

#include "cli/accounts/session.h"

namespace sluice::cli::accounts {

// Without comments. For a cluster that the ledger lacks, only those of the QOS.
Names DumpLines(const Ledger& ledger, const std::string& cluster);

struct LoadOptions {
  // In place of the one that the file names.
  std::string cluster;
  // The cluster's associations become those of the file, and no others.
  bool clean = false;
};

// Adds what the draft lacks, and sets what the text sets.
Verdict LoadText(std::string_view text, const LoadOptions& options, Draft& draft);

std::string Quote(std::string_view value);

struct DumpLine {
  // Empty for a line without a record.
  std::string title;
  std::string name;
  std::vector<Term> terms;
};
Verdict ParseDumpLine(std::string_view text, DumpLine& line);

}  // namespace sluice::cli::accounts
