#include "common/base/version.h"

namespace sluice {

std::string_view SluiceVersion() { return SLUICE_VERSION; }

}  // namespace sluice
