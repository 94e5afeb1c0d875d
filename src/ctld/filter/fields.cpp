#include "ctld/filter/fields.h"

#include <cmath>

#include "common/base/strings.h"

namespace sluice::filter {
namespace {

using google::protobuf::FieldDescriptor;
using Spec = v1::JobSpec;

// A field of job_desc that is one of JobSpec's under another name. `unset` is for a number.
struct Plain {
  std::string_view name;
  int number;
  int64_t unset = kNoVal;
  bool read_only = false;
};

constexpr Plain kPlainFields[] = {
    {"account", Spec::kAccountFieldNumber},
    {"alloc_node", Spec::kSubmitHostFieldNumber, 0, true},
    {"array_inx", Spec::kArrayFieldNumber},
    {"batch_features", Spec::kBatchConstraintFieldNumber},
    {"begin_time", Spec::kBeginTimeFieldNumber, 0},
    {"comment", Spec::kCommentFieldNumber},
    {"contiguous", Spec::kContiguousFieldNumber, 0},
    {"cores_per_socket", Spec::kCoresPerSocketFieldNumber, kNoVal16},
    {"cpus_per_task", Spec::kCpusPerTaskFieldNumber, kNoVal16},
    {"deadline", Spec::kDeadlineFieldNumber, 0},
    {"dependency", Spec::kDependencyFieldNumber},
    {"exc_nodes", Spec::kExcludedNodesFieldNumber},
    {"extra", Spec::kExtraFieldNumber},
    {"features", Spec::kConstraintFieldNumber},
    {"gres", Spec::kTresPerNodeFieldNumber},
    {"group_id", Spec::kGidFieldNumber, kNoVal, true},
    {"licenses", Spec::kLicensesFieldNumber},
    {"mail_type", Spec::kMailEventsFieldNumber, 0},
    {"mail_user", Spec::kMailUserFieldNumber},
    {"max_nodes", Spec::kMaxNodesFieldNumber},
    {"min_nodes", Spec::kMinNodesFieldNumber},
    {"name", Spec::kNameFieldNumber},
    {"ntasks_per_core", Spec::kTasksPerCoreFieldNumber, kNoVal16},
    {"ntasks_per_node", Spec::kTasksPerNodeFieldNumber, kNoVal16},
    {"ntasks_per_socket", Spec::kTasksPerSocketFieldNumber, kNoVal16},
    {"ntasks_per_tres", Spec::kTasksPerGpuFieldNumber, kNoVal16},
    {"num_tasks", Spec::kTasksFieldNumber},
    {"partition", Spec::kPartitionFieldNumber},
    {"pn_min_cpus", Spec::kMinCpusPerNodeFieldNumber, kNoVal16},
    {"pn_min_tmp_disk", Spec::kTmpPerNodeFieldNumber},
    {"prefer", Spec::kPreferFieldNumber},
    {"qos", Spec::kQosFieldNumber},
    {"req_nodes", Spec::kRequiredNodesFieldNumber},
    {"req_switch", Spec::kMaxSwitchesFieldNumber},
    {"requeue", Spec::kRequeueFieldNumber, kNoVal16},
    {"reservation", Spec::kReservationFieldNumber},
    {"sockets_per_node", Spec::kSocketsPerNodeFieldNumber, kNoVal16},
    {"std_err", Spec::kStderrPathFieldNumber},
    {"std_in", Spec::kStdinPathFieldNumber},
    {"std_out", Spec::kStdoutPathFieldNumber},
    {"submit_line", Spec::kSubmitLineFieldNumber, 0, true},
    {"threads_per_core", Spec::kThreadsPerCoreFieldNumber, kNoVal16},
    {"time_limit", Spec::kTimeLimitFieldNumber},
    {"time_min", Spec::kTimeMinFieldNumber},
    {"tres_per_job", Spec::kTresPerJobFieldNumber},
    {"tres_per_node", Spec::kTresPerNodeFieldNumber},
    {"tres_per_socket", Spec::kTresPerSocketFieldNumber},
    {"tres_per_task", Spec::kTresPerTaskFieldNumber},
    {"user_id", Spec::kUidFieldNumber, kNoVal, true},
    {"user_name", Spec::kUserFieldNumber, 0, true},
    {"wait4switch", Spec::kSwitchWaitSecondsFieldNumber},
    {"wckey", Spec::kWckeyFieldNumber},
    {"work_dir", Spec::kWorkDirFieldNumber},
};

// Slurm's number for each kind of sharing is its place here.
constexpr Spec::Sharing kSharings[] = {Spec::SHARING_EXCLUSIVE, Spec::SHARING_OVERSUBSCRIBE,
                                       Spec::SHARING_EXCLUSIVE_USER};

Value Text(const std::string& text) { return text.empty() ? Value() : text; }
Value NumberIf(bool is_set, int64_t number, Value otherwise = {}) {
  return is_set ? number : std::move(otherwise);
}

Value Get(const Spec& spec, const Plain& plain) {
  const FieldDescriptor* field = Spec::descriptor()->FindFieldByNumber(plain.number);
  const auto& reflection = *Spec::GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING)
    return Text(reflection.GetString(spec, field));
  if (!reflection.HasField(spec, field)) return plain.unset;
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL)
    return int64_t{reflection.GetBool(spec, field)};
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) return reflection.GetInt64(spec, field);
  return int64_t{reflection.GetUInt32(spec, field)};
}

