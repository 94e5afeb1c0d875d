#include "noded/login_desk.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"

namespace sluice::node {
namespace {

using Outcome = pam::Reply::Outcome;

pam::Reply Failed(std::string_view why) {
  pam::Reply reply{.outcome = Outcome::kFailed};
  why.copy(reply.failure, sizeof reply.failure - 1);
  return reply;
}

pam::Reply ReplyFor(uint32_t job_id, const Result<Adoption>& adoption) {
  if (!adoption.ok()) return Failed(adoption.refusal().ToString());
  if (!adoption->refusal().empty()) return Failed(adoption->refusal());
  pam::Reply reply{
      .outcome = Outcome::kAdopted, .job_id = job_id, .by_descent = adoption->by_descent()};
  for (size_t i = 0; const std::string& path : adoption->namespaces()) {
    if (i == pam::kMostNamespaces || path.size() >= sizeof reply.namespaces[i])
      return Failed("the job's namespaces cannot be passed on");
    path.copy(reply.namespaces[i++], path.size());
  }
  return reply;
}

}  // namespace

Status LoginDesk::Open(const Site& site) {
  const std::filesystem::path parent =
      site.settings.slurmd_parameters.Value("sign_socket_dir").value_or(pam::kDefaultFolder);
  std::error_code ignored;
  std::filesystem::create_directories(parent, ignored);
  const std::string folder = parent / pam::kSubfolder;
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) return SystemFailure(folder);
  if (struct stat info{}; lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
                          info.st_uid != 0 || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return Failure("{} must be a folder that only root can write to", folder);
  }
  const std::string path = folder + "/" + site.node.name;
  unlink(path.c_str());
  ASSIGN_OR_RETURN(listener_, ListenAt(path));
  Listen();
  return {};
}

void LoginDesk::Listen() {
  loop_.Watch(listener_.get(), [this] { Accept(); });
}

void LoginDesk::Accept() {
  Fd caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!caller.valid()) {
    // Out of descriptors, say. The connection stays in the queue, and would spin the loop.
    loop_.Unwatch(listener_.get());
    return loop_.After(std::chrono::milliseconds{20}, [this] { Listen(); });
  }
  // A pid of 0 is one in a namespace that this daemon cannot see.
  const std::optional<ucred> peer = PeerOf(caller.get());
  if (!peer || peer->uid != 0 || peer->pid <= 0) return;
  const int fd = caller.get();
  callers_[fd] = std::move(caller);
  loop_.Watch(fd, [this, fd] { Hear(fd); });
}

void LoginDesk::Hear(int caller) {
  loop_.Unwatch(caller);
  const std::string packet = ReceivePacket(caller).value_or("");
  pam::Request request;
  if (packet.size() == sizeof request) std::memcpy(&request, packet.data(), sizeof request);
  if (packet.size() != sizeof request || request.version != pam::kVersion)
    return Answer(caller, Failed("the module is of another release than the node's daemon"));
  // The module has given up waiting, so its pid may be another's by now.
  if (char more = 0; recv(caller, &more, 1, MSG_PEEK) == 0) return Answer(caller, {});

  std::vector<HeldJob> jobs = attempts_.Held();
  std::erase_if(jobs, [&](const HeldJob& job) {
    return job.uid != request.uid || job.ending ||
           (request.job_id != 0 && job.key.job_id != request.job_id);
  });
  if (jobs.empty()) return Answer(caller, {.outcome = Outcome::kNoJob});
  if (jobs.size() > 1 && request.only_if_single != 0)
    return Answer(caller, {.outcome = Outcome::kSeveralJobs});
  const AttemptKey key = std::ranges::max(jobs, {}, [](const HeldJob& job) {
                           return std::pair(job.start_time, job.key.job_id);
                         }).key;
  const pid_t pid = PeerOf(caller).value_or(ucred{}).pid;
  attempts_.AdoptProcess(key, pid, [this, caller, key, pid](const Result<Adoption>& adoption) {
    const pam::Reply reply = ReplyFor(key.job_id, adoption);
    log::Info("job {}: the login with pid {} {}{}", key.job_id, pid,
              reply.outcome == Outcome::kAdopted ? "is adopted" : "is not adopted: ",
              static_cast<const char*>(reply.failure));
    Answer(caller, reply);
  });
}

void LoginDesk::Answer(int caller, const pam::Reply& reply) {
  SendPacket(caller, {reinterpret_cast<const char*>(&reply), sizeof reply});
  callers_.erase(caller);
}

}  // namespace sluice::node
