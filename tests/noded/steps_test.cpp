// Steps on one node, with this process in the place of srun.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <vector>

#include "common/base/frames.h"
#include "common/link/signing_key.h"
#include "tests/noded/node_fixture.h"

namespace sluice::node {
namespace {

using EndStep = v1::NodeOrder::EndStep;
using StepReport = v1::StepReport;
using testing::ElementsAre;
using testing::HasSubstr;

struct Client {
  void Send(const ToNode& message) { writer.Put(message.SerializeAsString()); }

  void Pump() {
    writer.Flush(socket.get());
    for (int turn = 0; turn < 16 && socket.valid(); ++turn) {
      const bool open = reader.Fill(socket.get());
      while (const auto frame = reader.Next()) Take(*frame);
      if (!open || last) socket.Reset();
    }
  }

  void Take(std::string_view frame) {
    FromNode message;
    ASSERT_TRUE(message.ParseFromString(std::string(frame)));
    const FromNode::Output& piece = message.output();
    if (message.has_output()) (piece.is_error() ? errors : output)[piece.rank()] += piece.data();
    if (message.has_exit()) statuses[message.exit().rank()] = message.exit().wait_status();
    if (message.has_input_taken()) taken = message.input_taken();
    if (message.has_ending()) ending = message.ending();
    if (message.has_usage()) usage[message.usage().step()] = message.usage();
    if (message.has_done() || message.has_refused()) last = message;
  }

  Fd socket;
  FrameReader reader{kMaxFrame};
  FrameWriter writer;
  std::map<uint32_t, std::string> output, errors;
  std::map<uint32_t, int> statuses;
  std::map<std::string, StepUsage> usage;
  uint64_t taken = 0;
  FromNode::Ending ending;
  std::optional<FromNode> last;
};

class StepsTest : public NodeFixture {
 protected:
  StepsTest() { Welcome(); }

  void Welcome() {
    v1::NodeOrder::Welcome welcome;
    welcome.set_store_id(kKey.store_id);
    welcome.set_ticket_key(key_.PublicKey());
    reception_->Trust(welcome);
    door_->Retry();
  }

  void Allocate() {
    v1::NodeOrder order = LaunchOrder("");
    order.mutable_launch()->clear_script();
    order.mutable_launch()->set_run_prolog(false);
    Order(order);
  }

  static v1::Ticket Ticket(v1::Ticket::Purpose purpose, const std::string& step = "0",
                           uint32_t tasks = 1) {
    v1::Ticket ticket;
    ticket.set_purpose(purpose);
    ticket.set_store_id(kKey.store_id);
    ticket.set_uid(geteuid());
    ticket.set_expiry(ToUnix(WallClock()) + 600);
    ticket.add_nodes("n1");
    ticket.set_job_id(kKey.job_id);
    ticket.mutable_step()->set_id(step);
    v1::NodeShare& share = *ticket.mutable_step()->add_shares();
    share.set_node("n1");
    for (uint32_t rank = 0; rank < tasks; ++rank) share.add_ranks(rank);
    return ticket;
  }

  Visit Signed(const v1::Ticket& ticket) const {
    Visit visit;
    visit.set_ticket(ticket.SerializeAsString());
    visit.set_signature(key_.Sign(visit.ticket()));
    return visit;
  }

  Visit Launch(const std::string& script,
               const v1::Ticket& ticket = Ticket(v1::Ticket::LAUNCH)) const {
    Visit visit = Signed(ticket);
    LaunchTasks& launch = *visit.mutable_launch();
    LaunchTasks::Program& program = *launch.add_programs();
    for (const char* word : {"sh", "-c", script.c_str()}) program.add_arguments(word);
    launch.add_environment("PATH=/usr/bin:/bin");
    launch.set_work_dir(folder_ / "");
    launch.set_total_tasks(ticket.step().shares(0).ranks_size());
    return visit;
  }

  Client Call(const Visit& visit, std::string_view node = "n1") {
    Hello hello;
    hello.set_visit(visit.SerializeAsString());
    hello.set_credential(*authenticator_.Sign(fmt::format("/sluice.node.StepLink/{}", node), ""));
    Client client{*Dial({"127.0.0.1", port_}, Duration{3})};
    client.writer.Put(hello.SerializeAsString());
    client.Pump();
    return client;
  }

  void Await(Client& client, const std::function<bool()>& done) {
    NodeFixture::Await([&] {
      client.Pump();
      return done();
    });
  }

  FromNode Finish(Client& client) {
    Await(client, [&] { return !client.socket.valid(); });
    return client.last.value_or(FromNode());
  }

  Client Run(const Visit& visit) {
    Client client = Call(visit);
    EXPECT_TRUE(Finish(client).done());
    return client;
  }

