// sluice-pam-session USER: keeps a session of the PAM service "slurm" open for a job, since the
// shepherd is static and cannot load PAM's modules. It sends a PamSession on descriptor 3, and
// closes the session when that socket ends.
#include <security/pam_appl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "common/base/unix_socket.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {
namespace {

constexpr int kShepherd = 3;

// Notices are dropped, and nobody is there to answer a question.
int Converse(int count, const pam_message** messages, pam_response** answers, void* /*data*/) {
  for (int i = 0; i < count; ++i) {
    if (messages[i]->msg_style != PAM_TEXT_INFO && messages[i]->msg_style != PAM_ERROR_MSG)
      return PAM_CONV_ERR;
  }
  *answers = static_cast<pam_response*>(std::calloc(count, sizeof(pam_response)));
  return *answers != nullptr ? PAM_SUCCESS : PAM_BUF_ERR;
}

std::array<rlimit, RLIM_NLIMITS> Limits() {
  std::array<rlimit, RLIM_NLIMITS> limits{};
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource)
    getrlimit(static_cast<__rlimit_resource>(resource), &limits[resource]);
  return limits;
}

int KeepSession(const char* user) {
  const auto before = Limits();
  const pam_conv conversation{Converse, nullptr};
  pam_handle_t* pam = nullptr;
  int result = pam_start("slurm", user, &conversation, &pam);
  if (result == PAM_SUCCESS) result = pam_set_item(pam, PAM_RUSER, user);
  if (result == PAM_SUCCESS) result = pam_setcred(pam, PAM_ESTABLISH_CRED);
  const bool has_credentials = result == PAM_SUCCESS;
  if (result == PAM_SUCCESS) result = pam_open_session(pam, 0);

  PamSession session;
  session.set_open(result == PAM_SUCCESS);
  if (!session.open()) session.set_refusal(pam_strerror(pam, result));
  const auto after = Limits();
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    const auto [soft, hard] = after[resource];
    if (soft == before[resource].rlim_cur && hard == before[resource].rlim_max) continue;
    PamSession::Limit& limit = *session.add_limits();
    limit.set_resource(resource);
    limit.set_soft(soft);
    limit.set_hard(hard);
  }
  SendPacket(kShepherd, session.SerializeAsString());
  if (session.open()) {
    ReceivePacket(kShepherd);
    pam_close_session(pam, 0);
  }
  if (has_credentials) pam_setcred(pam, PAM_DELETE_CRED);
  if (pam != nullptr) pam_end(pam, result);
  return session.open() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace sluice::node

int main(int argc, char** argv) {
  if (argc == 2 && sluice::PeerOf(sluice::node::kShepherd))
    return sluice::node::KeepSession(argv[1]);
  std::fputs("sluice-pam-session: only a job's shepherd runs this program\n", stderr);
  return EXIT_FAILURE;
}
