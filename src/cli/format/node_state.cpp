#include "cli/format/node_state.h"

#include <algorithm>
#include <set>
#include <vector>

#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using v1::Node;
using Condition = bool (*)(const Node&);

template <Node::State kState>
bool Is(const Node& node) {
  return node.state() == kState;
}
template <bool (Node::*kFlag)() const>
bool Has(const Node& node) {
  return (node.*kFlag)();
}
bool HasJobs(const Node& node) { return Is<Node::ALLOCATED>(node) || Is<Node::MIXED>(node); }
bool IsBusy(const Node& node) { return HasJobs(node) || node.completing(); }
bool IsReserved(const Node& node) { return !node.reservation().empty(); }
bool IsDraining(const Node& node) { return node.drain() && IsBusy(node); }
bool IsDrained(const Node& node) { return node.drain() && !IsBusy(node); }
bool Never(const Node&) { return false; }

struct StateWord {
  Condition holds;
  std::string_view compact;
  std::string_view full;
};

// The first that holds is shown.
constexpr StateWord kStateWords[] = {
    {Has<&Node::invalid_registration>, "inval", "inval"},
    {[](const Node& n) { return (n.reboot_requested() || n.reboot_issued()) && !IsBusy(n); },
     "boot", "reboot"},
    {IsDraining, "drng", "draining"},
    {IsDrained, "drain", "drained"},
    {[](const Node& n) { return n.maintenance() && !HasJobs(n) && !Is<Node::DOWN>(n); }, "maint",
     "maint"},
    {[](const Node& n) { return n.fail() && IsBusy(n); }, "failg", "failing"},
    {Has<&Node::fail>, "fail", "fail"},
    {Is<Node::DOWN>, "down", "down"},
    {Is<Node::ALLOCATED>, "alloc", "allocated"},
    {Has<&Node::completing>, "comp", "completing"},
    {Is<Node::MIXED>, "mix", "mixed"},
    {Is<Node::FUTURE>, "futr", "future"},
    {Is<Node::UNKNOWN>, "unk", "unknown"},
    {Has<&Node::not_responding>, "idle", "idle"},
    {IsReserved, "resv", "reserved"},
    {Has<&Node::planned>, "plnd", "planned"},
    {[](const Node&) { return true; }, "idle", "idle"},
};

struct NamedCondition {
  std::string_view name;
  Condition holds;
};

// In sinfo's order, lowest first.
constexpr NamedCondition kBaseStates[] = {
    {"UNKNOWN", Is<Node::UNKNOWN>},     {"DOWN", Is<Node::DOWN>},   {"IDLE", Is<Node::IDLE>},
    {"ALLOCATED", Is<Node::ALLOCATED>}, {"MIXED", Is<Node::MIXED>}, {"FUTURE", Is<Node::FUTURE>},
};

struct Flag {
  std::string_view name;
  Condition holds;
  int weight;  // A power of two; any flag outranks every base state.
};

constexpr Flag kFlags[] = {
    {"COMPLETING", Has<&Node::completing>, 32},
    {"DRAIN", Has<&Node::drain>, 16},
    {"DYNAMIC_NORM", Has<&Node::dynamic>, 8192},
    {"INVALID_REG", Has<&Node::invalid_registration>, 1024},
    {"FAIL", Has<&Node::fail>, 128},
    {"MAINTENANCE", Has<&Node::maintenance>, 256},
    {"REBOOT_REQUESTED", Has<&Node::reboot_requested>, 2048},
    {"REBOOT_ISSUED", Has<&Node::reboot_issued>, 4096},
    {"RESERVED", IsReserved, 8},
    {"NOT_RESPONDING", Has<&Node::not_responding>, 64},
    {"PLANNED", Has<&Node::planned>, 512},
};

