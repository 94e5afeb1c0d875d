// Who may call what. Every method of every service in the protos must have a row.
#include <gmock/gmock.h>
#include <google/protobuf/descriptor.h>
#include <gtest/gtest.h>

#include <csignal>

#include "common/base/users.h"
#include "common/link/secure_link.h"
#include "sluice/v1/job_service.pb.h"
#include "tests/ctld/rpc/test_term.h"

namespace sluice::rpc {
namespace {

using namespace std::chrono_literals;

enum Role : uint8_t { kOther, kOwner, kCoordinator, kOperator, kRoot, kRoles };

// Users that every system has, since tokens and accounts go by name.
constexpr const char* kNames[kRoles] = {"nobody", "daemon", "bin", "sys", "root"};
uid_t UidOf(Role role) { return FindUser(kNames[role]).value().uid; }

struct Row {
  std::string_view method;
  std::string request;
  // A letter for each role, or a dot where it is refused.
  std::string_view allowed;
};

constexpr std::string_view kAnyone = "aOcor";
constexpr std::string_view kOwnerUp = ".Ocor";
constexpr std::string_view kOverseers = "..cor";
constexpr std::string_view kOperators = "...or";
constexpr std::string_view kAdmins = "....r";

// Job 1 runs, with step 0; job 2 waits; job 3 has ended; job 4 is an allocation; job 5 is
// suspended; job 6 is held by its owner.
std::vector<Row> Rows() {
  const std::string script = "script { text: '#!/bin/sh\\n' } ";
  const std::string reservation = "minutes: 5 users { items: 'root' } nodes { items: 'n2' } ";
  return {
      {"Accounts/List", "", kAnyone},
      {"Accounts/ListShares", "", kAnyone},
      {"Accounts/Change",
       "put { associations { cluster: 'test' account: 'lab' user: 'daemon' shares: 7 } }",
       kOverseers},
      {"Accounts/Change",
       "put { accounts { name: 'new' } associations { cluster: 'test' "
       "account: 'new' parent: 'root' } }",
       kOperators},
      {"Accounts/Change", "put { users { name: 'nobody' admin_level: ADMINISTRATOR } }", kAdmins},
      {"Cluster/Ping", "", kAnyone},
      {"Cluster/Describe", "", kAnyone},
      {"Cluster/GetConfig", "", kAnyone},
      {"Cluster/UpdateNodes", "nodes: 'n2' comment: 'mine'", kAdmins},
      {"Cluster/RebootNodes", "nodes: 'n2'", kAdmins},
      {"Cluster/CreatePartition", "name: 'new'", kAdmins},
      {"Cluster/UpdatePartition", "name: 'spare'", kAdmins},
      {"Cluster/DeletePartition", "name: 'spare'", kAdmins},
      {"Cluster/Reconfigure", "", kAdmins},
      {"Cluster/SetLogLevel", "level: 'quiet'", kAdmins},
      {"Cluster/Shutdown", "", kAdmins},
      {"Cluster/Takeover", "", kAdmins},
      {"Events/WatchJobs", "", kAnyone},
      {"Events/SetTrigger", "events: EVENT_DOWN program: '/bin/true'", kAdmins},
      {"Events/ListTriggers", "", kAnyone},
      {"Events/ClearTriggers", "id: 1", kAdmins},
      {"History/ReadJournal", "", kAnyone},
      {"History/AmendJob", "job { id: 3 } comment: 'mine'", ".O.or"},
      {"History/AmendJob", "job { id: 3 } admin_comment: 'mine'", kOperators},
      {"History/SumUsage", "start_time: 1 end_time: 2", kAnyone},
      {"History/Backup", "", kAdmins},
      {"Jobs/Submit", script + "spec { work_dir: '/' }", kAnyone},
      {"Jobs/Submit", script + "spec { work_dir: '/' uid: 5 gid: 60 }", kAdmins},
      {"Jobs/Estimate", script + "spec { work_dir: '/' }", kAnyone},
      {"Jobs/List", "", kAnyone},
      {"Jobs/History", "", kAnyone},
      {"Jobs/GetScript", "job { id: 1 } with_environment: true", ".O.or"},
      {"Jobs/Wait", "id: 3", kAnyone},
      {"Jobs/Signal", "filter { jobs { id: 1 } }", kOwnerUp},
      {"Jobs/Update", "filter { jobs { id: 2 } } changes { name: 'mine' }", kOwnerUp},
      {"Jobs/Update", "filter { jobs { id: 1 } } changes { time_limit: 999 }", kOverseers},
      {"Jobs/Hold", "filter { jobs { id: 2 } }", kOwnerUp},
      {"Jobs/Release", "jobs { id: 6 }", kOwnerUp},
      {"Jobs/Requeue", "filter { jobs { id: 1 } }", kOwnerUp},
      {"Jobs/Suspend", "jobs { id: 1 }", kOverseers},
      {"Jobs/Resume", "jobs { id: 5 }", kOverseers},
      {"Jobs/Top", "jobs { id: 2 }", kOperators},
      {"Jobs/Boost", "jobs { id: 2 }", kOwnerUp},
      {"Jobs/Notify", "filter { jobs { id: 1 } } message: 'hello'", kOwnerUp},
      {"Scheduling/ListReservations", "", kAnyone},
      {"Scheduling/CreateReservation", "name: 'new' start_time: 4100000000 " + reservation,
       kOperators},
      {"Scheduling/UpdateReservation", "name: 'old' minutes: 9", kOperators},
      {"Scheduling/DeleteReservation", "name: 'old'", kOperators},
      {"Scheduling/ListLicenses", "", kAnyone},
      {"Scheduling/GetTopology", "", kAnyone},
      {"Scheduling/ListPriorities", "", kAnyone},
      {"Scheduling/Explain", "id: 2", kAnyone},
      {"Site/IssueToken", "", kAnyone},
      {"Site/IssueToken", "user: 'games'", kAdmins},
      {"Site/GetConfigFiles", "", kAnyone},
      {"Site/CreateNodes", "line: 'NodeName=d2 State=FUTURE'", kAdmins},
      {"Site/DeleteNodes", "nodes: 'd1'", kAdmins},
      {"Site/GetStatistics", "", kAnyone},
      {"Site/ResetStatistics", "", kAdmins},
      {"Steps/Allocate", "submission { spec { work_dir: '/' kind: KIND_ATTENDED } }", kAnyone},
      {"Steps/Allocate", "job_id: 4", kOwnerUp},
      {"Steps/Relinquish", "job_id: 4", kOwnerUp},
      {"Steps/Create", "components { job_id: 1 overlap: true }", ".O..r"},
      {"Steps/Wait", "job { id: 3 } step: '0'", kAnyone},
      {"Steps/Signal", "step { job { id: 1 } step: '0' } signal: 10", kOwnerUp},
      {"Steps/Update", "step { job { id: 1 } step: '0' } time_limit: 1", kOwnerUp},
      {"Steps/Reach", "purpose: ATTACH step { job { id: 1 } step: '0' }", ".O..r"},
      {"Steps/Reach", "purpose: COPY step { job { id: 1 } }", ".O..r"},
      {"Steps/Reach", "purpose: USAGE step { job { id: 1 } step: '0' }", kOwnerUp},
  };
}

// Checked by a test of its own, since it is a stream with a handshake.
constexpr std::string_view kNodeLink = "NodeLink/Connect";

class Cluster : public TestTerm {
 public:
  Cluster() : TestTerm("RebootProgram=/bin/true\nSlurmctldParameters=enable_configless\n") {
    // For Cluster/Shutdown.
    std::signal(SIGTERM, SIG_IGN);
    BringUpNode();
    Must(kRoot, "Accounts/Change", R"(put {
        accounts { name: 'lab' } associations { cluster: 'test' account: 'lab' parent: 'root' }
        qos { name: 'boost' } users { name: 'daemon' }
        associations { cluster: 'test' account: 'lab' user: 'daemon'
                       rules { qos: ['normal', 'boost'] } }
        users { name: 'bin' coordinates: 'lab' } users { name: 'sys' admin_level: OPERATOR } })");
    const auto submit = [&](std::string_view spec) {
      Must(kOwner, "Jobs/Submit",
           fmt::format("script {{ text: '#!/bin/sh\\n' }} spec {{ work_dir: '/' {} }}", spec));
    };
    submit("time_limit: 60");
    submit("min_nodes: 2");
    submit("hold: true");
    Must(kOwner, "Steps/Allocate", "submission { spec { work_dir: '/' kind: KIND_ATTENDED } }");
    submit("");
    submit("hold: true");
    Must(kRoot, "Jobs/Signal", "filter { jobs { id: 3 } }");
    Must(kRoot, "Jobs/Suspend", "jobs { id: 5 }");
    Must(kOwner, "Steps/Create", "components { job_id: 1 }");
    Must(kRoot, "Scheduling/CreateReservation",
         "name: 'old' start_time: 4000000000 minutes: 5 users { items: 'root' } nodes { items: "
         "'n2' }");
    Must(kRoot, "Events/SetTrigger", "events: EVENT_UP program: '/bin/true'");
    Must(kRoot, "Site/CreateNodes", "line: 'NodeName=d1 State=FUTURE'");
  }

