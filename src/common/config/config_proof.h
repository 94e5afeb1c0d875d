// What the controller signs when it hands out its configuration. A node runs the programs that
// those files name as root, so it has to know who sent them.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <string_view>

namespace sluice::conf {

inline constexpr std::string_view kConfigProofMethod = "the configuration's files";

// The request's credential ties the proof to one request.
template <typename Texts>
std::string ProofSubject(std::string_view request_credential, const Texts& files) {
  std::map<std::string_view, std::string_view> ordered;
  for (const auto& file : files) ordered[file.first] = file.second;
  std::string subject = fmt::format("{}:{}", request_credential.size(), request_credential);
  for (const auto& [name, text] : ordered)
    subject += fmt::format("{}:{}{}:{}", name.size(), name, text.size(), text);
  return subject;
}

}  // namespace sluice::conf
