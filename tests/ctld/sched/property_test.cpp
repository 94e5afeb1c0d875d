// The planner's promises on seeded random clusters. SLUICE_SEEDS=N tries more of them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <utility>

#include "ctld/sched/preemption.h"
#include "ctld/sched/search.h"
#include "tests/ctld/sched/audit.h"
#include "tests/ctld/sched/reference_planner.h"

namespace sluice::sched {
namespace {

using ::testing::IsEmpty;

struct Features {
  bool preemption = true;
  bool siblings = true;
  bool priorities = true;
  bool any_policy = true;
  // Requests for which the choice of nodes is a heuristic, so that more room need not help.
  bool awkward = false;
  // The plan counts parts of shared CPUs and not which they are, so its starts are estimates.
  bool shared_cpus = true;
  uint32_t most_nodes = 8;
  // Of the node counts and task counts that jobs ask for.
  uint32_t scale = 1;
};

// Makes up a cluster and what happens to it. Equal seeds and equal decisions give equal stories.
class Story {
 public:
  Story(uint32_t seed, Features features)
      : random_(seed), features_(features), cluster(MakeSite()) {
    for (NodeIndex node = 0; node < cluster.ledger.node_count(); ++node) {
      if (Chance(20)) cluster.ledger.SetWeight(node, 2);
      if (Chance(8)) cluster.SetUsable(node, false);
    }
    if (Chance(50)) cluster.SetReservations(MakeReservations());
    if (features.awkward && Chance(40)) {
      cluster.ledger.SetSwitches({{cluster.Nodes({}), 1},
                                  {cluster.Nodes({0, 1}), 0},
                                  {cluster.Nodes({}) - cluster.Nodes({0, 1}), 0}});
    }
  }

  uint32_t Between(uint32_t low, uint32_t high) { return low + random_() % (high - low + 1); }
  bool Chance(uint32_t percent) { return Between(1, 100) <= percent; }

  void SubmitSome() {
    for (uint32_t left = Between(1, 8); left > 0; --left) {
      // Jobs that differ only in size are what the planner learns from.
      Ask ask = asks_.empty() || Chance(45) ? MakeAsk() : asks_[Between(0, asks_.size() - 1)];
      asks_.push_back(ask);
      ask.memory = Between(0, 8) * (ask.layout.memory_basis == MemoryBasis::kCpu ? 40 : 100);
      ask.length = Minutes{5 * Between(1, 12)};
      if (Chance(10)) ask.min_length = std::max<Duration>(ask.length - Minutes{9}, Minutes{1});
      if (Chance(10)) ask.copies = Between(2, 4);
      if (features_.priorities) ask.priority = Between(1, 3);
      if (IsPossible(ask)) submitted.push_back(cluster.Submit(ask));
    }
  }

  void OccupyEveryNode() {
    for (NodeIndex node = 0; node < cluster.ledger.node_count(); ++node) {
      const uint32_t cpus = cluster.ledger.TypeOf(node).cpus;
      const JobId job{2'000'000 + node};
      const Grant grant{.node = node, .cpus = cpus, .taken = {{cpus * kPartsPerCpu}}};
      cluster.ledger.Add(node, {{job},
                                grant.taken,
                                cluster.ledger.Assign(grant, ReservationId::kNone),
                                kEpoch + Minutes{5 * Between(1, 30)}});
    }
  }

  void EndSome() {
    std::vector<JobId> early;
    for (const auto& [id, job] : cluster.running) {
      if (Chance(12)) early.push_back(id);
    }
    for (const JobId job : early) cluster.Finish(job);
    for (const JobId job : submitted) {
      if (!cluster.IsWaiting(job) || !Chance(8)) continue;
      cluster.Cancel(job);
      cluster.planner.Invalidate();
    }
  }

  void Step() {
    cluster.ResumeYielding();
    cluster.AdvanceTo(cluster.now + Minutes{5 * Between(0, 3)});
    EndSome();
    SubmitSome();
  }

