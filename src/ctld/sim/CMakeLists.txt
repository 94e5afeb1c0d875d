find_package(nlohmann_json 3.9 REQUIRED)

sluice_library(sluice_sim . sluice_core static::z)
