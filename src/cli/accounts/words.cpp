#include "cli/accounts/words.h"

#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

std::string_view Unquoted(std::string_view text) {
  const bool enclosed = text.size() >= 2 && (text.front() == '"' || text.front() == '\'') &&
                        text.find(text.front(), 1) == text.size() - 1;
  return enclosed ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

bool Spelling::Is(std::string_view word) const {
  return std::ranges::any_of(
      Split(names, '|'), [word](std::string_view name) { return EqualsIgnoringCase(name, word); });
}

bool Spelling::Allows(std::string_view word) const {
  return std::ranges::any_of(Split(names, '|'), [&](std::string_view name) {
    return word.size() >= std::min(shortest, name.size()) && StartsWithIgnoringCase(name, word);
  });
}

Term ReadTerm(const std::string& word) {
  const auto [key, value] = SplitOnce(word, '=');
  Term term{.word = word,
            .key = std::string(key),
            .value = std::string(Unquoted(value.value_or(word))),
            .bare = !value};
  if (value && (key.ends_with('+') || key.ends_with('-'))) {
    term.sign = key.back();
    term.key.pop_back();
  }
  return term;
}

Clauses ReadClauses(Words words) {
  Clauses clauses;
  std::vector<Term>* clause = &clauses.where;
  for (const std::string& word : words) {
    if (EqualsIgnoringCase(word, "where")) {
      clause = &clauses.where;
    } else if (EqualsIgnoringCase(word, "set")) {
      clause = &clauses.set;
    } else {
      clause->push_back(ReadTerm(word));
    }
  }
  return clauses;
}

Names Items(std::string_view list) {
  Names items;
  std::set<std::string_view> seen;
  for (std::string_view item : SplitList(list)) {
    item = Unquoted(item);
    if (!item.empty() && seen.insert(item).second) items.emplace_back(item);
  }
  return items;
}

std::string SortedList(Names names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return Join(names);
}

std::string SortedList(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return SortedList(Names(names.begin(), names.end()));
}

}  // namespace sluice::cli::accounts
