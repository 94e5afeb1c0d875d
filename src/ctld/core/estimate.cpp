#include "ctld/core/estimate.h"

#include "ctld/core/admission.h"
#include "ctld/core/limits.h"
#include "ctld/core/options.h"
#include "ctld/core/priority.h"
#include "ctld/sched/search.h"

namespace sluice::core {

Result<v1::EstimateReply> EstimateStart(State& state, const JobRecord& job) {
  const v1::JobSpec spec = job.spec->UnpackDemands();
  ASSIGN_OR_RETURN(const std::vector<const Partition*> partitions, PartitionsOf(state, spec));

  std::optional<v1::EstimateReply> best;
  Refusal refusal(Error::kNodesUnavailable);
  for (const Partition* partition : partitions) {
    const Result<Terms> terms = ResolveTerms(state, spec, *partition);
    if (!terms.ok() || !CheckAccess(state, spec, *partition).ok()) continue;
    if (const std::optional<Breach> breach = CheckLimits(state, *terms)) {
      refusal = breach->refusal;
      continue;
    }
    if (const auto excess = ExcessOfJob(*terms->regime, NeedOf(state, spec, *terms))) {
      refusal = RefusalFor(state, *excess);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Option> options,
                     OptionsOf(state, spec, *terms, Duration{0}));
    const sched::Rank rank{sched::Rank::Precedence(!spec.reservation().empty(), partition->tier(),
                                                   PriorityOf(state, job, *partition)),
                           job.id};
    sched::Plan plan = state.planner->PlanBefore(rank, state.now);
    for (const Option& option : options) {
      const sched::Request request{&option.shape, terms->memory, LengthOf(terms->time_limit)};
      std::optional<sched::Placement> placement;
      const Time from = std::max({state.now, FromUnix(spec.begin_time()), option.from});
      if (from == state.now) placement = sched::FitNow(plan, request, state.inventory.all);
      if (!placement && !option.opportunistic) placement = sched::FitEarliest(plan, request, from);
      if (!placement || (best && best->start_time() <= ToUnix(placement->window.begin))) continue;

      best.emplace().set_job_id(Raw(job.id));
      best->set_start_time(ToUnix(placement->window.begin));
      best->set_partition(partition->name());
      best->set_nodes(state.inventory.Fold(*placement));
      for (const sched::Grant& grant : placement->grants) best->set_cpus(best->cpus() + grant.cpus);
    }
  }
  if (!best) return refusal;
  return *best;
}

}  // namespace sluice::core
