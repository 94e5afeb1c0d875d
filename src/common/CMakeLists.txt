sluice_library(sluice_base base)
set_source_files_properties(base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}"
                            SKIP_PRECOMPILE_HEADERS ON)

add_subdirectory(notation)
add_subdirectory(job)
add_subdirectory(config)
add_subdirectory(auth)
add_subdirectory(daemon)
add_subdirectory(http2)
add_subdirectory(lazy_descriptors)
add_subdirectory(link)
add_subdirectory(tls)
