#include "common/auth/munge.h"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include "common/auth/token.h"

namespace sluice::auth {
namespace {

using Context = std::unique_ptr<munge_ctx, decltype(&munge_ctx_destroy)>;
using Malloced = std::unique_ptr<void, decltype(&std::free)>;

Context MakeContext(const Parameters& auth_info) {
  Context context(munge_ctx_create(), &munge_ctx_destroy);
  INVARIANT(context != nullptr);
  // In old files AuthInfo is just the path.
  const std::string socket(auth_info.Value("socket").value_or(
      auth_info.text().starts_with('/') ? std::string_view(auth_info.text()) : ""));
  if (!socket.empty()) munge_ctx_set(context.get(), MUNGE_OPT_SOCKET, socket.c_str());
  return context;
}

Refusal Explain(munge_err_t error, const Context& context) {
  const char* const detail = munge_ctx_strerror(context.get());
  const std::string_view text = detail != nullptr ? detail : munge_strerror(error);
  switch (error) {
    case EMUNGE_SOCKET:
    case EMUNGE_TIMEOUT:
      return Rejected("munge: {}; is munged running?", text);
    case EMUNGE_CRED_INVALID:
      return Rejected("munge: {}; is the munge key the same on both hosts?", text);
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
      return Rejected("munge: {}; do the clocks of both hosts agree?", text);
    case EMUNGE_CRED_REPLAYED:
      return Rejected("munge: the credential has been used before, so this is a replay");
    default:
      return Rejected("munge: {}; is AuthType the same on both hosts?", text);
  }
}

}  // namespace

Result<std::string> MungeEncode(const Parameters& auth_info, std::string_view binding) {
  const Context context = MakeContext(auth_info);
  munge_ctx_set(context.get(), MUNGE_OPT_TTL, static_cast<int>(auth_info.Number("ttl", 0)));
  // The payload is only a hash, which munged need neither hide nor compress.
  munge_ctx_set(context.get(), MUNGE_OPT_CIPHER_TYPE, MUNGE_CIPHER_NONE);
  munge_ctx_set(context.get(), MUNGE_OPT_ZIP_TYPE, MUNGE_ZIP_NONE);
  char* credential = nullptr;
  const munge_err_t error =
      munge_encode(&credential, context.get(), binding.data(), static_cast<int>(binding.size()));
  const Malloced owner(credential, &std::free);
  if (error != EMUNGE_SUCCESS) return Explain(error, context);
  return std::string(credential);
}

Result<Identity> MungeDecode(const Parameters& auth_info, std::string_view credential,
                             std::string_view binding) {
  const Context context = MakeContext(auth_info);
  void* payload = nullptr;
  int size = 0;
  Identity identity;
  const munge_err_t error = munge_decode(std::string(credential).c_str(), context.get(), &payload,
                                         &size, &identity.uid, &identity.gid);
  const Malloced owner(payload, &std::free);
  if (error != EMUNGE_SUCCESS) return Explain(error, context);
  if (std::string_view(static_cast<const char*>(payload), size) != binding) {
    return Rejected("the credential was made for another request");
  }
  return identity;
}

}  // namespace sluice::auth