// A fraction is dropped, since scripts divide. Nothing stands for "not set".
Result<std::optional<int64_t>> ToNumber(const Value& value, int64_t unset, int64_t most) {
  std::optional<double> number;
  if (std::holds_alternative<std::monostate>(value)) return std::optional<int64_t>();
  if (const auto* whole = std::get_if<int64_t>(&value)) number = static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&value)) number = std::floor(*real);
  if (const auto* text = std::get_if<std::string>(&value)) number = ParseNumber<double>(*text);
  if (number && (*number == static_cast<double>(unset) || *number >= static_cast<double>(kNoVal64)))
    return std::optional<int64_t>();
  if (!number || !(*number >= 0 && *number <= static_cast<double>(most)))
    return Failure("expected a number from 0 to {}", most);
  return std::optional(static_cast<int64_t>(*number));
}

std::string ToText(const Value& value) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return fmt::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::to_string(*real);
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : "";
}

Status Set(Spec& spec, const Plain& plain, const Value& value) {
  if (plain.read_only) return Failure("it cannot be set");
  const FieldDescriptor* field = Spec::descriptor()->FindFieldByNumber(plain.number);
  const auto& reflection = *Spec::GetReflection();
  reflection.ClearField(&spec, field);
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    std::string text = ToText(value);
    // A record with such a name could not be read back from the store.
    if (field->type() == FieldDescriptor::TYPE_STRING &&
        !google::protobuf::internal::IsStructurallyValidUTF8(text)) {
      return Failure("expected UTF-8");
    }
    if (!text.empty()) reflection.SetString(&spec, field, std::move(text));
    return {};
  }
  const bool is_wide = field->cpp_type() == FieldDescriptor::CPPTYPE_INT64;
  ASSIGN_OR_RETURN(const std::optional<int64_t> number,
                   ToNumber(value, plain.unset, is_wide ? int64_t{1} << 48 : kInfinite));
  if (!number) return {};
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
    reflection.SetBool(&spec, field, *number != 0);
  } else if (is_wide) {
    reflection.SetInt64(&spec, field, *number);
  } else {
    reflection.SetUInt32(&spec, field, *number);
  }
  return {};
}

// "gres/gpu:4", of which only the number is kept.
Value PerGpu(bool is_set, int64_t amount) {
  return is_set ? fmt::format("gres/gpu:{}", amount) : Value();
}
Value AmountPerGpu(const Value& value) {
  const std::string text = ToText(value);
  return Text(text.substr(text.find_last_of(":=") + 1));
}

Status SetMemory(std::string_view name, const Value& value, Spec& spec) {
  const auto* whole = std::get_if<int64_t>(&value);
  if (name == "pn_min_memory" && whole != nullptr && *whole >= kMemPerCpu && *whole < kNoVal64)
    return SetMemory("min_mem_per_cpu", *whole - kMemPerCpu, spec);
  const Spec::MemoryCase kind = name == "min_mem_per_cpu" ? Spec::kMemoryPerCpu
                                : name == "mem_per_tres"  ? Spec::kMemoryPerGpu
                                                          : Spec::kMemoryPerNode;
  ASSIGN_OR_RETURN(
      const std::optional<int64_t> amount,
      ToNumber(kind == Spec::kMemoryPerGpu ? AmountPerGpu(value) : value, -1, int64_t{1} << 48));
  if (!amount) {
    if (spec.memory_case() == kind || name == "pn_min_memory") spec.clear_memory();
  } else if (kind == Spec::kMemoryPerCpu) {
    spec.set_memory_per_cpu(*amount);
  } else {
    kind == Spec::kMemoryPerGpu ? spec.set_memory_per_gpu(*amount)
                                : spec.set_memory_per_node(*amount);
  }
  return {};
}