 private:
  Site MakeSite() {
    const NodeType types[] = {
        {.cpus = 4, .memory = 1000},
        {.cpus = 8, .sockets = 2, .threads_per_core = 2, .unit = 2, .memory = 2000},
        {.cpus = 4, .memory = 1000, .gres = {{kGpu, 2, 2, true, true}}},
        {.cpus = 6, .memory = 1500, .gres = {{kGpu, 2, 1, true, true}, {kGpu, 3, 2, true, true}}},
    };
    Site site{.licenses = {3, 5}};
    for (uint32_t left = Between(std::max(features_.most_nodes / 2, 3U), features_.most_nodes);
         left > 0; --left)
      site.nodes.push_back(types[Between(0, 3)]);
    if (features_.siblings) site.partitions.push_back({.nodes = {1, 2}});
    if (features_.preemption && Chance(50)) {
      const auto how = [&] {
        return Chance(60) ? Preemptible::kByEnding : Preemptible::kBySuspending;
      };
      site.partitions.front().preemptible = how();
      site.partitions.push_back({.tier = 2, .preemptible = how()});
      site.partitions.push_back({.nodes = {0, 1, 2}, .tier = 3});
    }
    constexpr uint32_t kDepths[] = {1, 1, 3, 500, 500, 0};
    site.policy = {.reserve_depth = kDepths[Between(0, features_.any_policy ? 5 : 4)],
                   .backfill = !features_.any_policy || Chance(90),
                   .shortest_first = features_.any_policy && Chance(25)};
    return site;
  }

  // The first has node 0 whole. The others have cores of node 1, and licenses.
  std::vector<Reservation> MakeReservations() {
    std::vector<Reservation> reservations;
    for (uint32_t id = 1; id <= 3; ++id) {
      Reservation reservation{.id = ReservationId{id},
                              .nodes = NodeSet(cluster.ledger.node_count())};
      const Time begin = kEpoch + Minutes{Chance(50) ? 0 : 5 * Between(1, 20)};
      reservation.windows = {{begin, begin + Minutes{5 * Between(2, 30)}}};
      if (Chance(30)) reservation.windows.push_back({begin + Minutes{180}, begin + Minutes{200}});
      reservation.flexible = Chance(25);
      if (id == 1) {
        reservation.nodes.Add(0);
        reservation.maintenance = Chance(30);
      } else {
        Reservation::Part& part = reservation.parts[1];
        part.amount[Resources::kCpuParts] = 2 * kPartsPerCpu;
        part.cpus = *IndexSet::Parse(id == 2 ? "0-1" : "2-3");
        reservation.parts[cluster.ledger.node_count() + id - 2].amount = Resources::Licenses(2);
      }
      if (Chance(70)) reservations.push_back(std::move(reservation));
    }
    return reservations;
  }

  Layout MakeLayout() {
    Layout layout{.cpus_per_task = Between(1, 3)};
    const uint32_t kind = Between(1, 10);
    layout.min_nodes = layout.max_nodes = kind <= 4 ? 1 : Between(1, 4 * features_.scale);
    if (kind >= 7) layout.tasks = layout.min_nodes + Between(0, 6 * features_.scale);
    if (kind >= 9) layout.max_nodes = kUnlimited;
    if (kind == 6) layout.max_nodes += Between(0, 2);
    layout.grow = kind == 6;
    layout.whole_nodes = Chance(15);
    layout.least_loaded = Chance(5);
    layout.even_tasks = Chance(10);
    if (features_.shared_cpus && Chance(10)) layout.jobs_per_cpu = 2;
    if (Chance(30)) layout.memory_basis = MemoryBasis::kCpu;
    if (Chance(25)) {
      GresNeed need{.name = kGpu, .type = Chance(50) ? kAnyType : Between(2, 3), .is_gpu = true};
      if (Chance(30) && (layout.tasks == 0 || features_.awkward)) {
        need.per_job = layout.min_nodes + Between(0, 3);
      } else {
        (Chance(70) ? need.per_node : need.per_task) = Between(1, 2);
      }
      layout.gres = {need};
    }
    for (NodeIndex pool = cluster.ledger.node_count(); pool < cluster.ledger.size(); ++pool) {
      if (Chance(12)) layout.licenses.push_back({pool, Between(1, 3)});
    }
    if (features_.awkward) {
      layout.contiguous = Chance(15);
      layout.max_switches = Chance(15) ? 1 : 0;
    }
    return layout;
  }

