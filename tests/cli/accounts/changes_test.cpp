// The records that sacctmgr's commands and its dump files come to, without a controller.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "cli/accounts/actions.h"
#include "cli/accounts/dump_file.h"
#include "cli/accounts/limits.h"
#include "common/base/strings.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli::accounts {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

template <typename Record>
void Store(google::protobuf::RepeatedPtrField<Record>& list, const auto& remove, const auto& put) {
  const auto same_as = [](const Record& record) {
    return [key = KeyOf(record)](const Record& other) { return KeyOf(other) == key; };
  };
  for (const Record& record : remove) list.erase(std::ranges::find_if(list, same_as(record)));
  for (const Record& record : put) {
    const auto old = std::ranges::find_if(list, same_as(record));
    (old == list.end() ? *list.Add() : *old) = record;
  }
}

// The accounts of a new cluster, which take each change as it is sent.
class Site {
 public:
  using Command = Verdict (*)(Draft&, Words);

  // What the command says, on both streams.
  std::string Try(Command command, const Names& words) {
    return Change([&](Draft& draft) { return command(draft, words); });
  }
  std::string Try(Command command, std::string_view line) { return Try(command, WordsOf(line)); }

  void Do(Command command, std::string_view line) {
    const std::string said = Try(command, line);
    EXPECT_TRUE(succeeded_) << line << ": " << said;
  }

  std::string Load(std::string_view text, const LoadOptions& options = {}) {
    return Change([&](Draft& draft) { return LoadText(text, options, draft); });
  }

  std::string Dump(const std::string& cluster = "test") const {
    return Join(DumpLines(ledger(), cluster), "\n") + '\n';
  }

  Ledger ledger() const { return Ledger(listing_); }
  bool succeeded() const { return succeeded_; }
  const v1::AccountChange& sent() const { return sent_; }

 private:
  std::string Change(const std::function<Verdict(Draft&)>& work) {
    Draft draft(listing_);
    const Verdict verdict = work(draft);
    succeeded_ = verdict.ok();
    if (!succeeded_) return draft.report + verdict.Text();
    sent_ = draft.ledger.Change();
    v1::AccountRecords& all = *listing_.mutable_records();
    Store(*all.mutable_clusters(), sent_.remove().clusters(), sent_.put().clusters());
    Store(*all.mutable_accounts(), sent_.remove().accounts(), sent_.put().accounts());
    Store(*all.mutable_users(), sent_.remove().users(), sent_.put().users());
    Store(*all.mutable_associations(), sent_.remove().associations(), sent_.put().associations());
    Store(*all.mutable_qos(), sent_.remove().qos(), sent_.put().qos());
    for (v1::Qos& qos : *all.mutable_qos()) {
      if (qos.id() == 0) qos.set_id(++last_qos_id_);
    }
    return draft.report;
  }

  v1::AccountListing listing_ = FromText<v1::AccountListing>(R"(
      records {
        clusters { name: "test" }
        accounts { name: "root" }
        users { name: "root" admin_level: ADMINISTRATOR
                clusters { key: "test" value { account: "root" } } }
        associations { cluster: "test" account: "root" shares: 1 rules { qos: "normal" } }
        associations { cluster: "test" account: "root" user: "root" shares: 1 }
        qos { name: "normal" id: 1 description: "Normal QOS default" } }
      cluster: "test" user: "root" admin_level: ADMINISTRATOR
      tres { name: "cpu" } tres { name: "mem" } tres { name: "node" }
      tres { name: "gres/gpu:a100" })");
  v1::AccountChange sent_;
  uint32_t last_qos_id_ = 1;
  bool succeeded_ = false;
};

TEST(Sacctmgr, OldNamesSetOneTresOfALimitAndLeaveTheOthers) {
  Site site;
  site.Do(AddAccounts, "a GrpCPUs=8 GrpMem=1536 GrpNodes=2 GrpCPUMins=9 MaxCPUs=3 GrpJobsRun=20");
  site.Do(ModifyAccounts, "a set grptres=cpu=-1,gres/gpu:a100=1k MaxJobsRun=0 MaxWall=1-0");
  EXPECT_THAT(site.Dump(),
              HasSubstr(":GrpTRESMins=cpu=9:GrpTRES=gres/gpu:a100=1024,mem=1.50G,node=2:GrpJobs=20:"
                        "MaxTRESPerJob=cpu=3:MaxJobs=0:MaxWallDurationPerJob=1440\n"));
}

