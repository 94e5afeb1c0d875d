// Each side makes an X25519 key for the stream and sends it under a credential. HKDF turns the
// shared secret into one HMAC-SHA256 key for each direction, so only the two who proved who they
// are can seal a frame, and a greeting replayed by anyone else leads nowhere.
#include "common/link/secure_link.h"

#include <endian.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <algorithm>
#include <array>

namespace sluice {
namespace {

constexpr size_t kKeySize = 32;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

OSSL_PARAM Sha256Parameter() {
  return OSSL_PARAM_construct_utf8_string(OSSL_ALG_PARAM_DIGEST, const_cast<char*>("SHA256"), 0);
}

OSSL_PARAM BytesParameter(const char* name, std::string& value) {
  return OSSL_PARAM_construct_octet_string(name, value.data(), value.size());
}

Refusal Broken(std::string_view why) { return Refusal(Error::kAuthentication).Hint("{}", why); }

Result<std::string> Agree(EVP_PKEY* own, std::string peer_key) {
  const Owned<EVP_PKEY> peer(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, Bytes(peer_key), peer_key.size()),
      EVP_PKEY_free);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new(own, nullptr), EVP_PKEY_CTX_free);
  std::string secret(kKeySize, '\0');
  size_t size = secret.size();
  if (!peer || !context || EVP_PKEY_derive_init(context.get()) != 1 ||
      EVP_PKEY_derive_set_peer(context.get(), peer.get()) != 1 ||
      EVP_PKEY_derive(context.get(), Bytes(secret), &size) != 1) {
    return Broken("the peer's public key is invalid");
  }
  return secret;
}

std::string Derive(std::string secret, std::string purpose) {
  const Owned<EVP_KDF> hkdf(EVP_KDF_fetch(nullptr, "HKDF", nullptr), EVP_KDF_free);
  const Owned<EVP_KDF_CTX> context(EVP_KDF_CTX_new(hkdf.get()), EVP_KDF_CTX_free);
  const std::array parameters = {Sha256Parameter(), BytesParameter(OSSL_KDF_PARAM_KEY, secret),
                                 BytesParameter(OSSL_KDF_PARAM_INFO, purpose),
                                 OSSL_PARAM_construct_end()};
  std::string key(kKeySize, '\0');
  INVARIANT(EVP_KDF_derive(context.get(), Bytes(key), key.size(), parameters.data()) == 1);
  return key;
}

// One way of the stream.
class Direction {
 public:
  void Start(std::string key) {
    const Owned<EVP_MAC> hmac(EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
    context_.reset(EVP_MAC_CTX_new(hmac.get()));
    const std::array parameters = {Sha256Parameter(), OSSL_PARAM_construct_end()};
    INVARIANT(EVP_MAC_init(context_.get(), Bytes(key), key.size(), parameters.data()) == 1);
  }

  bool started() const { return context_ != nullptr; }

  // The MAC of the next frame.
  std::string Mac(std::string& payload) const {
    const uint64_t number = htobe64(frames_);
    std::string mac(kKeySize, '\0');
    size_t size = 0;
    INVARIANT(EVP_MAC_init(context_.get(), nullptr, 0, nullptr) == 1 &&
              EVP_MAC_update(context_.get(), reinterpret_cast<const unsigned char*>(&number),
                             sizeof number) == 1 &&
              EVP_MAC_update(context_.get(), Bytes(payload), payload.size()) == 1 &&
              EVP_MAC_final(context_.get(), Bytes(mac), &size, mac.size()) == 1);
    return mac;
  }

  void Advance() { ++frames_; }

 private:
  Owned<EVP_MAC_CTX> context_{nullptr, EVP_MAC_CTX_free};
  uint64_t frames_ = 0;
};

}  // namespace

struct SecureLink::State {
  Side side;
  Owned<EVP_PKEY> own{EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"), EVP_PKEY_free};
  std::string own_key = std::string(kKeySize, '\0');
  std::string peer_key;
  Direction out;
  Direction in;

  Side peer() const { return side == Side::kNode ? Side::kController : Side::kNode; }

  // The role of `speaker`, and the keys that have been sent once it has spoken.
  std::string Said(Side speaker) const {
    return speaker == Side::kNode ? "node " + KeyOf(Side::kNode) : "controller " + BothKeys();
  }

  std::string BothKeys() const { return KeyOf(Side::kNode) + KeyOf(Side::kController); }
  const std::string& KeyOf(Side owner) const { return owner == side ? own_key : peer_key; }
};

SecureLink::SecureLink(Side side) : state_(std::make_unique<State>()) {
  state_->side = side;
  size_t size = kKeySize;
  INVARIANT(state_->own &&
            EVP_PKEY_get_raw_public_key(state_->own.get(), Bytes(state_->own_key), &size) == 1);
}

SecureLink::~SecureLink() = default;

Result<v1::Frame> SecureLink::Greet(Authenticator& authenticator) {
  v1::Greeting greeting;
  greeting.set_public_key(state_->own_key);
  ASSIGN_OR_RETURN(*greeting.mutable_credential(),
                   authenticator.Sign(kNodeLinkMethod, state_->Said(state_->side)));
  v1::Frame frame;
  frame.set_payload(greeting.SerializeAsString());
  return frame;
}

Status SecureLink::Accept(const v1::Frame& greeting, Authenticator& authenticator,
                          std::span<const uid_t> trusted) {
  State& state = *state_;
  v1::Greeting peer;
  if (state.in.started() || !peer.ParseFromString(greeting.payload()) ||
      peer.public_key().size() != kKeySize) {
    return Broken("the stream does not open with a greeting");
  }
  state.peer_key = peer.public_key();
  ASSIGN_OR_RETURN(const Identity identity, authenticator.Verify(peer.credential(), kNodeLinkMethod,
                                                                 state.Said(state.peer())));
  if (std::ranges::find(trusted, identity.uid) == trusted.end()) {
    return Refusal(Error::kAccessDenied)
        .Hint("the peer runs as uid {}, which is not root, SlurmUser or SlurmdUser", identity.uid);
  }
  ASSIGN_OR_RETURN(const std::string secret, Agree(state.own.get(), state.peer_key));
  state.out.Start(Derive(secret, state.Said(state.side) + state.BothKeys()));
  state.in.Start(Derive(secret, state.Said(state.peer()) + state.BothKeys()));
  return {};
}

v1::Frame SecureLink::Seal(std::string payload) {
  INVARIANT(state_->out.started());
  v1::Frame frame;
  frame.set_mac(state_->out.Mac(payload));
  frame.set_payload(std::move(payload));
  state_->out.Advance();
  return frame;
}

Result<std::string> SecureLink::Open(v1::Frame frame) {
  if (!state_->in.started()) return Broken("a frame came before the greeting");
  const std::string mac = state_->in.Mac(*frame.mutable_payload());
  if (frame.mac().size() != mac.size() ||
      CRYPTO_memcmp(frame.mac().data(), mac.data(), mac.size()) != 0) {
    return Broken("a frame was altered, repeated or out of order");
  }
  state_->in.Advance();
  return std::move(*frame.mutable_payload());
}

}  // namespace sluice
