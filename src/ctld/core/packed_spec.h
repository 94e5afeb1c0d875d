// A job's request as the queue holds it: in protobuf's wire format, which takes a fifth of the
// memory of the parsed message and is what the store writes.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/v1/job.pb.h"

namespace sluice::core {

class PackedSpec {
  using Spec = v1::JobSpec;

 public:
  explicit PackedSpec(const Spec& spec) : PackedSpec(spec.SerializeAsString()) {}
  // Requires what a v1::JobSpec was serialised to.
  explicit PackedSpec(std::string bytes);

  const std::string& bytes() const { return bytes_; }

  Spec Unpack() const;
  // Faster, for scheduling: without the fields from `command` to `submit_dir`, which only say how
  // to run the job.
  Spec UnpackDemands() const;

  // What is asked of every job in a queue. A field that is absent or early costs next to nothing.
  std::string_view name() const { return Text(Spec::kNameFieldNumber); }
  uint32_t uid() const { return Number(Spec::kUidFieldNumber); }
  uint32_t gid() const { return Number(Spec::kGidFieldNumber); }
  std::string_view user() const { return Text(Spec::kUserFieldNumber); }
  std::string_view partition() const { return Text(Spec::kPartitionFieldNumber); }
  std::string_view account() const { return Text(Spec::kAccountFieldNumber); }
  std::string_view qos() const { return Text(Spec::kQosFieldNumber); }
  std::string_view wckey() const { return Text(Spec::kWckeyFieldNumber); }
  std::string_view required_nodes() const { return Text(Spec::kRequiredNodesFieldNumber); }
  std::string_view batch_constraint() const { return Text(Spec::kBatchConstraintFieldNumber); }
  uint32_t max_switches() const { return Number(Spec::kMaxSwitchesFieldNumber); }
  std::string_view licenses() const { return Text(Spec::kLicensesFieldNumber); }
  std::string_view reservation() const { return Text(Spec::kReservationFieldNumber); }
  uint32_t time_limit() const { return Number(Spec::kTimeLimitFieldNumber); }
  uint32_t time_min() const { return Number(Spec::kTimeMinFieldNumber); }
  int64_t begin_time() const { return static_cast<int64_t>(Number(Spec::kBeginTimeFieldNumber)); }
  int64_t deadline() const { return static_cast<int64_t>(Number(Spec::kDeadlineFieldNumber)); }
  int32_t nice() const { return static_cast<int32_t>(Number(Spec::kNiceFieldNumber)); }
  uint32_t priority() const { return Number(Spec::kPriorityFieldNumber); }
  bool no_kill() const { return Number(Spec::kNoKillFieldNumber) != 0; }
  bool has_warning() const { return Find(Spec::kWarningFieldNumber, true).has_value(); }
  uint32_t mail_events() const { return Number(Spec::kMailEventsFieldNumber); }
  bool wait_all_nodes() const { return Number(Spec::kWaitAllNodesFieldNumber) != 0; }
  Spec::Kind kind() const { return static_cast<Spec::Kind>(Number(Spec::kKindFieldNumber)); }

 private:
  struct Field {
    int number = 0;
    bool is_text = false;
    uint64_t value = 0;
    std::string_view text;
  };

  static std::optional<Field> TakeField(std::string_view& rest);
  std::optional<Field> Find(int number, bool is_text) const;
  uint64_t Number(int number) const { return Find(number, false).value_or(Field{}).value; }
  std::string_view Text(int number) const { return Find(number, true).value_or(Field{}).text; }

  std::string bytes_;
  std::bitset<128> numbers_;
  // Where the fields lie that UnpackDemands leaves out.
  uint32_t launch_begin_ = 0;
  uint32_t launch_end_ = 0;
};

}  // namespace sluice::core
