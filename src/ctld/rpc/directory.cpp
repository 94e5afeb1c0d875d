#include "ctld/rpc/directory.h"

#include "common/base/users.h"

namespace sluice::rpc {
namespace {

constexpr Duration kMemory{1};

std::string NameOfGroup(gid_t gid) { return GroupName(gid).value_or(fmt::to_string(gid)); }

}  // namespace

core::Caller Directory::Find(Identity identity) {
  const std::pair key(identity.uid, identity.gid);
  std::unique_lock lock(mutex_);
  if (const Clock::time_point now = Clock::now(); now >= expiry_) {
    known_.clear();
    expiry_ = now + kMemory;
  }
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  lock.unlock();
  core::Caller caller = LookUp(identity);
  lock.lock();
  return known_[key] = std::move(caller);
}

core::Caller Directory::LookUp(Identity identity) const {
  const std::optional<User> user = FindUser(identity.uid);
  core::Caller caller{.uid = identity.uid,
                      .gid = identity.gid,
                      .user = user ? user->name : fmt::to_string(identity.uid),
                      .group = NameOfGroup(identity.gid),
                      .is_operator = identity.uid == 0 || identity.uid == slurm_uid_};
  caller.is_admin = caller.is_operator;
  if (!user) return caller;
  for (const gid_t gid : GroupsOf(user->name, user->gid)) caller.groups.push_back(NameOfGroup(gid));
  return caller;
}

}  // namespace sluice::rpc
