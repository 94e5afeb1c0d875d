#include "noded/cgroup_tree.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node {
namespace {

// A cgroup that passes controllers down cannot hold processes itself.
std::string ShepherdsIn(const std::string& tree) { return tree + "/shepherds"; }

Status Enter(const std::string& tree, pid_t pid) {
  for (const std::string& path : {tree, ShepherdsIn(tree)}) {
    if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return SystemFailure(path);
  }
  const std::string path = ShepherdsIn(tree) + "/cgroup.procs";
  const Fd members(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!members.valid() || !WriteAll(members.get(), fmt::to_string(pid)).ok())
    return SystemFailure(path);
  return {};
}

Result<std::string> TreeBesideDaemon(std::string_view node) {
  ASSIGN_OR_RETURN(const std::string mountinfo, ReadFile("/proc/self/mountinfo"));
  ASSIGN_OR_RETURN(const std::string membership, ReadFile("/proc/self/cgroup"));
  return LocateCgroupTree(mountinfo, membership, node);
}

Result<std::string> TreeIn(const std::string& delegated, std::string_view node) {
  std::error_code error;
  const std::string parent = std::filesystem::canonical(delegated, error);
  if (error) return Failure("{}: {}", delegated, error.message());
  if (struct statfs info{};
      statfs(parent.c_str(), &info) != 0 || info.f_type != CGROUP2_SUPER_MAGIC)
    return Failure("{} is not in cgroup v2", delegated);
  return fmt::format("{}/sluice-{}", parent, node);
}

}  // namespace

Result<std::string> LocateCgroupTree(std::string_view mountinfo, std::string_view membership,
                                     std::string_view node) {
  std::string own;
  for (const std::string_view line : SplitList(membership, '\n')) {
    if (line.starts_with("0::")) own = line.substr(3);
  }
  if (!own.ends_with('/')) own += '/';

  // A later mount may cover an earlier one.
  std::vector<std::string_view> mounts = SplitList(mountinfo, '\n');
  std::ranges::reverse(mounts);
  for (const std::string_view mount : mounts) {
    // "ID PARENT DEVICE ROOT PLACE OPTIONS... - TYPE SOURCE OPTIONS"
    const std::vector<std::string_view> fields = Split(mount, ' ');
    if (fields.size() < 5 || mount.find(" - cgroup2 ") == std::string_view::npos) continue;
    const std::string root = fields[3] == "/" ? "/" : fmt::format("{}/", fields[3]);
    if (!own.starts_with(root) || own.starts_with("/../")) continue;
    std::vector<std::string_view> steps = SplitList(std::string_view(own).substr(root.size()), '/');
    if (!steps.empty()) steps.pop_back();
    steps.insert(steps.begin(), fields[4]);
    return fmt::format("{}/sluice-{}", Join(steps, "/"), node);
  }
  return Failure("cgroup v2 is not mounted");
}

Result<std::string> EnterCgroupTree(std::string_view node, const std::string& delegated,
                                    pid_t nursery) {
  ASSIGN_OR_RETURN(const std::string tree,
                   delegated.empty() ? TreeBesideDaemon(node) : TreeIn(delegated, node));
  Status entered = Enter(tree, nursery);
  if (entered.ok()) return tree;
  RemoveCgroupTree(tree);
  return std::move(entered).refusal();
}

void RemoveCgroupTree(const std::string& tree) {
  rmdir(ShepherdsIn(tree).c_str());
  rmdir(tree.c_str());
}

}  // namespace sluice::node
