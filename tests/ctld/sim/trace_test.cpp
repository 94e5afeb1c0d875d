#include "ctld/sim/trace.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include "common/config/conf_reader.h"
#include "tests/common/scratch_folder.h"

namespace sluice::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kSwf =
    "; MaxProcs: 16\n"
    "2 50 0 10.4 3 -1 -1 -1 -1 -1 1 8 1 -1 -1 -1 -1 -1\n"
    "\n"
    "1  20\t5 100 8 -1 -1 4 601 -1 1 7 1 -1 -1 -1 -1 -1\n";

// Each job as "SUBMIT RUN LIMIT CPUS NODES GPUS MEMORY USER PARTITION", then the skips.
std::vector<std::string> InWords(const Result<Trace>& trace) {
  if (!trace.ok()) return {trace.refusal().ToString()};
  std::vector<std::string> words;
  for (const TraceJob& job : trace->jobs) {
    words.push_back(fmt::format("{} {} {} {} {} {} {} {} {}",
                                (job.submit - trace->jobs.front().submit).count(),
                                job.run_time.count(), job.time_limit.value_or(0), job.cpus,
                                job.nodes, job.gpus, job.memory, job.user, job.partition));
  }
  for (const std::string& line : trace->skips.InWords()) words.push_back(line);
  return words;
}

TEST(Swf, TakesWhatWasRequestedOrElseWhatWasUsed) {
  const Result<Trace> trace = ParseTrace(kSwf);
  ASSERT_THAT(InWords(trace), ElementsAre("0 100 11 4 0 0 0 7 ", "30 10 1 3 0 0 0 8 "));
  EXPECT_EQ(trace->cpus, 16);
}

TEST(Swf, ReadsTheSameHoweverItWasSaved) {
  const std::string clean(kSwf);
  std::string windows = clean;
  std::string mac = clean;
  conf::ReplaceAll(windows, "\n", "\r\n");
  conf::ReplaceAll(mac, "\n", "\r");
  for (const std::string& text :
       {windows, mac, "\xEF\xBB\xBF" + clean, clean.substr(0, clean.size() - 1)}) {
    EXPECT_EQ(InWords(ParseTrace(text)), InWords(ParseTrace(clean)));
  }
}

TEST(Swf, CountsWhatItSkipsByTheReason) {
  EXPECT_THAT(InWords(ParseTrace("1 0 0 0 1 -1 -1 1 60 -1 1 1\n"
                                 "2 0 0 -1 1 -1 -1 1 60 -1 5 1\n"
                                 "3 0 0 5 -1 -1 -1 0 60 -1 1 1\n"
                                 "4 1e30 0 5 1 -1 -1 1 60 -1 1 1\n"
                                 "5 0 0 nan 1 -1 -1 1 60 -1 1 1\n"
                                 "6 0 0 5 1 -1")),
              ElementsAre("0 0 1 1 0 0 0 1 ", "1 skipped, on line 4: a number is out of range",
                          "1 skipped, on line 3: no CPUs", "1 skipped, on line 2: no run time",
                          "2 skipped, the first on line 5: not a row of numbers"));
}

TEST(Sacct, ReadsJobsAndPassesOverSteps) {
  EXPECT_THAT(
      InWords(ParseTrace(
          "JobID|JobName|User|Partition|Submit|Eligible|Start|End|Timelimit|AllocTRES\n"
          "7|a|b|ann|gpu|2024-01-01T00:00:00|2024-01-01T00:00:00|2024-01-01T01:00:00|"
          "2024-01-02T01:00:05|2-00:00:00|cpu=8,gres/gpu=2,mem=1.50G,node=2\n"
          "7.batch|batch|||2024-01-01T01:00:00|||2024-01-02T01:00:05||cpu=4\n"
          "8_1|x|bo|cpu|2024-01-01T00:00:00|2024-01-01T00:01:00|2024-01-01T01:00:00|"
          "2024-01-01T01:00:30|Partition_Limit|cpu=1,mem=100M,node=1\n"
          "9|x|bo|cpu|2024-01-01T00:00:00|Unknown|None|2024-01-01T00:00:09|10:00|\n"
          "10|x|bo|cpu|2024-01-01T00:00:00|Unknown|2024-01-01T00:00:09|Unknown|10:00|cpu=1\n"
          "11|x|bo|cpu|01/02/2024|Unknown|2024-01-01T00:00:09|2024-01-01T00:00:19|10:00|cpu=1\n")),
      ElementsAre("0 86405 2880 8 2 2 1536 ann gpu", "60 30 0 1 1 0 100 bo cpu",
                  "1 skipped, on line 7: Submit cannot be read",
                  "1 skipped, on line 6: the job had not ended",
                  "1 skipped, on line 5: the job never started"));
}

TEST(Sacct, ReadsRawColumnsAndJoinedOutputs) {
  const std::string header = "jobidraw|submit|elapsedraw|timelimitraw|ncpus|nnodes|reqmem|\r\n";
  EXPECT_THAT(InWords(ParseTrace(header + "1|1700000000|90|5|4|2|100Mc|\r\n" + header +
                                 "1|1700000000|90|5|4|2|100Mc|\r\n"
                                 "2|1700000007|10|1|4|2|1Gn|")),
              ElementsAre("0 90 5 4 2 0 400  ", "7 10 1 4 2 0 2048  ",
                          "1 skipped, on line 4: the job is listed twice"));
}

TEST(Sacct, TakesOtherDelimiters) {
  for (const char* delimiter : {"\t", ";", ","}) {
    std::string text = "User|\"Submit\"|Elapsed|NCPUS|ReqMem\r\n|1700000000|00:01:30|\"4\"|\r\n";
    conf::ReplaceAll(text, "|", delimiter);
    EXPECT_THAT(InWords(ParseTrace(text)), ElementsAre("0 90 2 4 0 0 0  ")) << delimiter;
  }
}

TEST(Traces, SayWhyTheyCannotBeUsed) {
  const auto why = [](std::string_view text) { return InWords(ParseTrace(text)).front(); };
  EXPECT_THAT(why(""), HasSubstr("no job to replay"));
  EXPECT_THAT(why("hello\n"), HasSubstr("on line 1: not a row of numbers"));
  EXPECT_THAT(why("JobID|AllocCPUS|State\n1|1|COMPLETED\n"),
              HasSubstr("no column Submit or Elapsed"));
  EXPECT_THAT(why("1|2024-01-01T00:00:00|1\n"), HasSubstr("no header"));
  EXPECT_THAT(why({"1\0 \0", 4}), HasSubstr("not plain text"));
}

TEST(Traces, MayBeGzippedButNotCutShort) {
  const ScratchFolder folder;
  const std::string path = folder / "trace";
  EXPECT_THAT(InWords(ReadTrace(path)).front(), HasSubstr("No such file"));
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, kSwf.data(), kSwf.size());
  gzclose(file);
  EXPECT_EQ(InWords(ReadTrace(path)), InWords(ParseTrace(kSwf)));

  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 12);
  EXPECT_THAT(InWords(ReadTrace(path)).front(), HasSubstr("cut short"));
}

}  // namespace
}  // namespace sluice::sim
