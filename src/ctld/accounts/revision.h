// From one book to the next.
#pragma once

#include <memory>
#include <vector>

#include "ctld/accounts/book.h"
#include "sluice/v1/account_service.pb.h"

namespace sluice::accounts {

struct LastIds {
  uint32_t association = 0;
  uint32_t qos = 0;
};

// One record as it was and as it is. Either is null if there is none.
template <typename Record>
struct Difference {
  const Record* before = nullptr;
  const Record* after = nullptr;

  const Record& either() const { return after != nullptr ? *after : *before; }
};

// The differences point into the two books. What an association only inherits is none.
struct Revision {
  std::shared_ptr<const Book> before;
  std::shared_ptr<const Book> after;
  LastIds last_ids;
  std::vector<Difference<v1::ClusterEntry>> clusters;
  std::vector<Difference<v1::Account>> accounts;
  std::vector<Difference<v1::UserEntry>> users;
  std::vector<Difference<v1::Association>> associations;
  std::vector<Difference<v1::Qos>> qos;
};

Result<Revision> Revise(std::shared_ptr<const Book> book, LastIds last_ids,
                        const v1::AccountRecords& remove, const v1::AccountRecords& put);

// For the log: one line for each type of record that was added, modified or removed.
std::vector<v1::Transaction> Summarize(const Revision& revision);

// Equal contents give equal bytes, and an association's leave out what it inherits.
std::string StoredForm(const google::protobuf::MessageLite& record);
std::string StoredForm(const v1::Association& association);

}  // namespace sluice::accounts