  // The name of the error, which for some methods comes with each job; or nothing.
  std::string Try(Role role, std::string_view method, const std::string& request) {
    const Result<std::string> reply = Ask(UidOf(role), method, request);
    if (!reply.ok()) return std::string(core::ErrorOf(reply));
    const auto* const found = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
        "sluice.v1.Jobs." + std::string(method.substr(method.find('/') + 1)));
    if (!method.starts_with("Jobs/") || found->output_type() != v1::JobOutcomes::descriptor())
      return "";
    v1::JobOutcomes outcomes;
    INVARIANT(outcomes.ParseFromString(*reply) && outcomes.outcomes_size() <= 1);
    return outcomes.outcomes().empty() ? "" : outcomes.outcomes(0).refusal().error();
  }

  // The number of commits, and so of changes.
  uint64_t Commits() {
    // The first answer waits for a commit that is under way.
    INVARIANT(Ask(0, "Site/GetStatistics").ok());
    v1::Statistics statistics;
    INVARIANT(statistics.ParseFromString(*Ask(0, "Site/GetStatistics")));
    return statistics.commits().count();
  }

 private:
  void Must(Role role, std::string_view method, const std::string& request) {
    EXPECT_EQ(Try(role, method, request), "") << method << " " << request;
  }
};

TEST(Rights, EveryMethodHasARow) {
  std::set<std::string_view> covered = {kNodeLink};
  for (const Row& row : Rows()) covered.insert(row.method);
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SLUICE_PROTOS)) {
    const auto* const file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
        "sluice/v1/" + entry.path().filename().string());
    ASSERT_NE(file, nullptr) << entry.path();
    for (int i = 0; i < file->service_count(); ++i) {
      for (int j = 0; j < file->service(i)->method_count(); ++j, ++count) {
        EXPECT_THAT(covered, testing::Contains(file->service(i)->name() + "/" +
                                               file->service(i)->method(j)->name()));
      }
    }
  }
  EXPECT_EQ(count, covered.size());
}

