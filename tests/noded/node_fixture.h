// A node with real shepherds, without cgroups, under a stand-in for the controller.
#pragma once

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "common/base/strings.h"
#include "noded/attempts.h"
#include "noded/dial.h"
#include "noded/reception.h"
#include "tests/common/scratch_folder.h"

namespace sluice::node {

using Report = v1::AttemptReport;

inline const AttemptKey kKey{7, 0, "store"};

// A credential is "UID METHOD".
class PlainAuthenticator : public Authenticator {
 public:
  Result<std::string> Sign(std::string_view method, std::string_view /*request*/) override {
    return fmt::format("{} {}", geteuid(), method);
  }

  Result<Identity> Verify(std::string_view credential, std::string_view method,
                          std::string_view /*request*/) override {
    const auto [uid, signed_for] = SplitOnce(credential, ' ');
    if (signed_for != method) return Refusal(Error::kAuthentication);
    return Identity{ParseNumber<uid_t>(uid).value_or(0)};
  }
};

class NodeFixture : public testing::Test {
 protected:
  NodeFixture() { RestartDaemon(); }
  ~NodeFixture() override {
    Terminate();
    AwaitPhase(Report::PHASE_CLEAN);
    nursery_.Dismiss();
  }

  void RestartDaemon() {
    door_.reset();
    attempts_.reset();
    attempts_.emplace(loop_.emplace(), spool_, nursery_,
                      Attempts::Handlers{[](const Report&) {},
                                         [this](const v1::StepReport& report) {
                                           step_reports_[report.step()] = report;
                                         },
                                         [this] { door_->Retry(); }});
    reception_.emplace(*attempts_, folder_ / "sluice-pmi");
    Fd listener = *Listen("127.0.0.1", 0);
    sockaddr_in address{};
    socklen_t size = sizeof address;
    getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
    door_.emplace(*loop_, std::move(listener), authenticator_, node_.name, [this](Guest& guest) {
      return reception_->Receive(guest, {settings_, node_, "host"});
    });
  }

  v1::NodeOrder LaunchOrder(const std::string& script) const {
    v1::NodeOrder order;
    v1::NodeOrder::Launch& launch = *order.mutable_launch();
    launch.set_run_prolog(true);
    launch.mutable_script()->set_text("#!/bin/sh\n" + script);
    v1::Job& job = *launch.mutable_job();
    job.set_id(kKey.job_id);
    job.mutable_spec()->set_uid(geteuid());
    job.mutable_spec()->set_gid(getegid());
    job.mutable_spec()->set_work_dir(folder_ / "");
    job.mutable_status()->set_batch_host(node_.name);
    return order;
  }

  void Order(v1::NodeOrder order, const std::string& store = kKey.store_id) {
    order.mutable_attempt()->set_job_id(kKey.job_id);
    attempts_->Obey(store, order, {settings_, node_, "host"});
  }

  void Terminate(const std::string& store = kKey.store_id) {
    v1::NodeOrder order;
    order.mutable_terminate()->set_cause(v1::NodeOrder::Terminate::CAUSE_REQUEUE);
    Order(order, store);
  }

  void Await(const std::function<bool()>& done) {
    for (int tries = 0; !done(); ++tries) {
      ASSERT_LT(tries, 30'000) << "gave up waiting";
      loop_->After(std::chrono::milliseconds{2}, [&] { loop_->Stop(); });
      loop_->Run();
    }
  }

  Report AwaitPhase(Report::Phase phase) {
    Await([&] { return attempts_->Reports().at(0).phase() == phase; });
    return attempts_->Reports().at(0);
  }

  std::string Content(const std::string& name) const {
    const Result<std::string> text = ReadFile(folder_ / name);
    return text.ok() ? *text : "";
  }

  pid_t AwaitPid(const std::string& name) {
    Await([&] { return Content(name).ends_with('\n'); });
    return ParseNumber<pid_t>(Trim(Content(name))).value();
  }

  std::string Program(const std::string& name, const std::string& body) const {
    std::ofstream(folder_ / name) << "#!/bin/sh\ncd " << folder_ / ""
                                  << "\n"
                                  << body;
    chmod((folder_ / name).c_str(), 0700);
    return folder_ / name;
  }

  const ScratchFolder folder_;
  Settings settings_{.kill_wait = Duration{1}};
  const NodeConfig node_{.name = "n1"};
  const Spool spool_ = *Spool::Open(folder_ / "spool");
  Nursery nursery_ = *Nursery::Start(SHEPHERD_PATH, "n1", false);
  std::optional<EventLoop> loop_;
  std::optional<Attempts> attempts_;
  PlainAuthenticator authenticator_;
  std::optional<Reception> reception_;
  std::optional<Door> door_;
  uint16_t port_ = 0;
  std::map<std::string, v1::StepReport> step_reports_;
};

}  // namespace sluice::node
