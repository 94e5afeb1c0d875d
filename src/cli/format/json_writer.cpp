#include "cli/format/json_writer.h"

#include <google/protobuf/stubs/common.h>

#include "common/base/strings.h"
#include "common/base/types.h"

namespace sluice::cli {
namespace {

// The length of the UTF-8 character that `text` begins with, which is not ASCII; 0 if it is none.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (length > text.size()) return 0;
  const std::string character(text.substr(0, length));
  return google::protobuf::internal::IsStructurallyValidUTF8(character) ? length : 0;
}

}  // namespace

void JsonWriter::Close() {
  const char closer = closers_.back();
  closers_.pop_back();
  BreakLine();
  text_ += closer;
  needs_comma_ = !closers_.empty();
  if (closers_.empty()) text_ += '\n';
}

void JsonWriter::Text(std::string_view key, std::string_view text) {
  Literal(key, "");
  Quote(text);
}

void JsonWriter::Integer(std::string_view key, int64_t value) {
  Literal(key, std::to_string(value));
}

void JsonWriter::List(std::string_view key, std::string_view list, char separator) {
  OpenArray(key);
  for (const std::string_view item : SplitList(list, separator)) Text("", item);
  Close();
}

void JsonWriter::Number(std::string_view key, std::optional<int64_t> value) {
  Triple(key, value.has_value(), false, value.value_or(0));
}

void JsonWriter::NumberIf(std::string_view key, bool is_set, int64_t value) {
  Triple(key, is_set, false, is_set ? value : 0);
}

void JsonWriter::Limit(std::string_view key, uint32_t value) {
  const bool infinite = value == kUnlimited;
  Triple(key, !infinite, infinite, infinite ? 0 : value);
}

void JsonWriter::Blanks(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) Text(key, "");
}

void JsonWriter::Zeros(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) Integer(key, 0);
}

void JsonWriter::Unset(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) Number(key, std::nullopt);
}

void JsonWriter::Open(std::string_view key, char opener, char closer) {
  Literal(key, {&opener, 1});
  closers_ += closer;
  needs_comma_ = false;
}

void JsonWriter::Literal(std::string_view key, std::string_view literal) {
  if (std::exchange(needs_comma_, true)) text_ += ',';
  if (!closers_.empty()) BreakLine();
  if (!key.empty()) {
    Quote(key);
    text_ += layout_ == Layout::kIndented ? ": " : ":";
  }
  text_ += literal;
}

void JsonWriter::Triple(std::string_view key, bool is_set, bool infinite, int64_t value) {
  OpenObject(key);
  Flag("set", is_set);
  Flag("infinite", infinite);
  Integer("number", value);
  Close();
}

void JsonWriter::BreakLine() {
  if (layout_ == Layout::kIndented) text_.append(1, '\n').append(2 * closers_.size(), ' ');
}

void JsonWriter::Quote(std::string_view text) {
  text_ += '"';
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    size_t length = 1;
    if (byte < ' ' || byte == 0x7F) {
      text_ += fmt::format("\\u{:04x}", byte);
    } else if (byte < 0x80) {
      if (byte == '"' || byte == '\\') text_ += '\\';
      text_ += text.front();
    } else if (const size_t whole = CharacterLength(text)) {
      text_ += text.substr(0, length = whole);
    } else {
      text_ += "\\ufffd";
    }
    text.remove_prefix(length);
  }
  text_ += '"';
}

}  // namespace sluice::cli
