#include "common/tls/openssl.h"

#include <dlfcn.h>

#include <cstring>

namespace sluice::tls {
namespace {

void* Library() {
  static void* const library =
      dlopen(fmt::format("libssl.so.{}", OPENSSL_SHLIB_VERSION).c_str(), RTLD_NOW);
  return library;
}

}  // namespace

Status LoadOpenSsl() {
  if (Library() == nullptr)
    return Failure("TLS needs libssl.so.{}, which does not load", OPENSSL_SHLIB_VERSION);
  // A relay's thread may still be at work when the process exits.
  OPENSSL(OPENSSL_init_ssl)(OPENSSL_INIT_NO_ATEXIT, nullptr);
  return {};
}

void* OpenSslSymbol(const char* name) {
  void* const symbol = dlsym(Library(), name);
  INVARIANT(symbol != nullptr);
  return symbol;
}

std::string TakeOpenSslError() {
  const unsigned long error = OPENSSL(ERR_get_error)();
  OPENSSL(ERR_clear_error)();
  if (ERR_SYSTEM_ERROR(error)) return std::strerror(ERR_GET_REASON(error));
  const char* const reason = OPENSSL(ERR_reason_error_string)(error);
  return reason == nullptr ? "" : reason;
}

}  // namespace sluice::tls
