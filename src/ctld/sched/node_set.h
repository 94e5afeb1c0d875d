#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <vector>

#include "ctld/sched/resources.h"

namespace sluice::sched {

// A set of nodes, one bit each. Sets that are combined must have been made with the same size.
class NodeSet {
 public:
  NodeSet() = default;
  explicit NodeSet(size_t size) : words_((size + kBits - 1) / kBits) {}

  bool Contains(NodeIndex node) const {
    return node / kBits < words_.size() && (words_[node / kBits] & Bit(node)) != 0;
  }
  void Add(NodeIndex node) { words_[node / kBits] |= Bit(node); }
  void Remove(NodeIndex node) { words_[node / kBits] &= ~Bit(node); }
  void Set(NodeIndex node, bool member) { member ? Add(node) : Remove(node); }

  bool empty() const {
    return std::ranges::all_of(words_, [](uint64_t word) { return word == 0; });
  }
  size_t size() const {
    size_t count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  NodeSet& operator&=(const NodeSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }
  NodeSet& operator|=(const NodeSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  NodeSet& operator-=(const NodeSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
    return *this;
  }
  friend NodeSet operator&(NodeSet a, const NodeSet& b) { return std::move(a &= b); }
  friend NodeSet operator|(NodeSet a, const NodeSet& b) { return std::move(a |= b); }
  friend NodeSet operator-(NodeSet a, const NodeSet& b) { return std::move(a -= b); }

  // The members in ascending order.
  class Iterator {
   public:
    Iterator(const std::vector<uint64_t>& words, size_t word)
        : words_(&words), word_(word), rest_(word < words.size() ? words[word] : 0) {
      SkipEmptyWords();
    }
    NodeIndex operator*() const { return word_ * kBits + std::countr_zero(rest_); }
    Iterator& operator++() {
      rest_ &= rest_ - 1;
      SkipEmptyWords();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    void SkipEmptyWords() {
      while (rest_ == 0 && word_ < words_->size()) {
        if (++word_ < words_->size()) rest_ = (*words_)[word_];
      }
    }

    const std::vector<uint64_t>* words_;
    size_t word_;
    uint64_t rest_;
  };
  Iterator begin() const { return {words_, 0}; }
  Iterator end() const { return {words_, words_.size()}; }

  auto operator<=>(const NodeSet&) const = default;

 private:
  static constexpr uint32_t kBits = 64;
  static constexpr uint64_t Bit(NodeIndex node) { return uint64_t{1} << (node % kBits); }

  std::vector<uint64_t> words_;
};

}  // namespace sluice::sched
