#include "cli/options/batch_script.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Reading : Directives {
  std::string error;
};

Reading Read(std::string text) {
  Reading reading;
  Verdict verdict = CleanScript(text);
  if (verdict.ok()) verdict = ReadDirectives(text, "job.sh", true, reading);
  reading.error = verdict.Text();
  return reading;
}

TEST(Directives, AreSplitAsAShellWouldAndEndAtTheFirstCommand) {
  const Reading reading = Read(
      "#!/bin/sh\n\n# note\n#SBATCH -J 'a #1' --comment=\"it's\"\t-t5 # why\n##SBATCH -H\n"
      "set -e\n#SBATCH -t 9\n");
  EXPECT_THAT(reading.words, ElementsAre("-J", "a #1", "--comment=it's", "-t5"));
  EXPECT_THAT(reading.warnings, ElementsAre(HasSubstr("line 7")));
}

TEST(Directives, MisspeltOrIndentedOnesDrawAWarning) {
  const Reading reading =
      Read("#!/bin/sh\n#SBTACH -t 5\n  #SBATCH -t 6\n#sbatch -t 7\n#BATCH job\n");
  EXPECT_TRUE(reading.words.empty());
  EXPECT_THAT(reading.warnings,
              ElementsAre(HasSubstr("line 2"), HasSubstr("line 3"), HasSubstr("line 4")));
}

TEST(Directives, ReadTheSameFromWindowsAndTheWeb) {
  EXPECT_THAT(Read("\uFEFF#!/bin/sh\r\n#SBATCH\u00A0-t\u00A05\r\n").words, ElementsAre("-t", "5"));
}

TEST(Script, HasItsLineEndsJudgedByTheFirstLine) {
  const auto cleaned = [](std::string text) { return CleanScript(text).ok() ? text : ""; };
  EXPECT_EQ(cleaned("#!/bin/sh\r#SBATCH -t 5\rtrue\r"), "#!/bin/sh\n#SBATCH -t 5\ntrue\n");
  EXPECT_EQ(cleaned("#!/bin/sh\r\nprintf 'a\rb'\r\n"), "#!/bin/sh\nprintf 'a\rb'\n");
  EXPECT_EQ(cleaned("#!/bin/sh\necho a\r\n"), "#!/bin/sh\necho a\r\n");
}

TEST(Directives, TypographyIsRefusedWithTheCorrectedLine) {
  EXPECT_THAT(Read("#!/bin/sh\n#SBATCH \u2013time=5 \u2013J \u201Ca b\u201D\n").error,
              HasSubstr("#SBATCH --time=5 -J \"a b\""));
  EXPECT_EQ(Read("#!/bin/sh\n#SBATCH -J bob\u2019s\u2013run # \u201Cok\u201D\n").error, "");
}

TEST(Directives, OfOtherBatchSystemsAreTranslated) {
  const Reading reading =
      Read("#!/bin/sh\n#PBS -N old -l nodes=2:ppn=4,walltime=1:30:00 -j oe\n#BSUB -W 2:00\n");
  EXPECT_THAT(reading.words, ElementsAre("--job-name=old", "--nodes=2", "--ntasks-per-node=4",
                                         "--time=1:30:00", "--time=2:00:00"));
  EXPECT_THAT(reading.warnings, ElementsAre(HasSubstr("#PBS -j")));
}

TEST(Script, MustBeAProgram) {
  EXPECT_THAT(Read("").error, HasSubstr("is empty"));
  EXPECT_THAT(Read("\n#!/bin/sh\n").error, HasSubstr("does not look like a batch script"));
  EXPECT_THAT(Read(std::string("#!/bin/sh\n") + '\0').error, HasSubstr("NULL character"));
  EXPECT_THAT(Read("#!/bin/sh\n#SBATCH -J \"open\n").error, HasSubstr("line 2: Unmatched `\"`"));
}

RC_GTEST_PROP(Directives, EscapedWordsReadBack, ()) {
  const auto words = *rc::gen::container<std::vector<std::string>>(rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-=# \t'\"\\$")))));
  std::string script = "#!/bin/sh\n#SBATCH";
  for (const std::string& word : words) {
    script += ' ';
    for (const char c : word) script.append({'\\', c});
  }
  RC_ASSERT(Read(script).words == words);
}

}  // namespace
}  // namespace sluice::cli
