set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

# -Wrestrict: g++ 12 reports it falsely for std::string concatenation.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    -ffunction-sections -fdata-sections -fstack-protector-strong)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)

set(SLUICE_SANITIZE "" CACHE STRING "The value of Clang's -fsanitize=")
if(SLUICE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-gline-tables-only -fno-omit-frame-pointer -DNDEBUG")
  # Only a fuzzer earns back the time that optimising takes.
  if(SLUICE_SANITIZE MATCHES fuzzer)
    string(PREPEND CMAKE_CXX_FLAGS_RELEASE "-O1 ")
  endif()
  # Clang 19 finds something deprecated within libstdc++ 12's own stable_sort.
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all
                      -Wno-deprecated-declarations)
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
  add_library(sanitizer_defaults OBJECT ${PROJECT_SOURCE_DIR}/tests/sanitizers/defaults.cpp)
  link_libraries($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_defaults>>)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # ccache skips files that use a precompiled header unless it is given this sloppiness. The base
  # folder lets checkouts share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  # Or each file's initialiser lies among its code, and a program touches all its pages to start.
  add_link_options(-fuse-ld=mold -Wl,-z,keep-text-section-prefix)
endif()
