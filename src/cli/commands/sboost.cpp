#include "cli/commands/commands.h"
#include "cli/options/selection.h"
#include "common/job/refusal_wire.h"

namespace sluice::cli {

Verdict Sboost(Words words, Client& client) {
  std::vector<v1::JobRef> jobs;
  RETURN_IF_REFUSED(ParseJobOperands("JOB...", words, jobs));
  v1::JobFilter filter;
  for (const v1::JobRef& job : jobs) *filter.add_jobs() = job;
  ASSIGN_OR_RETURN(const v1::JobOutcomes reply, client.Call(kBoost, filter));
  Verdict verdict;
  for (const auto& outcome : reply.outcomes()) {
    if (outcome.has_refusal()) {
      verdict += RefusedForJob(outcome.job(), FromWire(outcome.refusal()));
    } else {
      PrintLine("Boosted job {}", ShowJobRef(outcome.job()));
    }
  }
  return verdict;
}

}  // namespace sluice::cli
