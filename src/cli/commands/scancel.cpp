#include <csignal>

#include "cli/commands/commands.h"
#include "cli/options/host_file.h"
#include "cli/options/selection.h"
#include "common/job/job_state.h"
#include "common/job/refusal_wire.h"
#include "common/notation/hostlist.h"
#include "common/notation/signal.h"

namespace sluice::cli {
namespace {

// Slurm exits with the low byte of its error number.
int StatusFor(Error error, bool of_step) {
  if (error == Error::kAccessDenied) return 210;
  if (error == Error::kHetComponent) return 60;
  return error == Error::kInvalidJobId && of_step ? 225 : 1;
}

struct Order {
  std::string account, name, nodes, partitions, qos, reservation, user, wckey;
  std::string states, signal, clusters;
  bool batch = false;
  bool full = false;
  bool interactive = false;
  bool quiet = false;
  bool verbose = false;
};

// An empty value comes from a variable that was not set. Passing over it would cancel more than
// was meant.
template <std::string Order::*kMember>
Verdict Narrow(Order& order, const Given& given) {
  if (SplitList(given.value).empty()) return Verdict::Error("--{} needs a value", given.name);
  return Store<kMember>(order, given);
}

// clang-format off
constexpr Option<Order> kOptions[] = {
  {"account", 'A', "NAME", "SCANCEL_ACCOUNT", "only jobs of this account", Narrow<&Order::account>},
  {"name|jobname", 'n', "NAME", "SCANCEL_NAME", "only jobs with this name", Narrow<&Order::name>},
  {"me", 0, "", "", "only your own jobs", StoreOwnUid<&Order::user>},
  {"nodelist", 'w', "HOSTS", "", "only jobs on these nodes", Narrow<&Order::nodes>},
  {"partition", 'p', "LIST", "SCANCEL_PARTITION", "only jobs in these partitions",
   Narrow<&Order::partitions>},
  {"qos", 'q', "NAME", "SCANCEL_QOS", "only jobs with this quality of service", Narrow<&Order::qos>},
  {"reservation", 'R', "NAME", "", "only jobs in this reservation", Narrow<&Order::reservation>},
  {"state", 't', "STATE", "SCANCEL_STATE", "only PENDING, RUNNING or SUSPENDED jobs",
   Narrow<&Order::states>},
  {"user", 'u', "USER", "SCANCEL_USER", "only jobs of this user", Narrow<&Order::user>},
  {"wckey", 0, "KEY", "SCANCEL_WCKEY", "only jobs with this key", Narrow<&Order::wckey>},
  {"signal", 's', "SIGNAL", "", "send this to the steps, and let the job go on",
   Narrow<&Order::signal>},
  {"batch", 'b', "", "SCANCEL_BATCH", "signal the script alone", Store<&Order::batch>},
  {"full", 'f', "", "SCANCEL_FULL", "signal the script, its children and the steps",
   Store<&Order::full>},
  {"interactive", 'i', "", "SCANCEL_INTERACTIVE", "ask about each job", Store<&Order::interactive>},
  {"quiet", 'Q', "", "", "say nothing of jobs that are gone", Store<&Order::quiet>},
  {"verbose", 'v', "", "SCANCEL_VERBOSE", "say what is done", Store<&Order::verbose>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Order::clusters>},
  {"ctld", 0, "", "SCANCEL_CTLD", "", Ignore},
  {"hurry", 'H', "", "SCANCEL_HURRY", "", Ignore},
  {"cron", 'c', "", "", "", Ignore},
  {"sibling", 0, "CLUSTER", "", "", Refuse},
};
// clang-format on

Verdict BuildFilter(const Order& order, v1::JobFilter& filter) {
  for (const std::string_view word : SplitList(order.states)) {
    const auto state = ParseStateInFilter(word, false);
    if (!state) {
      return Verdict::Plain(
          "Invalid job state specified: {}\nValid job states are PENDING, RUNNING, and SUSPENDED",
          word);
    }
    filter.add_states(*state);
  }
  if (!order.user.empty()) {
    const auto uid = ParseUser(order.user);
    if (!uid) return Verdict::Error("Invalid user name: {}", order.user);
    filter.add_uids(*uid);
  }
  // A name may have commas in it.
  if (!order.name.empty()) filter.add_names(order.name);
  AddItems(order.account, *filter.mutable_accounts());
  AddItems(order.partitions, *filter.mutable_partitions());
  AddItems(order.qos, *filter.mutable_qos());
  AddItems(order.reservation, *filter.mutable_reservations());
  AddItems(order.wckey, *filter.mutable_wckeys());
  const bool in_file = order.nodes.find('/') != std::string::npos;
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   in_file ? HostsInFile(order.nodes) : ExpandHostlist(order.nodes));
  if (names.empty() && !order.nodes.empty()) return Verdict::Error("{} names no node", order.nodes);
  filter.set_nodes(FoldHostlist(names));
  return {};
}

bool Cancels(const v1::SignalRequest& request) {
  return !request.has_signal() || request.signal() == SIGKILL;
}

// The end of the input leaves the job alone.
bool Confirm(std::string_view what, const v1::SignalRequest& request) {
  while (true) {
    Print(fmt::format(
        "{} {} [y/n]? ",
        Cancels(request) ? "Cancel" : fmt::format("Send signal {} to", request.signal()), what));
    const std::string answer = ToLower(ReadLine().value_or("n"));
    if (answer.starts_with('y') || answer.starts_with('n')) return answer.starts_with('y');
  }
}

// Replaces the request's filter with the jobs that the user agrees to.
Verdict AskAboutEach(v1::SignalRequest& request, Client& client) {
  v1::ListJobsRequest listing;
  *listing.mutable_filter() = request.filter();
  listing.set_all_partitions(true);
  listing.set_brief(true);
  const auto list = client.ListJobs(listing);
  if (!list.ok()) return Verdict::Failed("slurm_load_jobs error: ", list.refusal());
  const auto wanted = WantedTasks(request.filter());
  request.clear_filter();
  const Display display;
  for (const v1::Job* job : list->jobs) {
    JobRow row(*job, display);
    KeepWantedTasks(row, wanted);
    const std::string what = fmt::format("job_id={} name={} partition={}", DisplayId(row),
                                         Printable(row.spec().name()), row.partition);
    if (IsFinal(job->status().state()) || !Confirm(what, request)) continue;
    v1::JobRef& ref = *request.mutable_filter()->add_jobs();
    ref.set_id(row.array_id());
    ref.set_tasks(row.task ? std::to_string(*row.task) : row.tasks);
  }
  return request.filter().jobs().empty() ? Verdict::Exit(0) : Verdict();
}

Verdict Judge(const v1::JobOutcomes::Outcome& outcome, const v1::SignalRequest& request,
              const Order& order) {
  const std::string id = ShowJobRef(outcome.job());
  if (order.verbose) {
    Say(Cancels(request) ? fmt::format("Terminating job {}", id)
                         : fmt::format("Signal {} to {}job {}", request.signal(),
                                       order.batch ? "batch " : "", id));
  }
  if (!outcome.has_refusal()) return {};
  Refusal refusal = FromWire(outcome.refusal());
  if (refusal.error() == Error::kJobFinished) refusal = Refusal(Error::kJobCompleting);
  const bool gone =
      refusal.error() == Error::kJobCompleting || refusal.error() == Error::kInvalidJobId;
  // A job that is gone is what the caller wanted.
  const bool harmless = gone && (Cancels(request) || order.quiet);
  if (harmless && !order.verbose) return {};
  const int status = harmless ? 0 : StatusFor(refusal.error(), false);
  return Verdict::Failed(fmt::format("Kill job error on job id {}: ", id), refusal, true)
      .WithStatus(status);
}

Verdict SignalStep(const JobName& name, const v1::SignalRequest& jobs, const Order& order,
                   Client& client) {
  const std::string id = ShowJobRef(name.ref) + '.' + name.step;
  v1::SignalStepRequest request;
  *request.mutable_step()->mutable_job() = name.ref;
  request.mutable_step()->set_step(name.step);
  request.set_signal(jobs.has_signal() ? jobs.signal() : SIGKILL);
  v1::ListJobsRequest listing;
  *listing.mutable_filter() = jobs.filter();
  listing.mutable_filter()->clear_jobs();
  if (listing.filter().ByteSizeLong() != 0) {
    *listing.mutable_filter()->add_jobs() = name.ref;
    listing.set_all_partitions(true);
    listing.set_brief(true);
    const auto list = client.ListJobs(listing);
    if (!list.ok()) return Verdict::Failed("slurm_load_jobs error: ", list.refusal());
    if (list->jobs.empty()) return {};
  }
  if (order.interactive && !Confirm("step_id=" + id, jobs)) return {};
  if (order.verbose) {
    Say(Cancels(jobs) ? "Terminating step " + id
                      : fmt::format("Signal {} to step {}", jobs.signal(), id));
  }
  const auto reply = client.Call(kSignalStep, request);
  if (reply.ok()) return {};
  const Error error = reply.refusal().error();
  const bool ended = error == Error::kJobFinished || error == Error::kJobCompleting;
  if (ended || (order.quiet && error == Error::kInvalidJobId)) return {};
  return Verdict::Failed(fmt::format("Kill job error on job step id {}: ", id), reply.refusal(),
                         true)
      .WithStatus(StatusFor(error, true));
}

Verdict Send(v1::SignalRequest request, const Order& order, Client& client) {
  if (order.interactive) RETURN_IF_REFUSED(AskAboutEach(request, client));
  const auto reply = client.Call(kSignal, request);
  if (!reply.ok()) {
    const auto& jobs = request.filter().jobs();
    if (jobs.size() != 1) return Verdict::Failed("Kill job error: ", reply.refusal(), true);
    return Verdict::Failed(fmt::format("Kill job error on job id {}: ", ShowJobRef(jobs[0])),
                           reply.refusal(), true);
  }
  int status = 0;
  for (const auto& outcome : reply->outcomes()) {
    status = std::max(status, Judge(outcome, request, order).Report());
  }
  return Verdict::Exit(status);
}

}  // namespace

