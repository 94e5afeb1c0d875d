// Listings whose columns and order the user chooses from a table of fields, as in squeue and sinfo.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/console.h"
#include "cli/format/text.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {

enum FieldTraits : uint8_t {
  // Sorted as host names are.
  kHostOrder = 1,
  // A brief listing of jobs has all that it needs.
  kBrief = 2,
  // Nodes that differ in it never share a line of sinfo.
  kSplits = 4,
  // The same, but only with --exact.
  kSplitsIfExact = 8,
  // Aligned right, it outgrows its column rather than be cut, unless it is in parentheses.
  kSpills = 16,
};

template <typename Row>
struct Field {
  char letter;            // For -o and sorting; 0 if it has none.
  std::string_view name;  // For -O and sorting.
  std::string_view header;
  uint8_t traits;
  // At least one of these. A number decides the order, and is what is shown if there is no text.
  std::string (*text)(const Row&);
  int64_t (*number)(const Row&) = nullptr;

  std::string Show(const Row& row) const { return text ? text(row) : std::to_string(number(row)); }
};

// The `text` or `number` of a field, from an expression in `row`. They keep a field to a line.
#define TEXT(expression) []([[maybe_unused]] const auto& row) -> std::string { return expression; }
#define NUMBER(expression) [](const auto& row) -> int64_t { return expression; }

// One column of a format, before its field is looked up.
struct ColumnSpec {
  std::string_view key;  // A letter or a name.
  CellShape shape;
  std::string_view suffix;
  std::string_view source;  // All of the above as it was written.
};

// What follows the first "%" of "%.9P %8j|%u".
std::vector<ColumnSpec> SplitLetterFormat(std::string_view format);

// "jobid:.8,name:10|,state".
std::vector<ColumnSpec> SplitNameFormat(std::string_view format);

// What HostLess is to compare, so that hostlists sort by their first hosts and an empty one last.
std::string HostOrderKey(std::string text);

// Where a listing's format may come from, most binding first.
struct FormatSources {
  std::string_view letters;  // -o
  std::string_view names;    // -O
  const char* letters_variable = "";
  const char* names_variable = "";
  std::string_view built_in;
  // An option such as --long chose the built-in format, so the variables do not count.
  bool prefers_built_in = false;
};

// The lines of a listing as they were formatted, with what they are to be sorted by.
struct Sheet {
  // One of the two has a value for each line.
  struct Key {
    std::vector<int64_t> numbers;
    std::vector<std::string> texts;
  };

  std::string_view Line(size_t index) const {
    return std::string_view(text).substr(0, ends[index]).substr(index == 0 ? 0 : ends[index - 1]);
  }

  std::string text;
  std::vector<size_t> ends;
  std::vector<uint32_t> places;
  std::vector<Key> keys;
};

template <typename Row>
class Table {
 public:
  using Fields = std::span<const Field<Row>>;

  // `subject` names the kind of record in messages.
  Table(Fields fields, std::string_view subject) : fields_(fields), subject_(subject) {}

  Verdict SetFormat(const FormatSources& sources) {
    std::string_view letters = sources.letters;
    std::string_view names = sources.names;
    if (!letters.empty() && !names.empty()) {
      return Verdict::Error("-O (--Format) is incompatible with -o (--format)");
    }
    if (letters.empty() && names.empty() && !sources.prefers_built_in) {
      letters = Variable(sources.letters_variable);
      if (letters.empty()) names = Variable(sources.names_variable);
    }
    if (!names.empty()) return SetNameFormat(names);
    SetLetterFormat(letters.empty() ? sources.built_in : letters);
    return {};
  }

  // For -o. As in Slurm, an unknown letter is reported and then printed as it stands.
  void SetLetterFormat(std::string_view format) {
    if (EqualsIgnoringCase(format, "%all")) return ShowEveryLetter();
    const auto [prefix, rest] = SplitOnce(format, '%');
    prefix_ = prefix;
    for (const ColumnSpec& spec : SplitLetterFormat(rest.value_or(""))) {
      if (const Field<Row>* field = Find(spec.key)) {
        columns_.push_back({field, spec.shape, std::string(spec.suffix)});
        continue;
      }
      Unknown(spec.key).Report();
      (columns_.empty() ? prefix_ : columns_.back().suffix).append("%").append(spec.source);
    }
  }

  // For -O.
  Verdict SetNameFormat(std::string_view format) {
    for (const ColumnSpec& spec : SplitNameFormat(format)) {
      if (EqualsIgnoringCase(spec.key, "all")) {
        ShowEveryLetter();
        continue;
      }
      const Field<Row>* field = Find(spec.key);
      if (field == nullptr) return Unknown(spec.key);
      columns_.push_back({field, spec.shape, std::string(spec.suffix)});
    }
    return {};
  }

  // "P,-t": fields by name or letter, each perhaps after "+" or "-". Commas between letters are
  // optional.
  Verdict SetOrder(std::string_view order) {
    for (std::string_view item : SplitList(order)) {
      while (!item.empty()) {
        const bool descending = item.starts_with('-');
        if (descending || item.starts_with('+')) item.remove_prefix(1);
        const std::string_view key = Find(item) ? item : item.substr(0, 1);
        const Field<Row>* field = Find(key);
        if (field == nullptr) return Verdict::Error("Invalid sort specification: {}", key);
        order_.push_back({field, descending});
        item.remove_prefix(key.size());
      }
    }
    return {};
  }

