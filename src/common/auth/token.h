// The credentials of auth/slurm.
//
// A token is "sluice1:UID:GID:TIME:NONCE:BINDING:MAC". TIME is when it was made; the last three are
// in hexadecimal, and MAC is HMAC-SHA256 under the cluster's key over all that comes before it.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>

#include "common/auth/credential.h"
#include "common/base/types.h"

namespace sluice::auth {

inline constexpr size_t kBindingSize = 32;

// What ties a credential to one call.
std::string Binding(std::string_view method, std::string_view request);

std::string ToHex(std::string_view bytes);

template <typename... Args>
Refusal Rejected(fmt::format_string<Args...> hint, Args&&... args) {
  return Refusal(Error::kAuthentication).Hint(hint, std::forward<Args>(args)...);
}

// Makes and checks tokens. Safe to use from many threads.
class TokenKey {
 public:
  // A token is good for `lifetime` on either side of its making, which allows for skewed clocks.
  TokenKey(std::string_view secret, Duration lifetime);

  std::string Issue(Identity identity, std::string_view binding, Time now) const;

  // Accepts each token once.
  Result<Identity> Redeem(std::string_view token, std::string_view binding, Time now);

 private:
  std::string Mac(std::string_view body) const;
  bool IsFirstUse(uint64_t nonce, Time now);

  const std::string key_;
  const Duration lifetime_;
  std::mutex mutex_;
  // A nonce is remembered for at least two lifetimes, after which its token has expired.
  std::unordered_set<uint64_t> recent_;
  std::unordered_set<uint64_t> older_;
  Time recent_since_;
};

}  // namespace sluice::auth
