#include "noded/mpi/pmi_wire.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::mpi {
namespace {

constexpr size_t kMaxMessage = 64 << 10;
constexpr size_t kLengthField = 6;

void AddPair(std::string_view text, PmiMessage& message) {
  const auto [key, value] = SplitOnce(text, '=');
  if (value) message.pairs.emplace_back(key, *value);
}

Taken TakeLine(std::string& buffer, PmiMessage& message) {
  const size_t end = buffer.find('\n');
  if (end == std::string::npos)
    return buffer.size() > kMaxMessage ? Taken::kMalformed : Taken::kIncomplete;
  for (std::string_view rest = std::string_view(buffer).substr(0, end); !rest.empty();) {
    const size_t length =
        rest.starts_with("value=") ? rest.size() : std::min(rest.find(' '), rest.size());
    AddPair(rest.substr(0, length), message);
    rest.remove_prefix(std::min(length + 1, rest.size()));
  }
  // The lines of a spawn request end in one without a value.
  if (buffer.starts_with("endcmd")) message.pairs = {{"cmd", "endcmd"}};
  buffer.erase(0, end + 1);
  return Taken::kMessage;
}

Taken TakeCounted(std::string& buffer, PmiMessage& message) {
  if (buffer.size() < kLengthField) return Taken::kIncomplete;
  const auto length = ParseNumber<size_t>(Trim(std::string_view(buffer).substr(0, kLengthField)));
  if (!length || *length > kMaxMessage) return Taken::kMalformed;
  const size_t end = kLengthField + *length;
  if (buffer.size() < end) return Taken::kIncomplete;
  std::string pair;
  for (size_t i = kLengthField; i < end; ++i) {
    if (buffer[i] != ';') {
      pair += buffer[i];
    } else if (i + 1 < end && buffer[i + 1] == ';') {
      pair += buffer[++i];
    } else {
      AddPair(std::exchange(pair, {}), message);
    }
  }
  AddPair(pair, message);
  buffer.erase(0, end);
  return Taken::kMessage;
}

// The length of the shortest beginning that, repeated, gives all of it.
size_t PeriodOf(std::span<const uint32_t> items) {
  // For each beginning, the longest shorter one that it also ends in.
  std::vector<size_t> border(items.size());
  for (size_t i = 1, length = 0; i < items.size(); border[i++] = length) {
    while (length > 0 && items[i] != items[length]) length = border[length - 1];
    if (items[i] == items[length]) ++length;
  }
  return items.empty() ? 0 : items.size() - border.back();
}

}  // namespace

const std::string& PmiMessage::operator[](std::string_view key) const {
  static const std::string kAbsent;
  const auto found = std::ranges::find_if(pairs, [&](const auto& p) { return p.first == key; });
  return found == pairs.end() ? kAbsent : found->second;
}

Taken TakePmiMessage(PmiVersion version, std::string& buffer, PmiMessage& message) {
  message.pairs.clear();
  return version == PmiVersion::kOne ? TakeLine(buffer, message) : TakeCounted(buffer, message);
}

std::string FormatPmiMessage(PmiVersion version, const PmiMessage& message) {
  std::string text;
  for (const auto& [key, value] : message.pairs) {
    if (version == PmiVersion::kOne) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, value);
    } else {
      text += fmt::format("{}={};", key, Join(Split(value, ';'), ";;"));
    }
  }
  return version == PmiVersion::kOne ? text + '\n'
                                     : fmt::format("{:<{}}{}", text.size(), kLengthField, text);
}

// Each block is a first host, a count of hosts, and the tasks on each. A reader goes through the
// blocks again until it has all the ranks.
std::string ProcessMapping(std::span<const uint32_t> hosts) {
  const std::span<const uint32_t> round = hosts.first(PeriodOf(hosts));
  const auto run_at = [&](size_t first) {
    size_t end = first;
    while (end < round.size() && round[end] == round[first]) ++end;
    return end - first;
  };
  std::string text = "(vector";
  if (round.size() == 1) return fmt::format("{},({},1,{}))", text, round.front(), hosts.size());
  for (size_t next = 0; next < round.size();) {
    const uint32_t host = round[next];
    const size_t tasks = run_at(next);
    uint32_t count = 0;
    for (; next < round.size() && round[next] == host + count && run_at(next) == tasks; ++count)
      next += tasks;
    text += fmt::format(",({},{},{})", host, count, tasks);
  }
  return text + ")";
}

}  // namespace sluice::mpi
