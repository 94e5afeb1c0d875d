#include "ctld/rpc/jwt.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::rpc {
namespace {

using nlohmann::json;

constexpr size_t kMaxTokenSize = 8192;
constexpr size_t kMinSecretSize = 16;

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.begin());
}
unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Base64 for URLs, without padding.
std::string Encode(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(Room(text), Bytes(bytes), static_cast<int>(bytes.size())));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// Anything but an object gives a value in which nothing is found.
json Decode(std::string_view part) {
  std::string text(part);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append(-text.size() % 4, '=');
  std::string bytes(text.size(), '\0');
  if (EVP_DecodeBlock(Room(bytes), Bytes(text), static_cast<int>(text.size())) < 0) return {};
  bytes.resize(part.size() * 3 / 4);
  return json::parse(bytes, nullptr, false);
}

Refusal Rejected(std::string_view why) { return Refusal(Error::kAuthentication).Hint("{}", why); }

}  // namespace

Result<JwtKey> JwtKey::Load(const Settings& settings, std::string own_secret) {
  const Parameters& parameters = settings.auth_alt_parameters;
  const std::string claim(parameters.Value("userclaimfield").value_or(""));
  const std::string path(parameters.Value("jwt_key").value_or(""));
  if (path.empty()) return JwtKey(std::move(own_secret), claim);
  Result<std::string> secret = ReadFile(path);
  if (!secret.ok()) return std::move(secret).refusal().At("AuthAltParameters=jwt_key");
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || (status.st_mode & S_IRWXO) != 0) {
    return Failure("whoever can read {} can act as root", path).Hint("chmod 600 {}", path);
  }
  if (secret->size() < kMinSecretSize)
    return Failure("{} is too short for a key", path).Hint("head -c 32 /dev/urandom > {}", path);
  return JwtKey(*std::move(secret), claim);
}

std::string JwtKey::SignatureOf(std::string_view body) const {
  std::string mac(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  INVARIANT(HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()), Bytes(body),
                 body.size(), Room(mac), &size) != nullptr);
  mac.resize(size);
  return Encode(mac);
}

std::string JwtKey::Issue(std::string_view user, Time now, Duration lifespan) const {
  const json claims = {{"exp", ToUnix(now + lifespan)}, {"iat", ToUnix(now)}, {"sun", user}};
  const std::string body = Encode(R"({"alg":"HS256","typ":"JWT"})") + "." +
                           Encode(claims.dump(-1, ' ', false, json::error_handler_t::replace));
  return body + "." + SignatureOf(body);
}

Result<std::string> JwtKey::Verify(std::string_view token, Time now) const {
  const std::vector<std::string_view> parts = Split(token.substr(0, kMaxTokenSize), '.');
  if (token.size() > kMaxTokenSize || parts.size() != 3)
    return Rejected("the token is not a JWT; `scontrol token` prints one after SLURM_JWT=");
  // Nothing is parsed before it is known to come from a holder of the key, whatever its header
  // says.
  const std::string signature = SignatureOf(token.substr(0, token.rfind('.')));
  if (parts[2].size() != signature.size() ||
      CRYPTO_memcmp(parts[2].begin(), signature.data(), signature.size()) != 0) {
    return Rejected("the token was not signed by HS256 with this cluster's key");
  }
  const json claims = Decode(parts[1]);
  const auto expiry = claims.find("exp");
  const auto start = claims.find("nbf");
  const auto seconds = static_cast<double>(ToUnix(now));
  if (expiry == claims.end() || !expiry->is_number()) return Rejected("the token has no expiry");
  if (expiry->get<double>() <= seconds) return Rejected("the token has expired");
  if (start != claims.end() && (!start->is_number() || start->get<double>() > seconds))
    return Rejected("the token is not valid yet");
  for (const std::string& claim : {std::string("sun"), std::string("username"), user_claim_}) {
    const auto user = claims.find(claim);
    if (!claim.empty() && user != claims.end() && user->is_string())
      return user->get<std::string>();
  }
  return Rejected("the token names no user");
}

}  // namespace sluice::rpc
