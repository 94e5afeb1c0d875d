#include "common/job/refusal_wire.h"

namespace sluice {
namespace {

// Any::PackFrom would build the descriptor pool, which takes longer than the rest of a command.
constexpr std::string_view kRefusalType = "type.googleapis.com/sluice.v1.Refusal";

}  // namespace

v1::Refusal ToWire(const Refusal& refusal) {
  v1::Refusal wire;
  wire.set_error(std::string(Describe(refusal.error()).name));
  wire.set_message(refusal.message());
  wire.mutable_causes()->Add(refusal.causes().begin(), refusal.causes().end());
  wire.mutable_hints()->Add(refusal.hints().begin(), refusal.hints().end());
  return wire;
}

Refusal FromWire(const v1::Refusal& refusal) {
  Refusal result(ErrorNamed(refusal.error()), refusal.message());
  for (const std::string& cause : refusal.causes()) result = std::move(result).Cause(cause);
  for (const std::string& hint : refusal.hints()) result = std::move(result).Hint("{}", hint);
  return result;
}

std::string ToStatusDetails(const Refusal& refusal) {
  v1::StatusDetails status;
  status.set_code(static_cast<int>(Describe(refusal.error()).rpc_code));
  status.set_message(refusal.message());
  google::protobuf::Any& detail = *status.add_details();
  detail.set_type_url(std::string(kRefusalType));
  detail.set_value(ToWire(refusal).SerializeAsString());
  return status.SerializeAsString();
}

std::optional<Refusal> FromStatusDetails(std::string_view details) {
  v1::StatusDetails status;
  if (!status.ParseFromArray(details.data(), static_cast<int>(details.size()))) return std::nullopt;
  for (const google::protobuf::Any& detail : status.details()) {
    v1::Refusal refusal;
    if (detail.type_url() == kRefusalType && refusal.ParseFromString(detail.value())) {
      return FromWire(refusal);
    }
  }
  return std::nullopt;
}

}  // namespace sluice
