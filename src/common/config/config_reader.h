// LoadConfig, with a say in where the files come from.
#pragma once

#include "common/config/conf_reader.h"
#include "common/config/config.h"

namespace sluice::conf {

Result<Config> ReadConfig(const Files& files, const std::string& path,
                          const std::vector<std::string>& more_nodes = {});

}  // namespace sluice::conf
