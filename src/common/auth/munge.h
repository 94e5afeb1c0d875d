// The credentials of auth/munge.
#pragma once

#include <string>
#include <string_view>

#include "common/auth/credential.h"

namespace sluice::auth {

// `auth_info` may name munged's socket and the credential's lifetime.
Result<std::string> MungeEncode(const Parameters& auth_info, std::string_view binding);
Result<Identity> MungeDecode(const Parameters& auth_info, std::string_view credential,
                             std::string_view binding);

}  // namespace sluice::auth
