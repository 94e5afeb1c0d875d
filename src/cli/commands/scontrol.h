// The subcommands of scontrol, each of which is given the words after its name.
#pragma once

#include "cli/commands/commands.h"
#include "cli/format/records.h"
#include "cli/options/update_keys.h"

namespace sluice::cli::scontrol {

// What lasts from one subcommand to the next when they are read from standard input.
struct Session {
  Client& client;
  Words command_line;
  std::string clusters;
  bool all = false;
  bool details = false;
  bool future = false;
  bool json = false;
  bool one_line = false;
  bool quiet = false;
  bool finished = false;

  RecordStyle style() const { return {.one_line = one_line, .details = details}; }
};

Verdict Show(Session& session, Words words);
Verdict Completing(Session& session, Words words);
Verdict Ping(Session& session, Words words);
Verdict SetDebug(Session& session, Words words);

Verdict Create(Session& session, Words words);
Verdict Update(Session& session, Words words);
Verdict Delete(Session& session, Words words);

Verdict Reboot(Session& session, Words words);
Verdict CancelReboot(Session& session, Words words);
Verdict ListPids(Session& session, Words words);
Verdict CreateNodes(Session& session, Words words);
Verdict DeleteNodes(Session& session, Words words);
Verdict IssueToken(Session& session, Words words);

Verdict Hold(Session& session, Words words);
Verdict HoldForUser(Session& session, Words words);
Verdict Release(Session& session, Words words);
Verdict Requeue(Session& session, Words words);
Verdict RequeueAndHold(Session& session, Words words);
Verdict Suspend(Session& session, Words words);
Verdict Resume(Session& session, Words words);
Verdict Top(Session& session, Words words);
Verdict Notify(Session& session, Words words);
Verdict WaitJob(Session& session, Words words);
Verdict WriteBatchScript(Session& session, Words words);
Verdict UpdateJobs(Session& session, Words words);

// What follows the entity of `show`, if anything.
using Operand = std::optional<std::string_view>;

Verdict CreateReservation(Session& session, Words words);
Verdict UpdateReservation(Session& session, Words words);
Verdict ShowReservations(Session& session, Operand operand);
Verdict ShowLicenses(Session& session, Operand operand);
Verdict ShowTopology(Session& session, Operand operand);

// With --json, what does not exist is left out of the list.
Verdict ShowJobsAsJson(Session& session, Operand operand);
Verdict ShowStepsAsJson(Session& session, Operand operand);
Verdict ShowNodesAsJson(Session& session, Operand operand);
Verdict ShowPartitionsAsJson(Session& session, Operand operand);
Verdict ShowReservationsAsJson(Session& session, Operand operand);
Verdict ShowLicensesAsJson(Session& session, Operand operand);

// Says that there is nothing to show, on standard output as Slurm does.
Verdict Nothing(const Session& session, std::string_view line, int status);

inline constexpr std::string_view kUpdateError = "slurm_update error: ";

// Success, or the refusal after `lead`.
template <typename Reply>
Verdict Done(std::string_view lead, const Result<Reply>& reply) {
  return reply.ok() ? Verdict() : Verdict::Failed(lead, reply.refusal());
}

// The jobs that `id` names, or all of them if it is empty.
Result<JobList> FetchJobs(Session& session, std::string_view id);

}  // namespace sluice::cli::scontrol
