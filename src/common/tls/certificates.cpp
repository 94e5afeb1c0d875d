#include "common/tls/certificates.h"

#include <unistd.h>

#include "common/config/conf_reader.h"

namespace sluice::tls {
namespace {

// A slurm.conf that was fetched has no certificates beside it.
std::string FileOf(const Settings& settings, const std::string& stem) {
  if (const auto named = settings.tls_parameters.Value(stem + "_file"))
    return conf::Beside(settings.path, *named);
  const std::string beside = conf::Beside(settings.path, stem + ".pem");
  const std::string usual = "/etc/slurm/" + stem + ".pem";
  return access(beside.c_str(), F_OK) != 0 && access(usual.c_str(), F_OK) == 0 ? usual : beside;
}

}  // namespace

std::optional<Trust> TrustOf(const Settings& settings) {
  if (!settings.tls) return std::nullopt;
  const Parameters& words = settings.tls_parameters;
  const bool uses_system = words.Has("load_system_certificates");
  // Anybody can get some certificate from a public authority.
  Trust trust{FileOf(settings, "ca_cert"), uses_system, uses_system || words.Has("verify_host")};
  if (uses_system && !words.Has("ca_cert_file") && access(trust.ca_file.c_str(), F_OK) != 0)
    trust.ca_file.clear();
  return trust;
}

Certificate ControllerCertificate(const Settings& settings) {
  return {FileOf(settings, "ctld_cert"), FileOf(settings, "ctld_cert_key")};
}

Certificate NodeCertificate(const Settings& settings) {
  return {FileOf(settings, "slurmd_cert"), FileOf(settings, "slurmd_cert_key")};
}

}  // namespace sluice::tls
