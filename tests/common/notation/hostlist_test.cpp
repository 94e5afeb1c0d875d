#include "common/notation/hostlist.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

std::string Expanded(std::string_view hostlist) {
  const auto names = ExpandHostlist(hostlist);
  return names.ok() ? Join(*names, " ") : names.refusal().message();
}

std::string Folded(std::string_view names) { return FoldHostlist(*ExpandHostlist(names)); }

rc::Gen<std::string> HostName() {
  return rc::gen::apply(
      [](const std::string& prefix, int number, int width) {
        return width == 0 ? prefix : fmt::format("{}{:0{}}", prefix, number, width);
      },
      rc::gen::element<std::string>("n", "gpu-", "r1n"), rc::gen::inRange(0, 14),
      rc::gen::inRange(0, 4));
}

TEST(Hostlist, ExpandsInTheOrderWritten) {
  EXPECT_EQ(Expanded("gpu[08-10],login n[3,1,1]"), "gpu08 gpu09 gpu10 login n3 n1 n1");
  EXPECT_EQ(Expanded("r[1-2]-n[9-10].org"), "r1-n9.org r1-n10.org r2-n9.org r2-n10.org");
  EXPECT_EQ(Expanded(" ,\n"), "");
}

TEST(Hostlist, RefusesManyNamesThatAreLong) {
  const std::string stem(4000, 'n');
  std::string brackets;
  for (int i = 0; i < 100'000; ++i) brackets += "[1]";
  for (const std::string& text : {stem + "[1-1000000]", "[1-1000000]" + stem, brackets}) {
    const auto names = ExpandHostlist(text);
    ASSERT_FALSE(names.ok());
    EXPECT_TRUE(names.refusal().ToString().ends_with("it expands to over 134217728 bytes"));
  }
  EXPECT_EQ(ExpandHostlist("rack[1-1000]-compute-node[1-1000].example.org")->size(), 1'000'000);
}

TEST(Hostlist, RefusesBrokenBracketsAndHugeRanges) {
  for (const std::string text : {"n[3-1]", "n[1", "n1]", "n[]", "n[a-b]", "n[1,]", "n[[1]]",
                                 "n[0-99999999999]", "a[1-2000]b[1-2000]"}) {
    EXPECT_EQ(Expanded(text), "Invalid hostlist: " + text);
  }
}

TEST(Hostlist, FoldsNeighboursAndKeepsPadding) {
  EXPECT_EQ(Folded("n3,n1,n2,n2"), "n[3,1-2,2]");
  EXPECT_EQ(Folded("w-01,w-02,w-3,login,n099,n100"), "w-[01-02,3],login,n[099-100]");
  EXPECT_EQ(Folded("n5"), "n5");
}

TEST(Hostlist, OrdersNumbersByValue) {
  std::vector<std::string> names = {"n10", "m2", "n9", "n", "n09", "r10n1", "r2n10", "r2n9"};
  std::ranges::sort(names, HostLess);
  EXPECT_EQ(Join(names), "m2,n,n09,n9,n10,r2n9,r2n10,r10n1");
}

RC_GTEST_PROP(Hostlist, FoldingLosesNothing, ()) {
  const auto names = *rc::gen::container<std::vector<std::string>>(HostName());
  RC_ASSERT(*ExpandHostlist(FoldHostlist(names)) == names);
}

RC_GTEST_PROP(Hostlist, OrderIsTotal, ()) {
  const std::string a = *HostName();
  const std::string b = *HostName();
  const std::string c = *HostName();
  RC_ASSERT(HostLess(a, b) + HostLess(b, a) + (a == b) == 1);
  RC_ASSERT(!HostLess(a, b) || !HostLess(b, c) || HostLess(a, c));
}

}  // namespace
}  // namespace sluice
