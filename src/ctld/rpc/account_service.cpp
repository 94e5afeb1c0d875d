// The Accounts service.
#include "ctld/core/account_admin.h"
#include "ctld/rpc/backend.h"

namespace sluice::rpc {
namespace {

constexpr Method kMethods[] = {
    {"/sluice.v1.Accounts/List", &InCore<&core::ListAccounts>},
    {"/sluice.v1.Accounts/Change", &InCore<&core::ChangeAccounts>},
    {"/sluice.v1.Accounts/ListShares", &InCore<&core::ListShares>},
};

}  // namespace

std::span<const Method> AccountMethods() { return kMethods; }

}  // namespace sluice::rpc
