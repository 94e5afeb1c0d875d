#include "cli/format/table.h"

namespace sluice::cli {
namespace {

constexpr size_t kDefaultNamedWidth = 20;
constexpr size_t kMaxWidth = 65'535;

// Consumes "[.][WIDTH]".
CellShape TakeShape(std::string_view& text) {
  CellShape shape;
  shape.right = text.starts_with('.');
  if (shape.right) text.remove_prefix(1);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  if (!digits.empty()) {
    shape.width = std::min(ParseNumber<size_t>(digits).value_or(kMaxWidth), kMaxWidth);
  }
  text.remove_prefix(digits.size());
  return shape;
}

}  // namespace

std::vector<ColumnSpec> SplitLetterFormat(std::string_view format) {
  std::vector<ColumnSpec> columns;
  for (const std::string_view source : Split(format, '%')) {
    // Tools that build a format with printf leave "%%" in it, and Slurm reads that as "%".
    if (source.empty()) continue;
    std::string_view rest = source;
    // printf's way to ask for what is the default here.
    if (rest.starts_with('-')) rest.remove_prefix(1);
    const CellShape shape = TakeShape(rest);
    const std::string_view letter = rest.substr(0, 1);
    columns.push_back({letter, shape, rest.substr(letter.size()), source});
  }
  return columns;
}

std::vector<ColumnSpec> SplitNameFormat(std::string_view format) {
  std::vector<ColumnSpec> columns;
  for (const std::string_view source : Split(format, ',')) {
    if (source.empty()) continue;
    auto [name, rest] = SplitOnce(source, ':');
    const CellShape shape = rest ? TakeShape(*rest) : CellShape{.width = kDefaultNamedWidth};
    columns.push_back({Trim(name), shape, rest.value_or(""), source});
  }
  return columns;
}

std::string HostOrderKey(std::string text) {
  std::erase(text, '[');
  if (text.empty()) text.push_back('~');
  return text;
}

void PrintInColumns(std::span<const std::string> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    Print(fmt::format("{:19}{}", names[i], i % 4 == 3 || i + 1 == names.size() ? '\n' : ' '));
  }
}

}  // namespace sluice::cli
