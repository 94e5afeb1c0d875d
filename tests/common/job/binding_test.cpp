#include "common/job/binding.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice {
namespace {

std::string Shown(const std::vector<IndexSet>& list) {
  std::string text;
  for (const IndexSet& set : list) text += set.ToString() + ';';
  return text;
}

TEST(CpuBinding, ListsHaveRepeatsAndMayBeFollowedByWords) {
  const CpuBinding map = ParseCpuBinding("map_cpu:3*2,0x10,verbose").value_or(CpuBinding{});
  EXPECT_EQ(map.kind, CpuBinding::Kind::kMapCpu);
  EXPECT_TRUE(map.verbose);
  EXPECT_EQ(Shown(map.list), "3;3;16;");
  EXPECT_EQ(Shown(ParseCpuBinding("q,mask_cpu:0xF0,11").value_or(map).list), "4-7;0,4;");
  EXPECT_EQ(ParseCpuBinding("q").value_or(map).kind, CpuBinding::Kind::kDefault);
}

TEST(Binding, MalformedTextIsRefused) {
  for (const char* bad : {"sideways", "map_cpu", "map_cpu:", "map_cpu:x", "mask_cpu:0", "cores:1",
                          "cores,1", "map_cpu:1*0", "map_cpu:1*999999999"}) {
    EXPECT_FALSE(ParseCpuBinding(bad)) << bad;
  }
  for (const char* bad : {"single", "per_task:0", "single:1,2", "cores"}) {
    EXPECT_FALSE(ParseGpuBinding(bad)) << bad;
  }
}

TEST(Binding, AShortTextCannotStandForAHugeList) {
  const std::string mask = "mask_cpu:" + std::string(1000, '5');
  EXPECT_TRUE(ParseCpuBinding(mask + "*8"));
  EXPECT_FALSE(ParseCpuBinding(mask + "*60000"));
}

RC_GTEST_PROP(GpuBinding, AMaskNamesItsBits, ()) {
  const auto mask = *rc::gen::nonZero<uint64_t>();
  const auto binding = ParseGpuBinding(fmt::format("mask_gpu:{:x}", mask)).value_or(GpuBinding{});
  RC_ASSERT(binding.list.size() == 1U);
  for (uint32_t bit = 0; bit < 64; ++bit) {
    RC_ASSERT(binding.list[0].Contains(bit) == ((mask >> bit & 1U) != 0));
  }
}

}  // namespace
}  // namespace sluice
