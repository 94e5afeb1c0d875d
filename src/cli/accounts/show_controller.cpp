#include "cli/accounts/actions.h"
#include "cli/format/text.h"

namespace sluice::cli::accounts {

Verdict ShowConfiguration(Session& session, Words) {
  constexpr std::string_view kStarts[] = {
      "AccountingSt", "AuthType",   "MessageTimeout", "PrivateData", "Purge",
      "SlurmUser",    "SLURM_CONF", "SLURM_VERSION",  "TCPTimeout",  "TrackWCKey"};
  ASSIGN_OR_RETURN(const v1::ConfigReply config, session.client.Call(kGetConfig, {}));
  PrintLine("Configuration data as of {}", ShowTime(ToUnix(WallClock()), ""));
  for (const v1::ConfigReply::Entry& entry : config.entries()) {
    const auto begins = [&entry](std::string_view start) { return entry.key().starts_with(start); };
    if (!std::ranges::any_of(kStarts, begins)) continue;
    PrintLine("{:22} = {}", entry.key(), Printable(entry.value()));
  }
  return {};
}

// A runaway job is one that has left the queue but not ended in the history. Sluice keeps one
// record for both.
Verdict ShowRunawayJobs(Session& session, Words) {
  ASSIGN_OR_RETURN(const v1::AccountListing listing, session.client.Call(kListAccounts, {}));
  PrintLine("Runaway Jobs: No runaway jobs found on cluster {}", listing.cluster());
  return {};
}

}  // namespace sluice::cli::accounts
