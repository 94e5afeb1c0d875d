// The commands that look at a site's configuration and its hosts.
#pragma once

#include "cli/client/client.h"
#include "cli/options/option_table.h"

namespace sluice::cli {

Verdict CheckConfig(Words words, Client& client);
Verdict Doctor(Words words, Client& client);

}  // namespace sluice::cli