  std::string RefusalOf(const Visit& visit, std::string_view node = "n1") {
    Client client = Call(visit, node);
    return Finish(client).refused().message();
  }

  StepReport ReportOf(const std::string& step) {
    NodeFixture::Await([&] { return step_reports_.contains(step); });
    return step_reports_[step];
  }

  void End(const std::string& step, EndStep::How how) {
    v1::NodeOrder order;
    order.mutable_end_step()->set_step(step);
    order.mutable_end_step()->set_how(how);
    order.mutable_end_step()->set_failed_node(how == EndStep::HOW_NODE_FAILURE ? "n9" : "");
    Order(order);
  }

  const SigningKey key_ = *SigningKey::FromSecret(std::string(SigningKey::kSecretSize, 'k'));
};

TEST_F(StepsTest, TasksRunAndWhatOutlivesThemIsKilled) {
  Allocate();
  Client srun =
      Run(Launch("setsid sleep 600 & echo $! >leak$SLURM_PROCID; printf $SLURM_GTIDS; echo e "
                 ">/dev/stderr; exit $((SLURM_LOCALID + 2))",
                 Ticket(v1::Ticket::LAUNCH, "0", 2)));

  EXPECT_EQ(srun.output[1], "0,1");
  EXPECT_EQ(srun.errors[0], "e\n");
  EXPECT_EQ(srun.statuses[0], W_EXITCODE(2, 0));
  EXPECT_NE(kill(AwaitPid("leak1"), 0), 0);
  EXPECT_EQ(ReportOf("0").cause(), StepReport::CAUSE_NONE);
  EXPECT_EQ(ReportOf("0").exit().code(), 3);
  EXPECT_GT(ReportOf("0").usage().total_rss_bytes(), ReportOf("0").usage().max_rss_bytes());
}

TEST_F(StepsTest, OnlyAGoodTicketStartsAStepAndOnlyOnce) {
  Allocate();
  const auto changed = [&](const std::function<void(v1::Ticket&)>& change) {
    v1::Ticket ticket = Ticket(v1::Ticket::LAUNCH);
    change(ticket);
    return RefusalOf(Launch("echo bad >>ran", ticket));
  };
  EXPECT_THAT(changed([](auto& ticket) { ticket.set_expiry(1); }), HasSubstr("expired"));
  EXPECT_THAT(changed([](auto& ticket) { ticket.set_uid(geteuid() + 1); }),
              HasSubstr("another user's"));
  EXPECT_THAT(changed([](auto& ticket) { ticket.set_nodes(0, "n2"); }), HasSubstr("other nodes"));
  EXPECT_THAT(changed([](auto& ticket) { ticket.set_store_id("old"); }),
              HasSubstr("another store"));
  EXPECT_THAT(changed([](auto& ticket) { ticket.set_purpose(v1::Ticket::ATTACH); }),
              HasSubstr("something else"));
  Visit forged = Launch("echo bad >>ran");
  EXPECT_EQ(RefusalOf(forged, "n2"), Refusal(Error::kAuthentication).message());
  forged.set_ticket(Ticket(v1::Ticket::LAUNCH, "1").SerializeAsString());
  EXPECT_THAT(RefusalOf(forged), HasSubstr("not signed"));
  forged.clear_ticket();
  forged.clear_signature();
  EXPECT_THAT(RefusalOf(forged), HasSubstr("not signed"));

  const Visit good = Launch("echo $$ >>ran; read line");
  Client srun = Call(good);
  const pid_t task = AwaitPid("ran");
  EXPECT_THAT(RefusalOf(good), HasSubstr("has been used"));
  kill(task, SIGKILL);
  Finish(srun);
  RestartDaemon();
  Welcome();
  EXPECT_THAT(RefusalOf(good), HasSubstr("already completing"));
  EXPECT_EQ(Content("ran"), fmt::format("{}\n", task));
}

TEST_F(StepsTest, AHelloWaitsForTheWelcomeAndTheJobAndThenForTheProlog) {
  settings_.prolog = {Program("prolog", "echo prolog >>order")};
  RestartDaemon();
  Client early = Call(Launch("echo task >>order"));
  // Credentials are checked in turn, so the first Hello is waiting once this one is refused.
  RefusalOf(Launch("true"), "n2");
  Welcome();
  RefusalOf(Launch("true"), "n2");
  Allocate();

  EXPECT_TRUE(Finish(early).done());
  EXPECT_EQ(Content("order"), "prolog\ntask\n");
}

TEST_F(StepsTest, AFailedPrologRefusesTheStep) {
  settings_.prolog = {Program("prolog", "exit 1")};
  Allocate();

  EXPECT_THAT(RefusalOf(Launch("true")), HasSubstr("already completing"));
  EXPECT_EQ(ReportOf("0").cause(), StepReport::CAUSE_NOT_STARTED);
  EXPECT_EQ(AwaitPhase(Report::PHASE_CLEAN).fault(), Report::FAULT_PROLOG);
}

TEST_F(StepsTest, AStepThatIsEndedBeforeItComesNeverStarts) {
  End("0", EndStep::HOW_KILL);
  Allocate();
  End("1", EndStep::HOW_IF_UNSTARTED);
  for (const char* step : {"0", "1"}) {
    EXPECT_EQ(ReportOf(step).cause(), StepReport::CAUSE_NOT_STARTED);
    EXPECT_THAT(RefusalOf(Launch("true", Ticket(v1::Ticket::LAUNCH, step))),
                HasSubstr("already completing"));
  }
}

TEST_F(StepsTest, AStepOutlastsTheDaemonAndItsResultStaysUntilItIsForgotten) {
  Allocate();
  Client srun = Call(Launch("echo $$ >pid; cat; exit 4"));
  AwaitPid("pid");
  RestartDaemon();
  ToNode message;
  message.set_input("late\n");
  srun.Send(message);
  message.set_end_of_input(true);
  srun.Send(message);
  Finish(srun);
  EXPECT_EQ(srun.output[0], "late\n");
  ReportOf("0");

  RestartDaemon();
  ASSERT_EQ(attempts_->StepReports().size(), 1);
  EXPECT_EQ(attempts_->StepReports()[0].exit().code(), 4);
  v1::NodeOrder forget;
  forget.set_forget_step("0");
  Order(forget);
  Terminate();
  AwaitPhase(Report::PHASE_CLEAN);
  RestartDaemon();
  EXPECT_TRUE(attempts_->StepReports().empty());
}

TEST_F(StepsTest, LosingSrunKillsTheStep) {
  Allocate();
  Client srun = Call(Launch("trap '' TERM HUP; echo $$ >pid; sleep 600"));
  const pid_t task = AwaitPid("pid");
  srun.socket.Reset();

  EXPECT_EQ(ReportOf("0").cause(), StepReport::CAUSE_SRUN_LOST);
  EXPECT_NE(kill(task, 0), 0);
}

TEST_F(StepsTest, EndingOneStepLeavesTheOtherWhichTheJobsEndGivesKillWait) {
  Allocate();
  Client first = Call(Launch("echo $$ >first; sleep 600"));
  Client second =
      Call(Launch("trap 'echo term' TERM; echo $$ >second; while :; do sleep 0.01; done",
                  Ticket(v1::Ticket::LAUNCH, "1")));
  AwaitPid("first");
  const pid_t survivor = AwaitPid("second");
  End("0", EndStep::HOW_NODE_FAILURE);
  Finish(first);
  EXPECT_EQ(first.ending.failed_node(), "n9");
  EXPECT_THAT(first.errors[0], HasSubstr("*** STEP 7.0 ON n1 CANCELLED AT"));
  EXPECT_EQ(kill(survivor, 0), 0);

  Terminate();
  Finish(second);
  EXPECT_EQ(second.output[0], "term\n");
  EXPECT_EQ(ReportOf("1").cause(), StepReport::CAUSE_ORDERED);
  EXPECT_EQ(ReportOf("1").exit().signal(), SIGKILL);
}

TEST_F(StepsTest, AStepWhoseKeeperDiesIsLost) {
  Allocate();
  Client srun = Call(Launch("kill -KILL $PPID; sleep 600"));

  EXPECT_FALSE(Finish(srun).done());
  EXPECT_EQ(ReportOf("0").cause(), StepReport::CAUSE_LOST);
}

TEST_F(StepsTest, InputPassesWholeWithinItsWindowAndPastATaskThatHasExited) {
  Allocate();
  Visit visit = Launch("[ $SLURM_PROCID = 0 ] || cat", Ticket(v1::Ticket::LAUNCH, "0", 2));
  // Together too large for a packet to the shepherd.
  for (int i = 0; i < 8; ++i)
    visit.mutable_launch()->add_environment(fmt::format("BIG{}={}", i, std::string(100'000, 'x')));
  Client srun = Call(visit);
  constexpr size_t kPiece = 64 << 10;
  const std::string data = RandomBytes(40 * kPiece);
  ToNode message;
  for (size_t sent = 0; sent < data.size(); sent += kPiece) {
    Await(srun, [&] { return sent - srun.taken < 4 * kPiece; });
    message.set_input(data.substr(sent, kPiece));
    srun.Send(message);
  }
  message.set_end_of_input(true);
  srun.Send(message);
  Finish(srun);

  EXPECT_TRUE(srun.output[1] == data);
}

TEST_F(StepsTest, FilesOnTheNodeAreSharedAndLabelled) {
  Allocate();
  Program("n1.out", "to be replaced");
  Visit visit = Launch("echo out; printf err >&2", Ticket(v1::Ticket::LAUNCH, "0", 2));
  LaunchTasks& launch = *visit.mutable_launch();
  launch.set_label(true);
  launch.mutable_output()->set_kind(LaunchTasks::Stream::FILE);
  launch.mutable_output()->set_pattern(folder_ / "%N.out");
  *launch.mutable_error() = launch.output();
  launch.mutable_error()->set_pattern(folder_ / "new/%2t.err");
  launch.set_umask(022);
  Run(visit);
  const std::string shared = Content("n1.out");
  EXPECT_THAT(SplitList(shared, '\n'), testing::UnorderedElementsAre("0: out", "1: out"));
  EXPECT_EQ(Content("new/01.err"), "1: err\n");

  Visit bad = Launch("true", Ticket(v1::Ticket::LAUNCH, "1"));
  *bad.mutable_launch()->mutable_input() = launch.output();
  bad.mutable_launch()->mutable_input()->set_pattern(folder_ / "absent-%t");
  EXPECT_THAT(RefusalOf(bad), HasSubstr("absent-0: No such file"));
}

TEST_F(StepsTest, ATerminalHasASizeAndAnInterruptKey) {
  Allocate();
  Visit visit = Launch("stty size; read line; stty size; exec sleep 600");
  visit.mutable_launch()->mutable_terminal()->set_rows(31);
  visit.mutable_launch()->mutable_terminal()->set_columns(97);
  Client srun = Call(visit);
  Await(srun, [&] { return srun.output[0] == "31 97\r\n"; });
  ToNode message;
  message.mutable_resize()->set_rows(5);
  message.mutable_resize()->set_columns(6);
  srun.Send(message);
  message.set_input("\n");
  srun.Send(message);
  Await(srun, [&] { return srun.output[0].ends_with("5 6\r\n"); });
  message.set_input("\3");
  srun.Send(message);
  Finish(srun);

  EXPECT_EQ(srun.statuses[0], SIGINT);
}

TEST_F(StepsTest, ARunningStepCanBeAttachedToAndMeasured) {
  Allocate();
  Client srun = Call(Launch("echo $$ >pid; echo early; read line; echo $line"));
  Await(srun, [&] { return srun.output[0] == "early\n"; });
  Client sstat = Run(Signed(Ticket(v1::Ticket::USAGE)));
  EXPECT_THAT(sstat.usage["0"].pids(), ElementsAre(AwaitPid("pid")));
  EXPECT_GT(sstat.usage["0"].max_rss_bytes(), 0);

  Visit visit = Signed(Ticket(v1::Ticket::ATTACH));
  visit.mutable_attach()->set_with_input(true);
  Client sattach = Call(visit);
  ToNode message;
  message.set_input("late\n");
  sattach.Send(message);
  EXPECT_TRUE(Finish(sattach).done());
  EXPECT_EQ(sattach.output[0], "early\nlate\n");
}

TEST_F(StepsTest, ACopyGetsItsNameOnlyWhenItIsWhole) {
  Allocate();
  const std::string folder = folder_ / "copies";
  std::filesystem::create_directory(folder);
  Visit visit = Signed(Ticket(v1::Ticket::COPY));
  visit.mutable_copy()->set_path(folder + "/file");
  visit.mutable_copy()->set_mode(0640);
  ToNode message;
  message.set_input("content");
  Client broken = Call(visit);
  broken.Send(message);
  Await(broken, [&] { return !std::filesystem::is_empty(folder); });
  EXPECT_FALSE(std::filesystem::exists(folder + "/file"));
  broken.socket.Reset();
  Await(broken, [&] { return std::filesystem::is_empty(folder); });

  Client whole = Call(visit);
  whole.Send(message);
  message.set_end_of_input(true);
  whole.Send(message);
  EXPECT_TRUE(Finish(whole).done());
  EXPECT_EQ(Content("copies/file"), "content");
  Client again = Call(visit);
  EXPECT_EQ(Finish(again).refused().system_error(), EEXIST);
}

TEST_F(StepsTest, IdleAndOversizedCallersDoNotKeepAStepOut) {
  Allocate();
  Client huge{*Dial({"127.0.0.1", port_}, Duration{3})};
  ASSERT_TRUE(WriteAll(huge.socket.get(), "\x7f\xff\xff\xff").ok());
  EXPECT_THAT(Finish(huge).refused().message(), HasSubstr("too large"));
  std::vector<Client> idle(300);
  for (Client& each : idle) each.socket = *Dial({"127.0.0.1", port_}, Duration{3});
  EXPECT_THAT(Finish(idle.front()).refused().message(), HasSubstr("too many connections"));

  EXPECT_EQ(Run(Launch("echo in")).output[0], "in\n");
}

}  // namespace
}  // namespace sluice::node
