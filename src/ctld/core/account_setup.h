// Making `State::accounting` from what is stored, and anew after a change.
#pragma once

#include <map>
#include <string>

#include "ctld/core/accounting.h"

namespace sluice::core {

struct StoredAccounts : AccountingRecords {
  // By `Meter::record`. Those with the same name add up.
  std::multimap<std::string, records::UsageRecord> usage;
};

// A store without accounts is given those of a new cluster.
Result<StoredAccounts> ReadAccounts(State& state, const std::string& cluster,
                                    const std::map<RecordKey, std::string>& records);

// As they are now. The running jobs should have been charged.
StoredAccounts CurrentAccounts(const State& state);

// Leaves every job uncounted: the holds of those that have started must then be synced, and the
// queue rebuilt.
void InstallAccounts(State& state, const StoredAccounts& stored);

// The same, with all that has to follow.
void ReinstallAccounts(State& state, const StoredAccounts& stored);

void SaveRevision(State& state, const accounts::Revision& revision, uint64_t version);

}  // namespace sluice::core
