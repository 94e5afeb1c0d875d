// Look-ups in the user and group databases. They can hang on a directory server, so a daemon makes
// them away from its main thread.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;
  std::string home;
  std::string shell;
};

std::optional<User> FindUser(uid_t uid);
std::optional<User> FindUser(std::string_view name_or_uid);

std::optional<std::string> GroupName(gid_t gid);
std::optional<gid_t> FindGroup(std::string_view name_or_gid);

// `gid` and the user's supplementary groups.
std::vector<gid_t> GroupsOf(const std::string& user, gid_t gid);

}  // namespace sluice
