// What the commands of sacctmgr share, and how they change the accounts: each works out the records
// that it wants from a listing, and the controller takes all of them or none.
#pragma once

#include <functional>

#include "cli/accounts/words.h"
#include "cli/client/client.h"
#include "cli/format/grid.h"

namespace sluice::cli::accounts {

// What lasts from one command to the next when they are read from standard input.
struct Session {
  Client& client;
  GridStyle style = GridStyle::kAligned;
  bool no_header = false;
  bool with_associations = false;
  bool immediate = false;
  bool read_only = false;
  bool finished = false;
};

// "sacctmgr: error: CAUSE" and " Error with request: MESSAGE", or what Slurm has in their place.
Verdict ExplainRefusal(const Refusal& refusal);

// A change being worked out.
struct Draft {
  explicit Draft(v1::AccountListing listing) : ledger(std::move(listing)) {}

  // Adds a line to `report`.
  template <typename... Args>
  void Say(fmt::format_string<Args...> format, Args&&... args) {
    report += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  // The heading, and under it the lines, if there are any.
  void SayList(std::string_view heading, const Names& lines);

  // Ends the command with status 1, after this line.
  Verdict GiveUp(std::string_view line);

  void Log(std::string_view action, const std::string& where, const std::string& info = "",
           const std::string& cluster = "");
  void Log(std::string_view action, const v1::Association& association, const std::string& info);

  Ledger ledger;
  v1::AccountRecords reset_usage;
  std::vector<v1::Transaction> log;
  // For standard output, unless the controller refuses.
  std::string report;
  // For standard output if it does.
  std::string report_if_refused;
  // What the user must agree to before the report is shown.
  Names doubts;
  std::function<Verdict(const Refusal&)> explain = ExplainRefusal;
};

// Lets `work` fill in a draft and commits that, after asking unless the session is immediate. If
// someone else changes the accounts meanwhile, it starts over.
Verdict Commit(Session& session, const std::function<Verdict(Draft&)>& work);

// Prints a report with whatever could steer a terminal taken out.
void PrintReport(std::string_view report);

// Whether the user answers yes in time, to "QUESTION (You have 30 seconds to decide)".
bool Ask(std::string_view question);

// The usual question. Says so if the changes are discarded.
bool AskToCommit();

// "C = test       A = physics              U = alice", or without a user "... A = physics".
std::string Label(const v1::Association& association, size_t account_width = 20);
// An account's with " of PARENT".
std::string LabelWithParent(const v1::Association& association);

// "name='physics'", as the log says which record was changed or removed.
std::string Named(const std::string& name);

}  // namespace sluice::cli::accounts
