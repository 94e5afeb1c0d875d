// The listings of the accounting commands: a line of titles, a rule, and rows.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

// kTerminated is -p, with "|" after each cell, and kSeparated is -P, with "|" between them.
enum class GridStyle : uint8_t { kAligned, kTerminated, kSeparated };

struct GridColumn {
  std::string title;
  int width;  // Negative for text on the left.
};

// An item of a format list: "Account" or "Account%-20".
struct FormatItem {
  std::string_view name;
  int width = 0;

  int WidthOr(int usual) const { return width != 0 ? width : usual; }
};
std::vector<FormatItem> SplitFormat(std::string_view format);

struct Grid {
  GridStyle style = GridStyle::kAligned;
  std::vector<GridColumn> columns;

  std::string Header() const;
  // Takes a cell for each column.
  std::string Line(std::span<const std::string> cells) const;
};

}  // namespace sluice::cli