// The controller also commits by its own clock, now and then, and a fault would do so every time.
bool CommitsNothing(const std::function<void(Cluster&)>& act) {
  for (int tries = 0; tries < 5; ++tries) {
    Cluster cluster;
    const uint64_t commits = cluster.Commits();
    act(cluster);
    if (cluster.Commits() == commits) return true;
  }
  return false;
}

TEST(Rights, EachRoleMayDoWhatItsColumnSays) {
  for (const Row& row : Rows()) {
    for (const Role role : {kOther, kOwner, kCoordinator, kOperator, kRoot}) {
      SCOPED_TRACE(fmt::format("{} as {}: {}", row.method, kNames[role], row.request));
      if (row.allowed[role] != '.') {
        EXPECT_EQ(Cluster().Try(role, row.method, row.request), "");
      } else {
        EXPECT_TRUE(CommitsNothing([&](Cluster& cluster) {
          EXPECT_THAT(cluster.Try(role, row.method, row.request),
                      testing::AnyOf("ACCESS_DENIED", "INVALID_USER"));
        }));
      }
    }
  }
}

std::string Flipped(std::string text, size_t from_end) {
  char& byte = text[text.size() - from_end];
  byte = byte == '0' ? '1' : '0';
  return text;
}

std::string ErrorWith(Cluster& cluster, const Row& row, const std::string& credential,
                      const std::string& token = "") {
  const auto call = std::make_shared<TestCall>(
      Cluster::PathOf(row.method), Cluster::RequestOf(row.method, row.request), credential, token);
  return std::string(core::ErrorOf(cluster.Begin(call)->Await()));
}

