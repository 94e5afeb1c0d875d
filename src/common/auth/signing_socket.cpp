#include "common/auth/signing_socket.h"

#include <dirent.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <deque>
#include <vector>

#include "common/base/unix_socket.h"
#include "common/base/users.h"

namespace sluice::auth {
namespace {

// Clients that connect and stay silent cost the oldest of them its place, and nobody else's.
constexpr size_t kMaxWaitingClients = 256;

std::string FolderOf(const Settings& settings) {
  return std::string(settings.slurmd_parameters.Value("sign_socket_dir").value_or("/run/sluice"));
}

// Clusters with different keys may share the folder.
std::string PrefixOf(const Settings& settings) {
  return fmt::format("sign-{}-", ToHex(Digest(settings.cluster_name).substr(0, 4)));
}

std::vector<std::string> OfferedSockets(const Settings& settings) {
  const std::string folder = FolderOf(settings);
  const std::string prefix = PrefixOf(settings);
  std::vector<std::string> paths;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.starts_with(prefix)) paths.push_back(fmt::format("{}/{}", folder, name));
  }
  return paths;
}

// Whoever can write to the folder could pass off tokens of their own to other users' commands.
Status PrepareFolder(const Settings& settings) {
  const std::string folder = FolderOf(settings);
  const uid_t controller = FindUser(settings.slurm_user).value_or(User{}).uid;
  if (mkdir(folder.c_str(), 0755) == 0) {
    // A controller on this host, which is not root, needs it too.
    if (chmod(folder.c_str(), 0755) != 0 ||
        (geteuid() == 0 && lchown(folder.c_str(), controller, -1) != 0)) {
      return SystemFailure(folder);
    }
  } else if (errno != EEXIST) {
    return SystemFailure(folder).Hint(
        "create it for this user, or name another with SlurmdParameters=sign_socket_dir=DIR");
  }
  struct stat info {};
  if (stat(folder.c_str(), &info) != 0) return SystemFailure(folder);
  const bool trusted = info.st_uid == 0 || info.st_uid == geteuid() || info.st_uid == controller;
  if (!trusted || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return Failure("{}: other users can write to it", folder);
  }
  return {};
}

}  // namespace

Result<std::string> RequestToken(const Settings& settings, std::string_view binding) {
  for (const std::string& path : OfferedSockets(settings)) {
    const Result<Fd> daemon = ConnectTo(path, static_cast<int>(settings.message_timeout.count()));
    if (!daemon.ok() || !SendPacket(daemon->get(), binding)) continue;
    if (std::optional<std::string> token = ReceivePacket(daemon->get())) return *std::move(token);
  }
  return Rejected("no daemon signs for commands in {}; a login host needs `sluiced --login`",
                  FolderOf(settings));
}

Result<std::unique_ptr<SigningSocket>> SigningSocket::Offer(const Settings& settings,
                                                            const TokenKey& key) {
  RETURN_IF_REFUSED(PrepareFolder(settings));
  for (const std::string& path : OfferedSockets(settings)) {
    if (!ConnectTo(path, 1).ok() && errno == ECONNREFUSED) unlink(path.c_str());
  }
  // It gets its name once it listens, lest another daemon take it for a dead one's.
  const std::string name = PrefixOf(settings) + ToHex(RandomBytes(6));
  const std::string draft = fmt::format("{}/.{}", FolderOf(settings), name);
  const std::string path = fmt::format("{}/{}", FolderOf(settings), name);
  ASSIGN_OR_RETURN(Fd listener, ListenAt(draft));
  if (chmod(draft.c_str(), 0666) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) {
    return SystemFailure(path);
  }
  return std::make_unique<SigningSocket>(path, std::move(listener), key);
}

SigningSocket::SigningSocket(std::string path, Fd listener, const TokenKey& key)
    : path_(std::move(path)),
      listener_(std::move(listener)),
      stop_(eventfd(0, EFD_CLOEXEC)),
      key_(key) {
  INVARIANT(stop_.valid());
  // Signals are for the daemon's own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread(&SigningSocket::Serve, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

SigningSocket::~SigningSocket() {
  unlink(path_.c_str());
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void SigningSocket::Serve() const {
  std::deque<Fd> clients;
  while (true) {
    std::vector<pollfd> watched = {{stop_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const Fd& client : clients) watched.push_back({client.get(), POLLIN});
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    for (size_t i = 0; i < clients.size(); ++i) {
      if (watched[i + 2].revents == 0) continue;
      Answer(clients[i].get());
      clients[i].Reset();
    }
    std::erase_if(clients, [](const Fd& client) { return !client.valid(); });
    Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (client.valid()) clients.push_back(std::move(client));
    if (clients.size() > kMaxWaitingClients) clients.pop_front();
  }
}

void SigningSocket::Answer(int client) const {
  const std::optional<std::string> binding = ReceivePacket(client);
  const std::optional<ucred> peer = PeerOf(client);
  if (!binding || binding->size() != kBindingSize || !peer) return;
  SendPacket(client, key_.Issue({peer->uid, peer->gid}, *binding, WallClock()));
}

}  // namespace sluice::auth
