#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sluice::core {

// What the site's submit filter has added to a request, and may ask for although the caller may
// not.
struct SiteTerms {
  bool sets_priority = false;
  bool sets_nice = false;
  std::optional<std::string> admin_comment;
  std::optional<int32_t> site_factor;

  bool operator==(const SiteTerms&) const = default;
};

}  // namespace sluice::core