Verdict Scancel(Words words, Client& client) {
  Order order;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Order>({"[OPTION...] [JOB[_TASKS][.STEP]...]"}, kOptions)
                        .Parse(words, order, operands));
  v1::SignalRequest jobs;
  if (!order.signal.empty()) {
    const auto signal = ParseSignal(order.signal);
    if (!signal || *signal == 0) return Verdict::Plain("Unknown job signal: {}", order.signal);
    jobs.set_signal(*signal);
  }
  RETURN_IF_REFUSED(BuildFilter(order, *jobs.mutable_filter()));
  // "7.batch" is the same as --batch for that job.
  v1::SignalRequest scripts = jobs;
  scripts.set_target(v1::SignalRequest::TARGET_BATCH);
  if (order.batch) jobs.set_target(v1::SignalRequest::TARGET_BATCH);
  if (order.full) jobs.set_target(v1::SignalRequest::TARGET_ALL);

  const std::string list = Join(operands);
  const std::vector<std::string_view> items = SplitJobList(list);
  // Operands that name nothing come from an empty variable, and must not widen the order.
  if (items.empty() && (!operands.empty() || jobs.filter().ByteSizeLong() == 0)) {
    return Verdict::Error("No job identification provided");
  }
  std::vector<JobName> steps;
  for (const std::string_view item : items) {
    const auto name = ParseJobName(item);
    if (!name) return Verdict::Error("Invalid job id {}", item);
    if (name->step.empty() || name->step == "batch") {
      *(name->step.empty() ? jobs : scripts).mutable_filter()->add_jobs() = name->ref;
    } else {
      steps.push_back(*name);
    }
  }
  RETURN_IF_REFUSED(CheckClusters(order.clusters, client));
  Verdict verdict;
  for (const JobName& step : steps) verdict += SignalStep(step, jobs, order, client);
  if (items.empty() || !jobs.filter().jobs().empty()) verdict += Send(jobs, order, client);
  if (!scripts.filter().jobs().empty()) verdict += Send(scripts, order, client);
  return verdict;
}

}  // namespace sluice::cli
