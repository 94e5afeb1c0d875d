#include "ctld/core/job_completion.h"

#include "common/base/strings.h"
#include "common/job/job_variables.h"
#include "common/notation/time.h"

namespace sluice::core {
namespace {

constexpr Duration kScriptTimeout = Minutes{5};
// Slurm's number for none.
constexpr uint32_t kNoTask = UINT32_MAX - 1;

std::string ExitText(const v1::ExitStatus& exit) {
  return fmt::format("{}:{}", exit.code(), exit.signal());
}

std::string TimeText(int64_t time) { return time == 0 ? "unknown" : FormatTime(FromUnix(time)); }

int64_t StartOf(const v1::JobStatus& status) {
  return status.start_time() != 0 ? status.start_time() : status.end_time();
}

std::string TresText(const TresList& list) {
  std::vector<std::string> items;
  for (const v1::Tres& tres : list) {
    items.push_back(
        fmt::format("{}={}{}", tres.name(), tres.count(), tres.name() == "mem" ? "M" : ""));
  }
  return Join(items);
}

std::string Line(const Settings& settings, const Job& job) {
  const v1::JobSpec spec = job.spec->Unpack();
  const v1::JobStatus& status = job.status;
  const bool ran = !status.shares().empty();
  std::string line;
  const auto add = [&](std::string_view key, const auto& value) {
    line += fmt::format("{}={} ", key, value);
  };
  add("JobId", job.id);
  add("UserId", fmt::format("{}({})", spec.user(), spec.uid()));
  add("GroupId", fmt::format("{}({})", spec.group(), spec.gid()));
  add("Name", spec.name());
  add("JobState", StateName(status.state()));
  add("Partition", status.partition());
  add("TimeLimit",
      status.time_limit() == kUnlimited ? "UNLIMITED" : fmt::to_string(status.time_limit()));
  add("StartTime", TimeText(StartOf(status)));
  add("EndTime", TimeText(status.end_time()));
  add("NodeList", ran ? status.nodes() : "(null)");
  add("NodeCnt", status.shares_size());
  add("ProcCnt", ran ? status.cpus() : 0);
  add("WorkDir", spec.work_dir());
  add("ReservationName", status.reservation());
  add("Tres", TresText(job.RequestedTres()));
  add("Account", spec.account());
  add("QOS", spec.qos());
  add("WcKey", spec.wckey());
  add("Cluster", settings.cluster_name);
  add("SubmitTime", TimeText(status.submit_time()));
  add("EligibleTime", TimeText(status.eligible_time()));
  if (job.InArray()) {
    add("ArrayJobId", job.SubmissionId());
    add("ArrayTaskId", job.tasks.size() == 1 ? job.tasks.first() : kNoTask);
  }
  if (status.has_het()) {
    add("HetJobId", status.het().job_id());
    add("HetJobOffset", status.het().offset());
  }
  add("DerivedExitCode", ExitText(status.derived_exit()));
  add("ExitCode", ExitText(status.exit()));
  // A line break in a name would let its owner forge a record.
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' '; }, '?');
  return line + "\n";
}

std::vector<std::string> Environment(const Settings& settings, const Job& job) {
  const v1::JobSpec spec = job.spec->Unpack();
  const v1::JobStatus& status = job.status;
  Variables out;
  out.Set("ACCOUNT", spec.account());
  out.Set("ARRAYJOBID", status.array().job_id());
  out.Set("ARRAYTASKID", job.tasks.size() == 1 ? job.tasks.first() : kNoTask);
  out.Set("BATCH", spec.kind() == v1::JobSpec::KIND_BATCH ? "yes" : "no");
  out.Set("CLUSTER", settings.cluster_name);
  out.Set("CONSTRAINTS", spec.constraint());
  out.Set("DB_FLAGS", status.backfilled() ? "SchedBackfill" : "SchedMain");
  out.Set("DEPENDENCY", spec.dependency());
  out.Set("DERIVED_EC", ExitText(status.derived_exit()));
  out.Set("END", status.end_time());
  out.Set("EXITCODE", ExitText(status.exit()));
  out.Set("GID", spec.gid());
  out.Set("GROUPNAME", spec.group());
  out.SetIf(status.has_het(), "HETJOBID", status.het().job_id());
  out.SetIf(status.has_het(), "HETJOBOFFSET", status.het().offset());
  out.Set("JOBID", job.id);
  out.Set("JOBNAME", spec.name());
  out.Set("JOBSTATE", StateName(status.state()));
  out.Set("LIMIT", FormatMinutes(status.time_limit()));
  out.Set("NODECNT", status.shares_size());
  out.Set("NODES", status.nodes());
  out.Set("PARTITION", status.partition());
  out.Set("PROCS", status.shares().empty() ? 0 : status.cpus());
  out.Set("QOS", spec.qos());
  out.Set("RESERVATION", status.reservation());
  out.Set("START", StartOf(status));
  out.SetText("STDIN", spec.stdin_path());
  out.SetText("STDOUT", spec.stdout_path());
  out.SetText("STDERR", spec.stderr_path());
  out.Set("SUBMIT", status.submit_time());
  out.Set("UID", spec.uid());
  out.Set("USERNAME", spec.user());
  out.Set("WORK_DIR", spec.work_dir());
  return out.Entries();
}

}  // namespace

void RecordCompletion(State& state, const Job& job) {
  const Settings& settings = state.settings();
  if (settings.job_comp_type == JobCompType::kNone) return;
  Errand& errand = state.effects.errands.emplace_back(
      Errand{.programs = {settings.job_comp_loc}, .timeout = kScriptTimeout, .job = job.id});
  if (settings.job_comp_type == JobCompType::kFile) {
    errand.kind = Errand::Kind::kRecord;
    errand.text = Line(settings, job);
  } else {
    errand.kind = Errand::Kind::kCompletion;
    errand.environment = Environment(settings, job);
  }
}

}  // namespace sluice::core
