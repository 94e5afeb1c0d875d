#include <unistd.h>

#include <filesystem>
#include <thread>

#include "cli/commands/commands.h"
#include "cli/options/batch_script.h"
#include "cli/options/inheritance.h"
#include "cli/options/job_options.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

constexpr Syntax kSyntax{.synopsis = "[OPTION...] [SCRIPT [ARGUMENT...]]",
                         .help_letter = 'h',
                         .usage_status = 255,
                         .stops_at_operand = true};
constexpr size_t kRequestIdSize = 16;
constexpr int kQueueFullTries = 15;

struct Submission {
  JobOptions options;
  v1::SubmitRequest request;
  std::vector<std::string> warnings;
};

// For a failure other than a mistake in the options. A caller of `sbatch --wait` sets
// SLURM_EXIT_ERROR to tell it from the job's own.
Verdict WithErrorStatus(Verdict verdict) {
  const int status = ParseNumber<uint8_t>(Variable("SLURM_EXIT_ERROR")).value_or(0);
  return verdict.ok() || status == 0 ? verdict : std::move(verdict).WithStatus(status);
}

// A bare name that is not in the working directory may be in the job's, or on the PATH.
std::string LocateScript(const std::string& name, std::string_view work_dir) {
  if (name.find('/') != std::string::npos || access(name.c_str(), F_OK) == 0) return name;
  std::vector<std::string_view> folders = SplitList(Variable("PATH"), ':');
  if (!work_dir.empty()) folders.insert(folders.begin(), work_dir);
  for (const std::string_view folder : folders) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return name;
}

// Reads the script into `text`, and gives `spec` the command and the default name.
Verdict LoadScript(const JobOptions& given, Words operands, v1::JobSpec& spec, std::string& text) {
  if (given.wrap) {
    if (!operands.empty())
      return Verdict::Error("Script arguments not permitted with --wrap option");
    spec.set_name("wrap");
    text =
        fmt::format("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n{}\n", *given.wrap);
    return {};
  }
  if (operands.empty()) {
    spec.set_name("sbatch");
    ASSIGN_OR_RETURN(text, ReadAll(STDIN_FILENO));
    return CleanScript(text);
  }
  if (operands.front() == ":") return Unsupported("A heterogeneous job");
  const std::filesystem::path path = LocateScript(operands.front(), given.spec.work_dir());
  // Opening /dev/stdin anew fails if it is a socket, or another user's pipe.
  auto read = path == "/dev/stdin" ? ReadAll(STDIN_FILENO) : ReadFile(path);
  if (!read.ok()) {
    return Verdict::Error("Unable to open file {}", operands.front())
        .Hint("{}", read.refusal().message());
  }
  text = *std::move(read);
  std::error_code ignored;
  spec.set_name(path.filename());
  spec.set_command(std::filesystem::absolute(path, ignored));
  spec.mutable_arguments()->Add(operands.begin() + 1, operands.end());
  return CleanScript(text);
}

Verdict ApplyDirectives(const OptionTable<JobOptions>& table, const Directives& directives,
                        JobOptions& options) {
  if (directives.words.empty()) return {};
  std::vector<std::string> stray;
  RETURN_IF_REFUSED(table.ApplyWords(directives.words, options, stray));
  if (stray.empty()) return {};
  if (stray.front() == "hetjob" || stray.front() == "packjob") {
    return Unsupported("A heterogeneous job");
  }
  return Verdict::Error("Invalid directive found in batch script: {}", stray.front())
      .Hint("line {}: this is not an option; a value with blanks needs quotes",
            directives.lines[directives.words.size() - stray.size()])
      .WithStatus(kSyntax.usage_status);
}

