#include "cli/format/grid.h"

#include <cstdlib>

#include "cli/format/text.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

std::string Compose(const Grid& grid, std::span<const std::string> cells, bool mark_cuts) {
  const bool aligned = grid.style == GridStyle::kAligned;
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) {
    const int width = aligned ? grid.columns[i].width : 0;
    AppendCell(line, cells[i], {static_cast<size_t>(std::abs(width)), width > 0, mark_cuts});
    if (grid.style != GridStyle::kSeparated || i + 1 < cells.size()) line += aligned ? ' ' : '|';
  }
  return line + '\n';
}

}  // namespace

std::vector<FormatItem> SplitFormat(std::string_view format) {
  std::vector<FormatItem> items;
  for (const std::string_view item : SplitList(format)) {
    const auto [name, width] = SplitOnce(item, '%');
    items.push_back({name, ParseNumber<int16_t>(width.value_or("")).value_or(0)});
  }
  return items;
}

std::string Grid::Header() const {
  std::vector<std::string> titles;
  std::vector<std::string> rules;
  for (const GridColumn& column : columns) {
    titles.push_back(column.title);
    rules.emplace_back(std::abs(column.width), '-');
  }
  const std::string header = Compose(*this, titles, false);
  return style == GridStyle::kAligned ? header + Compose(*this, rules, false) : header;
}

std::string Grid::Line(std::span<const std::string> cells) const {
  return Compose(*this, cells, true);
}

}  // namespace sluice::cli
