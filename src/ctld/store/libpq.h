// libpq, loaded when it is first needed. It brings twenty libraries that a site on SQLite never
// uses.
#pragma once

#include <libpq-fe.h>

#include "common/base/result.h"

namespace sluice::store {

Status LoadLibpq();

// Requires that it is loaded.
void* LibpqSymbol(const char* name);

}  // namespace sluice::store

// LIBPQ(PQclear)(result)
#define LIBPQ(name)                                                               \
  ([] {                                                                           \
    static auto* const found =                                                    \
        reinterpret_cast<decltype(&(name))>(::sluice::store::LibpqSymbol(#name)); \
    return found;                                                                 \
  }())
