// OpenSSL, loaded when it is first needed. Linking it would slow every command at every site.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string>

#include "common/base/result.h"

namespace sluice::tls {

Status LoadOpenSsl();

// Requires that it is loaded.
void* OpenSslSymbol(const char* name);

// The first of this thread's errors, which are forgotten.
std::string TakeOpenSslError();

}  // namespace sluice::tls

// OPENSSL(SSL_new)(context)
#define OPENSSL(name)                                                             \
  ([] {                                                                           \
    static auto* const found =                                                    \
        reinterpret_cast<decltype(&(name))>(::sluice::tls::OpenSslSymbol(#name)); \
    return found;                                                                 \
  }())
