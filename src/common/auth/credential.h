// Proof of who sent a request, by auth/munge or auth/slurm.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/config/settings.h"

namespace sluice {

// The gRPC header that carries a credential.
inline constexpr std::string_view kCredentialHeader = "sluice-credential";

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
};

// SHA-256.
std::string Digest(std::string_view bytes);

// For a command: a short-lived credential in printable ASCII for this process's user, good for
// one call of `method` with exactly the bytes of `request`.
Result<std::string> SignRequest(const Settings& settings, std::string_view method,
                                std::string_view request);

// A daemon's side of authentication. Safe to call from many threads; calls may block on munged.
class Authenticator {
 public:
  // With auth/slurm this reads the cluster's key and, for as long as it lives, signs for the
  // commands on this host through a unix socket.
  static Result<std::unique_ptr<Authenticator>> Create(const Settings& settings);

  virtual ~Authenticator() = default;

  virtual Result<std::string> Sign(std::string_view method, std::string_view request) = 0;

  // Fails with Error::kAuthentication and a hint that says whether the key, the clock or a replay
  // is the cause.
  virtual Result<Identity> Verify(std::string_view credential, std::string_view method,
                                  std::string_view request) = 0;
};

}  // namespace sluice
