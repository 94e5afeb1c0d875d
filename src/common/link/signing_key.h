// The Ed25519 key with which the controller signs tickets. Nodes have only its public half, so a
// node that is broken into cannot make any.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/result.h"

struct evp_pkey_st;

namespace sluice {

// Safe to use from many threads.
class SigningKey {
 public:
  static constexpr size_t kSecretSize = 32;

  static Result<SigningKey> FromSecret(std::string_view secret);

  std::string PublicKey() const;
  std::string Sign(std::string_view message) const;

 private:
  explicit SigningKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

bool IsSignedBy(std::string_view public_key, std::string_view message, std::string_view signature);

}  // namespace sluice