void TryUnsoundCredentials(const Row& row, Cluster& cluster) {
  const std::string path = Cluster::PathOf(row.method);
  const std::string request = Cluster::RequestOf(row.method, row.request);
  const auto call = [&](const std::string& credential, const std::string& token = "") {
    return ErrorWith(cluster, row, credential, token);
  };
  std::string promoted = cluster.CredentialFor(1, path, request);
  promoted.replace(promoted.find(":1:1:"), 5, ":0:0:");
  const JwtKey& tokens = cluster.backend().jwt_key;
  const std::pair<std::string_view, std::string> outcomes[] = {
      {"nobody at all", call("")},
      {"expired", call(cluster.CredentialFor(0, path, request, Cluster::kCredentialLife + 1min))},
      {"from the future", call(cluster.CredentialFor(0, path, request, -1h))},
      {"another uid", call(promoted)},
      {"another MAC", call(Flipped(cluster.CredentialFor(0, path, request), 1))},
      {"another method", call(cluster.CredentialFor(0, path + "s", request))},
      {"another request", call(cluster.CredentialFor(0, path, request + "x"))},
      {"expired token", call("", tokens.Issue("root", WallClock() - 2h, 1h))},
      {"altered token", call("", Flipped(tokens.Issue("root", WallClock(), 1h), 5))},
      {"another key's token", call("", JwtKey("guess").Issue("root", WallClock(), 1h))},
  };
  for (const auto& [what, error] : outcomes) EXPECT_EQ(error, "AUTHENTICATION") << what;
}

TEST(Rights, NoMethodTakesACredentialThatIsNotSound) {
  for (const Row& row : Rows()) {
    SCOPED_TRACE(row.method);
    EXPECT_TRUE(CommitsNothing(std::bind_front(&TryUnsoundCredentials, row)));

    Cluster cluster;
    const std::string sound = cluster.CredentialFor(0, Cluster::PathOf(row.method),
                                                    Cluster::RequestOf(row.method, row.request));
    EXPECT_NE(ErrorWith(cluster, row, sound), "AUTHENTICATION");
    EXPECT_EQ(ErrorWith(cluster, row, sound), "AUTHENTICATION") << "replayed";
  }
}

// Signs as it is told to.
class Impostor final : public Authenticator {
 public:
  explicit Impostor(std::function<std::string(std::string, std::string)> sign)
      : sign_(std::move(sign)) {}

  Result<std::string> Sign(std::string_view method, std::string_view request) override {
    return sign_(std::string(method), std::string(request));
  }
  Result<Identity> Verify(std::string_view, std::string_view, std::string_view) override {
    return Identity{};
  }

 private:
  const std::function<std::string(std::string, std::string)> sign_;
};

TEST(Rights, OnlyRootMayBeANode) {
  Cluster cluster;
  const auto greeting = [&](uid_t uid, Duration age = {}, bool is_altered = false) {
    Impostor impostor([&](const std::string& method, const std::string& request) {
      const std::string credential = cluster.CredentialFor(uid, method, request, age);
      return is_altered ? Flipped(credential, 1) : credential;
    });
    return SecureLink(SecureLink::Side::kNode).Greet(impostor)->SerializeAsString();
  };
  const auto is_answered = [&](const std::string& frame) {
    return cluster.Begin(std::make_shared<TestCall>(Cluster::PathOf(kNodeLink), frame, ""))
        ->Await()
        .ok();
  };
  EXPECT_FALSE(is_answered(""));
  for (const Role role : {kOther, kOwner, kCoordinator, kOperator})
    EXPECT_FALSE(is_answered(greeting(UidOf(role)))) << kNames[role];
  EXPECT_FALSE(is_answered(greeting(0, Cluster::kCredentialLife + 1min)));
  EXPECT_FALSE(is_answered(greeting(0, {}, true)));
  const std::string sound = greeting(0);
  EXPECT_TRUE(is_answered(sound));
  EXPECT_FALSE(is_answered(sound)) << "replayed";
}

}  // namespace
}  // namespace sluice::rpc
