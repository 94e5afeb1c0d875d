#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <deque>

#include "common/base/strings.h"
#include "noded/mpi/pmi_wire.h"
#include "noded/mpi/server.h"

namespace sluice::mpi {
namespace {

using testing::HasSubstr;

// A server for each part, with the relays that srun would carry between them.
class World {
 public:
  explicit World(const std::vector<std::vector<uint32_t>>& parts) {
    node::MpiWorld world;
    world.set_name("7.0");
    for (const std::vector<uint32_t>& ranks : parts) {
      node::MpiWorld::Part& part = *world.add_parts();
      part.set_node(fmt::format("n{}", world.parts_size()));
      part.mutable_ranks()->Assign(ranks.begin(), ranks.end());
    }
    for (uint32_t part = 0; part < parts.size(); ++part) {
      Mesh& mesh = meshes_.emplace_back(world, part, [this, part](const auto& message) {
        in_flight_.emplace_back(part, message);
      });
      servers_.push_back(MakePmiServer(mesh, [this, &mesh](size_t task, const std::string& bytes) {
        heard_[mesh.own().ranks(static_cast<int>(task))] += bytes;
      }));
    }
  }

  // Gives what the task has been sent since it was last asked.
  std::string Say(uint32_t rank, std::string_view bytes) {
    const uint32_t part = meshes_.front().parts_of_ranks()[rank];
    const auto& ranks = meshes_[part].own().ranks();
    if (!servers_[part]->Receive(std::ranges::find(ranks, rank) - ranks.begin(), bytes))
      return "refused";
    for (; !in_flight_.empty(); in_flight_.pop_front()) Carry(in_flight_.front());
    return Heard(rank);
  }

  std::string SayTwo(uint32_t rank, std::string_view text) {
    return Say(rank, fmt::format("{:<6}{}", text.size(), text));
  }

  std::string Heard(uint32_t rank) { return std::exchange(heard_[rank], {}); }
  std::optional<int> aborted() const { return aborted_; }

 private:
  void Carry(const std::pair<uint32_t, node::FromMpiServer>& sent) {
    const auto& [from, message] = sent;
    if (message.has_abort()) aborted_ = message.abort();
    for (Mesh& mesh : meshes_) {
      const node::Relay& relay = message.relay();
      if (message.has_relay() &&
          (relay.has_to_part() ? relay.to_part() == mesh.part() : from != mesh.part())) {
        mesh.Receive(relay);
      }
    }
  }

