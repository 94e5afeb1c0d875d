sluice_library(sluice_config . sluice_base sluice_notation sluice_proto)
if(SLUICE_SANITIZE MATCHES fuzzer)
  # The fuzzer would spend four fifths of its time on the comparisons of the edit distance.
  set_source_files_properties(values.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
endif()
