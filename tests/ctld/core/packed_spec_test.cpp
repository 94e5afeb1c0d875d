#include "ctld/core/packed_spec.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <tuple>

namespace sluice::core {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Whatever fields the message has, now or later.
void FillAtRandom(Message& message) {
  const google::protobuf::Reflection& fields = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    if (*rc::gen::arbitrary<bool>()) continue;
    const auto number = *rc::gen::arbitrary<int64_t>();
    const std::string text(*rc::gen::inRange(0, 300), *rc::gen::inRange('a', 'z'));
    if (field->message_type() != nullptr) {
      FillAtRandom(field->is_repeated() ? *fields.AddMessage(&message, field)
                                        : *fields.MutableMessage(&message, field));
    } else if (field->is_repeated()) {
      fields.AddString(&message, field, text);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      fields.SetString(&message, field, text);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
      fields.SetEnumValue(&message, field, static_cast<int>(number & 3));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
      fields.SetBool(&message, field, (number & 1) != 0);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
      fields.SetInt32(&message, field, static_cast<int32_t>(number));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32) {
      fields.SetUInt32(&message, field, static_cast<uint32_t>(number));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
      fields.SetInt64(&message, field, number);
    } else {
      fields.SetUInt64(&message, field, static_cast<uint64_t>(number));
    }
  }
}

std::vector<std::string_view> TextsOf(const auto& spec) {
  return {spec.name(),
          spec.user(),
          spec.partition(),
          spec.account(),
          spec.qos(),
          spec.wckey(),
          spec.reservation(),
          spec.licenses(),
          spec.required_nodes(),
          spec.batch_constraint()};
}

auto NumbersOf(const auto& spec) {
  return std::tuple(spec.uid(), spec.gid(), spec.max_switches(), spec.time_limit(), spec.time_min(),
                    spec.begin_time(), spec.deadline(), spec.nice(), spec.priority(),
                    spec.no_kill(), spec.has_warning(), spec.mail_events(), spec.wait_all_nodes(),
                    static_cast<int>(spec.kind()));
}

RC_GTEST_PROP(PackedSpecs, ReadAsTheMessageDoes, ()) {
  v1::JobSpec spec;
  FillAtRandom(spec);
  // A later client's fields, of each wire type, and known numbers with the wrong one.
  google::protobuf::UnknownFieldSet& unknown = *spec.GetReflection()->MutableUnknownFields(&spec);
  for (const int number : *rc::gen::container<std::vector<int>>(rc::gen::element(0, 1, 2, 3, 4))) {
    if (number == 0) unknown.AddVarint(v1::JobSpec::kWarningFieldNumber, 7);
    if (number == 1) unknown.AddLengthDelimited(v1::JobSpec::kKindFieldNumber, "x");
    if (number == 2) unknown.AddFixed64(87, 1);
    if (number == 3) unknown.AddGroup(88)->AddVarint(v1::JobSpec::kUidFieldNumber, 1);
    if (number == 4) unknown.AddVarint(5000, 1);
  }

  const PackedSpec packed(spec);
  RC_ASSERT(TextsOf(packed) == TextsOf(spec));
  RC_ASSERT(NumbersOf(packed) == NumbersOf(spec));
  RC_ASSERT(packed.Unpack().SerializeAsString() == spec.SerializeAsString());
  for (int number = v1::JobSpec::kCommandFieldNumber; number <= v1::JobSpec::kSubmitDirFieldNumber;
       ++number) {
    spec.GetReflection()->ClearField(&spec, spec.GetDescriptor()->FindFieldByNumber(number));
  }
  RC_ASSERT(packed.UnpackDemands().SerializeAsString() == spec.SerializeAsString());
}

}  // namespace
}  // namespace sluice::core
