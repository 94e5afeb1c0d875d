// The --json listings that scontrol shares with squeue and sinfo. `words` are the command line.
#pragma once

#include "cli/commands/commands.h"

namespace sluice::cli {

Verdict PrintJobsAsJson(std::span<const JobRow> rows, Words words, Client& client);
Verdict PrintStepsAsJson(std::span<const JobRow> rows, Words words, Client& client);

// All of them if `name` is empty.
Verdict PrintReservationsAsJson(std::string_view name, Words words, Client& client);

}  // namespace sluice::cli
