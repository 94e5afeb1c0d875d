#include "noded/host/strays.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <functional>
#include <thread>

#include "common/base/strings.h"
#include "common/base/users.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

// On a busy machine new pids never stop coming.
constexpr int kMostChases = 1000;
constexpr int kMostFreezes = 8;

using Strays = std::map<pid_t, ProcessFacts>;

// The pid that was given out last, or 0.
pid_t NewestPid(const std::string& proc) {
  const Result<std::string> load = ReadFile(proc + "/loadavg");
  if (!load.ok()) return 0;
  return ParseNumber<pid_t>(Trim(std::string_view(*load).substr(load->rfind(' ') + 1))).value_or(0);
}

// `act` is called for each at once, so that it has no time to fork.
Strays Pass(const StraySearch& search, const std::function<void(const ProcEntry&)>& act) {
  const std::string& proc = search.view.proc;
  Ownership ownership(search.view);
  Strays strays;
  const auto examine = [&](pid_t pid) {
    const std::optional<ProcEntry> process = ProcEntry::Open(proc, pid);
    if (!process || search.spared.contains(process->facts().uid) || !ownership.IsStray(*process))
      return;
    act(*process);
    strays[pid] = process->facts();
  };
  pid_t seen = NewestPid(proc);
  for (const pid_t pid : ListPids(proc)) examine(pid);
  // Oldest first: when a parent is found gone, its child is there to be seen.
  for (int chase = 0; chase < kMostChases; ++chase) {
    const pid_t newest = NewestPid(proc);
    if (newest == seen) break;
    if (newest > seen) {
      while (seen < newest) examine(++seen);
    } else {
      // The pids have wrapped around.
      seen = newest;
      for (const pid_t pid : ListPids(proc)) examine(pid);
    }
  }
  return strays;
}

std::vector<ProcessFacts> Listed(const Strays& strays) {
  std::vector<ProcessFacts> list;
  for (const auto& [pid, facts] : strays) list.push_back(facts);
  return list;
}

}  // namespace

Exemptions ExemptUsers(std::string_view parameters) {
  Exemptions exemptions;
  bool within = false;
  for (const std::string_view word : SplitList(parameters)) {
    const auto [key, value] = SplitOnce(word, '=');
    if (value) within = EqualsIgnoringCase(key, "stray_exempt");
    if (!within) continue;
    for (const std::string_view name : SplitList(value.value_or(word), ':')) {
      const std::optional<User> user = FindUser(name);
      if (const std::optional<uid_t> uid = user ? user->uid : ParseNumber<uid_t>(name)) {
        exemptions.users.insert(*uid);
      } else if (value) {
        exemptions.unknown.emplace_back(name);
      }
    }
  }
  return exemptions;
}

std::vector<ProcessFacts> FindStrays(const StraySearch& search) {
  return Listed(Pass(search, [](const ProcEntry&) {}));
}

Purge KillStrays(const StraySearch& search, milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Strays met;
  bool denied = false;
  const auto send = [&](int signal) {
    Strays found = Pass(search, [&](const ProcEntry& process) {
      if (!process.Signal(signal) && errno != ESRCH) denied = true;
    });
    met.insert(found.begin(), found.end());
    return found;
  };
  // Stopped first, or those that fork without end would take the places of the killed ones.
  for (int freeze = 0; freeze < kMostFreezes; ++freeze) {
    const size_t before = met.size();
    send(SIGSTOP);
    if (met.size() == before) break;
  }
  Strays left = met.empty() ? Strays() : send(SIGKILL);
  for (milliseconds pause{1}; !left.empty(); pause = std::min(2 * pause, milliseconds{250})) {
    std::this_thread::sleep_for(pause);
    left = send(SIGKILL);
    if (denied || std::chrono::steady_clock::now() > deadline) break;
  }
  for (const auto& [pid, facts] : left) met.erase(pid);
  return {Listed(met), Listed(left)};
}

std::string DescribeStrays(const std::vector<ProcessFacts>& strays, size_t most_named) {
  std::vector<std::string> named;
  for (const ProcessFacts& stray : strays) {
    if (named.size() == most_named) break;
    const std::optional<User> user = FindUser(stray.uid);
    std::string name = stray.name;
    // Its owner has chosen it, and it goes into a node's reason.
    std::ranges::replace_if(
        name, [](char c) { return c < ' ' || c > '~'; }, '?');
    named.push_back(fmt::format("pid {} of {} ({})", stray.pid,
                                user ? user->name : fmt::to_string(stray.uid), name));
  }
  const size_t more = strays.size() - named.size();
  return Join(named, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace sluice::node
