#include "ctld/core/admission.h"

#include "common/base/strings.h"
#include "common/notation/size.h"
#include "common/notation/time.h"
#include "ctld/core/limits.h"
#include "ctld/core/membership.h"
#include "ctld/core/options.h"
#include "ctld/sched/search.h"

namespace sluice::core {
namespace {

// These keep every product of two counts within 63 bits.
constexpr uint32_t kMaxCount = 1U << 24;
constexpr Mebibytes kMaxMemory = Mebibytes{1} << 31;
constexpr int64_t kMaxTime = int64_t{1} << 36;
constexpr size_t kMaxPath = 4095;
constexpr size_t kMaxText = 1024;
constexpr size_t kMaxExpression = 64 << 10;
constexpr size_t kMaxList = 1 << 20;

bool AcceptsJobs(const Partition& partition) {
  const v1::PartitionSpec::State state = partition.spec.state();
  return state == v1::PartitionSpec::UP || state == v1::PartitionSpec::DOWN;
}

const Partition& OrAlternate(const Inventory& inventory, const Partition& partition) {
  const Partition* candidate = &partition;
  for (size_t hops = 0; candidate != nullptr && hops < inventory.partitions.size(); ++hops) {
    if (AcceptsJobs(*candidate)) return *candidate;
    candidate = inventory.FindPartition(candidate->spec.alternate());
  }
  return partition;
}

// Names the first resource of which no node in the partition has enough.
Refusal Unsatisfiable(const State& state, const v1::JobSpec& spec, const Terms& terms) {
  const Partition& partition = *terms.partition;
  v1::Hardware most;
  for (const NodeIndex index : partition.nodes) {
    const v1::Hardware& hardware = state.inventory.nodes[index].config->hardware;
    most.set_cpus(std::max(most.cpus(), state.ledger->TypeOf(index).cpus));
    most.set_memory(std::max(most.memory(), state.ledger->TypeOf(index).memory));
    most.set_tmp_disk(std::max(most.tmp_disk(), hardware.tmp_disk()));
    most.set_sockets(std::max(most.sockets(), hardware.sockets()));
    most.set_cores_per_socket(std::max(most.cores_per_socket(), hardware.cores_per_socket()));
    most.set_threads_per_core(std::max(most.threads_per_core(), hardware.threads_per_core()));
  }
  const auto lacking = [&](std::string_view what, const std::string& amount) {
    return Refusal(Error::kNodeConfigUnavailable)
        .Cause(fmt::format("{} can not be satisfied", what))
        .Hint("no node in partition {} has more than {}", partition.name(), amount);
  };
  if (terms.CpusPerNode() > most.cpus())
    return lacking("CPU count per node", fmt::format("{} CPUs", most.cpus()));
  if (terms.layout.memory_basis != sched::MemoryBasis::kGpu && terms.memory > most.memory()) {
    return lacking("Memory specification", FormatMemory(most.memory()) + " of memory");
  }
  if (spec.tmp_per_node() > most.tmp_disk()) {
    return lacking("Temporary disk specification",
                   FormatMemory(most.tmp_disk()) + " of scratch space");
  }
  if (spec.sockets_per_node() > most.sockets() ||
      spec.cores_per_socket() > most.cores_per_socket() ||
      spec.threads_per_core() > most.threads_per_core()) {
    return lacking("Socket, core and/or thread specification",
                   fmt::format("{} sockets, {} cores a socket or {} threads a core", most.sockets(),
                               most.cores_per_socket(), most.threads_per_core()));
  }

  std::vector<std::string> wanted{
      fmt::format("{} CPUs", terms.Cpus()),
      FormatMemory(TresCount(TresOf(state, spec, terms), "mem")) + " of memory"};
  for (const GresRequest& gres : terms.gres) {
    wanted.push_back(fmt::format("{} of {}{}{}", gres.count, gres.name,
                                 gres.type.empty() ? "" : ":", gres.type));
  }
  if (!spec.constraint().empty()) wanted.push_back("the features " + spec.constraint());
  if (!spec.required_nodes().empty()) wanted.push_back("the nodes " + spec.required_nodes());
  if (!spec.reservation().empty()) wanted.push_back("within reservation " + spec.reservation());
  const sched::Layout& layout = terms.layout;
  return Refusal(Error::kNodeConfigUnavailable)
      .Hint(
          "partition {} ({}) cannot give {} on {}{} node{}; `sinfo -N -o '%N %c %m %G %f'` shows "
          "what they have",
          partition.name(), partition.spec.nodes(), Join(wanted, ", "), layout.min_nodes,
          layout.max_nodes > layout.min_nodes ? " or more" : "", layout.max_nodes > 1 ? "s" : "");
}

// A job's standing in one partition.
struct Standing {
  Terms terms;
  std::optional<Breach> breach;
  // On idle nodes.
  uint32_t node_count = 0;
  // The maintenance that it could not end before.
  const Reservation* maintenance = nullptr;
  // A limit of its association or QOS that it breaks by itself.
  std::optional<Excess> excess;
};

const Reservation* MaintenanceInTheWay(const State& state, const sched::Request& request) {
  const Reservation* first = nullptr;
  for (const Reservation& reservation : state.reservations) {
    if (reservation.claim.maintenance &&
        reservation.claim.Overlaps({state.now, state.now + request.length}) &&
        !(reservation.nodes & request.shape->eligible).empty() &&
        (first == nullptr || reservation.window().begin < first->window().begin)) {
      first = &reservation;
    }
  }
  return first != nullptr &&
                 sched::Obstacle(*state.ledger, request, state.now) == sched::Wait::kMaintenance
             ? first
             : nullptr;
}

std::string MaintenanceHint(const State& state, const Reservation& maintenance) {
  const std::string hint = fmt::format("the job will wait until maintenance {} ends at {}",
                                       maintenance.name(), FormatTime(maintenance.window().end));
  const Minutes before = std::chrono::floor<Minutes>(maintenance.window().begin - state.now);
  if (before < Minutes{1}) return hint;
  return fmt::format("{}; with --time={} or less it could run before", hint,
                     FormatMinutes(before.count()));
}

Result<Standing> Assess(const State& state, const Caller& caller, Occasion occasion,
                        const v1::JobSpec& spec, bool boosted, const Partition& partition) {
  if (occasion == Occasion::kSubmission && !AcceptsJobs(partition)) {
    return Refusal(Error::kPartitionUnavailable)
        .Hint("partition {} is closed to new jobs", partition.name());
  }
  if (occasion == Occasion::kSubmission && partition.spec.root_only() && !caller.is_operator) {
    return Refusal(Error::kAccessDenied)
        .Hint("only root may submit to partition {}", partition.name());
  }
  const Regime& regime = RegimeOf(state, spec, &partition);
  RETURN_IF_REFUSED(CheckMembership(state, spec, regime, boosted));
  RETURN_IF_REFUSED(CheckAccess(state, spec, partition));
  if (regime.Has(v1::Qos::ENFORCE_USAGE_THRESHOLD))
    RETURN_IF_REFUSED(CheckUsageThreshold(state, regime));
  Standing standing;
  ASSIGN_OR_RETURN(standing.terms, ResolveTerms(state, spec, partition));
  const Terms& terms = standing.terms;
  if (!regime.rules.empty()) standing.excess = ExcessByItself(regime, NeedOf(state, spec, terms));
  if (standing.excess && regime.Has(v1::Qos::DENY_ON_LIMIT))
    return RefusalFor(state, *standing.excess);
  ASSIGN_OR_RETURN(const std::vector<Option> options,
                   OptionsOf(state, spec, terms, Duration::max()));

  const uint32_t limit = spec.has_time_limit() ? terms.time_limit : partition.max_time();
  if (spec.time_min() > limit || (spec.time_limit() > 0 && spec.time_min() > spec.time_limit())) {
    return Refusal(Error::kInvalidTimeMin).Hint("--time-min is longer than the time limit");
  }
  if (spec.deadline() > 0 && std::max(state.now, FromUnix(spec.begin_time())) +
                                     LengthOf(spec.time_min() > 0     ? spec.time_min()
                                              : spec.has_time_limit() ? terms.time_limit
                                                                      : 1) >
                                 FromUnix(spec.deadline())) {
    return Refusal(Error::kInvalidTimeLimit)
        .Hint("the job could not end by its deadline, {}", FormatTime(FromUnix(spec.deadline())));
  }

  standing.node_count = terms.layout.min_nodes;
  standing.breach = CheckLimits(state, terms);
  // A job that is too wide for the partition cannot be tried on its nodes.
  if (standing.breach && standing.breach->refusal.error() != Error::kInvalidTimeLimit)
    return standing;
  for (Option option : options) {
    if (option.opportunistic) continue;
    option.shape.layout.grow = false;
    const sched::Request request{&option.shape, terms.memory, LengthOf(terms.time_limit)};
    if (const auto placement = sched::FitEmpty(*state.ledger, request, state.inventory.all)) {
      standing.node_count = placement->grants.size();
      standing.maintenance = MaintenanceInTheWay(state, request);
      return standing;
    }
  }
  return Unsatisfiable(state, spec, terms);
}

}  // namespace

Status CheckFields(const v1::JobSpec& spec) {
  const auto invalid = [](std::string_view field, std::string_view problem) {
    return Refusal(Error::kInvalidRequest).Hint("{} {}", field, problem);
  };
  const std::tuple<std::string_view, const std::string&, size_t> texts[] = {
      {"the job name", spec.name(), kMaxText},
      {"the comment", spec.comment(), kMaxPath},
      {"the account", spec.account(), kMaxText},
      {"the QOS", spec.qos(), kMaxText},
      {"the wckey", spec.wckey(), kMaxText},
      {"the mail address", spec.mail_user(), kMaxText},
      {"the working directory", spec.work_dir(), kMaxPath},
      {"the input file", spec.stdin_path(), kMaxPath},
      {"the output file", spec.stdout_path(), kMaxPath},
      {"the error file", spec.stderr_path(), kMaxPath},
      {"the list of partitions", spec.partition(), kMaxExpression},
      {"the list of reservations", spec.reservation(), kMaxExpression},
      {"the list of licenses", spec.licenses(), kMaxExpression},
      {"the constraint", spec.constraint(), kMaxExpression},
      {"the preference", spec.prefer(), kMaxExpression},
      {"the batch host's constraint", spec.batch_constraint(), kMaxExpression},
      {"the list of resources", spec.tres_per_job(), kMaxExpression},
      {"the list of resources", spec.tres_per_node(), kMaxExpression},
      {"the list of resources", spec.tres_per_socket(), kMaxExpression},
      {"the list of resources", spec.tres_per_task(), kMaxExpression},
      {"the list of indexes", spec.array(), kMaxList},
  };
  for (const auto& [field, text, limit] : texts) {
    if (text.size() > limit)
      return Refusal(Error::kPathTooLong).Hint("{} is longer than {} bytes", field, limit);
    if (text.find('\0') != std::string::npos) return invalid(field, "has a NUL byte");
  }
  if (!spec.work_dir().starts_with('/'))
    return invalid("the working directory", "must be an absolute path");
  // The address becomes an argument of MailProg.
  if (spec.mail_user().starts_with('-'))
    return invalid("the mail address", "must not begin with a dash");

  for (const uint32_t count :
       {spec.min_nodes(), spec.max_nodes(), spec.tasks(), spec.cpus_per_task(),
        spec.tasks_per_node(), spec.tasks_per_socket(), spec.tasks_per_core(), spec.tasks_per_gpu(),
        spec.min_cpus_per_node(), spec.cpus_per_gpu()}) {
    if (count > kMaxCount)
      return invalid(fmt::to_string(count), "is too large a count of nodes, tasks or CPUs");
  }
  if (spec.sockets_per_node() > UINT16_MAX) return invalid("the count of sockets", "is too large");
  for (const Mebibytes size : {spec.memory_per_node(), spec.memory_per_cpu(), spec.memory_per_gpu(),
                               spec.tmp_per_node()}) {
    if (size < 0 || size > kMaxMemory)
      return invalid(fmt::format("{} MB", size), "is out of range");
  }
  for (const int64_t time : {spec.begin_time(), spec.deadline()}) {
    if (time < 0 || time > kMaxTime) return Refusal(Error::kInvalidTime);
  }
  if (spec.has_warning() && (spec.warning().signal() < 1 || spec.warning().signal() > 64)) {
    return invalid("the warning signal", "is not a signal");
  }
  return {};
}

Status Admit(const State& state, const Caller& caller, Occasion occasion, v1::JobSpec& spec,
             JobRecord& job, std::vector<std::string>& hints) {
  v1::JobStatus& status = job.status;
  if (const Reservation* reservation = state.FindReservation(spec.reservation());
      reservation != nullptr && spec.partition().empty()) {
    spec.set_partition(reservation->stated().partition());
  }
  RETURN_IF_REFUSED(ApplyMembership(state, spec));
  ASSIGN_OR_RETURN(std::vector<const Partition*> partitions, PartitionsOf(state, spec));
  std::vector<std::string_view> names;
  for (const Partition*& partition : partitions) {
    if (occasion == Occasion::kSubmission) partition = &OrAlternate(state.inventory, *partition);
    names.push_back(partition->name());
  }
  // A later change of the default partition does not move the job.
  spec.set_partition(Join(names));

  const EnforcePartLimits enforce = state.settings().enforce_part_limits;
  std::optional<Standing> best;
  std::optional<Refusal> first_refusal;
  for (const Partition* partition : partitions) {
    Result<Standing> standing = Assess(state, caller, occasion, spec, status.boosted(), *partition);
    if (standing.ok() && standing->breach && enforce != EnforcePartLimits::kNo) {
      standing = Refusal(standing->breach->refusal);
    }
    if (!standing.ok()) {
      if (enforce == EnforcePartLimits::kAll &&
          standing.refusal().error() != Error::kNodeConfigUnavailable) {
        return standing.refusal();
      }
      if (!first_refusal) first_refusal = standing.refusal();
    } else if (!best ||
               ((best->breach || best->excess) && !standing->breach && !standing->excess)) {
      best = *std::move(standing);
    }
  }
  if (!best) return *first_refusal;

  if (best->breach)
    hints.push_back("the job will wait: " + Join(best->breach->refusal.hints(), "; "));
  if (best->excess) hints.push_back("the job will wait: " + Describe(state, *best->excess));
  if (best->maintenance != nullptr) hints.push_back(MaintenanceHint(state, *best->maintenance));
  ShowTerms(state, spec, best->terms, job);
  status.set_partition(spec.partition());
  if (status.reservation() != spec.reservation()) status.set_reservation(spec.reservation());
  status.set_node_count(best->node_count);
  return {};
}

}  // namespace sluice::core
