// fill_store SLURM_CONF: gives a cluster whose controller is stopped a year of history, 1,000,000
// jobs of 9,000 users in 1,000 accounts, and times the calculation of fair share for them.
#include <random>

#include "common/daemon/process.h"
#include "ctld/core/account_admin.h"
#include "ctld/core/configure.h"
#include "ctld/core/cycle.h"
#include "ctld/core/usage.h"
#include "ctld/store/store.h"

namespace sluice::core {
namespace {

constexpr uint32_t kJobs = 1'000'000;
constexpr uint32_t kAccounts = 1000;
constexpr uint32_t kUsers = 9000;
constexpr uint32_t kFirstUid = 100'000;

std::string AccountOf(uint32_t user) { return fmt::format("account{}", user % kAccounts); }

v1::AccountChange Accounts(const std::string& cluster) {
  v1::AccountChange change;
  v1::AccountRecords& records = *change.mutable_put();
  const auto add = [&](uint32_t number) -> v1::Association& {
    v1::Association& association = *records.add_associations();
    association.set_cluster(cluster);
    association.set_account(AccountOf(number));
    association.set_shares(1 + number % 7);
    return association;
  };
  for (uint32_t account = 0; account < kAccounts; ++account) {
    records.add_accounts()->set_name(AccountOf(account));
    add(account).set_parent(account < 10 ? "root" : AccountOf(account / 10));
  }
  for (uint32_t user = 0; user < kUsers; ++user) {
    records.add_users()->set_name(fmt::format("user{}", user));
    add(user).set_user(fmt::format("user{}", user));
  }
  return change;
}

JobRecord FinishedJob(uint32_t id, uint32_t user, int64_t submitted) {
  v1::JobSpec spec;
  spec.set_name(fmt::format("simulation-{}", id));
  spec.set_uid(kFirstUid + user);
  spec.set_user(fmt::format("user{}", user));
  spec.set_account(AccountOf(user));
  spec.set_work_dir(fmt::format("/home/user{}/project", user));
  spec.set_submit_line(fmt::format("sbatch -J simulation-{} -c 4 job.sh", id));
  JobRecord job{JobId{id}, std::make_shared<core::PackedSpec>(spec)};
  v1::JobStatus& status = job.status;
  status.set_state(v1::JOB_COMPLETED);
  status.set_submit_time(submitted);
  status.set_eligible_time(submitted);
  status.set_start_time(submitted + 10);
  status.set_end_time(submitted + 10 + id % 7200);
  status.set_partition("batch");
  status.set_nodes("n1");
  status.set_cpus(4);
  v1::Tres& cpus = *status.add_allocated_tres();
  cpus.set_name("cpu");
  cpus.set_count(4);
  job.SetRequestedTres(status.allocated_tres());
  v1::Step& step = *status.add_steps();
  step.set_id("batch");
  step.set_state(v1::JOB_COMPLETED);
  return job;
}

Status Commit(store::Store& store, const Changes& changes) {
  const Changes* const all[] = {&changes};
  return store.Commit(all);
}

Status Fill(const std::string& path) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(path));
  const Settings& settings = config.settings;
  const Time now = WallClock();
  ASSIGN_OR_RETURN(const auto store,
                   store::OpenSqliteStore(settings.state_save_location, settings.cluster_name));
  ASSIGN_OR_RETURN(Snapshot snapshot, store->Load(now, now));
  if (snapshot.last_job != JobId{}) return Failure("the store has jobs already");
  ASSIGN_OR_RETURN(const auto state, Restore(config, std::move(snapshot), 0, now));
  RETURN_IF_REFUSED(ChangeAccounts(*state, {.is_operator = true, .is_admin = true},
                                   Accounts(settings.cluster_name)));
  RETURN_IF_REFUSED(Commit(*store, TakeEffects(*state).changes));

  std::mt19937 random(1);
  Changes changes;
  for (uint32_t id = 1; id <= kJobs; ++id) {
    changes.jobs.push_back(
        FinishedJob(id, random() % kUsers, ToUnix(now) - 86'400 - int64_t{kJobs - id} * 31));
    if (id % 50'000 == 0) RETURN_IF_REFUSED(Commit(*store, std::exchange(changes, {})));
  }

  for (auto& [name, meter] : state->accounting->meters)
    meter.dimensions[kBillingDimension].used = static_cast<double>(random());
  const auto begin = std::chrono::steady_clock::now();
  state->now += Minutes{5};
  ChargeRunningJobs(*state);
  RecalculateFairShare(*state);
  fmt::print(
      "{}\n",
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - begin).count());
  return {};
}

}  // namespace
}  // namespace sluice::core

int main(int argc, char** argv) {
  return sluice::ExitStatusFor(sluice::core::Fill(argc > 1 ? argv[1] : ""));
}
