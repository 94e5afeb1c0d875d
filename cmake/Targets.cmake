# How a folder becomes a library, a program or a test.

set(SLUICE_INCLUDE_DIRS ${PROJECT_SOURCE_DIR}/src)
set(SLUICE_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

# Compiles the precompiled header that the other targets reuse.
function(_sluice_header_target name)
  set(source ${PROJECT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT ${source})
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

set(SLUICE_COMMON_HEADERS
    <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <ranges> <set> <span>
    <string> <unordered_map> <variant> <vector> <fmt/format.h>
    <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>
    <google/protobuf/repeated_field.h> <google/protobuf/extension_set.h>
    <google/protobuf/unknown_field_set.h>)
_sluice_header_target(sluice_headers ${SLUICE_COMMON_HEADERS})

function(_sluice_configure target headers)
  target_include_directories(${target} PUBLIC ${SLUICE_INCLUDE_DIRS})
  target_precompile_headers(${target} REUSE_FROM ${headers})
endfunction()

# sluice_library(NAME FOLDER DEPENDENCY...): every source file of FOLDER but main.cpp.
function(sluice_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  _sluice_configure(${name} sluice_headers)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# sluice_program(NAME MAIN file DESTINATION dir [LINKS name...] DEPENDS target...)
# LINKS are the other names that the program is installed under, as relative symbolic links.
function(sluice_program name)
  cmake_parse_arguments(arg "" "MAIN;DESTINATION" "LINKS;DEPENDS" ${ARGN})
  add_executable(${name} ${arg_MAIN})
  _sluice_configure(${name} sluice_headers)
  target_link_libraries(${name} PRIVATE ${arg_DEPENDS})
  install(TARGETS ${name} DESTINATION ${arg_DESTINATION} COMPONENT ${name})
  foreach(link IN LISTS arg_LINKS)
    install(CODE "file(CREATE_LINK ${name}
                  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${arg_DESTINATION}/${link}\" SYMBOLIC)"
            COMPONENT ${name})
  endforeach()
endfunction()

# sluice_test(NAME FOLDER DEPENDENCY...): one GoogleTest program from all the files under FOLDER.
function(sluice_test name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  _sluice_configure(${name} sluice_test_headers)
  target_compile_options(${name} PRIVATE ${SLUICE_TEST_OPTIONS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARGN} gmock_main gmock gtest rapidcheck Threads::Threads)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  # A fixed seed, so that a property that fails once fails again. On a disk, the properties would
  # spend most of their time in syncs.
  set_tests_properties(${name} PROPERTIES
                       ENVIRONMENT "RC_PARAMS=seed=1${SLUICE_FEWER_CASES};TZ=UTC;TMPDIR=/dev/shm")
endfunction()