  Ask MakeAsk() {
    Ask ask{.layout = MakeLayout(), .rights = {.user = Between(1, 2), .exclusive_user = Chance(8)}};
    const uint32_t last_node = cluster.ledger.node_count() - 1;
    const auto way = [&] {
      Way way{.partition = Between(0, cluster.site.partitions.size() - 1)};
      if (Chance(20)) way.nodes = {Between(0, last_node), Between(0, last_node), 2};
      return way;
    };
    ask.ways = {way()};
    if (features_.siblings && Chance(20)) {
      ask.ways.push_back(way());
      ask.ways.front().opportunistic = Chance(30);
    }
    if (Chance(8)) ask.required = {Between(0, last_node)};
    const Reservation* reservation = cluster.ledger.FindReservation(ReservationId{Between(1, 9)});
    if (reservation != nullptr && features_.priorities) {
      ask.rights.reservation = reservation->id;
      for (Way& each : ask.ways) {
        if (!reservation->flexible) each.nodes = {reservation->parts.empty() ? 0U : 1U};
      }
    }
    return ask;
  }

  // The controller refuses the others.
  bool IsPossible(const Ask& ask) const {
    return std::ranges::all_of(ask.ways, [&](const Way& way) {
      Shape shape{.layout = ask.layout, .eligible = cluster.Nodes(way.nodes)};
      if (!ask.required.empty()) shape.quotas = {{cluster.Nodes(ask.required), 1}};
      const NodeSet nodes = cluster.Nodes(cluster.site.partitions[way.partition].nodes);
      return FitEmpty(cluster.ledger, {&shape, ask.memory}, nodes).has_value();
    });
  }

  std::mt19937 random_;
  Features features_;
  std::vector<Ask> asks_;

