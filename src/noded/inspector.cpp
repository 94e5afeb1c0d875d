#include "noded/inspector.h"

#include <poll.h>
#include <unistd.h>

#include "common/base/frames.h"
#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/daemon/log.h"
#include "noded/host.h"
#include "noded/host/strays.h"

namespace sluice::node {
namespace {

constexpr size_t kMostListings = 16;
constexpr size_t kMostReports = 4;
constexpr size_t kMostLogged = 20;
constexpr size_t kMostInReason = 3;
constexpr Duration kReaderPatience{30};

HostView ViewOf(const std::vector<HeldJob>& jobs, const std::string& node) {
  const Result<std::string> login_defs = ReadFile("/etc/login.defs");
  HostView view{.uid_min = UidMin(login_defs.ok() ? *login_defs : "")};
  for (const HeldJob& job : jobs) {
    for (const pid_t pid : job.adopted) view.adopted[pid] = {job.key.job_id, "extern", node};
  }
  return view;
}

void MarkTask(const std::vector<HeldJob>& jobs, HostProcess& process) {
  for (const HeldJob& job : jobs) {
    const auto step = job.steps.find(process.step());
    if (job.key.job_id != process.job_id() || step == job.steps.end()) continue;
    uint32_t local_id = 0;
    for (const auto& [rank, pid] : step->second.tasks) {
      if (std::cmp_equal(pid, process.pid())) {
        process.set_local_id(local_id);
        process.set_rank(rank);
      }
      ++local_id;
    }
  }
}

HostProcess Describe(const ProcEntry& entry, Ownership& ownership, int64_t boot_time) {
  const ProcessFacts& facts = entry.facts();
  const int64_t ticks = sysconf(_SC_CLK_TCK);
  HostProcess process;
  process.set_pid(facts.pid);
  process.set_uid(facts.uid);
  // The arguments are in the process's memory, which one that is stuck may keep locked.
  const std::string command = facts.state == 'D' ? "" : entry.CommandLine();
  process.set_command(command.empty() ? fmt::format("[{}]", facts.name) : command);
  process.set_cpu_microseconds(facts.cpu_ticks * 1'000'000 / ticks);
  process.set_rss_bytes(facts.rss_bytes);
  process.set_start_time(boot_time + facts.start_ticks / ticks);
  process.set_state(std::string(1, facts.state));
  if (const std::optional<Membership> job = ownership.JobOf(entry)) {
    process.set_owner(HostProcess::JOB);
    process.set_job_id(job->job_id);
    process.set_step(job->step);
    process.set_node(job->node);
  } else {
    process.set_owner(ownership.IsSystem(entry) ? HostProcess::SYSTEM : HostProcess::STRAY);
  }
  return process;
}

FrameWriter Listing(const std::vector<HeldJob>& jobs, const std::string& node,
                    const v1::Ticket& ticket) {
  const HostView view = ViewOf(jobs, node);
  const int64_t boot_time = DescribeHost().boot_time();
  Ownership ownership(view);
  std::map<uid_t, std::string> users;
  FrameWriter writer;
  FromNode message;
  for (const pid_t pid : ListPids(view.proc)) {
    const std::optional<ProcEntry> entry = ProcEntry::Open(view.proc, pid);
    if (!entry || (ticket.only_own() && entry->facts().uid != ticket.uid())) continue;
    HostProcess& process = *message.mutable_process() = Describe(*entry, ownership, boot_time);
    std::string& name = users[process.uid()];
    if (name.empty())
      name = FindUser(process.uid()).value_or(User{.name = fmt::to_string(process.uid())}).name;
    process.set_user(name);
    MarkTask(jobs, process);
    writer.Put(message.SerializeAsString());
  }
  message.set_done(true);
  writer.Put(message.SerializeAsString());
  return writer;
}

void Deliver(FrameWriter writer, int socket) {
  const auto deadline = std::chrono::steady_clock::now() + kReaderPatience;
  while (writer.Flush(socket) && writer.backlog() > 0 &&
         std::chrono::steady_clock::now() < deadline) {
    pollfd room{socket, POLLOUT};
    poll(&room, 1, 1000);
  }
}

struct Sweep {
  std::vector<HeldJob> jobs;
  std::string node;
  std::string policy;
  uid_t owner = 0;
  std::string slurm_user;
  std::string parameters;
  Duration patience;
};

struct Findings {
  std::vector<std::string> warnings;
  // Empty if the job may start.
  std::string objection;
};

Findings Perform(const Sweep& sweep) {
  Findings findings;
  const Exemptions exempt = ExemptUsers(sweep.parameters);
  for (const std::string& name : exempt.unknown)
    findings.warnings.push_back("stray_exempt: there is no user " + name);
  StraySearch search{ViewOf(sweep.jobs, sweep.node), exempt.users};
  // The controller may share the machine, and its user may have a high uid.
  search.spared.insert({sweep.owner, geteuid(), FindUser(sweep.slurm_user).value_or(User{}).uid});
  std::vector<ProcessFacts> strays;
  if (sweep.policy == "kill") {
    Purge purge = KillStrays(search, sweep.patience);
    if (!purge.killed.empty())
      findings.warnings.push_back("killed stray processes: " +
                                  DescribeStrays(purge.killed, kMostLogged));
    strays = std::move(purge.left);
  } else {
    strays = FindStrays(search);
  }
  if (strays.empty()) return findings;
  findings.warnings.push_back("stray processes are on its node: " +
                              DescribeStrays(strays, kMostLogged));
  if (sweep.policy == "report") return findings;
  findings.objection =
      fmt::format("Stray processes{}: {}", sweep.policy == "kill" ? " that cannot be killed" : "",
                  DescribeStrays(strays, kMostInReason));
  return findings;
}

}  // namespace

Status Inspector::List(const v1::Ticket& ticket, Fd& socket, const Site& site) {
  if (listings_.running() >= kMostListings)
    return Refusal(Error::kNodesBusy).Hint("too many are listing the node's processes");
  listings_.Run([jobs = attempts_.Held(), node = site.node.name, ticket,
                 caller = std::make_shared<Fd>(std::move(socket))] {
    Deliver(Listing(jobs, node, ticket), caller->get());
    return EventLoop::Task();
  });
  return {};
}

bool Inspector::Hold(const AttemptKey& key, const v1::Job& job, const Site& site) {
  if (job.status().sharing() != v1::JobSpec::SHARING_EXCLUSIVE) return false;
  const Parameters& words = site.settings.slurmd_parameters;
  Sweep sweep{attempts_.Held(),
              site.node.name,
              ToLower(words.Value("stray_processes").value_or("report")),
              job.spec().uid(),
              site.settings.slurm_user,
              words.text(),
              site.settings.unkillable_step_timeout};
  const bool holds = sweep.policy != "report";
  if (!holds && searches_.running() >= kMostReports) return false;
  searches_.Run([this, key, holds, sweep = std::move(sweep)]() -> EventLoop::Task {
    return [this, key, holds, findings = Perform(sweep)] {
      for (const std::string& warning : findings.warnings)
        log::Warning("exclusive job {}: {}", key.job_id, warning);
      if (!holds) return;
      findings.objection.empty() ? attempts_.Admit(key)
                                 : attempts_.RefuseForStrays(key, findings.objection);
    };
  });
  return holds;
}

}  // namespace sluice::node