  std::vector<const Field<Row>*> ShownFields() const {
    std::vector<const Field<Row>*> fields;
    for (const Column& column : columns_) fields.push_back(column.field);
    return fields;
  }

  // Whether every field that is shown or sorted by has the trait.
  bool UsesOnly(FieldTraits trait) const {
    const auto has_trait = [trait](const auto& use) { return (use.field->traits & trait) != 0; };
    return std::ranges::all_of(columns_, has_trait) && std::ranges::all_of(order_, has_trait);
  }

  // Formats the row, which is not needed afterwards. Rows that tie come by their `place`, and then
  // in the order of adding.
  void Add(const Row& row, uint32_t place, Sheet& sheet) const {
    AppendLine(&row, sheet.text);
    sheet.ends.push_back(sheet.text.size());
    sheet.places.push_back(place);
    sheet.keys.resize(order_.size());
    for (size_t key = 0; key < order_.size(); ++key) {
      const Field<Row>& field = *order_[key].field;
      if (field.number) {
        sheet.keys[key].numbers.push_back(field.number(row));
      } else {
        sheet.keys[key].texts.push_back(field.traits & kHostOrder ? HostOrderKey(field.text(row))
                                                                  : field.text(row));
      }
    }
  }

  // The sorted lines, each ended by a newline.
  void Write(const Sheet& sheet, bool with_header, void (*write)(std::string_view) = Print) const {
    if (std::string header; with_header) {
      AppendLine(nullptr, header);
      write(header);
    }
    for (const size_t index : SortedIndexes(sheet)) write(sheet.Line(index));
  }

  void Write(std::span<const Row> rows, bool with_header,
             void (*write)(std::string_view) = Print) const {
    Sheet sheet;
    for (const Row& row : rows) Add(row, 0, sheet);
    Write(sheet, with_header, write);
  }

 private:
  struct Column {
    const Field<Row>* field;
    CellShape shape;
    std::string suffix;
  };
  struct SortKey {
    const Field<Row>* field;
    bool descending;
  };

  const Field<Row>* Find(std::string_view key) const {
    const auto found = std::ranges::find_if(fields_, [key](const Field<Row>& field) {
      return key.size() == 1 ? field.letter == key.front()
                             : !key.empty() && EqualsIgnoringCase(field.name, key);
    });
    return found == fields_.end() ? nullptr : &*found;
  }

  Verdict Unknown(std::string_view key) const {
    return Verdict::Error("Invalid {} format specification: {}", subject_, key)
        .Hint("{} --helpformat lists the fields", ProgramName());
  }

  void ShowEveryLetter() {
    for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyz"
                                              "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
      if (const Field<Row>* field = Find({&letter, 1})) columns_.push_back({field, {}, "|"});
    }
    columns_.back().suffix.clear();
  }

  // The header, if there is no row.
  void AppendLine(const Row* row, std::string& lines) const {
    lines += prefix_;
    for (const Column& column : columns_) {
      const Field<Row>& field = *column.field;
      const std::string text = row ? field.Show(*row) : std::string(field.header);
      CellShape shape = column.shape;
      if (row && shape.right && (field.traits & kSpills) && !text.starts_with('(')) {
        shape.width = std::max(shape.width, text.size());
      }
      AppendCell(lines, text, shape);
      for (const char letter : column.suffix) lines += letter;
    }
    lines += '\n';
  }

  // One stable pass for each key, last key first.
  std::vector<size_t> SortedIndexes(const Sheet& sheet) const {
    std::vector<size_t> indexes(sheet.ends.size());
    std::iota(indexes.begin(), indexes.end(), 0);
    const auto sort_by = [&](const auto& values, auto less, bool descending) {
      const auto before = [&](size_t a, size_t b) {
        return descending ? less(values[b], values[a]) : less(values[a], values[b]);
      };
      if (!std::ranges::is_sorted(indexes, before)) std::ranges::stable_sort(indexes, before);
    };
    sort_by(sheet.places, std::less<>(), false);
    for (size_t key = sheet.keys.size(); key-- > 0;) {
      const auto [field, descending] = order_[key];
      if (field->number) {
        sort_by(sheet.keys[key].numbers, std::less<>(), descending);
      } else if (field->traits & kHostOrder) {
        sort_by(sheet.keys[key].texts, HostLess, descending);
      } else {
        sort_by(sheet.keys[key].texts, std::less<>(), descending);
      }
    }
    return indexes;
  }

  Fields fields_;
  std::string_view subject_;
  std::string prefix_;
  std::vector<Column> columns_;
  std::vector<SortKey> order_;
};

// Names, four to a line, as --helpformat prints them.
void PrintInColumns(std::span<const std::string> names);

template <typename Row>
Verdict PrintFieldNames(std::span<const Field<Row>> fields, bool letters) {
  std::vector<std::string> names;
  for (const Field<Row>& field : fields) {
    if (!letters && !field.name.empty()) names.emplace_back(field.name);
    if (letters && field.letter != 0)
      names.push_back(fmt::format("%{} {}", field.letter, field.name));
  }
  PrintInColumns(names);
  return Verdict::Exit(0);
}

}  // namespace sluice::cli
