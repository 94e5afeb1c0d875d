#include "noded/node_line.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/config/conf_reader.h"

namespace sluice::node {

std::string ProcessorWords(const v1::Hardware& hardware) {
  return fmt::format("CPUs={} Boards={} SocketsPerBoard={} CoresPerSocket={} ThreadsPerCore={}",
                     hardware.cpus(), hardware.boards(),
                     hardware.sockets() / std::max(hardware.boards(), 1U),
                     hardware.cores_per_socket(), hardware.threads_per_core());
}

Result<std::string> JoiningLine(const Detected& detected, const std::string& words,
                                std::string& name) {
  const std::string_view host = SplitOnce(detected.hostname, '.').first;
  const conf::Line line{words};
  Result<std::vector<conf::Word>> given = line.Words();
  if (!given.ok()) return std::move(given).refusal().At("--conf");
  std::map<std::string_view, std::string> found = {
      // One of these keys stands for them all, or the rest would contradict it.
      {"cpus,procs,boards,sockets,socketsperboard,corespersocket,threadspercore",
       ProcessorWords(detected.hardware)},
      {"nodehostname", fmt::format("NodeHostname={}", host)},
      {"realmemory", fmt::format("RealMemory={}", detected.hardware.memory())}};
  if (!detected.gres.empty()) found["gres"] = "Gres=" + detected.gres;
  std::string rest;
  for (const auto& [key, value] : *given) {
    const std::string lower = ToLower(key);
    std::erase_if(found, [&](const auto& entry) { return ListContains(entry.first, lower); });
    if (lower != "nodename") {
      rest += fmt::format(" {}=\"{}\"", key, value);
    } else if (name.empty()) {
      name = value;
    } else if (name != value) {
      return Failure("-N names {}, and --conf names {}", name, value);
    }
  }
  if (name.empty()) name = host;
  std::string text = "NodeName=" + name;
  for (const auto& [keys, word] : found) text += " " + word;
  return text + rest;
}

Result<std::string> LineOf(const v1::Node& node, std::string_view hostname) {
  // The reply bears no signature, so nothing in it may become a path or another key.
  if (std::ranges::count(node.address() + node.gres() + node.cpu_spec_list(), '"') != 0)
    return Failure("the controller's description of {} is malformed", node.name());
  return fmt::format(
      R"(NodeName={} NodeHostname={} NodeAddr="{}" Port={} {} RealMemory={} Gres="{}" )"
      R"(MemSpecLimit={} CoreSpecCount={}{})",
      node.name(), SplitOnce(hostname, '.').first, node.address(), node.port(),
      ProcessorWords(node.hardware()), node.hardware().memory(), node.gres(), node.mem_spec_limit(),
      node.core_spec_count(),
      node.cpu_spec_list().empty() ? ""
                                   : fmt::format(R"( CpuSpecList="{}")", node.cpu_spec_list()));
}

}  // namespace sluice::node
