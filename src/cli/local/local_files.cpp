#include "cli/local/local_files.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/base/types.h"
#include "common/base/users.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kEditable =
    R"(# The cluster of `sluice up`. Edit this file, then run `scontrol reconfigure`.
Include local.conf
SelectTypeParameters=CR_CPU_Memory
PartitionName=batch Nodes=ALL Default=YES
)";

constexpr std::string_view kGenerated =
    R"(# Written by every `sluice up`. Put your own settings in slurm.conf.
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/slurm
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation="{folder}/state"
SlurmdSpoolDir="{folder}/spool"
SlurmdParameters="config_overrides,sign_socket_dir={folder}/run"
SlurmctldPidFile="{folder}/sluicectld.pid"
SlurmdPidFile="{folder}/sluiced.pid"
SlurmctldLogFile="{folder}/sluicectld.log"
SlurmdLogFile="{folder}/sluiced.log"
ReturnToService=2
DefMemPerCPU={memory_per_cpu}
{node_line} NodeAddr=127.0.0.1
)";

// No other probe is given the port while this one is open.
Result<uint16_t> FreePort(Fd& probe) {
  probe.Reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    return SystemFailure("cannot listen on 127.0.0.1");
  }
  return static_cast<uint16_t>(ntohs(address.sin_port));
}

int64_t NumberIn(std::string_view line, std::string_view key) {
  for (const std::string_view word : SplitList(line, ' ')) {
    const auto [name, value] = SplitOnce(word, '=');
    if (name == key) return ParseNumber<int64_t>(value.value_or("")).value_or(1);
  }
  return 1;
}

// Whole or not at all, since commands may be reading it.
Status Replace(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  const std::string draft = path.string() + ".new";
  unlink(draft.c_str());
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file.valid() || !WriteAll(file.get(), content).ok() || fsync(file.get()) != 0 ||
      rename(draft.c_str(), path.c_str()) != 0) {
    return SystemFailure(path.string());
  }
  return {};
}

Status CreateIfMissing(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  return access(path.c_str(), F_OK) == 0 ? Status() : Replace(path, content, mode);
}

}  // namespace

Status WriteLocalFiles(const std::filesystem::path& folder, std::string_view node_line) {
  if (folder.string().find_first_of("\",%\r\n") != std::string::npos) {
    return Failure("slurm.conf cannot name {}", folder.string())
        .Hint("set SLUICE_HOME to a folder without quotes, commas or percent signs in its path");
  }
  const std::optional<User> user = FindUser(geteuid());
  if (!user) return Failure("uid {} is not in the user database", geteuid());
  Fd probe;
  Fd node_probe;
  ASSIGN_OR_RETURN(const uint16_t port, FreePort(probe));
  ASSIGN_OR_RETURN(const uint16_t node_port, FreePort(node_probe));
  const Mebibytes memory_per_cpu = NumberIn(node_line, "RealMemory") / NumberIn(node_line, "CPUs");
  const std::string generated = fmt::format(
      kGenerated, fmt::arg("port", port), fmt::arg("node_port", node_port),
      fmt::arg("user", user->name), fmt::arg("folder", folder.string()),
      fmt::arg("memory_per_cpu", memory_per_cpu), fmt::arg("node_line", Trim(node_line)));
  RETURN_IF_REFUSED(Replace(folder / "local.conf", generated, 0644));
  RETURN_IF_REFUSED(CreateIfMissing(folder / "slurm.key", RandomBytes(64), 0600));
  return CreateIfMissing(folder / "slurm.conf", kEditable, 0644);
}

}  // namespace sluice::cli
