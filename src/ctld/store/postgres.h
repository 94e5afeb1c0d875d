#pragma once

#include <functional>
#include <memory>

#include "ctld/store/database.h"

namespace sluice::store {

// `gives_up` is asked a few times a second while the server is silent, and yes breaks the
// connection. A broken one fails with Error::kUnreachable, and so leaves open whether its last
// commit was made.
Result<std::unique_ptr<Database>> OpenPostgres(const std::string& url,
                                               std::function<bool()> gives_up);

// Tells a server that is away, and may be waited for, from a wrong URL or a server that says no.
bool IsPostgresAway(const std::string& url);

// SQLite's parameters and types as PostgreSQL's.
std::string InPostgresDialect(std::string_view sql);

}  // namespace sluice::store
