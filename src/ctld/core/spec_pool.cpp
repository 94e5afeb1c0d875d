#include "ctld/core/spec_pool.h"

namespace sluice::core {
namespace {

constexpr size_t kSlots = 1024;

}  // namespace

std::shared_ptr<const PackedSpec> SpecPool::Share(const v1::JobSpec& spec) {
  std::string bytes = spec.SerializeAsString();
  std::weak_ptr<const PackedSpec>& slot = SlotOf(bytes);
  std::shared_ptr<const PackedSpec> packed = slot.lock();
  if (!packed || packed->bytes() != bytes)
    slot = packed = std::make_shared<const PackedSpec>(std::move(bytes));
  return packed;
}

std::shared_ptr<const PackedSpec> SpecPool::Parse(std::string_view bytes) {
  std::weak_ptr<const PackedSpec>& slot = SlotOf(bytes);
  std::shared_ptr<const PackedSpec> packed = slot.lock();
  if (packed && packed->bytes() == bytes) return packed;
  if (!parsed_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return nullptr;
  slot = packed = std::make_shared<const PackedSpec>(std::string(bytes));
  return packed;
}

std::weak_ptr<const PackedSpec>& SpecPool::SlotOf(std::string_view bytes) {
  slots_.resize(kSlots);
  return slots_[std::hash<std::string_view>{}(bytes) % kSlots];
}

}  // namespace sluice::core
