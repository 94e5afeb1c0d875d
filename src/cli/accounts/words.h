// The words of a sacctmgr command.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/accounts/ledger.h"
#include "cli/options/option_table.h"

namespace sluice::cli::accounts {

// As bits, so that a table can say which of them a word goes with.
enum Entity : uint16_t {
  kAccount = 1 << 0,
  kAssociation = 1 << 1,
  kCluster = 1 << 2,
  kCoordinator = 1 << 3,
  kEvent = 1 << 4,
  kJob = 1 << 5,
  kQos = 1 << 6,
  kReservation = 1 << 7,
  kTransaction = 1 << 8,
  kTres = 1 << 9,
  kUser = 1 << 10,
  kWckey = 1 << 11,
};
using Entities = uint16_t;
inline constexpr Entities kAnyEntity = UINT16_MAX;
// Those that have associations of their own.
inline constexpr Entities kHolders = kAccount | kCluster | kUser;

// The names of something, which may be in any case and shortened to `shortest` letters.
struct Spelling {
  std::string_view names;  // "MaxTRESPerJob|MaxTRES"
  size_t shortest = 1;

  std::string_view first() const { return names.substr(0, names.find('|')); }
  bool Is(std::string_view word) const;
  bool Allows(std::string_view word) const;
};

// The row for `entity` whose `spelling` is `word`, or else the first that allows it, or null.
template <typename Rows>
auto FindSpelled(const Rows& rows, std::string_view word, Entities entity = kAnyEntity) {
  const std::remove_reference_t<decltype(*std::begin(rows))>* shortened = nullptr;
  for (const auto& row : rows) {
    if constexpr (requires { row.entities; }) {
      if ((row.entities & entity) == 0) continue;
    }
    if (row.spelling.Is(word)) return &row;
    if (shortened == nullptr && row.spelling.Allows(word)) shortened = &row;
  }
  return shortened;
}

// "Key=value", "Key+=value", "Key-=value", or a word by itself, which is both key and value.
struct Term {
  std::string word;
  std::string key;
  std::string sign;
  std::string value;
  bool bare = false;
};

// Takes away quotes that enclose the value.
Term ReadTerm(const std::string& word);

// The words of `modify`: those after "set", and those before it or after "where".
struct Clauses {
  std::vector<Term> where;
  std::vector<Term> set;
};
Clauses ReadClauses(Words words);

// The items between commas, each without the quotes that enclose it, and each once.
Names Items(std::string_view list);

template <typename List>
bool Contains(const List& list, const std::string& name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

// For the repeated fields of records.
template <typename List, typename Item>
void Erase(List& list, const Item& item) {
  list.erase(std::remove(list.begin(), list.end(), item), list.end());
}

// In order, each once, with commas between them.
std::string SortedList(Names names);
std::string SortedList(const google::protobuf::RepeatedPtrField<std::string>& names);

}  // namespace sluice::cli::accounts
