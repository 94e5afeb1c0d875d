#include "ctld/store/database.h"

namespace sluice::store {

Result<int64_t> Database::Integer(const char* sql, Values values) {
  int64_t number = 0;
  RETURN_IF_REFUSED(Run(sql, values, [&](const Row& row) {
    number = row.Integer(0);
    return Status{};
  }));
  return number;
}

}  // namespace sluice::store
