// What TLSType and TLSParameters say.
#pragma once

#include <optional>
#include <string>

#include "common/config/settings.h"

namespace sluice::tls {

// Which servers a client believes.
struct Trust {
  std::string ca_file;
  bool uses_system_authorities = false;
  // Otherwise any certificate from the authority will do.
  bool checks_host = false;

  auto operator<=>(const Trust&) const = default;
};

struct Certificate {
  std::string file;
  std::string key_file;
};

// Nothing without TLS.
std::optional<Trust> TrustOf(const Settings& settings);

Certificate ControllerCertificate(const Settings& settings);
Certificate NodeCertificate(const Settings& settings);

}  // namespace sluice::tls
