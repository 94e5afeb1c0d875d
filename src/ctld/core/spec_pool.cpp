#include "ctld/core/spec_pool.h"

namespace sluice::core {
namespace {

constexpr size_t kSlots = 1024;
constexpr size_t kLongest = 8 << 10;

}  // namespace

std::shared_ptr<const v1::JobSpec> SpecPool::Share(v1::JobSpec spec) {
  const std::string bytes = spec.SerializeAsString();
  if (auto known = Find(bytes)) return known;
  auto fresh = std::make_shared<const v1::JobSpec>(std::move(spec));
  Note(bytes, fresh);
  return fresh;
}

std::shared_ptr<const v1::JobSpec> SpecPool::Parse(std::string_view bytes) {
  if (auto known = Find(bytes)) return known;
  auto fresh = std::make_shared<v1::JobSpec>();
  if (!fresh->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return nullptr;
  Note(bytes, fresh);
  return fresh;
}

std::shared_ptr<const v1::JobSpec> SpecPool::Find(std::string_view bytes) {
  const Slot& slot = SlotOf(bytes);
  return slot.bytes == bytes ? slot.spec.lock() : nullptr;
}

void SpecPool::Note(std::string_view bytes, const std::shared_ptr<const v1::JobSpec>& spec) {
  if (bytes.size() > kLongest) return;
  Slot& slot = SlotOf(bytes);
  slot.bytes = bytes;
  slot.spec = spec;
}

SpecPool::Slot& SpecPool::SlotOf(std::string_view bytes) {
  slots_.resize(kSlots);
  return slots_[std::hash<std::string_view>{}(bytes) % kSlots];
}

}  // namespace sluice::core