Status SetNumbered(std::string_view name, const Value& value, Description& description) {
  Spec& spec = description.spec;
  const bool shares = name == "shared" || name == "oversubscribe";
  ASSIGN_OR_RETURN(const std::optional<int64_t> number,
                   ToNumber(name == "cpus_per_tres" ? AmountPerGpu(value) : value,
                            shares ? kNoVal16 : kNoVal, shares ? 2 : kInfinite));
  const auto offset = static_cast<int32_t>(number.value_or(kNiceOffset) - kNiceOffset);
  if (shares) number ? spec.set_sharing(kSharings[*number]) : spec.clear_sharing();
  if (name == "nice") number ? spec.set_nice(offset) : spec.clear_nice();
  if (name == "cpus_per_tres") number ? spec.set_cpus_per_gpu(*number) : spec.clear_cpus_per_gpu();
  if (name == "site_factor") description.site_factor = offset;
  if (name == "priority") {
    spec.clear_hold();
    number ? spec.set_priority(*number) : spec.clear_priority();
  }
  return {};
}

void AddRequest(const Spec& spec, Record& record) {
  for (const Plain& plain : kPlainFields) record[std::string(plain.name)] = Get(spec, plain);
  if (spec.has_time_limit() && spec.time_limit() == 0) record["time_limit"] = kInfinite;
  record["min_mem_per_node"] = NumberIf(spec.has_memory_per_node(), spec.memory_per_node());
  record["min_mem_per_cpu"] = NumberIf(spec.has_memory_per_cpu(), spec.memory_per_cpu());
  record["pn_min_memory"] =
      NumberIf(spec.has_memory_per_node(), spec.memory_per_node(),
               spec.has_memory_per_cpu() ? kMemPerCpu + spec.memory_per_cpu() : kNoVal64);
  record["mem_per_tres"] = PerGpu(spec.has_memory_per_gpu(), spec.memory_per_gpu());
  record["cpus_per_tres"] = PerGpu(spec.has_cpus_per_gpu(), spec.cpus_per_gpu());
  const auto* sharing = std::ranges::find(kSharings, spec.sharing());
  record["shared"] = record["oversubscribe"] =
      sharing == std::end(kSharings) ? kNoVal16 : sharing - std::begin(kSharings);
  record["nice"] = spec.has_nice() ? kNiceOffset + spec.nice() : kNoVal;
  record["priority"] = spec.hold() ? 0 : spec.has_priority() ? spec.priority() : kNoVal;
  const int64_t tasks = spec.has_tasks() ? spec.tasks()
                                         : int64_t{std::max(spec.min_nodes(), 1U)} *
                                               std::max(spec.tasks_per_node(), 1U);
  record["min_cpus"] = static_cast<int64_t>(
      std::min(static_cast<double>(tasks) * std::max(spec.cpus_per_task(), 1U), kNoVal - 1.0));
  record["max_cpus"] = kNoVal;
  record["bitflags"] = int64_t{(spec.kill_on_invalid_dependency() ? 1 : 0) |
                               (spec.spread() ? 256 : 0) | (spec.use_min_nodes() ? 512 : 0)};
}

}  // namespace

Record RecordOf(const Description& description) {
  Record record;
  AddRequest(description.spec, record);
  record["script"] = Text(description.script.text());
  record["admin_comment"] = Text(description.admin_comment.value_or(""));
  record["site_factor"] = description.site_factor ? kNiceOffset + *description.site_factor : kNoVal;
  record["het_job_offset"] = description.het_offset ? *description.het_offset : kNoVal;
  record["default_account"] = Text(description.default_account);
  record["default_qos"] = Text(description.default_qos);
  record["argc"] =
      int64_t{description.spec.arguments_size() + (description.spec.command().empty() ? 0 : 1)};
  record["immediate"] = int64_t{0};
  record["reboot"] = kNoVal16;
  return record;
}

Record RecordOf(const Description& changes, const v1::Job& job) {
  Record record = RecordOf(changes);
  if (!changes.spec.has_tasks() && !changes.spec.has_cpus_per_task()) record["min_cpus"] = kNoVal;
  record["job_id"] = int64_t{job.id()};
  record["user_name"] = job.spec().user();
  return record;
}

Record RecordOf(const v1::Job& job) {
  const v1::JobStatus& status = job.status();
  Record record;
  AddRequest(job.spec(), record);
  record["job_id"] = int64_t{job.id()};
  record["job_state"] = int64_t{status.state()};
  record["array_job_id"] = int64_t{status.array().job_id()};
  record["array_task_id"] = status.array().has_task_id() ? status.array().task_id() : kNoVal;
  record["admin_comment"] = Text(status.admin_comment());
  record["partition"] = Text(status.partition());
  record["resv_name"] = Text(status.reservation());
  record["nodes"] = Text(status.nodes());
  record["priority"] = int64_t{status.priority()};
  record["time_limit"] = int64_t{status.time_limit()};
  record["min_cpus"] = record["total_cpus"] = int64_t{status.cpus()};
  record["min_nodes"] = record["total_nodes"] = int64_t{status.node_count()};
  record["restart_cnt"] = int64_t{status.restarts()};
  record["submit_time"] = status.submit_time();
  record["start_time"] = status.start_time();
  record["end_time"] = status.end_time();
  return record;
}

