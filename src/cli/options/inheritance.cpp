#include "cli/options/inheritance.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "cli/format/text.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

// Variables that describe a job, and not one that it submits, if `witness` shows that Sluice set
// them. The node drops the rest of the parent's SLURM_* variables.
struct ParentVariables {
  const char* witness;
  std::string_view names;
};

constexpr ParentVariables kParentVariables[] = {
    {"SLURM_JOB_ID",
     "SLURM_EXPORT_ENV,SLURM_GET_USER_ENV,SLURM_GPUS_PER_NODE,SLURM_GPU_BIND,SLURM_HINT,"
     "SLURM_MEM_BIND,SLURM_TRES_BIND"},
    {"SBATCH_MEM_BIND_VERBOSE",
     "SBATCH_MEM_BIND,SBATCH_MEM_BIND_LIST,SBATCH_MEM_BIND_PREFER,SBATCH_MEM_BIND_TYPE,"
     "SBATCH_MEM_BIND_VERBOSE"},
    {"SLURM_JOB_GPUS",
     "CUDA_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL,ROCR_VISIBLE_DEVICES,ZE_AFFINITY_MASK"},
};

struct NamedLimit {
  std::string_view name;
  int resource;
};

constexpr NamedLimit kLimits[] = {
    {"AS", RLIMIT_AS},       {"CORE", RLIMIT_CORE},     {"CPU", RLIMIT_CPU},
    {"DATA", RLIMIT_DATA},   {"FSIZE", RLIMIT_FSIZE},   {"MEMLOCK", RLIMIT_MEMLOCK},
    {"NPROC", RLIMIT_NPROC}, {"NOFILE", RLIMIT_NOFILE}, {"RSS", RLIMIT_RSS},
    {"STACK", RLIMIT_STACK},
};

void AddEntry(Variables& variables, std::string_view entry) {
  const auto [name, value] = SplitOnce(entry, '=');
  if (value && !name.empty()) variables.insert_or_assign(std::string(name), std::string(*value));
}

// A comma between quotes belongs to a value. Quotes around a whole item are dropped.
std::vector<std::string_view> SplitExports(std::string_view list) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    size_t end = 0;
    for (; end < list.size() && list[end] != ','; ++end) {
      if (list[end] != '"' && list[end] != '\'') continue;
      const size_t close = list.find(list[end], end + 1);
      if (close != std::string_view::npos) end = close;
    }
    std::string_view item = list.substr(0, end);
    if (item.size() > 1 && (item[0] == '"' || item[0] == '\'') && item.back() == item[0]) {
      item = item.substr(1, item.size() - 2);
    }
    if (!item.empty()) items.push_back(item);
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return items;
}

Verdict AddExportFile(const std::string& file, Variables& variables) {
  const auto fd = ParseNumber<int>(file);
  const auto text = fd ? ReadAll(*fd) : ReadFile(file);
  if (!text.ok()) {
    return Verdict::Error("Could not open user environment file {}", file)
        .Hint("{}", text.refusal().message());
  }
  for (const std::string_view entry : Split(*text, '\0')) AddEntry(variables, entry);
  return {};
}

Verdict CheckLimitNames(std::string_view list) {
  for (const std::string_view name : SplitList(list)) {
    const std::string upper = ToUpper(name);
    if (ListContains("ALL,NONE", upper) || std::ranges::count(kLimits, upper, &NamedLimit::name)) {
      continue;
    }
    return Verdict::Error("Bad rlimit name: {}\n--propagate={} is not valid.", name, list);
  }
  return {};
}

Verdict SetUmask(v1::JobSpec& spec) {
  // The only way to read the mask is to set it.
  mode_t mask = umask(0);
  umask(mask);
  if (const std::string_view given = Variable("SLURM_UMASK"); !given.empty()) {
    const auto [stop, error] = std::from_chars(given.begin(), given.end(), mask, 8);
    if (error != std::errc{} || stop != given.end() || mask > ACCESSPERMS) {
      return Verdict::Error("Invalid SLURM_UMASK: {}", given).Hint("write it in octal, as in 027");
    }
  }
  spec.set_umask(mask);
  return {};
}

}  // namespace

void ForgetParentJob() {
  for (const auto& [witness, names] : kParentVariables) {
    if (Variable(witness).empty()) continue;
    for (const std::string_view name : SplitList(names)) unsetenv(std::string(name).c_str());
  }
}

Verdict ExportEnvironment(JobOptions& options, const char* const* environment, std::string& block) {
  Variables present;
  for (; *environment != nullptr; ++environment) AddEntry(present, *environment);

  const std::vector<std::string_view> items = SplitExports(options.exports);
  const auto has_word = [&items](std::string_view word) {
    return std::ranges::any_of(items, [word](auto item) { return EqualsIgnoringCase(item, word); });
  };
  const bool everything = has_word("ALL") || (items.empty() && options.export_file.empty());
  if (!everything && !items.empty() && !has_word("NIL")) options.spec.set_login_environment(true);

  Variables chosen;
  if (!options.export_file.empty()) RETURN_IF_REFUSED(AddExportFile(options.export_file, chosen));
  for (const std::string_view item : items) {
    AddEntry(chosen, item);
    if (const auto found = present.find(item); found != present.end()) chosen.insert(*found);
  }
  if (!everything) {
    std::erase_if(present, [](const auto& entry) { return !entry.first.starts_with("SLURM_"); });
  }
  chosen.merge(present);

  for (const auto& [name, value] : options.variables) chosen[name] = value;
  if (!items.empty() && !EqualsIgnoringCase(options.exports, "ALL")) {
    chosen["SLURM_EXPORT_ENV"] = options.exports;
  }
  if (options.spec.login_environment()) AddEntry(chosen, "SLURM_GET_USER_ENV=1");
  for (const auto& [name, value] : chosen) block.append(name).append("=").append(value) += '\0';
  return {};
}

Verdict DescribeSubmitter(JobOptions& options, const Settings& settings) {
  v1::JobSpec& spec = options.spec;
  const std::string wanted =
      ToUpper(options.propagate.value_or(settings.propagate_resource_limits));
  const std::string except =
      options.propagate ? "" : ToUpper(settings.propagate_resource_limits_except);
  if (options.propagate) RETURN_IF_REFUSED(CheckLimitNames(*options.propagate));
  const auto lists = [](std::string_view list, std::string_view name) {
    return ListContains(list, name) || ListContains(list, "ALL");
  };
  for (const auto& [name, resource] : kLimits) {
    rlimit limit{};
    if (!(wanted.empty() || lists(wanted, name)) || lists(except, name)) continue;
    if (getrlimit(resource, &limit) != 0) continue;
    v1::JobSpec::ResourceLimit& entry = *spec.add_limits();
    entry.set_resource(resource);
    entry.set_value(limit.rlim_cur);
  }

  RETURN_IF_REFUSED(SetUmask(spec));
  spec.set_process_priority(getpriority(PRIO_PROCESS, 0));
  spec.set_submit_session(static_cast<uint32_t>(getsid(0)));
  if (utsname host{}; uname(&host) == 0) spec.set_submit_host(host.nodename);
  return {};
}

}  // namespace sluice::cli