 public:
  TestCluster cluster;
  std::vector<JobId> submitted;
};

// Stops at the first seed that fails.
void ForEachSeed(uint32_t usual_count, const std::function<void(uint32_t)>& check) {
  const char* wanted = std::getenv("SLUICE_SEEDS");
  const uint32_t count = wanted != nullptr ? std::stoul(wanted) : usual_count;
  for (uint32_t seed = 1; seed <= count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    check(seed);
  }
}

std::multiset<std::string> InWords(const std::vector<Planner::Place>& places) {
  std::multiset<std::string> words;
  for (const Planner::Place& place : places) {
    words.insert(fmt::format("{} {}", place.rank.job, Describe(place.placement)));
  }
  return words;
}

std::multiset<std::string> InWords(const Planner::Places& places) {
  std::multiset<std::string> words;
  for (const auto& [job, own] : places) words.merge(InWords(own));
  return words;
}

std::string History(const TestCluster& cluster) {
  std::string text = fmt::format("{}\n", fmt::join(cluster.journal, "\n"));
  for (const auto& [id, job] : cluster.running) {
    text += fmt::format("{} in state {}, rank {}, reservation {}: {}\n", id,
                        static_cast<int>(job.state), job.shape.rights.preempt_rank,
                        static_cast<int>(job.shape.rights.reservation), Describe(job.placement));
  }
  for (const std::string& place : InWords(cluster.planner.places()))
    text += "planned " + place + "\n";
  return text;
}

void ExpectSameDecisions(Story& fast, Story& slow, const ReferencePlanner& reference) {
  ASSERT_EQ(std::exchange(fast.cluster.journal, {}), std::exchange(slow.cluster.journal, {}));
  ASSERT_EQ(InWords(fast.cluster.planner.places()), InWords(reference.places()));
  for (const JobId job : fast.submitted) {
    if (!fast.cluster.IsWaiting(job)) continue;
    ASSERT_EQ(fast.cluster.WaitOf(job), slow.cluster.WaitOf(job)) << "job " << Raw(job);
  }
}

TEST(Properties, MatchesTheReferenceInSlicesOfAnySize) {
  size_t victims = 0;
  ForEachSeed(300, [&](uint32_t seed) {
    Story fast(seed, {});
    Story slow(seed, {});
    ReferencePlanner reference(slow.cluster);
    constexpr uint64_t kSlices[] = {1, 30, UINT64_MAX};
    for (int step = 0; step < 12; ++step) {
      fast.Step();
      slow.Step();
      fast.cluster.planner.Invalidate();
      fast.cluster.Schedule(kSlices[seed % 3]);
      reference.Schedule();
      ASSERT_NO_FATAL_FAILURE(ExpectSameDecisions(fast, slow, reference)) << "step " << step;
    }
    victims += fast.cluster.victims.size();
  });
  EXPECT_GT(victims, 0);
}

// Here the planner looks at the nodes in batches.
TEST(Properties, MatchesTheReferenceOnHundredsOfNodes) {
  ForEachSeed(4, [](uint32_t seed) {
    constexpr Features kLarge{.any_policy = false, .most_nodes = 700, .scale = 25};
    Story fast(seed, kLarge);
    Story slow(seed, kLarge);
    ReferencePlanner reference(slow.cluster);
    for (Story* story : {&fast, &slow}) {
      story->OccupyEveryNode();
      for (int batch = 0; batch < 6; ++batch) story->SubmitSome();
    }
    fast.cluster.Schedule();
    reference.Schedule();
    ExpectSameDecisions(fast, slow, reference);
  });
}

TEST(Properties, ExtendingThePlanGivesWhatOnePassWould) {
  ForEachSeed(200, [](uint32_t seed) {
    constexpr Features kInOrder{
        .preemption = false, .siblings = false, .priorities = false, .any_policy = false};
    Story fast(seed, kInOrder);
    Story slow(seed, kInOrder);
    for (int batch = 0; batch < 8; ++batch) {
      fast.SubmitSome();
      slow.SubmitSome();
      fast.cluster.Schedule();
    }
    ReferencePlanner reference(slow.cluster);
    reference.Schedule();
    ExpectSameDecisions(fast, slow, reference);
  });
}

TEST(Properties, NeverOversubscribesAndKeepsEveryPlace) {
  ForEachSeed(500, [](uint32_t seed) {
    Story story(seed, {.awkward = true});
    TestCluster& cluster = story.cluster;
    cluster.on_start = [&](const Entry& entry, const Started& job) {
      EXPECT_THAT(AuditStart(cluster, entry, job), IsEmpty());
    };
    for (int step = 0; step < 20; ++step) {
      story.Step();
      // Jobs come and go in the middle of the pass.
      for (uint32_t slices = story.Between(0, 3); slices > 0; --slices) {
        cluster.planner.Run(cluster.now, cluster, story.Between(1, 100));
        ASSERT_THAT(AuditHolds(cluster), IsEmpty()) << History(cluster);
        story.Chance(60) ? story.EndSome() : story.SubmitSome();
      }
      cluster.Schedule(50);
      ASSERT_THAT(AuditHolds(cluster), IsEmpty()) << History(cluster);
      ASSERT_THAT(AuditPlaces(cluster), IsEmpty()) << History(cluster);
    }
  });
}

TEST(Properties, TheFirstWaitingJobNeverSlips) {
  size_t promises_kept = 0;
  ForEachSeed(500, [&](uint32_t seed) {
    Story story(seed, {.preemption = false,
                       .siblings = false,
                       .priorities = false,
                       .any_policy = false,
                       .shared_cpus = false});
    TestCluster& cluster = story.cluster;
    std::map<JobId, Time> promised;
    cluster.on_start = [&](const Entry&, const Started& job) {
      promises_kept += promised.erase(job.origin);
    };
    for (int minute = 0; minute < 150; ++minute) {
      cluster.AdvanceTo(kEpoch + Minutes{minute});
      if (story.Chance(10)) story.EndSome();
      if (story.Chance(15)) story.SubmitSome();
      cluster.Schedule();
      const auto first = std::ranges::find_if(story.submitted, [&](JobId job) {
        return cluster.IsWaiting(job) && cluster.PlannedStart(job) != kNever;
      });
      if (first == story.submitted.end()) continue;
      Time& promise = promised.try_emplace(*first, kNever).first->second;
      ASSERT_LE(cluster.PlannedStart(*first), promise) << "job " << Raw(*first);
      promise = cluster.PlannedStart(*first);
    }
  });
  EXPECT_GT(promises_kept, 0);
}

// Whether the job could start on a copy of the cluster without `victims`.
bool FitsWithout(const TestCluster& cluster, const Request& request,
                 const std::set<JobId>& victims) {
  Ledger ledger(cluster.site.nodes, cluster.site.licenses);
  ledger.SetReservations(
      {cluster.ledger.reservations().begin(), cluster.ledger.reservations().end()});
  for (const NodeIndex node : cluster.ledger.usable()) ledger.SetUsable(node, true);
  for (NodeIndex node = 0; node < ledger.size(); ++node) {
    for (Hold hold : cluster.ledger.node(node).holds) {
      if (node < ledger.node_count() && victims.contains(hold.tenant.job)) {
        if (hold.tenant.preemptible == Preemptible::kByEnding) continue;
        hold.state = Hold::State::kYielding;
      }
      // Which CPUs a job has must not matter here.
      hold.assignment = {};
      ledger.Add(node, std::move(hold));
    }
  }
  Plan plan(ledger);
  plan.set_now(cluster.now);
  return FitNow(plan, request, cluster.Nodes({})).has_value();
}

TEST(Properties, VictimsAreOutrankedAndEnoughAndAllNeeded) {
  size_t preemptions = 0;
  ForEachSeed(500, [&](uint32_t seed) {
    Story story(seed, {});
    TestCluster& cluster = story.cluster;
    for (int step = 0; step < 10; ++step) {
      story.Step();
      Queue& queue = cluster.planner.queue();
      queue.Reorder();
      for (size_t i = 0; i < queue.size(); ++i) {
        const Request& request = queue[i].request;
        Plan plan(cluster.ledger);
        plan.set_now(cluster.now);
        const auto preemption = PlanPreemption(plan, request, cluster.Nodes({}));
        std::set<JobId> outranked;
        for (const auto& [id, job] : cluster.running) {
          const TestPartition& partition = cluster.site.partitions[job.shape.partition];
          if (partition.preemptible != Preemptible::kNo &&
              partition.tier < request.shape->rights.preempt_rank) {
            outranked.insert(id);
          }
        }
        if (outranked.empty()) continue;
        ASSERT_EQ(preemption.has_value(), FitsWithout(cluster, request, outranked));
        if (!preemption) continue;
        const std::set<JobId> victims(preemption->victims.begin(), preemption->victims.end());
        ASSERT_THAT(victims, ::testing::IsSubsetOf(outranked));
        ASSERT_TRUE(FitsWithout(cluster, request, victims));
        for (const JobId spared : victims) {
          std::set<JobId> others = victims;
          others.erase(spared);
          ASSERT_FALSE(FitsWithout(cluster, request, others)) << "job " << Raw(spared);
          ++preemptions;
        }
      }
      cluster.planner.Invalidate();
      cluster.Schedule();
    }
  });
  EXPECT_GT(preemptions, 0);
}

}  // namespace
}  // namespace sluice::sched
