#include "ctld/core/job.h"

#include <tuple>

namespace sluice::core {

TresList JobRecord::RequestedTres() const {
  v1::JobStatus holder;
  holder.ParseFromString(packed_tres);
  return std::move(*holder.mutable_requested_tres());
}

void JobRecord::SetRequestedTres(TresList tres) {
  v1::JobStatus holder;
  holder.mutable_requested_tres()->Swap(&tres);
  packed_tres = holder.SerializeAsString();
}

v1::Job MessageOf(const JobRecord& job) {
  v1::Job message;
  message.set_id(Raw(job.id));
  *message.mutable_spec() = job.spec->Unpack();
  *message.mutable_status() = job.status;
  *message.mutable_status()->mutable_requested_tres() = job.RequestedTres();
  return message;
}

void Fate::Add(const v1::JobStatus& status) {
  is_array = status.has_array();
  IndexSet& outcome = status.state() == v1::JOB_COMPLETED ? succeeded : failed;
  if (is_array) {
    outcome.Add(TasksOf(status.array()));
  } else {
    outcome.Add(0);
  }
  start =
      std::max(start, FromUnix(status.start_time() != 0 ? status.start_time() : status.end_time()));
  const auto badness = [](v1::JobState how, const v1::ExitStatus& with) {
    return std::tuple(how != v1::JOB_COMPLETED, with.code(), with.signal());
  };
  if (badness(status.state(), status.exit()) > badness(state, exit)) {
    state = status.state();
    exit = status.exit();
  }
}

IndexSet TasksOf(const v1::ArrayStatus& array) {
  if (array.has_task_ids()) return IndexSet::Parse(array.task_ids()).value_or(IndexSet{});
  IndexSet one;
  one.Add(array.task_id());
  return one;
}

void SetTasks(const IndexSet& tasks, v1::ArrayStatus& array) {
  if (tasks.first() == tasks.last()) {
    array.set_task_id(tasks.first());
  } else {
    array.set_task_ids(tasks.ToString());
  }
}

Duration RunTime(const v1::JobStatus& status, Time now) {
  if (status.start_time() == 0) return Duration{0};
  if (status.state() == v1::JOB_SUSPENDED) return Duration{status.seconds_before_suspend()};
  const Time until = IsFinal(status.state()) ? FromUnix(status.end_time()) : now;
  return std::max(until - FromUnix(status.start_time() + status.seconds_suspended()), Duration{0});
}

std::string Label(const JobRecord& job) {
  const v1::ArrayStatus& array = job.status.array();
  if (job.status.has_het())
    return fmt::format("{}+{}", job.status.het().job_id(), job.status.het().offset());
  if (!job.InArray()) return fmt::to_string(job.id);
  return array.has_task_ids() ? fmt::format("{}_[{}]", array.job_id(), array.task_ids())
                              : fmt::format("{}_{}", array.job_id(), array.task_id());
}

}  // namespace sluice::core
