// How a command gets a token of auth/slurm without reading the key: it sends a binding to a daemon
// on its host, which answers with a token for the user that the kernel says is asking.
//
// Each daemon has a socket of its own in one folder, so any that is alive can serve. The folder is
// /run/sluice, or the value of sign_socket_dir in SlurmdParameters.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "common/auth/token.h"
#include "common/base/file.h"
#include "common/config/settings.h"

namespace sluice::auth {

Result<std::string> RequestToken(const Settings& settings, std::string_view binding);

// Serves on a thread of its own until it is destroyed. `key` must outlive it.
class SigningSocket {
 public:
  static Result<std::unique_ptr<SigningSocket>> Offer(const Settings& settings,
                                                      const TokenKey& key);

  SigningSocket(std::string path, Fd listener, const TokenKey& key);
  ~SigningSocket();

 private:
  void Serve() const;
  void Answer(int client) const;

  const std::string path_;
  const Fd listener_;
  const Fd stop_;
  const TokenKey& key_;
  std::thread thread_;
};

}  // namespace sluice::auth
