# sshd loads it, so it needs no C++ library and shows only PAM's entry points.
add_library(pam_sluice_adopt MODULE module.cpp daemon_call.cpp)
set_target_properties(pam_sluice_adopt PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(pam_sluice_adopt PRIVATE ${SLUICE_INCLUDE_DIRS})
target_compile_options(pam_sluice_adopt PRIVATE -fno-exceptions -fno-rtti)
target_link_options(pam_sluice_adopt PRIVATE -Wl,-z,defs -Wl,-z,now)
target_link_libraries(pam_sluice_adopt PRIVATE pam)
install(TARGETS pam_sluice_adopt DESTINATION lib/security COMPONENT pam_sluice_adopt)
