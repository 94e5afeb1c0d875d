// Files that list hosts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace sluice::cli {

// Names or hostlists, one or more to a line, with "#" before a comment and "*" before a count.
Result<std::vector<std::string>> HostsInText(std::string_view text);

// A file without any is refused, since an empty list would choose every node or none.
Result<std::vector<std::string>> HostsInFile(const std::string& path);

}  // namespace sluice::cli
