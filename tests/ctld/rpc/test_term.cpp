#include "tests/ctld/rpc/test_term.h"

#include <google/protobuf/descriptor.h>

#include <fstream>

#include "common/daemon/log.h"
#include "ctld/core/node_link.h"
#include "ctld/rpc/front_door.h"

namespace sluice::rpc {

TestTerm::TestTerm(const std::string& extra) {
  log::SetLevel(log::Level::kQuiet);
  std::ofstream(place_.folder() + "slurm.conf")
      << "ClusterName=test\nSlurmctldHost=ctl\nSelectType=select/cons_tres\nMaxNodeCount=9\n"
         "SelectTypeParameters=CR_Core\nNodeName=n[1-2] CPUs=4\n"
         "PartitionName=batch Nodes=n[1-2] Default=YES\nPartitionName=spare Nodes=n2\n"
      << extra;
  SiteConfig::Texts texts;
  Config config = *config_.ReadFiles(texts);
  config_.Keep(std::move(texts));
  station_.emplace(Station{config.settings, config_, *this, 0, {}, [](const Settings&) {}});
  term_ = *Term::Begin(*station_, std::move(config),
                       {.store = *store_, .secret = std::string(SigningKey::kSecretSize, 's')});
}

std::string TestTerm::RequestOf(std::string_view method, const std::string& text) {
  namespace pb = google::protobuf;
  std::string name = PathOf(method).substr(1);
  std::ranges::replace(name, '/', '.');
  const auto* const found = pb::DescriptorPool::generated_pool()->FindMethodByName(name);
  INVARIANT(found != nullptr);
  const std::unique_ptr<pb::Message> request(
      pb::MessageFactory::generated_factory()->GetPrototype(found->input_type())->New());
  INVARIANT(pb::TextFormat::ParseFromString(text, request.get()));
  return request->SerializeAsString();
}

std::string TestTerm::CredentialFor(uid_t uid, const std::string& path, const std::string& request,
                                    Duration age) const {
  return key_.Issue({uid, uid}, auth::Binding(path, request), WallClock() - age);
}

std::shared_ptr<TestCall> TestTerm::Begin(std::shared_ptr<TestCall> call) {
  Serve(backend(), call);
  return call;
}

std::shared_ptr<TestCall> TestTerm::Begin(uid_t uid, std::string_view method,
                                          const std::string& text) {
  const std::string path = PathOf(method);
  const std::string request = RequestOf(method, text);
  return Begin(std::make_shared<TestCall>(path, request, CredentialFor(uid, path, request)));
}

void TestTerm::BringUpNode() {
  backend().engine.Post([](Turn& turn) {
    v1::Registration registration;
    registration.set_node("n1");
    *registration.mutable_hardware() = turn.state().inventory.nodes[0].config->hardware;
    INVARIANT(core::Register(turn.state(), registration).ok());
  });
}

Result<std::string> TestTerm::Sign(std::string_view method, std::string_view request) {
  return CredentialFor(0, std::string(method), std::string(request));
}

Result<Identity> TestTerm::Verify(std::string_view credential, std::string_view method,
                                  std::string_view request) {
  return key_.Redeem(credential, auth::Binding(method, request), WallClock());
}

}  // namespace sluice::rpc
