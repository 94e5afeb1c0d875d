sluice_test(common_test . sluice_base sluice_job sluice_notation)
foreach(library sluice_config sluice_auth sluice_daemon sluice_link)
  target_link_libraries(common_test PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
endforeach()