  std::deque<Mesh> meshes_;
  std::vector<std::unique_ptr<Server>> servers_;
  std::deque<std::pair<uint32_t, node::FromMpiServer>> in_flight_;
  std::map<uint32_t, std::string> heard_;
  std::optional<int> aborted_;
};

TEST(Pmi, ABarrierHoldsEveryTaskAndThenSharesWhatWasPut) {
  World world({{0, 2}, {1}});
  EXPECT_EQ(world.Say(1, "cmd=get_universe_size\n"), "cmd=universe_size rc=0 size=3\n");
  world.Say(1, "cmd=put kvsname=7.0 key=card value=a b;c\n");
  EXPECT_THAT(world.Say(0, "cmd=get kvsname=7.0 key=card\n"), HasSubstr("rc=-1"));
  EXPECT_EQ(world.Say(0, "cmd=barrier_in\n"), "");
  EXPECT_EQ(world.Say(1, "cmd=barrier_in\n"), "");
  EXPECT_EQ(world.Say(2, "cmd=barrier_in\n"), "cmd=barrier_out rc=0\n");
  EXPECT_EQ(world.Heard(0), "cmd=barrier_out rc=0\n");
  EXPECT_EQ(world.Heard(1), "cmd=barrier_out rc=0\n");
  EXPECT_EQ(world.Say(0, "cmd=get kvsname=7.0 key=card\n"),
            "cmd=get_result rc=0 msg=success value=a b;c\n");
}

TEST(Pmi, VersionTwoFollowsTheFirstLine) {
  World world({{0, 1}, {2, 3}});
  for (uint32_t rank = 0; rank < 4; ++rank)
    EXPECT_THAT(world.Say(rank, "cmd=init pmi_version=2 pmi_subversion=0\n"), HasSubstr("rc=0"));
  EXPECT_THAT(
      world.SayTwo(3, "cmd=fullinit;thrid=9;"),
      testing::AllOf(HasSubstr("cmd=fullinit-response;thrid=9;"), HasSubstr("rank=3;size=4;")));
  EXPECT_THAT(world.SayTwo(0, "cmd=info-getjobattr;key=PMI_process_mapping;"),
              HasSubstr("found=TRUE;value=(vector,(0,2,2));"));

  EXPECT_EQ(world.SayTwo(1, "cmd=info-getnodeattr;key=shm;wait=TRUE;"), "");
  world.SayTwo(0, "cmd=info-putnodeattr;key=shm;value=a;;b;");
  EXPECT_THAT(world.Heard(1), HasSubstr("value=a;;b;"));
  EXPECT_THAT(world.SayTwo(2, "cmd=info-getnodeattr;key=shm;wait=FALSE;"),
              HasSubstr("found=FALSE"));
  EXPECT_THAT(world.SayTwo(2, "cmd=job-connect;jobid=1;"), HasSubstr("rc=-1"));
}

TEST(Pmi, APublishedNameIsFoundFromAnotherNode) {
  World world({{0}, {1}, {2}});
  EXPECT_THAT(world.Say(1, "cmd=publish_name service=ocean port=p1\n"), HasSubstr("rc=0"));
  EXPECT_THAT(world.Say(0, "cmd=publish_name service=ocean port=p0\n"), HasSubstr("rc=-1"));
  EXPECT_THAT(world.Say(2, "cmd=lookup_name service=ocean\n"), HasSubstr("port=p1"));
  world.Say(1, "cmd=unpublish_name service=ocean\n");
  EXPECT_THAT(world.Say(2, "cmd=lookup_name service=ocean\n"), HasSubstr("rc=-1"));
}

TEST(Pmi, AbortsReachSrunAndNonsenseIsRefused) {
  World world({{0, 1, 2}});
  EXPECT_EQ(world.Say(0, "mcmd=spawn\nnprocs=2\ntotspawns=1\nspawnssofar=1\nendcmd\n"),
            "cmd=spawn_result rc=-1\n");
  world.Say(0, "cmd=abort exitcode=7\n");
  EXPECT_EQ(world.aborted(), 7);
  EXPECT_EQ(world.Say(1, "hello\n"), "refused");
  EXPECT_EQ(world.Say(2, std::string(100'000, 'x')), "refused");
}

RC_GTEST_PROP(Pmi, AMessageSurvivesTheWireInAnyPieces, (const std::string& value)) {
  const PmiMessage sent{{{"cmd", "kvs-put"}, {"value", value}, {"key", "k"}}};
  const std::string bytes = FormatPmiMessage(PmiVersion::kTwo, sent);
  const size_t cut = *rc::gen::inRange<size_t>(0, bytes.size());
  std::string buffer = bytes.substr(0, cut);
  PmiMessage taken;
  RC_ASSERT(TakePmiMessage(PmiVersion::kTwo, buffer, taken) == Taken::kIncomplete);
  buffer += bytes.substr(cut);
  RC_ASSERT(TakePmiMessage(PmiVersion::kTwo, buffer, taken) == Taken::kMessage);
  RC_ASSERT(taken.pairs == sent.pairs);
  RC_ASSERT(buffer.empty());
}

RC_GTEST_PROP(Pmi, AProcessMappingGivesEachRankItsHost, ()) {
  const auto hosts =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(0U, 3U)));
  std::string text = ProcessMapping(hosts).substr(std::string_view("(vector,").size());
  std::erase_if(text, [](char c) { return c == '(' || c == ')'; });
  std::vector<uint32_t> numbers;
  for (const std::string_view word : Split(text, ','))
    numbers.push_back(ParseNumber<uint32_t>(word).value_or(0));
  std::vector<uint32_t> read;
  for (size_t block = 0; read.size() < hosts.size(); block = (block + 3) % numbers.size()) {
    for (uint32_t i = 0; i < numbers[block + 1]; ++i)
      read.insert(read.end(), numbers[block + 2], numbers[block] + i);
  }
  read.resize(hosts.size());
  RC_ASSERT(read == hosts);
}

}  // namespace
}  // namespace sluice::mpi
