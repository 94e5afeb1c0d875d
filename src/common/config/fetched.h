// Where a host that has no slurm.conf of its own keeps the controller's.
#pragma once

#include <string_view>

namespace sluice::conf {

// A link to the copy that `sluiced --conf-server` has made. Slurm has it in the same place.
inline constexpr std::string_view kFetchedFolder = "/run/slurm/conf";

}  // namespace sluice::conf
