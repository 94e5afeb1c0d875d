#include "common/auth/credential.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/auth/munge.h"
#include "common/auth/signing_socket.h"
#include "common/auth/token.h"
#include "common/base/file.h"
#include "common/config/conf_reader.h"

namespace sluice {
namespace {

using auth::Binding;

constexpr size_t kMinKeySize = 16;
constexpr int64_t kDefaultLifetimeSeconds = 300;

class MungeAuthenticator final : public Authenticator {
 public:
  explicit MungeAuthenticator(Parameters auth_info) : auth_info_(std::move(auth_info)) {}

  Result<std::string> Sign(std::string_view method, std::string_view request) override {
    return auth::MungeEncode(auth_info_, Binding(method, request));
  }

  Result<Identity> Verify(std::string_view credential, std::string_view method,
                          std::string_view request) override {
    return auth::MungeDecode(auth_info_, credential, Binding(method, request));
  }

 private:
  const Parameters auth_info_;
};

class KeyAuthenticator final : public Authenticator {
 public:
  KeyAuthenticator(std::string_view secret, Duration lifetime) : key_(secret, lifetime) {}

  Status OfferSocket(const Settings& settings) {
    ASSIGN_OR_RETURN(socket_, auth::SigningSocket::Offer(settings, key_));
    return {};
  }

  Result<std::string> Sign(std::string_view method, std::string_view request) override {
    return key_.Issue({geteuid(), getegid()}, Binding(method, request), WallClock());
  }

  Result<Identity> Verify(std::string_view credential, std::string_view method,
                          std::string_view request) override {
    return key_.Redeem(credential, Binding(method, request), WallClock());
  }

 private:
  auth::TokenKey key_;
  std::unique_ptr<auth::SigningSocket> socket_;
};

Result<std::string> ReadKey(const Settings& settings) {
  const std::string path = conf::Beside(settings.path, "slurm.key");
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) {
    return SystemFailure(path).Hint("make one with: (umask 077; head -c 1024 /dev/urandom >{})",
                                    path);
  }
  if ((info.st_mode & (S_IRWXO | S_IWGRP)) != 0) {
    return Failure("{}: other users have access to it", path).Hint("chmod 600 {}", path);
  }
  Result<std::string> key = ReadFile(path);
  if (key.ok() && key->size() < kMinKeySize)
    return Failure("{}: shorter than {} bytes", path, kMinKeySize);
  return key;
}

}  // namespace

Result<std::string> SignRequest(const Settings& settings, std::string_view method,
                                std::string_view request) {
  const std::string binding = Binding(method, request);
  return settings.auth_type == AuthType::kMunge ? auth::MungeEncode(settings.auth_info, binding)
                                                : auth::RequestToken(settings, binding);
}

Result<std::unique_ptr<Authenticator>> Authenticator::Create(const Settings& settings) {
  using Pointer = std::unique_ptr<Authenticator>;
  if (settings.auth_type == AuthType::kMunge) {
    return Pointer(std::make_unique<MungeAuthenticator>(settings.auth_info));
  }
  ASSIGN_OR_RETURN(const std::string secret, ReadKey(settings));
  const int64_t ttl = settings.auth_info.Number("ttl", 0);
  auto authenticator =
      std::make_unique<KeyAuthenticator>(secret, Duration{ttl > 0 ? ttl : kDefaultLifetimeSeconds});
  RETURN_IF_REFUSED(authenticator->OfferSocket(settings));
  return Pointer(std::move(authenticator));
}

}  // namespace sluice