// What a filter may name besides the base states and flags, or means otherwise.
constexpr NamedCondition kFilterWords[] = {
    {"ALLOCATED", HasJobs},
    {"DRAIN", Has<&Node::drain>},
    {"DRAINED", IsDrained},
    {"DRAINING", IsDraining},
    {"DRNG", IsDraining},
    {"FUTR", Is<Node::FUTURE>},
    {"NO_RESPOND", Has<&Node::not_responding>},
    {"PLND", Has<&Node::planned>},
    {"RESV", IsReserved},
    {"BLOCKED", Never},
    {"CLOUD", Never},
    {"NPC", Never},
    {"PERFCTRS", Never},
    {"POWER_DOWN", Never},
    {"POWERED_DOWN", Never},
    {"POWERING_DOWN", Never},
    {"POWERING_UP", Never},
};

const StateWord& WordFor(const Node& node) {
  return *std::ranges::find_if(kStateWords, [&](const StateWord& w) { return w.holds(node); });
}

std::string Marked(const Node& node, std::string_view word) {
  std::string text(word);
  if (word == "inval") return text;
  if (node.maintenance() && word != "maint") return text + '$';
  if (node.reboot_issued()) return text + '^';
  if (node.reboot_requested() && word != "boot" && word != "reboot") return text + '@';
  if (node.not_responding()) return text + '*';
  if (word.starts_with("alloc") && node.completing()) return text + '+';
  if (word.starts_with("mix") && node.planned()) return text + '-';
  return text;
}

// Any start of a name will do.
Condition FindCondition(std::string_view word) {
  const auto search = [word](const auto& table) -> Condition {
    for (const auto& entry : table) {
      if (!word.empty() && StartsWithIgnoringCase(entry.name, word)) return entry.holds;
    }
    return nullptr;
  };
  if (const Condition found = search(kFilterWords)) return found;
  if (const Condition found = search(kBaseStates)) return found;
  return search(kFlags);
}

}  // namespace

std::string CompactState(const Node& node) { return Marked(node, WordFor(node).compact); }

std::string LongState(const Node& node) { return Marked(node, WordFor(node).full); }

std::string CompleteState(const Node& node) {
  std::string text;
  for (const NamedCondition& base : kBaseStates) {
    if (base.holds(node)) text = base.name;
  }
  for (const Flag& flag : kFlags) {
    if (flag.holds(node)) text.append("+").append(flag.name);
  }
  return text;
}

int64_t StateRank(const Node& node) {
  int64_t rank = std::ranges::find_if(kBaseStates, [&](auto base) { return base.holds(node); }) -
                 std::begin(kBaseStates);
  for (const Flag& flag : kFlags) rank += flag.holds(node) ? flag.weight : 0;
  return rank;
}

bool IsOutOfService(const Node& node) {
  return Is<Node::DOWN>(node) || node.drain() || node.fail();
}

Result<NodeTest> ParseStateFilter(std::string_view list) {
  const bool needs_all = list.find('&') != std::string_view::npos;
  std::vector<std::pair<Condition, bool>> terms;
  for (const std::string_view word : SplitList(list, needs_all ? '&' : ',')) {
    if (EqualsIgnoringCase(word, "all")) return NodeTest([](const Node&) { return true; });
    const bool negated = word.starts_with('~') || word.starts_with('!');
    const Condition condition = FindCondition(word.substr(negated ? 1 : 0));
    if (condition == nullptr) {
      return Failure("Bad state string: \"{}\"", word).Hint("sinfo --helpstate lists the states");
    }
    terms.emplace_back(condition, !negated);
  }
  return NodeTest([terms, needs_all](const Node& node) {
    const auto met = [&](const auto& term) { return term.first(node) == term.second; };
    return needs_all || terms.empty() ? std::ranges::all_of(terms, met)
                                      : std::ranges::any_of(terms, met);
  });
}

std::vector<std::string> StateFilterWords() {
  std::set<std::string> words;
  for (const NamedCondition& word : kFilterWords) words.emplace(word.name);
  for (const NamedCondition& base : kBaseStates) words.emplace(base.name);
  for (const Flag& flag : kFlags) words.emplace(flag.name);
  return {words.begin(), words.end()};
}

}  // namespace sluice::cli
