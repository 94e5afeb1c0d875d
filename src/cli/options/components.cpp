#include "cli/options/components.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;

// clang-format off
constexpr void (Spec::*kResourceFields[])() = {
    &Spec::clear_partition, &Spec::clear_array, &Spec::clear_min_nodes, &Spec::clear_max_nodes,
    &Spec::clear_tasks, &Spec::clear_cpus_per_task, &Spec::clear_tasks_per_node,
    &Spec::clear_tasks_per_socket, &Spec::clear_tasks_per_core, &Spec::clear_tasks_per_gpu,
    &Spec::clear_min_cpus_per_node, &Spec::clear_sockets_per_node, &Spec::clear_cores_per_socket,
    &Spec::clear_threads_per_core, &Spec::clear_overcommit, &Spec::clear_use_min_nodes,
    &Spec::clear_spread, &Spec::clear_contiguous, &Spec::clear_sharing, &Spec::clear_distribution,
    &Spec::clear_memory, &Spec::clear_tmp_per_node, &Spec::clear_required_nodes,
    &Spec::clear_excluded_nodes, &Spec::clear_constraint, &Spec::clear_prefer,
    &Spec::clear_batch_constraint, &Spec::clear_max_switches, &Spec::clear_switch_wait_seconds,
    &Spec::clear_tres_per_job, &Spec::clear_tres_per_node, &Spec::clear_tres_per_socket,
    &Spec::clear_tres_per_task, &Spec::clear_cpus_per_gpu, &Spec::clear_licenses,
    &Spec::clear_limits,
};
// clang-format on

}  // namespace

Verdict SplitComponents(const JobTable& table, Words words, std::string_view separators,
                        bool each_has_operands, std::vector<ComponentWords>& components,
                        JobOptions& overall) {
  const auto separates = [separators](const std::string& word) {
    return !word.empty() && ListContains(separators, word);
  };
  while (true) {
    std::vector<std::string> rest;
    RETURN_IF_REFUSED(table.ApplyWords(words, overall, rest));
    auto end = std::ranges::find_if(rest, separates);
    if (!each_has_operands && end != rest.begin()) end = rest.end();
    const Words options = words.first(words.size() - rest.size());
    components.push_back({{options.begin(), options.end()}, {rest.begin(), end}});
    if (end == rest.end()) return {};
    words = words.last(static_cast<size_t>(rest.end() - end - 1));
  }
}

JobOptions NextComponent(const JobOptions& previous) {
  JobOptions next;
  next.spec = previous.spec;
  for (const auto clear : kResourceFields) (next.spec.*clear)();
  next.exports = previous.exports;
  next.propagate = previous.propagate;
  next.task_prolog = previous.task_prolog;
  next.task_epilog = previous.task_epilog;
  next.overlap = previous.overlap;
  return next;
}

Verdict ApplyEnvironmentAndWords(const JobTable& table, Words words, JobOptions& options) {
  options.source = JobOptions::Source::kEnvironment;
  RETURN_IF_REFUSED(table.ApplyEnvironment(options));
  options.source = JobOptions::Source::kCommandLine;
  std::vector<std::string> none;
  return table.ApplyWords(words, options, none);
}

}  // namespace sluice::cli
