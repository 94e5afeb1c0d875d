#include "cli/accounts/session.h"
#include "cli/commands/commands.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

// Sets the caller's switch if `off` has a value, and says how it stands.
Verdict Burst(std::optional<bool> off, accounts::Draft& draft) {
  accounts::Ledger& ledger = draft.ledger;
  const std::string& name = ledger.listing().user();
  const std::string& cluster = ledger.listing().cluster();
  const v1::UserEntry* user = ledger.users.Find(name);
  if (user == nullptr) {
    return Verdict::Error("user {} is in no account", name)
        .Hint("an operator can mend that: sacctmgr add user {} account=NAME", name);
  }
  if (off) {
    ledger.users.Edit(name).set_burst_off(*off);
    draft.Log("Modify Users", accounts::Named(name), *off ? "sburst off" : "sburst on");
  }
  draft.Say("Bursting is {} for {}.", user->burst_off() ? "off" : "on", name);
  for (const auto& [key, association] : ledger.associations.all()) {
    const std::string& partitions = association.effective().default_partitions();
    if (key.cluster != cluster || key.user != name || partitions.empty()) continue;
    draft.Say("Jobs of account {} that name no partition go to {}{}.", key.account, partitions,
              user->burst_off() ? ", less those that are preemptible" : "");
  }
  draft.explain = [](const Refusal& refusal) { return Verdict(refusal); };
  return {};
}

}  // namespace

Verdict Sburst(Words words, Client& client) {
  ScannedWords scanned;
  RETURN_IF_REFUSED(ScanWords({.synopsis = "[on|off]", .help_letter = 'h'}, {}, words, scanned));
  if (scanned.operands.empty()) {
    ASSIGN_OR_RETURN(v1::AccountListing listing, client.Call(kListAccounts, {}));
    accounts::Draft draft(std::move(listing));
    RETURN_IF_REFUSED(Burst(std::nullopt, draft));
    accounts::PrintReport(draft.report);
    return {};
  }
  const std::string word = ToLower(Join(scanned.operands, " "));
  if (word != "on" && word != "off") return Verdict::Error("expected on or off, not: {}", word);
  accounts::Session session{.client = client, .immediate = true};
  return Commit(session, [&word](accounts::Draft& draft) { return Burst(word == "off", draft); });
}

}  // namespace sluice::cli