Verdict Prepare(Words words, Client& client, Submission& submission) {
  const OptionTable<JobOptions> table(kSyntax, JobOptionRows());
  JobOptions& options = submission.options;
  v1::Script& script = *submission.request.mutable_script();

  // The command line says where the script is, and is applied again over what the script says.
  JobOptions given;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(table.ApplyWords(words, given, operands));
  RETURN_IF_REFUSED(
      WithErrorStatus(LoadScript(given, operands, options.spec, *script.mutable_text())));
  if (!given.wrap) {
    const bool foreign = !given.ignore_pbs && Variable("SBATCH_IGNORE_PBS").empty() &&
                         script.text().find("\n#SBATCH --ignore-pbs") == std::string::npos;
    Directives directives;
    RETURN_IF_REFUSED(ReadDirectives(script.text(), operands.empty() ? "stdin" : operands.front(),
                                     foreign, directives));
    RETURN_IF_REFUSED(ApplyDirectives(table, directives, options));
    submission.warnings = std::move(directives.warnings);
  }
  options.source = JobOptions::Source::kEnvironment;
  RETURN_IF_REFUSED(table.ApplyEnvironment(options));
  options.source = JobOptions::Source::kCommandLine;
  // Mail events add up within one source, and the command line's replace the script's.
  if (given.spec.has_mail_events()) options.spec.clear_mail_events();
  RETURN_IF_REFUSED(table.ApplyWords(words, options, operands));
  RETURN_IF_REFUSED(FinishJobOptions(options));

  RETURN_IF_REFUSED(CheckClusters(options.clusters, client));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  RETURN_IF_REFUSED(DescribeSubmitter(options, *settings));
  RETURN_IF_REFUSED(ExportEnvironment(options, environ, *script.mutable_environment()));
  options.spec.set_submit_line(words.empty() ? "sbatch" : "sbatch " + Join(words, " "));
  *submission.request.mutable_spec() = options.spec;
  return {};
}

Verdict Estimate(const v1::SubmitRequest& request, Client& client) {
  const auto reply = client.Call(kEstimate, request);
  if (reply.ok()) {
    Say(fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}",
                    reply->job_id(), ShowTime(reply->start_time(), "Unknown"), reply->cpus(),
                    reply->nodes(), reply->partition()));
    return {};
  }
  constexpr std::string_view kLead = "allocation failure: ";
  const Refusal& refusal = reply.refusal();
  if (refusal.error() != Error::kNodeConfigUnavailable) return Verdict::Failed(kLead, refusal);
  // Slurm does not say here what is short.
  return Verdict::Plain("{}{}", kLead, refusal.message()).WithHintsOf(refusal);
}

Result<v1::SubmitReply> Submit(v1::SubmitRequest& request, Client& client) {
  request.set_request_id(RandomBytes(kRequestIdSize));
  for (int tries = 1;; ++tries) {
    auto reply = client.Call(kSubmit, request);
    if (reply.ok() || reply.refusal().error() != Error::kQueueFull || tries == kQueueFullTries) {
      return reply;
    }
    if (tries == 1) Say("error: Slurm job queue full, sleeping and retrying");
    std::this_thread::sleep_for(Duration{tries});
  }
}

Verdict AwaitEnd(uint32_t id, Client& client) {
  Flush();
  v1::JobRef job;
  job.set_id(id);
  const auto end = client.Call(kWait, job);
  if (!end.ok())
    return WithErrorStatus(
        Verdict::Failed(fmt::format("Waiting for job {}: ", id), end.refusal(), true));
  if (end->exit().signal() == 0 && end->exit().code() != 0)
    return Verdict::Exit(end->exit().code());
  return Verdict::Exit(end->state() == v1::JOB_COMPLETED ? 0 : 1);
}

void Announce(const Submission& submission, const v1::SubmitReply& reply,
              std::string_view cluster) {
  const JobOptions& options = submission.options;
  const auto advise = [&options](std::string_view kind, const std::string& text) {
    if (options.verbose) return Say(fmt::format("{}: {}", kind, text));
    if (!options.quiet) Advise(kind, text);
  };
  for (const std::string& warning : submission.warnings) advise("warning", warning);
  for (const std::string& hint : reply.hints()) advise("hint", hint);
  if (options.quiet) return;
  const std::string_view lead = options.parsable ? "" : "Submitted batch job ";
  if (options.clusters.empty()) return PrintLine("{}{}", lead, reply.job_id());
  PrintLine("{}{}{}{}", lead, reply.job_id(), options.parsable ? ";" : " on cluster ", cluster);
}

}  // namespace

Verdict Sbatch(Words words, Client& client) {
  ForgetParentJob();
  Submission submission;
  RETURN_IF_REFUSED(Prepare(words, client, submission));
  if (submission.options.test_only) return WithErrorStatus(Estimate(submission.request, client));
  const auto reply = Submit(submission.request, client);
  if (!reply.ok()) {
    // Slurm's sbatch finds fault with generic resources before it submits anything.
    const std::string_view lead =
        reply.refusal().error() == Error::kInvalidGres ? "" : "Batch job submission failed: ";
    return WithErrorStatus(Verdict::Failed(lead, reply.refusal(), true));
  }
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  Announce(submission, *reply, settings->cluster_name);
  return submission.options.wait ? AwaitEnd(reply->job_id(), client) : Verdict();
}

}  // namespace sluice::cli
