#include "common/notation/index_set.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

namespace sluice {
namespace {

using Model = std::set<uint32_t>;

Model SmallSet() { return *rc::gen::container<Model>(rc::gen::inRange(0U, 200U)); }

IndexSet SetOf(const Model& model) {
  IndexSet set;
  for (const uint32_t index : model) set.Add(index);
  return set;
}

TEST(IndexSet, ReadsRangesAndStepsInAnyOrder) {
  EXPECT_EQ(IndexSet::Parse("20-22,1-10:3,15,9,8")->ToString(), "1,4,7-10,15,20-22");
  EXPECT_EQ(IndexSet::Parse("[0-999999]")->size(), 1'000'000U);
  EXPECT_TRUE(IndexSet::Parse("")->empty());
}

TEST(IndexSet, RefusesWhatIsNotAnIndex) {
  for (const char* text : {"5-1", "1-4:0", "one", "1,,2", "-1", "3:2", "1-51", "[1"}) {
    EXPECT_FALSE(IndexSet::Parse(text, 50)) << text;
  }
}

TEST(IndexSet, ReachesTheLargestIndex) {
  IndexSet set = *IndexSet::Parse("4294967290-4294967295:5,4294967294", UINT32_MAX);
  EXPECT_EQ(set.ToString(), "4294967290,4294967294-4294967295");
  set.Remove(*IndexSet::Parse("4294967295", UINT32_MAX));
  EXPECT_EQ(set.last(), UINT32_MAX - 1);
}

RC_GTEST_PROP(IndexSet, SingleChangesMatchAPlainSet, ()) {
  Model model;
  IndexSet set;
  for (const uint32_t step :
       *rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(0U, 60U))) {
    const uint32_t index = step / 3;
    if (step % 3 == 0) {
      model.erase(index);
      set.Remove(index);
    } else {
      model.insert(index);
      set.Add(index);
    }
    RC_ASSERT(set.Contains(index) == model.contains(index));
  }
  RC_ASSERT(set.ToVector() == std::vector<uint32_t>(model.begin(), model.end()));
  RC_ASSERT(*IndexSet::Parse(set.ToString()) == set);
}

RC_GTEST_PROP(IndexSet, WholeSetOperationsMatchAPlainSet, ()) {
  const Model a = SmallSet();
  const Model b = SmallSet();
  Model both;
  Model only_a;
  Model either = b;
  for (const uint32_t index : a) {
    (b.contains(index) ? both : only_a).insert(index);
    either.insert(index);
  }
  RC_ASSERT(SetOf(a).Intersection(SetOf(b)) == SetOf(both));
  IndexSet set = SetOf(a);
  set.Remove(SetOf(b));
  RC_ASSERT(set == SetOf(only_a));
  set.Add(SetOf(b));
  RC_ASSERT(set == SetOf(either));
}

}  // namespace
}  // namespace sluice
