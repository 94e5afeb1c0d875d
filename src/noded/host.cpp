#include "noded/host.h"

#include <hwloc.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/base/types.h"
#include "common/base/version.h"
#include "noded/launch/machine.h"

namespace sluice::node {
namespace {

struct sysinfo SystemInfo() {
  struct sysinfo info {};
  sysinfo(&info);
  return info;
}

utsname Names() {
  utsname names{};
  uname(&names);
  return names;
}

Mebibytes ToMebibytes(uint64_t count, uint64_t unit) {
  return static_cast<Mebibytes>(count * unit >> 20);
}

}  // namespace

Result<v1::Hardware> DetectHardware(const Settings& settings) {
  ASSIGN_OR_RETURN(const Topology topology, LoadTopology());
  const auto count = [&](hwloc_obj_type_t type) {
    return std::max(hwloc_get_nbobjs_by_type(topology.get(), type), 1);
  };

  const Parameters& parameters = settings.slurmd_parameters;
  const int sockets = count(parameters.Has("l3cache_as_socket")     ? HWLOC_OBJ_L3CACHE
                            : parameters.Has("numa_node_as_socket") ? HWLOC_OBJ_NUMANODE
                                                                    : HWLOC_OBJ_PACKAGE);
  const int cores = std::max(count(HWLOC_OBJ_CORE), sockets);
  v1::Hardware hardware;
  hardware.set_cpus(count(HWLOC_OBJ_PU));
  hardware.set_boards(1);
  hardware.set_sockets(sockets);
  hardware.set_cores_per_socket(cores / sockets);
  hardware.set_threads_per_core(std::max(count(HWLOC_OBJ_PU) / cores, 1));
  const struct sysinfo info = SystemInfo();
  hardware.set_memory(ToMebibytes(info.totalram, info.mem_unit));
  if (struct statvfs disk{}; statvfs(settings.tmp_fs.c_str(), &disk) == 0) {
    hardware.set_tmp_disk(ToMebibytes(disk.f_blocks, disk.f_frsize));
  }
  return hardware;
}

v1::HostInfo DescribeHost() {
  const utsname names = Names();
  v1::HostInfo host;
  host.set_arch(names.machine);
  host.set_os(fmt::format("{} {} {}", names.sysname, names.release, names.version));
  host.set_version(std::string(kSlurmVersion));
  host.set_daemon_start_time(ToUnix(WallClock()));
  host.set_boot_time(host.daemon_start_time() - SystemInfo().uptime);
  return host;
}

v1::HostLoad MeasureLoad(const Settings& settings) {
  const struct sysinfo info = SystemInfo();
  v1::HostLoad load;
  load.set_cpu_load(static_cast<double>(info.loads[1]) / (1 << SI_LOAD_SHIFT));
  load.set_free_memory(ToMebibytes(info.freeram, info.mem_unit));
  if (struct statvfs disk{}; statvfs(settings.tmp_fs.c_str(), &disk) == 0) {
    load.set_free_tmp_disk(ToMebibytes(disk.f_bavail, disk.f_frsize));
    load.set_tmp_disk(ToMebibytes(disk.f_blocks, disk.f_frsize));
  }
  return load;
}

std::string Hostname() { return Names().nodename; }

Result<std::string> NodeOnHost(const Config& config, std::string_view hostname) {
  for (const std::string_view name :
       {hostname, SplitOnce(hostname, '.').first, std::string_view("localhost")}) {
    for (const auto member : {&NodeConfig::hostname, &NodeConfig::name}) {
      const auto node = std::ranges::find(config.nodes, name, member);
      if (node != config.nodes.end()) return node->name;
    }
  }
  return Failure("no node in {} is on host {}", config.settings.path, hostname)
      .Hint("add the line that `sluiced -C` prints, or name the node with -N");
}

}  // namespace sluice::node
