// A whole controller in this process, without its port and without nodes.
#pragma once

#include <future>

#include "common/auth/token.h"
#include "ctld/rpc/term.h"
#include "tests/ctld/test_controller.h"

namespace sluice::rpc {

// Ends for its caller with its first message.
class TestCall final : public Call {
 public:
  TestCall(std::string method, std::string request, std::string credential, std::string token = "")
      : method_(std::move(method)),
        request_(std::move(request)),
        credential_(std::move(credential)),
        token_(std::move(token)) {}

  Result<std::string> Await() { return outcome_.get(); }

  const std::string& method() const override { return method_; }
  std::string_view credential() const override { return credential_; }
  std::string_view token() const override { return token_; }
  std::string peer() const override { return "127.0.0.1"; }
  void Read(std::function<void(std::optional<std::string>)> then) override {
    then(std::exchange(request_, {}));
  }
  void Write(std::string_view message, std::function<void()> /*sent*/) override { Reply(message); }
  void WhenOver(std::function<void()> /*then*/) override {}
  void Reply(std::string_view message) override { Answer(std::string(message)); }
  void Finish(Status status) override { status.ok() ? Reply("") : Answer(status.refusal()); }

 private:
  void Answer(Result<std::string> answer) {
    if (!is_answered_.exchange(true)) promise_.set_value(std::move(answer));
  }

  const std::string method_;
  std::optional<std::string> request_;
  const std::string credential_;
  const std::string token_;
  std::atomic<bool> is_answered_ = false;
  std::promise<Result<std::string>> promise_;
  std::shared_future<Result<std::string>> outcome_ = promise_.get_future();
};

class TestTerm : Authenticator {
 public:
  static constexpr Duration kCredentialLife{300};

  explicit TestTerm(const std::string& extra = "");

  Backend& backend() { return term_->backend(); }

  // `method` is "Jobs/List", and `text` its request in text format.
  static std::string PathOf(std::string_view method) {
    return fmt::format("/sluice.v1.{}", method);
  }
  static std::string RequestOf(std::string_view method, const std::string& text);

  std::string CredentialFor(uid_t uid, const std::string& path, const std::string& request,
                            Duration age = {}) const;
  std::shared_ptr<TestCall> Begin(std::shared_ptr<TestCall> call);
  std::shared_ptr<TestCall> Begin(uid_t uid, std::string_view method, const std::string& text = "");
  Result<std::string> Ask(uid_t uid, std::string_view method, const std::string& text = "") {
    return Begin(uid, method, text)->Await();
  }

  // Has node n1 register, so that jobs start there.
  void BringUpNode();

  Result<std::string> Sign(std::string_view method, std::string_view request) override;
  Result<Identity> Verify(std::string_view credential, std::string_view method,
                          std::string_view request) override;

 private:
  auth::TokenKey key_{"the cluster's key", kCredentialLife};
  store::TestStore place_;
  const std::unique_ptr<store::Store> store_ = *place_.Open();
  SiteConfig config_{place_.folder() + "slurm.conf"};
  std::optional<Station> station_;
  std::unique_ptr<Term> term_;
};

}  // namespace sluice::rpc