TEST(Sacctmgr, RefusesEachBadValue) {
  Site site;
  site.Do(AddAccounts, "a");
  for (const char* setting :
       {"MaxJobs=",        "MaxJobs=-2",       "MaxJobs=1.5",        "MaxJobs=99999999999",
        "MaxJobs+=1",      "MaxWall=x",        "GrpTRES=cpu",        "GrpTRES=",
        "GrpTRES=cpu=x",   "GrpTRES=mem=nanG", "GrpTRES=mem=1e99P",  "GrpTRES=gres/gpu=1",
        "Fairshare=x",     "qos=none",         "qos=normal,+normal", "qos+=",
        "DefaultQOS=none", "MaxJobsPerUser=1", "Parent=none",        "Parent=a",
        "RawUsage=1",      "MaxJobs"}) {
    EXPECT_NE(site.Try(ModifyAccounts, Names{"a", "set", setting}), "");
    EXPECT_FALSE(site.succeeded()) << setting;
  }
}

TEST(Sacctmgr, AnEmptyNameRemovesNothing) {
  Site site;
  site.Do(AddAccounts, "a");
  site.Do(AddUsers, "ann account=a");
  EXPECT_EQ(site.Try(RemoveUsers, "name="), " Nothing deleted\n");
  EXPECT_EQ(site.Try(RemoveUsers, "ann account="), " Nothing deleted\n");
  EXPECT_EQ(site.Try(RemoveAccounts, Names{""}), " Nothing deleted\n");
  EXPECT_EQ(site.Try(RemoveQos, "where"), " No conditions given to remove, not executing.\n");
}

TEST(Sacctmgr, ChangesToAQosListStayChangesUnlessTheListIsItsOwn) {
  Site site;
  const auto list = [&site] {
    return Join(site.ledger().associations.Find({"test", "a"})->rules().qos());
  };
  site.Do(AddQos, "high,low");
  site.Do(AddAccounts, "a qos+=high,low");
  site.Do(ModifyAccounts, "a set qos-=high");
  EXPECT_EQ(list(), "+low,-high");
  site.Do(ModifyAccounts, "a set qos=normal,high");
  site.Do(ModifyAccounts, "a set qos-=high");
  EXPECT_EQ(list(), "normal");
  site.Do(ModifyAccounts, "a set qos-=normal");
  EXPECT_EQ(list(), "-normal");
  site.Do(ModifyAccounts, "a set qos=''");
  EXPECT_EQ(list(), "");
}

TEST(Sacctmgr, ListsThoseThatAChangeComesDownTo) {
  Site site;
  site.Do(AddAccounts, "a");
  site.Do(AddAccounts, "own parent=a MaxJobs=1");
  site.Do(AddUsers, "ann account=a,own");
  EXPECT_EQ(site.Try(ModifyAccounts, "a set MaxJobs=5"),
            " Modified account associations...\n"
            "  C = test       A = a of root\n"
            "  C = test       A = a                    U = ann      \n");
  EXPECT_EQ(site.sent().put().associations_size(), 1);
}

TEST(Sacctmgr, TheFirstAccountThatIsNamedBecomesTheDefault) {
  Site site;
  site.Do(AddAccounts, "a,B,c");
  site.Do(AddUsers, "Ann account=b,a");
  site.Do(AddUsers, "ann account=c");
  EXPECT_EQ(site.ledger().DefaultsOf("ann", "test").account(), "b");
  EXPECT_THAT(site.Try(RemoveUsers, "ann account=b"), HasSubstr("can not remove the default"));
  EXPECT_THAT(site.Try(ModifyUsers, "ann set DefaultAccount=root"), HasSubstr("U = ann C = test"));
  EXPECT_THAT(site.Try(RemoveUsers, "ann account=a,b,c"), HasSubstr("(No Associations)...\n  ann"));
  EXPECT_EQ(site.ledger().users.Find("ann"), nullptr);
}

