#include "common/notation/hostlist.h"

#include <algorithm>
#include <cstdint>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSeparators = ", \t\r\n";
// Any number of this many digits fits in 64 bits.
constexpr size_t kMaxDigits = 18;

// Bounds all the bytes that an expansion writes, and so its memory and its time.
class Budget {
 public:
  Status Spend(size_t bytes) {
    if ((spent_ += bytes) > kMostBytes) return Failure("it expands to over {} bytes", kMostBytes);
    return {};
  }

 private:
  static constexpr size_t kMostBytes = size_t{128} << 20;
  size_t spent_ = 0;
};

// Numbers from `first` to `last`, padded with zeros to `width`.
struct NumberRange {
  uint64_t first;
  uint64_t last;
  size_t width;
};

std::optional<uint64_t> ParseDigits(std::string_view text) {
  return text.size() <= kMaxDigits ? ParseNumber<uint64_t>(text) : std::nullopt;
}

std::string Padded(uint64_t number, size_t width) { return fmt::format("{:0{}}", number, width); }

// Each of `stems` followed by each number of `ranges`, which is the text between two brackets.
Result<std::vector<std::string>> Multiply(const std::vector<std::string>& stems,
                                          std::string_view ranges, size_t room, Budget& budget) {
  std::vector<NumberRange> parsed;
  size_t count = 0;
  for (const std::string_view item : Split(ranges, ',')) {
    const auto [low, high] = SplitOnce(item, '-');
    const auto first = ParseDigits(low);
    const auto last = high ? ParseDigits(*high) : first;
    if (!first || !last || *first > *last) return Failure("'{}' is not an ascending range", item);
    count += *last - *first + 1;
    if (count > room / stems.size()) return Failure("it has over {} names", kMaxHostlistNames);
    parsed.push_back({*first, *last, low.size()});
  }
  std::vector<std::string> names;
  names.reserve(count * stems.size());
  for (const std::string& stem : stems) {
    for (const NumberRange& range : parsed) {
      for (uint64_t n = range.first; n <= range.last; ++n) {
        names.push_back(stem + Padded(n, range.width));
        RETURN_IF_REFUSED(budget.Spend(names.back().size()));
      }
    }
  }
  return names;
}

// Consumes one item, such as "rack[1-2]-n[1-4]", from the front of `rest`.
Result<std::vector<std::string>> ExpandItem(std::string_view& rest, size_t room, Budget& budget) {
  std::vector<std::string> names(1);
  while (!rest.empty() && kSeparators.find(rest.front()) == std::string_view::npos) {
    if (rest.front() == ']') return Failure("a ']' has no '['");
    if (rest.front() == '[') {
      const size_t close = rest.find(']');
      if (close == std::string_view::npos) return Failure("a '[' has no ']'");
      ASSIGN_OR_RETURN(names, Multiply(names, rest.substr(1, close - 1), room, budget));
      rest.remove_prefix(close + 1);
    } else {
      const std::string_view literal = rest.substr(0, rest.find_first_of("[], \t\r\n"));
      RETURN_IF_REFUSED(budget.Spend(names.size() * literal.size()));
      for (std::string& name : names) name += literal;
      rest.remove_prefix(literal.size());
    }
  }
  return names;
}

// A name and the number that it ends in, if any.
struct NumberedName {
  explicit NumberedName(std::string_view name) {
    const size_t start = name.find_last_not_of(kDigits) + 1;
    number = ParseDigits(name.substr(start));
    prefix = number ? name.substr(0, start) : name;
    digits = name.substr(prefix.size());
  }

  std::string_view prefix;
  std::string_view digits;
  std::optional<uint64_t> number;
};

// Consumes the leading names of `names` that share a pair of brackets, and appends them to `out`.
void FoldGroup(std::span<const std::string>& names, std::string& out) {
  const NumberedName head(names.front());
  std::vector<NumberRange> ranges;
  size_t count = 0;
  for (; head.number && count < names.size(); ++count) {
    const NumberedName name(names[count]);
    if (!name.number || name.prefix != head.prefix) break;
    if (!ranges.empty() && name.digits == Padded(ranges.back().last + 1, ranges.back().width)) {
      ++ranges.back().last;
    } else {
      ranges.push_back({*name.number, *name.number, name.digits.size()});
    }
  }
  if (count <= 1) {
    out += names.front();
    names = names.subspan(1);
    return;
  }
  out += head.prefix;
  char separator = '[';
  for (const NumberRange& range : ranges) {
    out += std::exchange(separator, ',') + Padded(range.first, range.width);
    if (range.last != range.first) out += '-' + Padded(range.last, range.width);
  }
  out += ']';
  names = names.subspan(count);
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Consumes a run of digits, and returns it without its leading zeros.
std::string_view TakeNumber(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

}  // namespace

Result<std::vector<std::string>> ExpandHostlist(std::string_view hostlist) {
  std::vector<std::string> names;
  Budget budget;
  std::string_view rest = hostlist;
  while (true) {
    rest.remove_prefix(std::min(rest.find_first_not_of(kSeparators), rest.size()));
    if (rest.empty()) return names;
    auto item =
        ExpandItem(rest, kMaxHostlistNames - std::min(names.size(), kMaxHostlistNames), budget);
    if (!item.ok()) {
      return Refusal(Error::kInvalidNodeName, fmt::format("Invalid hostlist: {}", hostlist))
          .Hint("{}", item.refusal().message());
    }
    std::ranges::move(*item, std::back_inserter(names));
  }
}

std::string FoldHostlist(std::span<const std::string> names) {
  std::string out;
  while (!names.empty()) {
    if (!out.empty()) out += ',';
    FoldGroup(names, out);
  }
  return out;
}

bool HostLess(std::string_view a, std::string_view b) {
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (IsDigit(left.front()) && IsDigit(right.front())) {
      const std::string_view x = TakeNumber(left);
      const std::string_view y = TakeNumber(right);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (left.front() != right.front()) {
      return left < right;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  // Names that differ only in padding still need an order.
  return left.empty() && right.empty() ? a < b : left.empty();
}

}  // namespace sluice
