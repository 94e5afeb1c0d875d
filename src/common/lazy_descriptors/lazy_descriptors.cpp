// Before main, protobuf parses the description of every message, which takes longer than all else
// that a command does. The linker sends those calls here instead. A message still registers its
// file when it is first reflected on; only a search of the generated pool by name would miss it.

void SkipDescriptors(void* runner, const void* table) asm(
    "__wrap__ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE");

void SkipDescriptors(void* /*runner*/, const void* /*table*/) {}