TEST(Sacctmgr, RemovingARecordRemovesWhatRefersToIt) {
  Site site;
  site.Do(AddQos, "gone");
  site.Do(AddQos, "high Preempt=gone,normal");
  site.Do(AddClusters, "annex");
  site.Do(AddAccounts, "kept qos+=gone");
  site.Do(AddAccounts, "top");
  site.Do(AddAccounts, "sub parent=top");
  site.Do(AddUsers, "ann account=kept,sub");
  site.Do(AddUsers, "ben account=sub");
  site.Do(AddCoordinators, "ann account=top,kept");
  EXPECT_THAT(site.Dump("annex"), AllOf(HasSubstr("Cluster - 'annex':Fairshare=1:QOS='normal'"),
                                        HasSubstr("User - 'root':DefaultAccount='root'")));

  site.Do(RemoveQos, "gone");
  site.Do(RemoveAccounts, "top");
  site.Do(RemoveClusters, "annex");
  EXPECT_THAT(site.Dump(),
              AllOf(Not(HasSubstr("gone")), Not(HasSubstr("top")), Not(HasSubstr("sub")),
                    HasSubstr("Preempt='normal'"), HasSubstr("Coordinator='kept'")));
  const Ledger ledger = site.ledger();
  EXPECT_EQ(ledger.DefaultsOf("ben", "test").account(), "");
  EXPECT_FALSE(ledger.users.Find("ann")->clusters().contains("annex"));
  EXPECT_EQ(ledger.associations.all().size(), 4U);
}

TEST(Sacctmgr, ARenamedUserKeepsEverything) {
  Site site;
  site.Do(AddAccounts, "a");
  site.Do(AddUsers, "ann account=a partition=gpu wckey=k MaxJobs=2");
  site.Do(ModifyUsers, "ann set NewName=anna");
  EXPECT_THAT(site.Dump(), testing::EndsWith("Parent - 'a'\nUser - 'anna':Partition='gpu':"
                                             "DefaultAccount='a':DefaultWCKey='k':WCKeys='k':"
                                             "Fairshare=1:MaxJobs=2\n"));
  EXPECT_THAT(site.Try(ModifyUsers, "anna set NewName=root"), HasSubstr("already exists."));
}

// In the layout of Slurm's dumps.
constexpr std::string_view kDump = R"(QOS - 'normal':Description='Normal QOS default'
QOS - 'a':Description='a':Flags='DenyOnLimit':MaxJobsPerUser=8:Preempt='z':UsageFactor=0.5
QOS - 'z':Description='z'
Cluster - 'test':Fairshare=1:QOS='normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'a':Description='x: #1':Organization='a':DefaultQOS='a':Fairshare=2147483647:GrpTRES=gres/gpu:a100=2,mem=2G:GrpWall=7:Priority=16:QOS='a,normal'
Parent - 'a'
User - 'ann':Partition='gpu':DefaultAccount='b':DefaultWCKey='w':AdminLevel='Operator':Coordinator='b':WCKeys='w,x':Fairshare=2
Account - 'b':Description='b':Organization='a':Fairshare=3:QOS='+z,-normal'
Parent - 'b'
User - 'ann':DefaultAccount='b':DefaultWCKey='w':AdminLevel='Operator':Coordinator='b':WCKeys='w,x':Fairshare=1
)";

TEST(Load, ReadsADumpHoweverItWasSaved) {
  const auto with_line_ends = [](std::string_view end) { return Join(Split(kDump, '\n'), end); };
  for (const std::string& text :
       {std::string(kDump), std::string(Trim(kDump)), "\uFEFF" + with_line_ends("\r\n"),
        with_line_ends("\r"), "# caf\xe9\n" + with_line_ends(" \t# note\n\n  ")}) {
    Site site;
    const std::string said = site.Load(text);
    EXPECT_EQ(site.Dump(), kDump) << said;
    EXPECT_EQ(site.Load(text), "For cluster test\n Nothing new added.\n");
  }
}

TEST(Load, ReadsWhatPeopleWrite) {
  Site site;
  site.Load(
      "cluster - Test\nparent - root\n"
      "Account - cs-1 : MaxWall=1:30:00 : Description=\"Bob's Lab\" : Organization='o'neil':\n");
  EXPECT_THAT(site.Dump(), HasSubstr("Account - 'cs-1':Description=\"bob's lab\":Organization="
                                     "\"o'neil\":Fairshare=1:MaxWallDurationPerJob=90\n"));
}

TEST(Load, NamesTheLineThatIsWrong) {
  for (const char* line :
       {"Parent - nowhere", "Account - x:Colour=blue", "Account - x:Description='open", "Account -",
        "Account - root", "Account - 'x,y'", "Account - x:MaxJobs", "User - u:DefaultAccount=none",
        "User - u:Coordinator=none", "User - u:QOS=none", "User - caf\xe9", "Cluster - second",
        "Widget - x", "nonsense"}) {
    Site site;
    EXPECT_THAT(site.Load(fmt::format("Cluster - test\nAccount - fine\n{}\n", line)),
                HasSubstr(" error: Problem with line(3)"))
        << line;
  }
  EXPECT_THAT(Site().Load(""), HasSubstr("specify a cluster name"));
}

