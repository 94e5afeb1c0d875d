#include "common/base/users.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>

#include "common/base/strings.h"

namespace sluice {
namespace {

// Calls one of the getpw*_r or getgr*_r functions with a buffer that is large enough.
template <typename Entry, typename Key, typename Convert>
auto Lookup(int (*function)(Key, Entry*, char*, size_t, Entry**), Key key, Convert convert) {
  Entry entry{};
  Entry* found = nullptr;
  std::string buffer(1024, '\0');
  while (function(key, &entry, buffer.data(), buffer.size(), &found) == ERANGE) {
    buffer.resize(buffer.size() * 4);
  }
  return found != nullptr ? std::optional(convert(entry)) : std::nullopt;
}

User ToUser(const passwd& entry) {
  return {entry.pw_uid, entry.pw_gid, entry.pw_name, entry.pw_dir, entry.pw_shell};
}

}  // namespace

std::optional<User> FindUser(uid_t uid) { return Lookup(getpwuid_r, uid, ToUser); }

std::optional<User> FindUser(std::string_view name_or_uid) {
  if (auto user = Lookup(getpwnam_r, std::string(name_or_uid).c_str(), ToUser)) return user;
  const std::optional<uid_t> uid = ParseNumber<uid_t>(name_or_uid);
  return uid ? FindUser(*uid) : std::nullopt;
}

std::optional<std::string> GroupName(gid_t gid) {
  return Lookup(getgrgid_r, gid, [](const group& entry) { return std::string(entry.gr_name); });
}

std::optional<gid_t> FindGroup(std::string_view name_or_gid) {
  const std::optional<gid_t> named = Lookup(getgrnam_r, std::string(name_or_gid).c_str(),
                                            [](const group& entry) { return entry.gr_gid; });
  return named ? named : ParseNumber<gid_t>(name_or_gid);
}

std::vector<gid_t> GroupsOf(const std::string& user, gid_t gid) {
  std::vector<gid_t> groups(32);
  int count = static_cast<int>(groups.size());
  while (getgrouplist(user.c_str(), gid, groups.data(), &count) < 0) groups.resize(count);
  groups.resize(count);
  return groups;
}

}  // namespace sluice
