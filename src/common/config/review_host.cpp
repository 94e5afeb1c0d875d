// What a configuration names and this host lacks. Another host may well have it.
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/config/review.h"
#include "common/notation/hostlist.h"

namespace sluice::conf {
namespace {

constexpr std::string_view kProgramKeys =
    "prolog,epilog,prologslurmctld,epilogslurmctld,taskprolog,taskepilog,srunprolog,srunepilog,"
    "healthcheckprogram,rebootprogram,unkillablestepprogram,mailprog,initscript";

bool IsMissing(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 && errno != EACCES;
}

void CheckProgram(const Mention& mention, Review& review) {
  const std::string program(SplitOnce(mention.value, ' ').first);
  if (IsPattern(program) ? Files().Match(program).empty() : IsMissing(program)) {
    review.Warn(mention, fmt::format("{}: {} is not on this host", mention.key, program),
                "install it on the hosts that run it");
  } else if (!IsPattern(program) && geteuid() == 0 && access(program.c_str(), X_OK) != 0) {
    review.Warn(mention, fmt::format("{}: {} is not executable", mention.key, program),
                fmt::format("chmod +x {}", program));
  }
}

void CheckDevices(const Mention& mention, Review& review) {
  const Result<std::vector<std::string>> files = ExpandHostlist(mention.value);
  if (!files.ok()) return;
  if (const auto missing = std::ranges::find_if(*files, IsMissing); missing != files->end()) {
    review.Warn(mention, fmt::format("the device {} is not on this host", *missing),
                "run `sluice doctor` on the nodes that should have it");
  }
}

void CheckGroups(const Mention& mention, Review& review) {
  for (const std::string_view group : SplitList(mention.value)) {
    if (EqualsIgnoringCase(group, "ALL") || FindGroup(group)) continue;
    review.Warn(mention, fmt::format("this host has no group {}", group),
                "create it on the controller");
  }
}

void CheckNeighbour(std::string_view key, std::string_view name, std::string_view fix,
                    Review& review) {
  const std::string path = Beside(review.config.settings.path, name);
  if (IsMissing(path))
    review.Warn(review.Find(key), fmt::format("{} is not on this host", path), std::string(fix));
}

}  // namespace

void ReviewHost(Review& review) {
  const Settings& settings = review.config.settings;
  for (const Mention& mention : review.mentions) {
    const std::string key = ToLower(mention.key);
    if (mention.value.empty()) continue;
    if (ListContains(kProgramKeys, key) ||
        (key == "jobcomploc" && settings.job_comp_type == JobCompType::kScript)) {
      CheckProgram(mention, review);
    } else if (ListContains("file,files,multiplefiles", key)) {
      CheckDevices(mention, review);
    } else if (key == "allowgroups") {
      CheckGroups(mention, review);
    } else if (mention.in_main_file && ListContains("slurmuser,slurmduser", key) &&
               !FindUser(mention.value)) {
      review.Warn(mention, fmt::format("this host has no user {}", mention.value),
                  "create it, with the same uid on every host");
    }
  }
  if (settings.job_submit_lua)
    CheckNeighbour("JobSubmitPlugins", "job_submit.lua", "put it there on the controller", review);
  if (settings.auth_type == AuthType::kSlurm)
    CheckNeighbour("AuthType", "slurm.key", "put the same key there on every host", review);
}

}  // namespace sluice::conf