TEST(Load, KeepsWhatTheFileLeavesOutUnlessItIsClean) {
  Site site;
  site.Do(AddAccounts, "a,b MaxJobs=3");
  site.Do(AddUsers, "ann account=b,a");
  constexpr std::string_view kFile = "Cluster - test\nAccount - a\nParent - a\nUser - ann\n";
  const std::string before = site.Dump();
  site.Load(kFile);
  EXPECT_EQ(site.Dump(), before);
  site.Load(kFile, {.clean = true});
  EXPECT_THAT(site.Dump(), AllOf(Not(HasSubstr("'b'")), Not(HasSubstr("MaxJobs")),
                                 HasSubstr("User - 'ann':DefaultAccount='a'")));
  site.Load(kFile, {.cluster = "annex"});
  EXPECT_THAT(site.Dump("annex"), HasSubstr("User - 'ann':DefaultAccount='a'"));
}

std::string AwkwardText(bool in_name) {
  Names pieces = {"a", "'", "\"", ":", "|", "#", "=", " ", "$'", "\\", "n", "-", "é", "物理"};
  if (!in_name) pieces.insert(pieces.end(), {",", "\n", "\r", "':"});
  return "x" +
         Join(*rc::gen::resize(6, rc::gen::container<Names>(rc::gen::elementOf(pieces))), "") + "x";
}

void AddSomeLimits(Entity entity, Names& words) {
  for (const LimitName* name : DumpedLimitNames(entity)) {
    if (*rc::gen::inRange(0, 4) != 0) continue;
    const std::string tres = *rc::gen::element<std::string>("cpu=", "mem=", "gres/gpu:a100=");
    words.push_back(fmt::format("{}={}{}", name->spelling.first(),
                                name->form == LimitName::kTresList ? tres : "",
                                *rc::gen::inRange(0, 5000) * *rc::gen::element(1, 512, 262'144)));
  }
}

RC_GTEST_PROP(Load, GivesBackAllThatWasDumped, ()) {
  Site site;
  Names qos = {"q", "Description=" + AwkwardText(false), "Preempt=normal", "LimitFactor=0.1",
               fmt::format("PreemptExemptTime=0:{}", *rc::gen::inRange(0, 60))};
  AddSomeLimits(kQos, qos);
  site.Try(AddQos, qos);
  RC_ASSERT(site.succeeded());
  Names accounts = {kRoot};
  std::map<std::string, std::string> descriptions;
  for (int i = *rc::gen::inRange(1, 6); i > 0; --i) {
    const std::string name = AwkwardText(true) + std::to_string(i);
    descriptions[name] = AwkwardText(false);
    Names account = {"name=" + name, "parent=" + *rc::gen::elementOf(accounts),
                     "description=" + descriptions[name],
                     *rc::gen::element<std::string>("qos+=q", "qos=q", "share=parent", "prio=0")};
    AddSomeLimits(kAccount, account);
    site.Try(AddAccounts, account);
    RC_ASSERT(site.succeeded());
    accounts.push_back(name);
    Names user = {"name=" + AwkwardText(true), "account=" + name, "wckey=" + AwkwardText(true),
                  "comment=" + AwkwardText(false), "DefaultPartition=own,burst"};
    AddSomeLimits(kUser, user);
    site.Try(AddUsers, user);
    RC_ASSERT(site.succeeded());
  }

  Site copy;
  RC_LOG() << copy.Load(site.Dump());
  RC_ASSERT(copy.Dump() == site.Dump());
  const Ledger original = site.ledger();
  const Ledger loaded = copy.ledger();
  for (const auto& [name, description] : descriptions) {
    RC_ASSERT(loaded.accounts.all().at(name).description() == description);
  }
  for (const auto& [key, association] : original.associations.all()) {
    const v1::Association& twin = loaded.associations.all().at(key);
    RC_ASSERT(twin.comment() == association.comment());
    for (const v1::Limit& limit : association.rules().limits()) {
      const v1::Limit* found = FindLimit(twin.rules().limits(), limit.kind(), limit.tres());
      RC_ASSERT(found != nullptr && found->value() == limit.value());
    }
  }
}

}  // namespace
}  // namespace sluice::cli::accounts
