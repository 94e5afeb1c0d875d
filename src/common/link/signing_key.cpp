#include "common/link/signing_key.h"

#include <openssl/evp.h>

namespace sluice {
namespace {

constexpr size_t kPublicKeySize = 32;
constexpr size_t kSignatureSize = 64;

using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* RoomIn(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

Result<SigningKey> SigningKey::FromSecret(std::string_view secret) {
  EVP_PKEY* key =
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, BytesOf(secret), secret.size());
  if (key == nullptr) return Failure("a signing key has {} bytes", kSecretSize);
  return SigningKey({key, &EVP_PKEY_free});
}

std::string SigningKey::PublicKey() const {
  std::string bytes(kPublicKeySize, '\0');
  size_t size = bytes.size();
  INVARIANT(EVP_PKEY_get_raw_public_key(key_.get(), RoomIn(bytes), &size) == 1);
  return bytes;
}

std::string SigningKey::Sign(std::string_view message) const {
  const Context context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  std::string signature(kSignatureSize, '\0');
  size_t size = signature.size();
  INVARIANT(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1);
  INVARIANT(EVP_DigestSign(context.get(), RoomIn(signature), &size, BytesOf(message),
                           message.size()) == 1);
  return signature;
}

bool IsSignedBy(std::string_view public_key, std::string_view message, std::string_view signature) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, BytesOf(public_key),
                                  public_key.size()),
      &EVP_PKEY_free);
  const Context context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  return key && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(context.get(), BytesOf(signature), signature.size(), BytesOf(message),
                          message.size()) == 1;
}

}  // namespace sluice
