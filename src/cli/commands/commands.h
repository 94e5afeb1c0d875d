// The commands, each of which is given the words after its name.
#pragma once

#include <functional>
#include <string_view>

#include "cli/client/client.h"
#include "cli/format/console.h"
#include "cli/format/job_row.h"
#include "cli/options/option_table.h"

namespace sluice::cli {

Verdict Sacct(Words words, Client& client);
Verdict Sacctmgr(Words words, Client& client);
Verdict Salloc(Words words, Client& client);
Verdict Sattach(Words words, Client& client);
Verdict Sbatch(Words words, Client& client);
Verdict Sbcast(Words words, Client& client);
Verdict Sboost(Words words, Client& client);
Verdict Sburst(Words words, Client& client);
Verdict Scancel(Words words, Client& client);
Verdict Scontrol(Words words, Client& client);
Verdict Sdiag(Words words, Client& client);
Verdict Seff(Words words, Client& client);
Verdict Sfree(Words words, Client& client);
Verdict Sinfo(Words words, Client& client);
Verdict Sprio(Words words, Client& client);
Verdict Squeue(Words words, Client& client);
Verdict Sreport(Words words, Client& client);
Verdict Srun(Words words, Client& client);
Verdict Sscript(Words words, Client& client);
Verdict Sshare(Words words, Client& client);
Verdict Sstat(Words words, Client& client);
Verdict Strigger(Words words, Client& client);

Verdict Backup(Words words, Client& client);
Verdict Plan(Words words, Client& client);
Verdict Ps(Words words, Client& client);
Verdict Simulate(Words words, Client& client);
Verdict Watch(Words words, Client& client);
Verdict Why(Words words, Client& client);

// For -M: there is one cluster, so the list must name it or be "all". An empty one passes.
Verdict CheckClusters(std::string_view list, Client& client);

// For a command that takes one or more jobs, and no options of its own.
Verdict ParseJobOperands(std::string_view synopsis, Words words, std::vector<v1::JobRef>& jobs);

// "PROGRAM: error: job 7: MESSAGE".
Verdict RefusedForJob(const v1::JobRef& job, const Refusal& refusal);

// Nodes by name and by partition. An empty list is all of them.
struct NodeChoice {
  std::string nodes;
  std::string partitions;
  bool all = false;
};

// Leaves out FUTURE nodes, and refuses a name that is no node's or no partition's.
Verdict FetchNodes(const NodeChoice& choice, Client& client, std::vector<v1::Node>& nodes);

// Refuses a name that is not one of the cluster's nodes.
Verdict CheckNodes(Words names, const v1::ClusterDescription& cluster);

// The present moment and the cluster's settings.
Result<Display> CurrentDisplay(Client& client);

// How squeue and sinfo present a listing.
struct Presentation {
  std::string clusters;
  std::string iterate;
  bool no_header = false;
  bool json = false;
  bool long_form = false;
  bool verbose = false;
};

// Prints what goes above a listing and then calls `list`, once or as often as --iterate asks.
Verdict Present(const Presentation& presentation, Client& client,
                const std::function<Verdict()>& list);

}  // namespace sluice::cli
