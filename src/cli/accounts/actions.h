// The commands of sacctmgr, each of which is given the words after its entity.
#pragma once

#include "cli/accounts/session.h"

namespace sluice::cli::accounts {

Verdict AddAccounts(Draft& draft, Words words);
Verdict AddClusters(Draft& draft, Words words);
Verdict AddCoordinators(Draft& draft, Words words);
Verdict AddQos(Draft& draft, Words words);
Verdict AddUsers(Draft& draft, Words words);

Verdict ModifyAccounts(Draft& draft, Words words);
Verdict ModifyClusters(Draft& draft, Words words);
Verdict ModifyQos(Draft& draft, Words words);
Verdict ModifyUsers(Draft& draft, Words words);
Verdict ModifyJobs(Session& session, Words words);

Verdict RemoveAccounts(Draft& draft, Words words);
Verdict RemoveClusters(Draft& draft, Words words);
Verdict RemoveCoordinators(Draft& draft, Words words);
Verdict RemoveQos(Draft& draft, Words words);
Verdict RemoveUsers(Draft& draft, Words words);

Verdict ShowAccounts(Session& session, Words words);
Verdict ShowAssociations(Session& session, Words words);
Verdict ShowClusters(Session& session, Words words);
Verdict ShowProblems(Session& session, Words words);
Verdict ShowQos(Session& session, Words words);
Verdict ShowTresTypes(Session& session, Words words);
Verdict ShowUsers(Session& session, Words words);
Verdict ShowWckeys(Session& session, Words words);

Verdict ShowConfiguration(Session& session, Words words);
Verdict ShowEvents(Session& session, Words words);
Verdict ShowReservations(Session& session, Words words);
Verdict ShowRunawayJobs(Session& session, Words words);
Verdict ShowTransactions(Session& session, Words words);

Verdict Dump(Session& session, Words words);
Verdict Load(Session& session, Words words);

}  // namespace sluice::cli::accounts
