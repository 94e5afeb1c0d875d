#include "noded/owner_lookup.h"

#include <thread>
#include <utility>

#include "common/base/users.h"

namespace sluice::node {
namespace {

// Long enough to spare a burst of jobs the look-ups, and too short to miss a change of groups.
constexpr std::chrono::seconds kFreshness{1};

Plan::Owner LookUp(uid_t uid, gid_t gid, const std::string& name) {
  const User user = FindUser(uid).value_or(User{uid, gid, name, "/", "/bin/sh"});
  Plan::Owner owner;
  owner.set_uid(uid);
  owner.set_gid(gid);
  owner.set_name(user.name);
  owner.set_home(user.home);
  owner.set_shell(user.shell);
  const std::vector<gid_t> groups = GroupsOf(user.name, gid);
  owner.mutable_groups()->Add(groups.begin(), groups.end());
  return owner;
}

}  // namespace

OwnerLookup::OwnerLookup(EventLoop& loop) { mailbox_->loop = &loop; }

OwnerLookup::~OwnerLookup() {
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->loop = nullptr;
}

void OwnerLookup::Find(const v1::JobSpec& spec, Callback done) {
  Entry& entry = entries_[{spec.uid(), spec.gid()}];
  if (std::chrono::steady_clock::now() < entry.expiry) return done(entry.owner);
  entry.waiting.push_back(std::move(done));
  if (entry.waiting.size() > 1) return;
  std::thread([this, mailbox = mailbox_, uid = spec.uid(), gid = spec.gid(), name = spec.user()] {
    const Plan::Owner owner = LookUp(uid, gid, name);
    const std::lock_guard lock(mailbox->mutex);
    if (mailbox->loop != nullptr) mailbox->loop->Post([this, owner] { Found(owner); });
  }).detach();
}

void OwnerLookup::Found(const Plan::Owner& owner) {
  Entry& entry = entries_[{owner.uid(), owner.gid()}];
  entry.owner = owner;
  entry.expiry = std::chrono::steady_clock::now() + kFreshness;
  for (const Callback& done : std::exchange(entry.waiting, {})) done(owner);
}

}  // namespace sluice::node
