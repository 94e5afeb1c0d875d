// Writes JSON as it goes, so that a listing of any length takes little memory.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sluice::cli {

// Within an array, and for the outermost value, the key is empty.
class JsonWriter {
 public:
  enum class Layout : uint8_t { kIndented, kOneLine };

  explicit JsonWriter(Layout layout) : layout_(layout) {}

  void OpenObject(std::string_view key = "") { Open(key, '{', '}'); }
  void OpenArray(std::string_view key) { Open(key, '[', ']'); }
  // Ends the innermost object or array.
  void Close();

  // A byte that is not part of a UTF-8 character becomes U+FFFD.
  void Text(std::string_view key, std::string_view text);
  void Integer(std::string_view key, int64_t value);
  void Flag(std::string_view key, bool value) { Literal(key, value ? "true" : "false"); }
  void Null(std::string_view key) { Literal(key, "null"); }

  // An array of the items of a list.
  void List(std::string_view key, std::string_view list, char separator = ',');

  // Slurm's {"set", "infinite", "number"}.
  void Number(std::string_view key, std::optional<int64_t> value);
  void NumberIf(std::string_view key, bool is_set, int64_t value);
  // The same, where kUnlimited is infinite.
  void Limit(std::string_view key, uint32_t value);

  // For what Sluice lacks: empty texts, zeros, and numbers that are not set.
  void Blanks(std::initializer_list<std::string_view> keys);
  void Zeros(std::initializer_list<std::string_view> keys);
  void Unset(std::initializer_list<std::string_view> keys);

  // What has been written since the last call.
  std::string Take() { return std::exchange(text_, {}); }

 private:
  void Open(std::string_view key, char opener, char closer);
  void Literal(std::string_view key, std::string_view literal);
  void Triple(std::string_view key, bool is_set, bool infinite, int64_t value);
  void BreakLine();
  void Quote(std::string_view text);

  Layout layout_;
  std::string text_;
  std::string closers_;
  bool needs_comma_ = false;
};

}  // namespace sluice::cli
