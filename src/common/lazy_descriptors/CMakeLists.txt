# For programs whose start-up counts; lazy_descriptors.cpp says how it works.
sluice_library(sluice_lazy_descriptors . static::protobuf)
target_link_options(
  sluice_lazy_descriptors INTERFACE
  -Wl,--wrap=_ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE)
