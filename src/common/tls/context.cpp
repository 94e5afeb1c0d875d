#include "common/tls/context.h"

#include "common/tls/openssl.h"

namespace sluice::tls {
namespace {

// Each name has its length in front. gRPC's clients offer only h2; Prometheus offers both, and is
// served by HTTP/1.1.
constexpr unsigned char kProtocols[] = "\x08http/1.1\x02h2";

int ChooseProtocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                   const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int outcome =
      OPENSSL(SSL_select_next_proto)(const_cast<unsigned char**>(chosen), size, kProtocols,
                                     sizeof kProtocols - 1, offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

Refusal Unusable(const std::string& file) {
  return Failure("TLS: {}: {}", file, TakeOpenSslError())
      .Hint("TLSParameters names the certificates and keys, which are in PEM");
}

}  // namespace

void Free::operator()(ssl_st* session) const { OPENSSL(SSL_free)(session); }

Result<Context> Context::Create() {
  RETURN_IF_REFUSED(LoadOpenSsl());
  SSL_CTX* const made = OPENSSL(SSL_CTX_new)(OPENSSL(TLS_method)());
  if (made == nullptr) return Failure("TLS: {}", TakeOpenSslError());
  Context context;
  context.context_.reset(made, OPENSSL(SSL_CTX_free));
  OPENSSL(SSL_CTX_ctrl)(made, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr);
  constexpr long kModes = SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS;
  OPENSSL(SSL_CTX_ctrl)(made, SSL_CTRL_MODE, kModes, nullptr);
  return context;
}

Result<Context> Context::ForClient(const Trust& trust) {
  ASSIGN_OR_RETURN(Context context, Create());
  SSL_CTX* const own = context.context_.get();
  context.checks_host_ = trust.checks_host;
  OPENSSL(SSL_CTX_set_verify)(own, SSL_VERIFY_PEER, nullptr);
  if (trust.uses_system_authorities) OPENSSL(SSL_CTX_set_default_verify_paths)(own);
  if (!trust.ca_file.empty() && OPENSSL(SSL_CTX_load_verify_file)(own, trust.ca_file.c_str()) != 1)
    return Unusable(trust.ca_file);
  return context;
}

Result<Context> Context::ForServer(const Certificate& certificate) {
  ASSIGN_OR_RETURN(Context context, Create());
  SSL_CTX* const own = context.context_.get();
  context.is_server_ = true;
  OPENSSL(SSL_CTX_set_num_tickets)(own, 0);
  OPENSSL(SSL_CTX_set_alpn_select_cb)(own, ChooseProtocol, nullptr);
  // A daemon has nobody to ask for a pass phrase.
  OPENSSL(SSL_CTX_set_default_passwd_cb)(own, [](char*, int, int, void*) { return 0; });
  if (OPENSSL(SSL_CTX_use_certificate_chain_file)(own, certificate.file.c_str()) != 1)
    return Unusable(certificate.file);
  const char* const key = certificate.key_file.c_str();
  if (OPENSSL(SSL_CTX_use_PrivateKey_file)(own, key, SSL_FILETYPE_PEM) != 1 ||
      OPENSSL(SSL_CTX_check_private_key)(own) != 1) {
    return Unusable(certificate.key_file);
  }
  return context;
}

Result<Session> Context::NewSession(int socket, const std::string& host) const {
  Session session(OPENSSL(SSL_new)(context_.get()));
  if (!session || OPENSSL(SSL_set_fd)(session.get(), socket) != 1 ||
      (checks_host_ && OPENSSL(SSL_set1_host)(session.get(), host.c_str()) != 1)) {
    return Failure("TLS: {}", TakeOpenSslError());
  }
  (is_server_ ? OPENSSL(SSL_set_accept_state) : OPENSSL(SSL_set_connect_state))(session.get());
  return session;
}

}  // namespace sluice::tls
