// The two wire formats of PMI.
//
//   PMI-1   cmd=put key=K value=V\n          a value has no blanks, unless it is the last, "value"
//   PMI-2   24    cmd=kvs-put;key=K;...;     six characters give the length; ";;" stands for ";"
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::mpi {

enum class PmiVersion : uint8_t { kOne, kTwo };

inline constexpr size_t kMaxPmiValue = 1024;

struct PmiMessage {
  std::vector<std::pair<std::string, std::string>> pairs;

  // Empty if it is absent.
  const std::string& operator[](std::string_view key) const;
};

enum class Taken : uint8_t { kMessage, kIncomplete, kMalformed };

// Moves the first message out of `buffer`.
Taken TakePmiMessage(PmiVersion version, std::string& buffer, PmiMessage& message);

std::string FormatPmiMessage(PmiVersion version, const PmiMessage& message);

// PMI_process_mapping, such as "(vector,(0,4,2))", from the number of each rank's host.
std::string ProcessMapping(std::span<const uint32_t> hosts);

}  // namespace sluice::mpi
