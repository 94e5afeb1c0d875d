#include "ctld/core/tickets.h"

#include <algorithm>

#include "ctld/core/node_health.h"
#include "ctld/core/step_control.h"
#include "ctld/core/step_lifecycle.h"

namespace sluice::core {
namespace {

using Ticket = v1::Ticket;

v1::Access Issue(const State& state, const Caller& caller, Ticket ticket) {
  ticket.set_store_id(state.store_id);
  ticket.set_uid(caller.uid);
  ticket.set_expiry(ToUnix(state.now + TicketLife(state.settings())));
  v1::Access access;
  for (const std::string& name : ticket.nodes()) {
    v1::Access::Door& door = *access.add_doors();
    door.set_node(name);
    const std::optional<NodeIndex> index = state.inventory.FindNode(name);
    if (!index) continue;
    const Node& node = state.inventory.nodes[*index];
    const records::NodeRecord::Overrides& overrides = node.record.overrides();
    door.set_address(overrides.has_address() ? overrides.address() : node.config->address);
    door.set_port(node.config->port != 0 ? node.config->port : state.settings().slurmd_port);
  }
  access.set_ticket(ticket.SerializeAsString());
  return access;
}

Result<v1::AccessList> ReachNode(const State& state, const Caller& caller,
                                 const std::string& name) {
  const std::optional<NodeIndex> index = state.inventory.FindNode(name);
  if (!index) return Refusal(Error::kInvalidNodeName);
  const auto is_own = [&](JobId id) { return state.jobs.at(id).spec->uid() == caller.uid; };
  if (!caller.is_operator && std::ranges::none_of(JobsOn(state, *index), is_own)) {
    return Refusal(Error::kAccessDenied)
        .Hint("only an operator, or a user with a job on {}, may see its processes", name);
  }
  Ticket ticket;
  ticket.set_purpose(Ticket::PROCESSES);
  ticket.add_nodes(name);
  ticket.set_only_own(!caller.is_operator && state.settings().private_data.Has("jobs"));
  v1::AccessList list;
  *list.add_items() = Issue(state, caller, std::move(ticket));
  return list;
}

Status CheckRights(const Caller& caller, Ticket::Purpose purpose, const Job& job) {
  // An operator may watch a job's usage, but neither read nor write in its owner's name.
  if (caller.uid == job.spec->uid() || caller.uid == 0 ||
      (purpose == Ticket::USAGE && caller.Oversees(job))) {
    return {};
  }
  return Refusal(purpose == Ticket::COPY ? Error::kInvalidUser : Error::kAccessDenied)
      .Hint("job {} is another user's", job.id);
}

}  // namespace

Duration TicketLife(const Settings& settings) {
  constexpr int64_t kLeast = 5;
  return Duration{std::max(settings.auth_info.Number("cred_expire", 120), kLeast)};
}

v1::Access AccessTo(const State& state, const Caller& caller, v1::Ticket::Purpose purpose,
                    const Job& job, const v1::Step* step) {
  Ticket ticket;
  ticket.set_purpose(purpose);
  ticket.set_job_id(Raw(job.id));
  ticket.set_attempt(job.status.restarts());
  if (step != nullptr) *ticket.mutable_step() = *step;
  if (step != nullptr && step->shares().empty()) ticket.add_nodes(job.status.batch_host());
  for (const v1::NodeShare& share : step != nullptr ? step->shares() : job.status.shares()) {
    if (!share.released() || purpose == Ticket::LAUNCH) ticket.add_nodes(share.node());
  }
  return Issue(state, caller, std::move(ticket));
}

Result<v1::AccessList> Reach(const State& state, const Caller& caller,
                             const v1::ReachRequest& request) {
  const Ticket::Purpose purpose = request.purpose();
  if (purpose == Ticket::PROCESSES) return ReachNode(state, caller, request.node());
  const std::string& id = request.step().step();
  if (purpose != Ticket::COPY && purpose != Ticket::USAGE &&
      (purpose != Ticket::ATTACH || id.empty()))
    return Refusal(Error::kInvalidRequest).Hint("no ticket is given for that");

  v1::AccessList list;
  ASSIGN_OR_RETURN(const std::vector<JobId> jobs, JobsWithStep(state, request.step()));
  for (const JobId job_id : jobs) {
    const Job& job = state.jobs.at(job_id);
    RETURN_IF_REFUSED(CheckRights(caller, purpose, job));
    *list.add_items() = AccessTo(state, caller, purpose, job, FindStep(job, id));
  }
  return list;
}

}  // namespace sluice::core
