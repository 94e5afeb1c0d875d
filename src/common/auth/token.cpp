#include "common/auth/token.h"

#include <nettle/base16.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>

#include <vector>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

const uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.begin());
}

std::string Sha256(std::initializer_list<std::string_view> pieces) {
  sha256_ctx context;
  sha256_init(&context);
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) sha256_update(&context, piece.size(), Bytes(piece));
  }
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  sha256_digest(&context, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
  return digest;
}

}  // namespace

std::string Digest(std::string_view bytes) { return Sha256({bytes}); }

namespace auth {

std::string Binding(std::string_view method, std::string_view request) {
  return Sha256({fmt::format("{}:", method.size()), method, request});
}

std::string ToHex(std::string_view bytes) {
  std::string hex(BASE16_ENCODE_LENGTH(bytes.size()), '\0');
  base16_encode_update(hex.data(), bytes.size(), Bytes(bytes));
  return hex;
}

TokenKey::TokenKey(std::string_view secret, Duration lifetime)
    : key_(Binding("sluice token key", secret)), lifetime_(lifetime) {}

std::string TokenKey::Mac(std::string_view body) const {
  hmac_sha256_ctx context;
  hmac_sha256_set_key(&context, key_.size(), Bytes(key_));
  hmac_sha256_update(&context, body.size(), Bytes(body));
  std::string mac(SHA256_DIGEST_SIZE, '\0');
  hmac_sha256_digest(&context, mac.size(), reinterpret_cast<uint8_t*>(mac.data()));
  return ToHex(mac);
}

std::string TokenKey::Issue(Identity identity, std::string_view binding, Time now) const {
  const std::string body = fmt::format("sluice1:{}:{}:{}:{}:{}:", identity.uid, identity.gid,
                                       ToUnix(now), ToHex(RandomBytes(8)), ToHex(binding));
  return body + Mac(body);
}

Result<Identity> TokenKey::Redeem(std::string_view token, std::string_view binding, Time now) {
  const std::vector<std::string_view> fields = Split(token, ':');
  if (fields.size() != 7 || fields[0] != "sluice1") {
    return Rejected("the credential is not one of auth/slurm; is AuthType the same on both hosts?");
  }
  const std::string_view mac = fields[6];
  const std::string expected = Mac(token.substr(0, token.size() - mac.size()));
  if (mac.size() != expected.size() || memeql_sec(Bytes(mac), expected.data(), mac.size()) == 0) {
    return Rejected(
        "the credential was made with another key; is slurm.key the same on both hosts?");
  }
  const auto uid = ParseNumber<uid_t>(fields[1]);
  const auto gid = ParseNumber<gid_t>(fields[2]);
  const auto made = ParseNumber<int64_t>(fields[3]);
  if (!uid || !gid || !made) return Rejected("the credential is malformed");
  if (fields[5] != ToHex(binding)) return Rejected("the credential was made for another request");
  if (const Duration age = now - FromUnix(*made); std::chrono::abs(age) > lifetime_) {
    return Rejected("the credential is dated {} s in the {}; do the clocks of both hosts agree?",
                    std::chrono::abs(age).count(), age.count() > 0 ? "past" : "future");
  }
  if (!IsFirstUse(std::hash<std::string_view>{}(fields[4]), now)) {
    return Rejected("the credential has been used before, so this is a replay");
  }
  return Identity{*uid, *gid};
}

bool TokenKey::IsFirstUse(uint64_t nonce, Time now) {
  const std::lock_guard lock(mutex_);
  if (now - recent_since_ > 2 * lifetime_) {
    older_ = std::exchange(recent_, {});
    recent_since_ = now;
  }
  return !older_.contains(nonce) && recent_.insert(nonce).second;
}

}  // namespace auth
}  // namespace sluice
