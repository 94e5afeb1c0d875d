#include "cli/options/host_file.h"

#include <algorithm>

#include "cli/format/text.h"
#include "common/base/file.h"
#include "common/base/strings.h"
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
  std::vector<std::string> hosts;
  // "n3*2" is n3 twice.
  for (size_t star = 0; (star = hostlist.find('*')) != std::string::npos;) {
    const size_t end = std::min(hostlist.find_first_of(", \t\r\n", star), hostlist.size());
    const auto times = ParseNumber<uint16_t>(hostlist.substr(star + 1, end - star - 1));
    ASSIGN_OR_RETURN(const auto names, ExpandHostlist(hostlist.substr(0, star)));
    if (!times || *times == 0 || names.empty() || hosts.size() > kMaxHostlistNames) {
      return Failure("Invalid repeat count in the list of hosts").Hint("write NAME*COUNT");
    }
    hosts.insert(hosts.end(), names.begin(), names.end());
    hosts.insert(hosts.end(), *times - 1U, names.back());
    hostlist.erase(0, end);
  }
  ASSIGN_OR_RETURN(const auto rest, ExpandHostlist(hostlist));
  hosts.insert(hosts.end(), rest.begin(), rest.end());
  return hosts;
}

Result<std::vector<std::string>> HostsInFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  auto hosts = HostsInText(text);
  if (hosts.ok() && hosts->empty()) return Failure("{} names no node", path);
  return hosts;
}

}  // namespace sluice::cli
