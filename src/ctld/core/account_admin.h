// The Accounts service, as far as it concerns the core.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/account_service.pb.h"

namespace sluice::core {

// Adds to a caller what the accounts make of them.
void GrantRights(const accounts::Book& book, Caller& caller);

Result<v1::AccountListing> ListAccounts(const State& state, const Caller& caller,
                                        const v1::Empty& request);
Result<v1::ShareListing> ListShares(const State& state, const Caller& caller,
                                    const v1::Empty& request);
Status ChangeAccounts(State& state, const Caller& caller, const v1::AccountChange& change);

}  // namespace sluice::core
