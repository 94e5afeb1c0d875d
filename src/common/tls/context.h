#pragma once

#include <memory>
#include <string>

#include "common/base/result.h"
#include "common/tls/certificates.h"

struct ssl_ctx_st;
struct ssl_st;

namespace sluice::tls {

struct Free {
  void operator()(ssl_st* session) const;
};
using Session = std::unique_ptr<ssl_st, Free>;

// One side's certificates, as they were when it was made. It speaks TLS 1.3.
class Context {
 public:
  static Result<Context> ForClient(const Trust& trust);
  static Result<Context> ForServer(const Certificate& certificate);

  // `host` is for a client: the name or address that it has dialled.
  Result<Session> NewSession(int socket, const std::string& host = "") const;

 private:
  static Result<Context> Create();

  std::shared_ptr<ssl_ctx_st> context_;
  bool is_server_ = false;
  bool checks_host_ = false;
};

}  // namespace sluice::tls
