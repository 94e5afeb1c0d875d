// The tokens of `scontrol token`: JWTs signed with HS256, with the claims that Slurm's have.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/config/settings.h"

namespace sluice::rpc {

class JwtKey {
 public:
  // The key is the file that AuthAltParameters=jwt_key names, or else `own_secret`.
  static Result<JwtKey> Load(const Settings& settings, std::string own_secret);

  explicit JwtKey(std::string secret, std::string user_claim = "")
      : secret_(std::move(secret)), user_claim_(std::move(user_claim)) {}

  // Requires a name in UTF-8; what is not is replaced, and then names nobody.
  std::string Issue(std::string_view user, Time now, Duration lifespan) const;

  // The name of the user.
  Result<std::string> Verify(std::string_view token, Time now) const;

 private:
  std::string SignatureOf(std::string_view body) const;

  std::string secret_;
  std::string user_claim_;
};

}  // namespace sluice::rpc
