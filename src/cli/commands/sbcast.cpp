#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/options/job_values.h"
#include "cli/options/selection.h"
#include "cli/steps/broadcast.h"

namespace sluice::cli {
namespace {

struct Order : Broadcast {
  std::string id;
};

Verdict SendLibraries(Order& order, const Given& given) {
  return ParseYesNo(given.value) == false ? Verdict() : Refuse(order, given);
}

// clang-format off
constexpr Option<Order> kOptions[] = {
  {"jobid", 'j', "JOB", "SLURM_JOB_ID", "to the nodes of this job, or of JOB.STEP",
   Store<&Order::id>},
  {"force", 'f', "", "SBCAST_FORCE", "replace a file that is there", Store<&Order::overwrite>},
  {"preserve", 'p', "", "SBCAST_PRESERVE", "keep the file's times", Store<&Order::keep_times>},
  {"compress", 'C', "[TYPE]", "", "", Ignore},
  {"exclude", 0, "PATHS", "", "", Ignore},
  {"fanout|treewidth", 'F', "N", "", "", Ignore},
  {"size", 's', "SIZE", "", "", Ignore},
  {"timeout", 't', "SECONDS", "", "", Ignore},
  {"verbose", 'v', "", "", "", Ignore},
  {"send-libs", 0, "[yes|no]", "SBCAST_SEND_LIBS", "", SendLibraries},
  {"no-allocation", 'Z', "", "", "", Refuse},
  {"nodelist", 'w', "HOSTS", "", "", Refuse},
};
// clang-format on

}  // namespace

Verdict Sbcast(Words words, Client& client) {
  Order order;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Order>({.synopsis = "[OPTION...] SOURCE DESTINATION"}, kOptions)
                        .Parse(words, order, operands));
  if (operands.size() != 2) {
    return Verdict::Plain(
        "Need two file names, have {} names\nTry \"{} --help\" for more information",
        operands.size(), ProgramName());
  }
  if (order.id.empty()) {
    return Verdict::Error(
        "Need a job id to run this command.  Run from within a Slurm job or use the --jobid "
        "option.");
  }
  const auto name = ParseJobName(order.id);
  if (!name) return Verdict::Error("Invalid job id {}", order.id);
  order.job = name->ref;
  order.step = name->step;
  order.source = operands[0];
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(operands[1], error);
  if (error) return Verdict::Error("Invalid destination `{}`: {}", operands[1], error.message());
  if (!path.has_filename()) path /= std::filesystem::path(order.source).filename();
  order.destination = [&path](const std::string&) { return path.string(); };
  return SendFile(order, client);
}

}  // namespace sluice::cli
