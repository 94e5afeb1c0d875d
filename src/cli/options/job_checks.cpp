// The rules that hold between a job's options.
#include <algorithm>
#include <filesystem>

#include "cli/format/text.h"
#include "cli/options/host_file.h"
#include "cli/options/job_options.h"
#include "cli/options/job_values.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

void Append(std::string& list, std::string_view items) {
  if (!list.empty() && !items.empty()) list += ',';
  list += items;
}

Verdict ReadNodeFile(const std::string& path, std::string& hostlist) {
  const auto names = HostsInFile(path);
  if (!names.ok()) {
    return Verdict(names.refusal()) +
           Verdict::Error("Invalid --nodefile node file").WithStatus(255);
  }
  hostlist = FoldHostlist(*names);
  return {};
}

// The list names the node of each rank in turn, and may be longer than the tasks need.
Verdict SettleRanks(v1::JobSpec& spec) {
  auto names = ExpandHostlist(spec.required_nodes());
  // The controller has Slurm's words for that.
  if (!names.ok()) return {};
  if (!spec.has_tasks()) spec.set_tasks(static_cast<uint32_t>(names->size()));
  if (spec.tasks() > names->size()) {
    return Verdict::Error("You requested {} tasks, but the list of nodes has only {}", spec.tasks(),
                          names->size())
        .Hint("--distribution=arbitrary needs a node for each task");
  }
  names->resize(spec.tasks());
  spec.set_required_nodes(FoldHostlist(*names));
  return {};
}

Verdict SettleNodes(JobOptions& options) {
  v1::JobSpec& spec = options.spec;
  if (spec.required_nodes().empty() && options.node_file.empty()) {
    options.node_file = Variable("SLURM_HOSTFILE");
    if (!options.node_file.empty() && !spec.has_distribution()) spec.set_distribution("arbitrary");
  }
  if (!options.node_file.empty()) {
    RETURN_IF_REFUSED(ReadNodeFile(options.node_file, *spec.mutable_required_nodes()));
  }
  if (IsArbitrary(spec) && !spec.required_nodes().empty()) RETURN_IF_REFUSED(SettleRanks(spec));
  if (spec.excluded_nodes().find('/') != std::string::npos) {
    RETURN_IF_REFUSED(
        ReadNodeFile(std::string(spec.excluded_nodes()), *spec.mutable_excluded_nodes()));
  }
  if (spec.has_tasks() && spec.min_nodes() > spec.tasks()) {
    Say(fmt::format("warning: can't run {} processes on {} nodes, setting nnodes to {}",
                    spec.tasks(), spec.min_nodes(), spec.tasks()));
    spec.set_min_nodes(spec.tasks());
    spec.set_max_nodes(spec.tasks());
  }
  return {};
}

Verdict SettleTres(JobOptions& options) {
  v1::JobSpec& spec = options.spec;
  std::string per_node = GpusAsTres(options.gpus_per_node);
  // The node cannot tell these from the GPUs of --gres.
  if (!per_node.empty()) options.variables["SLURM_GPUS_PER_NODE"] = options.gpus_per_node;
  Append(per_node, GresAsTres(options.gres));
  std::string per_task = GpusAsTres(options.gpus_per_task, '=');
  for (const std::string_view item : SplitList(options.tres_per_task)) {
    if (!item.starts_with("cpu=") && !item.starts_with("cpu:")) {
      Append(per_task, item);
      continue;
    }
    const uint32_t cpus = ParseQuantity(item.substr(4)).value_or(0);
    if (cpus == 0) return Verdict::Error("Invalid --tres-per-task specification").WithStatus(255);
    if (spec.has_cpus_per_task() && spec.cpus_per_task() != cpus) {
      return Verdict::Fatal(
          "You can not have --tres-per-task=cpu= and -c please use one or the other");
    }
    spec.set_cpus_per_task(cpus);
  }
  if (!per_node.empty()) spec.set_tres_per_node(per_node);
  if (!per_task.empty()) spec.set_tres_per_task(per_task);

  if (spec.has_cpus_per_task() && spec.has_cpus_per_gpu()) {
    return Verdict::Fatal(
        "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive");
  }
  if (spec.has_tres_per_socket() && !spec.has_sockets_per_node()) {
    return Refusal(Error::kInvalidGres)
        .Cause("--gpus-per-socket option requires --sockets-per-node specification");
  }
  return {};
}

// What the job says of its threads in so many words counts for more than a hint.
void ApplyHint(JobOptions& options) {
  v1::JobSpec& spec = options.spec;
  if (options.hint.empty() || spec.has_threads_per_core() || spec.has_tasks_per_core()) return;
  if (!ListContains(options.hint, "multithread")) spec.set_threads_per_core(1);
  if (ListContains(options.hint, "memory_bound")) spec.set_cores_per_socket(1);
  options.variables["SLURM_HINT"] = options.hint;
}

Verdict SettleDirectories(v1::JobSpec& spec) {
  std::error_code error;
  const std::filesystem::path here = std::filesystem::current_path(error);
  if (error) return Verdict::Error("getcwd failed: {}", error.message());
  spec.set_submit_dir(here);
  spec.set_work_dir(spec.work_dir().empty() ? here : here / spec.work_dir());
  return {};
}

}  // namespace

Verdict FinishJobOptions(JobOptions& options) {
  const v1::JobSpec& spec = options.spec;
  if (options.memory_conflict) {
    return Verdict::Fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
  }
  if (spec.has_deadline() && spec.begin_time() > spec.deadline()) {
    return Verdict::Error("Incompatible begin and deadline time specification");
  }
  RETURN_IF_REFUSED(SettleNodes(options));
  RETURN_IF_REFUSED(SettleTres(options));
  ApplyHint(options);
  return SettleDirectories(options.spec);
}

}  // namespace sluice::cli
