// The subcommands of scontrol, each of which is given the words after its name.
#pragma once

#include "cli/commands/commands.h"
#include "cli/format/records.h"
#include "cli/options/update_keys.h"

namespace sluice::cli::scontrol {

// What lasts from one subcommand to the next when they are read from standard input.
struct Session {
  Client& client;
  std::string clusters;
  bool all = false;
  bool details = false;
  bool future = false;
  bool one_line = false;
  bool quiet = false;
  bool finished = false;

  RecordStyle style() const { return {.one_line = one_line, .details = details}; }
};

Verdict Show(Session& session, Words words);
Verdict Completing(Session& session, Words words);
Verdict Ping(Session& session, Words words);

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
Verdict UpdateJobs(Session& session, std::span<const Assignment> assignments);

// The jobs that `id` names, or all of them if it is empty.
Result<JobList> FetchJobs(Session& session, std::string_view id);

}  // namespace sluice::cli::scontrol
