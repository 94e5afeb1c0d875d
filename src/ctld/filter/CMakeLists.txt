# Lua built as C++, whose errors unwind the stack properly.
find_path(LUA_HEADERS lua.h PATH_SUFFIXES lua5.4 REQUIRED)
sluice_library(sluice_filter . sluice_job sluice_daemon lua5.4-c++)
target_include_directories(sluice_filter SYSTEM PRIVATE ${LUA_HEADERS})
