// What --json prints: one list of records, and Slurm's envelope around it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/format/json_writer.h"

namespace sluice::cli {

inline constexpr std::string_view kParserVersion = "v0.0.45";

class JsonReport {
 public:
  // Nothing is printed before the first record or Finish. `words` follow the command's name.
  JsonReport(std::string_view list, std::span<const std::string> words, std::string_view cluster);

  // Prints what there is so far, and opens the object of a record, which the caller fills.
  JsonWriter& NextRecord();

  // `stamps` are the keys, such as "last_update", that get the present time.
  void Finish(std::initializer_list<std::string_view> stamps = {});

 private:
  void WriteMeta();

  JsonWriter json_;
  std::span<const std::string> words_;
  std::string_view cluster_;
  bool in_record_ = false;
};

}  // namespace sluice::cli
