// A Refusal as the API carries it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "sluice/v1/common.pb.h"

namespace sluice {

v1::Refusal ToWire(const Refusal& refusal);
Refusal FromWire(const v1::Refusal& refusal);

// The content of the `grpc-status-details-bin` trailer.
std::string ToStatusDetails(const Refusal& refusal);
std::optional<Refusal> FromStatusDetails(std::string_view details);

}  // namespace sluice
