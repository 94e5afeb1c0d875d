# Imported targets for the libraries that more than one folder needs.
find_package(Threads REQUIRED)
find_package(PostgreSQL 14 REQUIRED)
find_package(SQLite3 REQUIRED)
find_program(PROTOC protoc REQUIRED)

# Defines static::NAME for libNAME.a. Start-up is most of the cost of a command or a shepherd,
# and every shared library adds to it.
function(sluice_import_static name)
  find_library(STATIC_${name} lib${name}.a REQUIRED)
  add_library(static::${name} STATIC IMPORTED GLOBAL)
  set_target_properties(static::${name} PROPERTIES IMPORTED_LOCATION ${STATIC_${name}})
endfunction()

sluice_import_static(protobuf)
sluice_import_static(z)
target_link_libraries(static::protobuf INTERFACE static::z Threads::Threads)
