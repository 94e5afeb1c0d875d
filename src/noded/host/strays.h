// Finds and kills the strays that are in the way of an exclusive job. Both can take a while.
#pragma once

#include <chrono>
#include <set>
#include <string>
#include <vector>

#include "noded/host/ownership.h"

namespace sluice::node {

struct StraySearch {
  HostView view;
  // The users whose strays do not count.
  std::set<uid_t> spared;
};

struct Exemptions {
  std::set<uid_t> users;
  // The names that are no user's.
  std::vector<std::string> unknown;
};

// From the text of SlurmdParameters, with stray_exempt=USER:USER. A user who follows that after a
// comma counts too, since the slip would otherwise get their processes killed. Looks up users.
Exemptions ExemptUsers(std::string_view parameters);

// Also follows the pids given out meanwhile, so that it sees one that keeps forking and exiting.
std::vector<ProcessFacts> FindStrays(const StraySearch& search);

struct Purge {
  std::vector<ProcessFacts> killed;
  // Those that could not be signalled, or that were still there when patience ran out.
  std::vector<ProcessFacts> left;
};

Purge KillStrays(const StraySearch& search, std::chrono::milliseconds patience);

// "pid 812 of bob (sleep), pid 815 of bob (screen) and 3 more". Looks up users.
std::string DescribeStrays(const std::vector<ProcessFacts>& strays, size_t most_named);

}  // namespace sluice::node
