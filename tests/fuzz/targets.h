// The parsers that Sluice wrote, as targets for a fuzzer.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace sluice::fuzz {

struct Target {
  std::string_view name;
  // Says whether the parser took the input. It aborts if what came out contradicts itself.
  bool (*run)(std::string_view input);
  // Good inputs, to start from.
  std::vector<std::string_view> seeds;
};

std::span<const Target> Targets();

}  // namespace sluice::fuzz
