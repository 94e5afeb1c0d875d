#include "ctld/core/packed_spec.h"

#include <google/protobuf/io/coded_stream.h>

#include "common/base/result.h"

namespace sluice::core {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr int kFirstLaunchField = v1::JobSpec::kCommandFieldNumber;
constexpr int kLastLaunchField = v1::JobSpec::kSubmitDirFieldNumber;

constexpr uint64_t kVarintWireType = 0;
constexpr uint64_t kLengthWireType = 2;

// The string's final NUL would end one that is cut short.
inline uint64_t TakeVarint(std::string_view& rest) {
  const auto* const begin = reinterpret_cast<const uint8_t*>(rest.begin());
  const uint8_t* byte = begin;
  uint64_t value = *byte & 0x7fU;
  for (int shift = 7; *byte++ >= 0x80 && shift < 64; shift += 7)
    value |= uint64_t{*byte & 0x7fU} << shift;
  rest.remove_prefix(std::min<size_t>(byte - begin, rest.size()));
  return value;
}

void Merge(std::string_view bytes, v1::JobSpec& spec) {
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
  INVARIANT(spec.MergeFromCodedStream(&stream));
}

}  // namespace

[[gnu::always_inline]] inline std::optional<PackedSpec::Field> PackedSpec::TakeField(
    std::string_view& rest) {
  if (rest.empty()) return std::nullopt;
  const uint64_t tag = TakeVarint(rest);
  Field field{static_cast<int>(tag >> 3), (tag & 7) == kLengthWireType};
  if (!field.is_text && (tag & 7) != kVarintWireType) return std::nullopt;
  field.value = TakeVarint(rest);
  if (field.is_text) field.text = rest.substr(0, field.value);
  rest.remove_prefix(field.text.size());
  return field;
}

// Known fields are written first and in order. What follows them is a later client's, and may be
// of any kind.
PackedSpec::PackedSpec(std::string bytes) : bytes_(std::move(bytes)) {
  std::string_view rest = bytes_;
  int last = 0;
  while (std::optional<Field> field = TakeField(rest)) {
    if (field->number < last || std::cmp_greater_equal(field->number, numbers_.size())) break;
    numbers_.set(last = field->number);
    if (last < kFirstLaunchField) launch_begin_ = bytes_.size() - rest.size();
    if (last <= kLastLaunchField) launch_end_ = bytes_.size() - rest.size();
  }
}

v1::JobSpec PackedSpec::Unpack() const {
  Spec spec;
  Merge(bytes_, spec);
  return spec;
}

v1::JobSpec PackedSpec::UnpackDemands() const {
  Spec spec;
  Merge(std::string_view(bytes_).substr(0, launch_begin_), spec);
  Merge(std::string_view(bytes_).substr(launch_end_), spec);
  return spec;
}

std::optional<PackedSpec::Field> PackedSpec::Find(int number, bool is_text) const {
  if (!numbers_[number]) return std::nullopt;
  std::string_view rest = bytes_;
  if (number > kLastLaunchField) rest.remove_prefix(launch_end_);
  // GCC keeps a constant or wholly copied Field in memory, which makes this three times as slow.
  while (std::optional<Field> field = TakeField(rest)) {
    if (field->number == number && field->is_text == is_text)
      return Field{number, is_text, field->value, {field->text.data(), field->text.size()}};
  }
  return std::nullopt;
}

}  // namespace sluice::core
