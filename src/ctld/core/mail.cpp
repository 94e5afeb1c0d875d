#include "ctld/core/mail.h"

#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::core {
namespace {

using Spec = v1::JobSpec;

constexpr std::pair<Spec::MailEvent, std::string_view> kEventNames[] = {
    {Spec::MAIL_BEGIN, "Began"},
    {Spec::MAIL_END, "Ended"},
    {Spec::MAIL_FAIL, "Failed"},
    {Spec::MAIL_REQUEUE, "Requeued"},
    {Spec::MAIL_TIME_LIMIT, "Reached time limit"},
    {Spec::MAIL_TIME_LIMIT_90, "Reached 90% of time limit"},
    {Spec::MAIL_TIME_LIMIT_80, "Reached 80% of time limit"},
    {Spec::MAIL_TIME_LIMIT_50, "Reached 50% of time limit"},
    {Spec::MAIL_INVALID_DEPEND, "Invalid dependency"},
};

// A line break in a subject would start a header of the user's choosing.
std::string OneLine(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string Heading(const Job& job, bool summary) {
  if (!job.InArray()) return fmt::format("Slurm Job_id={}", job.id);
  return summary ? fmt::format("Slurm Array Summary Job_id={0}_* ({0})", job.SubmissionId())
                 : fmt::format("Slurm Array Task Job_id={} ({})", Label(job), job.id);
}

}  // namespace

void SendMail(State& state, const Job& job, Spec::MailEvent event) {
  if (job.spec->mail_events() == 0) return;
  const Spec spec = job.spec->Unpack();
  const bool summary = job.InArray() && (spec.mail_events() & Spec::MAIL_ARRAY_TASKS) == 0;
  v1::JobState outcome = job.status.state();
  v1::ExitStatus exit = job.status.exit();
  if (summary) {
    const Array& array = state.arrays.at(job.SubmissionId());
    const bool first =
        array.started == 1 && array.fate.succeeded.empty() && array.fate.failed.empty();
    if ((event == Spec::MAIL_BEGIN && !first) || (event == Spec::MAIL_END && !array.IsDone()))
      return;
    outcome = array.fate.state;
    exit = array.fate.exit;
  }
  const bool ended = event == Spec::MAIL_END;
  // A cancelled job has ended, unless only failures were asked for.
  if (ended && outcome != v1::JOB_COMPLETED &&
      (outcome != v1::JOB_CANCELLED || (spec.mail_events() & Spec::MAIL_END) == 0) &&
      (spec.mail_events() & Spec::MAIL_FAIL) != 0) {
    event = Spec::MAIL_FAIL;
  }
  if ((spec.mail_events() & event) == 0) return;

  const std::string_view type =
      std::ranges::find(kEventNames, event, [](const auto& row) { return row.first; })->second;
  const std::string queued = FormatDuration(
      Duration{std::max<int64_t>(job.status.start_time() - job.status.submit_time(), 0)});
  const std::string ran = FormatDuration(RunTime(job.status, state.now));
  std::string subject = fmt::format("{} Name={} {}", Heading(job, summary), spec.name(), type);
  if (!summary && event == Spec::MAIL_BEGIN) subject += ", Queued time " + queued;
  if (!summary && event != Spec::MAIL_BEGIN && event != Spec::MAIL_INVALID_DEPEND)
    subject += ", Run time " + ran;
  if (ended) subject += fmt::format(", {}, ExitCode {}", StateName(outcome), exit.code());

  std::string address = spec.mail_user().empty() ? spec.user() : spec.mail_user();
  if (!state.settings().mail_domain.empty() && address.find('@') == std::string::npos) {
    address += "@" + state.settings().mail_domain;
  }
  Mail mail{OneLine(std::move(subject)), OneLine(std::move(address))};
  const auto set = [&](std::string_view name, const auto& value) {
    mail.environment.push_back(fmt::format("SLURM_{}={}", name, value));
  };
  set("CLUSTER_NAME", state.settings().cluster_name);
  set("JOB_ID", job.id);
  set("JOBID", job.id);
  set("JOB_NAME", spec.name());
  set("JOB_USER", spec.user());
  set("JOB_UID", spec.uid());
  set("JOB_GID", spec.gid());
  set("JOB_GROUP", spec.group());
  set("JOB_ACCOUNT", spec.account());
  set("JOB_PARTITION", job.status.partition());
  set("JOB_NODELIST", job.status.nodes());
  set("JOB_WORK_DIR", spec.work_dir());
  set("JOB_STATE", StateName(ended ? outcome : job.status.state()));
  set("JOB_MAIL_TYPE", type);
  set(event == Spec::MAIL_BEGIN ? "JOB_QUEUED_TIME" : "JOB_RUN_TIME",
      event == Spec::MAIL_BEGIN ? queued : ran);
  if (ended) {
    set("JOB_EXIT_CODE_MAX", exit.code());
    set("JOB_EXIT_CODE2", fmt::format("{}:{}", exit.code(), exit.signal()));
  }
  if (job.InArray()) {
    set("ARRAY_JOB_ID", job.SubmissionId());
    set("ARRAY_TASK_ID", job.tasks.first());
  }
  state.effects.mails.push_back(std::move(mail));
}

}  // namespace sluice::core
