// The commands of sacctmgr, each of which is given the words after its entity.
#pragma once

#include "cli/accounts/session.h"

namespace sluice::cli::accounts {

Verdict AddAccounts(Draft& draft, const Session& session, Words words);
Verdict AddClusters(Draft& draft, const Session& session, Words words);
Verdict AddCoordinators(Draft& draft, const Session& session, Words words);
Verdict AddQos(Draft& draft, const Session& session, Words words);
Verdict AddUsers(Draft& draft, const Session& session, Words words);

Verdict ModifyAccounts(Draft& draft, const Session& session, Words words);
Verdict ModifyClusters(Draft& draft, const Session& session, Words words);
Verdict ModifyQos(Draft& draft, const Session& session, Words words);
Verdict ModifyUsers(Draft& draft, const Session& session, Words words);
Verdict ModifyJobs(Session& session, Words words);

Verdict RemoveAccounts(Draft& draft, const Session& session, Words words);
Verdict RemoveClusters(Draft& draft, const Session& session, Words words);
Verdict RemoveCoordinators(Draft& draft, const Session& session, Words words);
Verdict RemoveQos(Draft& draft, const Session& session, Words words);
Verdict RemoveUsers(Draft& draft, const Session& session, Words words);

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
