#pragma once

#include "common/config/conf_reader.h"
#include "common/config/config.h"

namespace sluice::conf {

// Reads cgroup.conf, and job_container.conf if it is needed. Requires the nodes.
Status ReadContainmentConf(const Files& files, Config& config);

}  // namespace sluice::conf
