// The controller's whole state. The functions of this folder change it, each from a request or
// from the passing of time, and note in `effects` what follows. They do no I/O and read no clock.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ctld/core/effects.h"
#include "ctld/core/inventory.h"
#include "ctld/core/job.h"
#include "ctld/core/reservation.h"
#include "ctld/core/spec_pool.h"
#include "ctld/sched/planner.h"

namespace sluice::accounts {
class Book;
}

namespace sluice::core {

struct Accounting;
struct Triggers;

// An authenticated user, already looked up.
struct Caller {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string user;
  std::string group;
  std::vector<std::string> groups;
  // Root and SlurmUser are both. An operator acts on jobs, reservations and accounts, and an
  // administrator also on the cluster.
  bool is_operator = false;
  bool is_admin = false;
  // The accounts that they coordinate, with those below them; sorted.
  std::vector<std::string> coordinates;

  bool Oversees(std::string_view account) const {
    return is_operator || std::ranges::binary_search(coordinates, account);
  }
  bool Oversees(const JobRecord& job) const { return Oversees(job.spec->account()); }
  bool MayActOn(const v1::JobSpec& job) const {
    return job.uid() == uid || Oversees(job.account());
  }
  bool MayActOn(const JobRecord& job) const { return job.spec->uid() == uid || Oversees(job); }
};

struct Timer {
  enum class Kind : uint8_t { kJob, kNode, kPing, kPriorities, kReservations, kBudgets, kTriggers };

  Time time;
  Kind kind = Kind::kJob;
  uint32_t subject = 0;

  auto operator<=>(const Timer&) const = default;
};

// What has happened to jobs since the start. The tasks of an array count one by one.
struct JobCounts {
  uint64_t submitted = 0;
  uint64_t started = 0;
  uint64_t backfilled = 0;
  uint64_t backfilled_components = 0;
  uint64_t completed = 0;
  uint64_t cancelled = 0;
  uint64_t failed = 0;
  uint64_t leftover_processes = 0;
};

struct State {
  Time now;
  Time boot_time;
  Time last_pass;
  std::string store_id;
  uid_t slurm_uid = 0;

  std::unique_ptr<const Config> config;
  Time config_time;
  Inventory inventory;
  // In the order of `config->switches`.
  std::vector<sched::Switch> switches;
  std::unique_ptr<sched::Ledger> ledger;
  std::unique_ptr<sched::Planner> planner;
  // Each shape in the queue, and how many entries have it.
  std::map<sched::Shape, size_t> shapes;
  // Some job has wanted nodes for its user alone, so users no longer see nodes alike.
  bool users_differ = false;

  std::shared_ptr<const accounts::Book> book;
  std::shared_ptr<Accounting> accounting;

  // In the order of their creation.
  std::vector<Reservation> reservations;
  uint32_t last_reservation = 0;
  Time reservation_wake = sched::kNever;

  std::map<JobId, Job> jobs;
  SpecPool specs;
  JobId last_job{};
  size_t unfinished_jobs = 0;
  std::unordered_map<JobId, Array> arrays;
  // The jobs that wait for each job or array.
  std::unordered_map<JobId, std::set<JobId>> dependents;
  // Lent for the length of one request, by whoever read them from history.
  Precedents precedents;
  // For each user who has had a singleton: their jobs that are not done, by name.
  std::unordered_map<uid_t, std::map<std::string, std::set<JobId>, std::less<>>> namesakes;
  // Waiting jobs whose dependency has to be judged again.
  std::set<JobId> to_reconsider;
  // While priorities are being worked out anew: the job to go on with.
  std::optional<JobId> refresh_from;
  // Suspended by preemption.
  std::set<JobId> yielding;

  std::unordered_map<uid_t, std::vector<std::string>> groups_of_user;
  // Its keys point into `receipt_order`.
  std::unordered_map<std::string_view, JobId> receipts;
  std::deque<Receipt> receipt_order;

  uint64_t last_event = 0;
  JobCounts counts;
  std::shared_ptr<Triggers> triggers;

  std::set<Timer> timers;
  std::vector<JobId> changed_jobs;
  Effects effects;

  const Settings& settings() const { return config->settings; }

  Job* FindJob(JobId id) {
    const auto found = jobs.find(id);
    return found == jobs.end() ? nullptr : &found->second;
  }
  const Job* FindJob(JobId id) const { return const_cast<State*>(this)->FindJob(id); }

  Reservation* FindReservation(std::string_view name) {
    const auto found = std::ranges::find(reservations, name, &Reservation::name);
    return found == reservations.end() ? nullptr : &*found;
  }
  const Reservation* FindReservation(std::string_view name) const {
    return const_cast<State*>(this)->FindReservation(name);
  }

  JobId NextJobId() const { return JobId{std::max(Raw(last_job) + 1, settings().first_job_id)}; }

  // The job is stored, and its timer set, as it is when the effects are taken.
  void Touch(Job& job) {
    if (!std::exchange(job.changed, true)) changed_jobs.push_back(job.id);
  }

  void Save(RecordKind kind, const std::string& name, const google::protobuf::MessageLite& record) {
    effects.changes.records[{kind, name}] = record.SerializeAsString();
  }
  void Erase(RecordKind kind, const std::string& name) {
    effects.changes.records[{kind, name}] = std::nullopt;
  }

  // Moves a timer, whose present time the subject keeps in `armed`.
  void SetTimer(Timer::Kind kind, uint32_t subject, Time& armed, Time time) {
    if (armed == time) return;
    if (armed != sched::kNever) timers.erase({armed, kind, subject});
    armed = time;
    if (time != sched::kNever) timers.insert({time, kind, subject});
  }

  template <typename... Args>
  void Log(fmt::format_string<Args...> format, Args&&... args) {
    effects.log.push_back({false, fmt::format(format, std::forward<Args>(args)...)});
  }
  template <typename... Args>
  void Warn(fmt::format_string<Args...> format, Args&&... args) {
    effects.log.push_back({true, fmt::format(format, std::forward<Args>(args)...)});
  }
};

}  // namespace sluice::core
