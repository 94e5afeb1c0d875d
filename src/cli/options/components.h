// Command lines with several components, as in `sbatch -n1 : -n8 job.sh`.
#pragma once

#include <string>
#include <vector>

#include "cli/options/job_options.h"

namespace sluice::cli {

using JobTable = OptionTable<JobOptions>;

struct ComponentWords {
  std::vector<std::string> options;
  std::vector<std::string> operands;
};

// Cuts `words` at each of the comma-separated `separators`. Only with `each_has_operands` does one
// count after an operand. `overall` is given the options of all the components in turn.
Verdict SplitComponents(const JobTable& table, Words words, std::string_view separators,
                        bool each_has_operands, std::vector<ComponentWords>& components,
                        JobOptions& overall);

// What a component starts from: the part of the previous one that is not about resources.
JobOptions NextComponent(const JobOptions& previous);

// Applies the environment, and `words` over it.
Verdict ApplyEnvironmentAndWords(const JobTable& table, Words words, JobOptions& options);

}  // namespace sluice::cli
