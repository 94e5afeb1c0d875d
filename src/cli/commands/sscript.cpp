#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "cli/commands/commands.h"

namespace sluice::cli {
namespace {

// False if there is no pager to show it.
bool Page(const std::string& text) {
  // Unless the user has other wishes, less quits at once if the text fits the screen.
  setenv("LESS", "FX", 0);
  FILE* pager = popen(Or(Variable("PAGER"), "command -v less >/dev/null && less").c_str(), "w");
  if (pager == nullptr) return false;
  std::fwrite(text.data(), 1, text.size(), pager);
  return pclose(pager) == 0;
}

}  // namespace

Verdict Sscript(Words words, Client& client) {
  std::vector<v1::JobRef> jobs;
  RETURN_IF_REFUSED(ParseJobOperands("JOB", words, jobs));
  if (jobs.size() > 1) return Verdict::Error("one job at a time");
  v1::GetScriptRequest request;
  *request.mutable_job() = jobs.front();
  const auto script = client.Call(kGetScript, request);
  if (!script.ok()) return RefusedForJob(jobs.front(), script.refusal());
  if (isatty(STDOUT_FILENO) == 0 || !Page(script->text())) Print(script->text());
  return {};
}

}  // namespace sluice::cli
