# The programs speak gRPC through generic stubs, so only the messages are generated.
file(MAKE_DIRECTORY ${SLUICE_GENERATED_DIR})
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)

foreach(file IN LISTS files)
  string(REGEX REPLACE "\\.proto$" "" stem ${SLUICE_GENERATED_DIR}/${file})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${SLUICE_GENERATED_DIR} ${file}
    DEPENDS ${file})
  list(APPEND sources ${stem}.pb.cc)
endforeach()
add_custom_target(sluice_generated_headers DEPENDS ${sources})

add_library(sluice_proto STATIC ${sources})
add_dependencies(sluice_proto sluice_generated_headers)
target_precompile_headers(sluice_proto REUSE_FROM sluice_headers)
target_include_directories(sluice_proto SYSTEM PUBLIC ${SLUICE_GENERATED_DIR})
target_link_libraries(sluice_proto PUBLIC static::protobuf)
