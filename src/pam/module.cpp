// pam_sluice_adopt.so: lets a user in only if they have a job on this node, and puts the login in
// that job. It runs inside sshd, so it uses nothing but libc and libpam.
#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "pam/daemon_call.h"

namespace sluice::pam {
namespace {

using Outcome = Reply::Outcome;

struct Options {
  const char* action_no_jobs = "deny";
  const char* action_unknown = "newest";
  const char* action_adopt_failure = "deny";
  const char* action_generic_failure = "deny";
  const char* join_container = "true";
  const char* nodename = nullptr;
  const char* service = nullptr;
  const char* socket_dir = kDefaultFolder;
};

struct Option {
  const char* name;
  // Null for one of pam_slurm_adopt's that has no meaning here.
  const char* Options::*value = nullptr;
  // None is any.
  const char* choices[3] = {};
};

constexpr Option kOptions[] = {
    {"action_no_jobs", &Options::action_no_jobs, {"deny", "ignore"}},
    {"action_unknown", &Options::action_unknown, {"newest", "allow", "deny"}},
    {"action_adopt_failure", &Options::action_adopt_failure, {"deny", "allow"}},
    {"action_generic_failure", &Options::action_generic_failure, {"deny", "allow", "ignore"}},
    {"join_container", &Options::join_container, {"true", "false"}},
    {"nodename", &Options::nodename},
    {"service", &Options::service},
    {"socket_dir", &Options::socket_dir},
    {"disable_x11"},
    {"ignore_root"},
    {"log_level"},
};

bool Is(const char* a, const char* b) { return a != nullptr && std::strcmp(a, b) == 0; }

bool Apply(const char* word, Options& options) {
  for (const Option& option : kOptions) {
    const size_t length = std::strlen(option.name);
    if (std::strncmp(word, option.name, length) != 0 || word[length] != '=') continue;
    const char* const value = word + length + 1;
    bool allowed = option.choices[0] == nullptr;
    for (const char* choice : option.choices) allowed = allowed || Is(choice, value);
    if (allowed && option.value != nullptr) options.*option.value = value;
    return allowed;
  }
  return false;
}

// The module may be in a file that cron and su include too.
bool Serves(pam_handle_t* handle, const Options& options) {
  const void* item = nullptr;
  if (pam_get_item(handle, PAM_SERVICE, &item) != PAM_SUCCESS || item == nullptr) return true;
  const auto* const service = static_cast<const char*>(item);
  if (options.service == nullptr) return std::strncmp(service, "sshd", 4) == 0;
  return Is(options.service, "*") || Is(options.service, service);
}

// A job without a cgroup knows a login's processes only as its descendants. So the login keeps its
// orphans, and is adopted once more as it ends, which makes the job take note of them.
struct Farewell {
  pid_t login;
  Request request;
  char folder[PATH_MAX];
  // Empty if none was named.
  char node[NAME_MAX + 1];
};

void SayFarewell(pam_handle_t* /*handle*/, void* data, int status) {
  const auto* const farewell = static_cast<Farewell*>(data);
  if (farewell->login == getpid() && (status & PAM_DATA_REPLACE) == 0)
    AskDaemon(farewell->folder, farewell->node[0] != '\0' ? farewell->node : nullptr,
              farewell->request);
  std::free(data);
}

void KeepOrphans(pam_handle_t* handle, const Options& options, const Request& request) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  auto* const farewell = static_cast<Farewell*>(std::malloc(sizeof(Farewell)));
  if (farewell == nullptr) return;
  *farewell = {getpid(), request};
  // Copied, since nothing says that the module's arguments last as long as its data.
  std::snprintf(farewell->folder, sizeof farewell->folder, "%s", options.socket_dir);
  if (options.nodename != nullptr)
    std::snprintf(farewell->node, sizeof farewell->node, "%s", options.nodename);
  if (pam_set_data(handle, "pam_sluice_adopt", farewell, SayFarewell) != PAM_SUCCESS)
    std::free(farewell);
}

// Completes an adoption, or turns it into a failure.
void Settle(pam_handle_t* handle, const Options& options, uid_t uid, Reply& reply) {
  if (reply.by_descent != 0) KeepOrphans(handle, options, {.uid = uid, .job_id = reply.job_id});
  if (Is(options.join_container, "true") && !JoinNamespaces(reply)) {
    reply.outcome = Outcome::kFailed;
    std::snprintf(reply.failure, sizeof reply.failure, "cannot enter its namespaces: %s",
                  std::strerror(errno));
    return;
  }
  char variable[32];
  std::snprintf(variable, sizeof variable, "SLURM_JOB_ID=%u", reply.job_id);
  pam_putenv(handle, variable);
}

struct Obstacle {
  const char* action;
  const char* words;
};

Obstacle ObstacleOf(Outcome outcome, const Options& options) {
  switch (outcome) {
    case Outcome::kNoJob:
      return {options.action_no_jobs, "you have no active jobs on this node"};
    case Outcome::kSeveralJobs:
      return {options.action_unknown,
              "you have several jobs on this node; use srun --jobid=JOB --overlap --pty bash"};
    case Outcome::kFailed:
      return {options.action_adopt_failure, "the login could not be put in your job: "};
    default:
      return {options.action_generic_failure, "the node's daemon does not answer"};
  }
}

enum class Stage : uint8_t { kAccount, kSession };

int Admit(Stage stage, pam_handle_t* handle, int flags, int count, const char** words) {
  Options options;
  for (int i = 0; i < count; ++i) {
    if (!Apply(words[i], options)) pam_syslog(handle, LOG_ERR, "bad option ignored: %s", words[i]);
  }
  if (!Serves(handle, options)) return PAM_IGNORE;
  const char* name = nullptr;
  if (pam_get_user(handle, &name, nullptr) != PAM_SUCCESS || name == nullptr)
    return PAM_USER_UNKNOWN;
  const passwd* const user = pam_modutil_getpwnam(handle, name);
  if (user == nullptr) return PAM_USER_UNKNOWN;
  if (user->pw_uid == 0) return PAM_SUCCESS;

  Reply reply =
      AskDaemon(options.socket_dir, options.nodename,
                {.uid = user->pw_uid, .only_if_single = !Is(options.action_unknown, "newest")});
  if (reply.outcome == Outcome::kAdopted) Settle(handle, options, user->pw_uid, reply);
  if (reply.outcome == Outcome::kAdopted) {
    pam_syslog(handle, LOG_INFO, "%s is in job %u", name, reply.job_id);
    return PAM_SUCCESS;
  }
  // Who gets in is for the account stage to say, where another module may have vouched for them.
  if (stage == Stage::kSession && reply.outcome != Outcome::kFailed) return PAM_SUCCESS;
  const auto [action, why] = ObstacleOf(reply.outcome, options);
  pam_syslog(handle, LOG_NOTICE, "%s for %s: %s%s", action, name, why, reply.failure);
  if (Is(action, "allow")) return PAM_SUCCESS;
  if (Is(action, "ignore")) return PAM_IGNORE;
  if ((flags & PAM_SILENT) == 0)
    pam_error(handle, "Access denied by pam_sluice_adopt: %s%s", why, reply.failure);
  return stage == Stage::kSession ? PAM_SESSION_ERR : PAM_PERM_DENIED;
}

}  // namespace
}  // namespace sluice::pam

#pragma GCC visibility push(default)
extern "C" {

int pam_sm_acct_mgmt(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return sluice::pam::Admit(sluice::pam::Stage::kAccount, pamh, flags, argc, argv);
}

// After keyboard-interactive authentication, sshd has run the account stage in a process that is
// not the login's; and pam_systemd moves a login out of its job. So it is adopted again here.
int pam_sm_open_session(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return sluice::pam::Admit(sluice::pam::Stage::kSession, pamh, flags, argc, argv);
}

int pam_sm_close_session(pam_handle_t* /*pamh*/, int /*flags*/, int /*argc*/,
                         const char** /*argv*/) {
  return PAM_SUCCESS;
}
}
#pragma GCC visibility pop
