#include "noded/host/ownership.h"

#include <unistd.h>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

constexpr uid_t kNobody = 65534;
constexpr std::string_view kShepherd = "sluice-shepherd";
// Bounds the stack and the open folders. Each process on the way is remembered, so a pass in the
// order of birth never gets deep.
constexpr int kMostDepth = 500;
constexpr int kMostRereads = 8;

std::optional<std::string_view> Following(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  return text.substr(prefix.size());
}

std::string_view LastPart(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsShepherd(const ProcEntry& process) {
  const ProcessFacts& facts = process.facts();
  if (facts.name != kShepherd || (facts.uid != 0 && facts.uid != geteuid())) return false;
  // The name could be that of a link to a set-uid program. After an upgrade " (deleted)" follows.
  const std::string program = process.Program();
  return program.empty() || LastPart(program).starts_with(kShepherd);
}

void ReadTitle(std::string_view command, Membership& membership) {
  const std::string_view title = Trim(SplitOnce(command, ':').second.value_or(""));
  if (const auto node = Following("nursery of node ", title)) {
    membership = {.node = std::string(*node)};
  } else if (const auto job = Following("job ", title)) {
    membership.job_id = ParseNumber<uint32_t>(*job).value_or(0);
    membership.step = "batch";
  } else if (const auto step = Following("step ", title)) {
    const auto [job_id, name] = SplitOnce(*step, '.');
    membership.job_id = ParseNumber<uint32_t>(job_id).value_or(membership.job_id);
    membership.step = name.value_or("");
  }
}

}  // namespace

uid_t UidMin(std::string_view login_defs) {
  uid_t least = HostView().uid_min;
  for (const std::string_view line : SplitList(login_defs, '\n')) {
    const std::string_view value = Trim(Following("UID_MIN", line).value_or(""));
    least = ParseNumber<uid_t>(value.substr(0, value.find_first_of(" \t#"))).value_or(least);
  }
  return least;
}

Ownership::Ownership(HostView view) : view_(std::move(view)) {
  constexpr std::string_view kFolder = "/shepherds";
  for (const pid_t pid : ListPids(view_.proc)) {
    const std::optional<ProcEntry> process = ProcEntry::Open(view_.proc, pid);
    if (!process || !IsShepherd(*process)) continue;
    const std::string cgroup = process->Cgroup();
    if (cgroup.ends_with(kFolder)) trees_.insert(cgroup.substr(0, cgroup.size() - kFolder.size()));
  }
}

bool Ownership::IsSystem(const ProcEntry& process) const {
  const uid_t uid = process.facts().uid;
  return uid == 0 || uid < view_.uid_min || uid == kNobody || IsShepherd(process);
}

std::optional<Membership> Ownership::JobOf(const ProcEntry& process) {
  if (IsShepherd(process)) return std::nullopt;
  if (std::optional<Membership> found = ByCgroup(process)) return found;
  std::optional<Membership> inherited = Inherited(process, 0);
  return inherited && inherited->job_id != 0 ? inherited : std::nullopt;
}

bool Ownership::IsStray(const ProcEntry& process) {
  if (IsSystem(process) || ByCgroup(process)) return false;
  const std::optional<Membership> inherited = Inherited(process, 0);
  return inherited && inherited->job_id == 0;
}

// "TREE/job_ID-ATTEMPT-STORE/step_NAME/...", where TREE ends in "sluice-NODE".
std::optional<Membership> Ownership::ByCgroup(const ProcEntry& process) const {
  if (trees_.empty()) return std::nullopt;
  const std::string cgroup = process.Cgroup();
  for (const std::string& tree : trees_) {
    const auto rest = Following(tree + "/job_", cgroup);
    if (!rest) continue;
    const std::vector<std::string_view> parts = Split(*rest, '/');
    return Membership{
        ParseNumber<uint32_t>(SplitOnce(parts[0], '-').first).value_or(0),
        std::string(parts.size() > 1 ? Following("step_", parts[1]).value_or("") : ""),
        std::string(Following("sluice-", LastPart(tree)).value_or(""))};
  }
  return std::nullopt;
}

std::optional<Membership> Ownership::Inherited(const ProcEntry& process, int depth) {
  ProcessFacts facts = process.facts();
  if (const auto found = view_.adopted.find(facts.pid); found != view_.adopted.end())
    return found->second;
  for (int read = 0; read < kMostRereads && facts.parent > 0 && depth < kMostDepth; ++read) {
    const std::optional<Lineage> parent = LineageOf(facts.parent, depth + 1);
    if (parent && parent->start_ticks <= facts.start_ticks) return parent->membership;
    // The parent has ended meanwhile, so the process has another by now.
    const std::optional<ProcEntry> again = ProcEntry::Open(view_.proc, facts.pid);
    if (!again) return std::nullopt;
    facts = again->facts();
  }
  return Membership();
}

std::optional<Ownership::Lineage> Ownership::LineageOf(pid_t pid, int depth) {
  if (const auto known = lineages_.find(pid); known != lineages_.end()) return known->second;
  const std::optional<ProcEntry> process = ProcEntry::Open(view_.proc, pid);
  if (!process) return std::nullopt;
  const std::optional<Membership> inherited = Inherited(*process, depth);
  if (!inherited) return std::nullopt;
  Lineage lineage{process->facts().start_ticks, *inherited};
  if (IsShepherd(*process)) ReadTitle(process->CommandLine(), lineage.membership);
  return lineages_[pid] = lineage;
}

}  // namespace sluice::node
