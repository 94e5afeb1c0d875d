// libFuzzer's way in. FUZZ_TARGET names the target, whose seeds are put in the folder FUZZ_CORPUS.
#include <cstdlib>
#include <fstream>

#include "common/base/result.h"
#include "tests/fuzz/targets.h"

namespace {

const sluice::fuzz::Target* target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* const name = std::getenv("FUZZ_TARGET");
  for (const sluice::fuzz::Target& one : sluice::fuzz::Targets()) {
    if (name == nullptr) fmt::print("{}\n", one.name);
    if (name != nullptr && one.name == name) target = &one;
  }
  if (target == nullptr) std::exit(name == nullptr ? 0 : 2);
  if (const char* const corpus = std::getenv("FUZZ_CORPUS")) {
    for (size_t i = 0; i < target->seeds.size(); ++i)
      std::ofstream(fmt::format("{}/seed-{}", corpus, i)) << target->seeds[i];
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
