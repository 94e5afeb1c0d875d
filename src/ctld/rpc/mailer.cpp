#include "ctld/rpc/mailer.h"

#include "common/daemon/log.h"
#include "ctld/rpc/program.h"

namespace sluice::rpc {
namespace {

constexpr size_t kMaxWaiting = 100'000;
constexpr Duration kPatience{30};

Status Deliver(const std::string& program, const core::Mail& mail) {
  const Status sent =
      RunProgram({{program, "-s", mail.subject, mail.address}, mail.environment, kPatience},
                 [] { return false; });
  return sent.ok() ? sent : Failure("MailProg {}", sent.refusal().message());
}

}  // namespace

void Mailer::Send(const std::string& program, const core::Mail& mail) {
  if (waiting_ >= kMaxWaiting) {
    return log::Warning("mail to {} is dropped, since MailProg does not keep up", mail.address);
  }
  ++waiting_;
  worker_.Post([this, program, mail] {
    --waiting_;
    const Status sent = stopping_ ? Failure("the controller is stopping") : Deliver(program, mail);
    if (!sent.ok()) log::Warning("no mail to {}: {}", mail.address, sent.refusal().ToString());
  });
}

}  // namespace sluice::rpc
