#include "ctld/core/constraint.h"

#include "common/base/strings.h"

namespace sluice::core {
namespace {

constexpr int kMaxNesting = 32;
constexpr size_t kMaxChoices = 64;

class Parser {
 public:
  Parser(const Inventory& inventory, std::string_view text)
      : inventory_(inventory), text_(text), rest_(text) {}

  Result<std::vector<NodeChoice>> Parse() {
    ASSIGN_OR_RETURN(const NodeSet eligible, Expression(0));
    if (!rest_.empty()) return Malformed();
    if (options_.empty()) options_.push_back(inventory_.all);
    std::vector<NodeChoice> choices;
    for (const NodeSet& option : options_) choices.push_back({eligible & option, quotas_});
    return choices;
  }

 private:
  bool Accept(char symbol) {
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view Word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of("&,|()[]*"));
    rest_.remove_prefix(word.size());
    return Trim(word);
  }

  Refusal Malformed() const {
    return Refusal(Error::kInvalidFeature)
        .Hint("cannot read \"{:.200}\" from character {} on", text_,
              text_.size() - rest_.size() + 1);
  }

  Result<NodeSet> Expression(int depth) {
    ASSIGN_OR_RETURN(NodeSet nodes, Term(depth));
    while (true) {
      const bool either = Accept('|');
      if (!either && !Accept('&') && !Accept(',')) return nodes;
      ASSIGN_OR_RETURN(const NodeSet other, Term(depth));
      nodes = either ? nodes | other : nodes & other;
    }
  }

  // A count or a bracket rules out no node by itself.
  Result<NodeSet> Term(int depth) {
    if (depth == 0 && Accept('[')) {
      RETURN_IF_REFUSED(Bracket());
      return inventory_.all;
    }
    ASSIGN_OR_RETURN(NodeSet nodes, Operand(depth));
    if (depth > 0 || !Accept('*')) return nodes;
    RETURN_IF_REFUSED(Count(std::move(nodes)));
    return inventory_.all;
  }

  Result<NodeSet> Operand(int depth) {
    if (Accept('(')) {
      if (depth == kMaxNesting)
        return Refusal(Error::kInvalidFeature).Hint("parentheses nest {} deep at most", depth);
      ASSIGN_OR_RETURN(NodeSet nodes, Expression(depth + 1));
      if (!Accept(')')) return Malformed();
      return nodes;
    }
    const std::string_view name = Word();
    if (name.empty()) return Malformed();
    if (const auto found = inventory_.features.find(name); found != inventory_.features.end()) {
      return found->second;
    }
    return Refusal(Error::kInvalidFeature)
        .Hint("no node has the feature \"{}\"; `sinfo -o %f` lists them", name);
  }

  Status Count(NodeSet nodes) {
    const std::optional<uint32_t> count = ParseNumber<uint32_t>(Word());
    if (!count || *count == 0) return Malformed();
    quotas_.push_back({std::move(nodes), *count});
    return {};
  }

  Status Bracket() {
    if (std::exchange(seen_bracket_, true)) return Malformed();
    for (bool joined = false;;) {
      ASSIGN_OR_RETURN(NodeSet nodes, Operand(0));
      if (Accept('*')) {
        RETURN_IF_REFUSED(Count(std::move(nodes)));
      } else if (joined && !options_.empty()) {
        options_.back() &= nodes;
      } else {
        options_.push_back(std::move(nodes));
      }
      if (Accept(']')) return {};
      joined = Accept('&') || Accept(',');
      if (!joined && !Accept('|')) return Malformed();
      if (options_.size() == kMaxChoices)
        return Refusal(Error::kInvalidFeature)
            .Hint("at most {} alternatives fit in []", kMaxChoices);
    }
  }

  const Inventory& inventory_;
  std::string_view text_;
  std::string_view rest_;
  bool seen_bracket_ = false;
  std::vector<NodeSet> options_;
  std::vector<sched::Quota> quotas_;
};

}  // namespace

Result<std::vector<NodeChoice>> ParseConstraint(const Inventory& inventory, std::string_view text) {
  if (text.empty()) return std::vector<NodeChoice>{{inventory.all}};
  return Parser(inventory, text).Parse();
}

}  // namespace sluice::core