Record RecordOf(const v1::Partition& partition) {
  const v1::PartitionSpec& spec = partition.spec();
  // A bit for taking jobs, and one for starting them, in the order of PartitionSpec::State.
  constexpr int64_t kStates[] = {3, 1, 2, 0};
  Record record;
  record["name"] = spec.name();
  record["nodes"] = Text(spec.nodes());
  record["flag_default"] = record["flags"] = int64_t{spec.is_default()};
  record["state_up"] = kStates[spec.state() % std::ssize(kStates)];
  record["total_cpus"] = int64_t{partition.total_cpus()};
  record["total_nodes"] = int64_t{partition.total_nodes()};
  record["max_time"] = int64_t{spec.max_time()};
  record["default_time"] = spec.has_default_time() ? spec.default_time() : kNoVal;
  record["min_nodes"] = record["min_nodes_orig"] = int64_t{spec.min_nodes()};
  record["max_nodes"] = record["max_nodes_orig"] = int64_t{spec.max_nodes()};
  record["max_cpus_per_node"] = int64_t{spec.max_cpus_per_node()};
  record["priority_tier"] = int64_t{spec.priority_tier()};
  record["priority_job_factor"] = int64_t{spec.priority_job_factor()};
  const bool default_per_cpu = spec.has_default_memory_per_cpu();
  record["def_mem_per_cpu"] = NumberIf(default_per_cpu, spec.default_memory_per_cpu());
  record["def_mem_per_node"] = NumberIf(!default_per_cpu, spec.default_memory_per_node());
  record["max_mem_per_cpu"] = NumberIf(spec.has_max_memory_per_cpu(), spec.max_memory_per_cpu());
  record["max_mem_per_node"] = NumberIf(!spec.has_max_memory_per_cpu(), spec.max_memory_per_node());
  record["qos"] = Text(spec.qos());
  record["alternate"] = Text(spec.alternate());
  record["allow_accounts"] = Text(spec.allow_accounts());
  record["allow_groups"] = Text(spec.allow_groups());
  record["allow_qos"] = Text(spec.allow_qos());
  record["deny_accounts"] = Text(spec.deny_accounts());
  record["deny_qos"] = Text(spec.deny_qos());
  return record;
}

Record RecordOf(const v1::Reservation& reservation) {
  Record record;
  record["name"] = reservation.name();
  record["start_time"] = reservation.start_time();
  record["end_time"] = reservation.end_time();
  record["duration"] = (reservation.end_time() - reservation.start_time()) / 60;
  record["node_list"] = Text(reservation.nodes());
  record["node_cnt"] = int64_t{reservation.node_count()};
  record["partition"] = Text(reservation.partition());
  record["features"] = Text(reservation.features());
  record["licenses"] = Text(reservation.licenses());
  record["users"] = Text(reservation.users());
  record["groups"] = Text(reservation.groups());
  record["accounts"] = Text(reservation.accounts());
  record["comment"] = Text(reservation.comment());
  return record;
}

Status SetField(std::string_view name, const Value& value, Description& description) {
  if (const auto* plain = std::ranges::find(kPlainFields, name, &Plain::name);
      plain != std::end(kPlainFields)) {
    return Set(description.spec, *plain, value);
  }
  if (ListContains("pn_min_memory,min_mem_per_node,min_mem_per_cpu,mem_per_tres", name))
    return SetMemory(name, value, description.spec);
  if (ListContains("shared,oversubscribe,nice,priority,site_factor,cpus_per_tres", name))
    return SetNumbered(name, value, description);
  if (name == "script") {
    description.script.set_text(ToText(value));
  } else if (name == "admin_comment") {
    description.admin_comment = ToText(value);
  } else if (name == "bitflags") {
    ASSIGN_OR_RETURN(const std::optional<int64_t> bits, ToNumber(value, 0, int64_t{1} << 53));
    if ((bits.value_or(0) & 3) != 0) description.spec.set_kill_on_invalid_dependency(*bits & 1);
    if ((bits.value_or(0) & 256) != 0) description.spec.set_spread(true);
    if ((bits.value_or(0) & 512) != 0) description.spec.set_use_min_nodes(true);
  } else if (name != "min_cpus") {
    // Scripts set min_cpus along with the tasks and their CPUs, from which it follows here.
    return Failure("Sluice has no such field to set");
  }
  return {};
}

}  // namespace sluice::filter
