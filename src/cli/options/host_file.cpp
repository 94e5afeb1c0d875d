#include "cli/options/host_file.h"

#include "cli/format/text.h"
#include "common/base/file.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {

Result<std::vector<std::string>> HostsInText(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return Failure("The list of hosts is not plain text").Hint("save it as UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string hostlist;
  bool in_comment = false;
  for (const char c : text) {
    in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    if (!in_comment) hostlist += c;
  }
  return ExpandHostlist(hostlist);
}

Result<std::vector<std::string>> HostsInFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  auto hosts = HostsInText(text);
  if (hosts.ok() && hosts->empty()) return Failure("{} names no node", path);
  return hosts;
}

}  // namespace sluice::cli
