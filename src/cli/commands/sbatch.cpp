#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "cli/client/events.h"
#include "cli/commands/commands.h"
#include "cli/options/batch_script.h"
#include "cli/options/components.h"
#include "cli/options/inheritance.h"
#include "cli/steps/allocation.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

constexpr Syntax kSyntax{.synopsis = "[OPTION...] [: OPTION...] [SCRIPT [ARGUMENT...]]",
                         .help_letter = 'h',
                         .usage_status = 255,
                         .stops_at_operand = true};
constexpr int kQueueFullTries = 15;

struct Submission {
  // Those of all the components together.
  JobOptions options;
  v1::SubmitRequest request;
  std::vector<std::string> warnings;
};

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

// The controller judges a script's size. This only stops the reading of one that has no end.
size_t ReadLimit(Client& client) {
  const Result<const Settings*> settings = client.settings();
  const int64_t allowed =
      settings.ok() ? (*settings)->scheduler_parameters.Number("max_script_size", 0) : 0;
  return std::max<int64_t>(2 * allowed, 32 << 20);
}

// Reads the script into `text`, and gives `spec` the command and the default name.
Verdict LoadScript(const JobOptions& given, Words operands, size_t limit, v1::JobSpec& spec,
                   std::string& text) {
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
    Result<std::string> read = ReadAll(STDIN_FILENO, limit);
    if (!read.ok()) return std::move(read).refusal().At("the script on standard input");
    text = *std::move(read);
    return CleanScript(text);
  }
  const std::filesystem::path path = LocateScript(operands.front(), given.spec.work_dir());
  // Opening /dev/stdin anew fails if it is a socket, or another user's pipe.
  auto read = path == "/dev/stdin" ? ReadAll(STDIN_FILENO, limit) : ReadFile(path, limit);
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

// Appends the options of each component that the script's directives have.
Verdict SplitDirectives(const JobTable& table, const Directives& directives, JobOptions& overall,
                        std::vector<ComponentWords>& components) {
  RETURN_IF_REFUSED(
      SplitComponents(table, directives.words, "hetjob,packjob", false, components, overall));
  const std::vector<std::string>& stray = components.back().operands;
  if (stray.empty()) return {};
  return Verdict::Error("Invalid directive found in batch script: {}", stray.front())
      .Hint("line {}: this is not an option; a value with blanks needs quotes",
            directives.lines[directives.words.size() - stray.size()])
      .WithStatus(kSyntax.usage_status);
}

// The script's options, the environment over them, and the command line over both.
Verdict ApplySources(const JobTable& table, Words directives, Words words, JobOptions& options) {
  std::vector<std::string> none;
  RETURN_IF_REFUSED(table.ApplyWords(directives, options, none));
  JobOptions given;
  RETURN_IF_REFUSED(table.ApplyWords(words, given, none));
  // Mail events add up within one source, and the command line's replace the script's.
  if (given.spec.has_mail_events()) options.spec.clear_mail_events();
  RETURN_IF_REFUSED(ApplyEnvironmentAndWords(table, words, options));
  return FinishJobOptions(options);
}

Verdict Prepare(Words words, Client& client, Submission& submission) {
  const JobTable table(kSyntax, JobOptionRows());
  // The command line says where the script is, and is applied again over what the script says.
  JobOptions given;
  std::vector<ComponentWords> from_line;
  RETURN_IF_REFUSED(SplitComponents(table, words, ":", false, from_line, given));
  const std::vector<std::string> operands = from_line.back().operands;
  JobOptions options;
  v1::Script script;
  RETURN_IF_REFUSED(WithErrorStatus(
      LoadScript(given, operands, ReadLimit(client), options.spec, *script.mutable_text())));
  JobOptions& overall = submission.options;
  std::vector<ComponentWords> from_script;
  if (!given.wrap) {
    const bool foreign = !given.ignore_pbs && Variable("SBATCH_IGNORE_PBS").empty() &&
                         script.text().find("\n#SBATCH --ignore-pbs") == std::string::npos;
    Directives directives;
    RETURN_IF_REFUSED(ReadDirectives(script.text(), operands.empty() ? "stdin" : operands.front(),
                                     foreign, directives));
    RETURN_IF_REFUSED(SplitDirectives(table, directives, overall, from_script));
    submission.warnings = std::move(directives.warnings);
  }
  RETURN_IF_REFUSED(table.ApplyEnvironment(overall));
  std::vector<std::string> none;
  for (const ComponentWords& part : from_line) {
    RETURN_IF_REFUSED(table.ApplyWords(part.options, overall, none));
  }

  options.spec.set_submit_line(words.empty() ? "sbatch" : "sbatch " + Join(words, " "));
  from_line.resize(std::max(from_line.size(), from_script.size()));
  from_script.resize(from_line.size());
  std::vector<JobOptions> components;
  for (size_t i = 0; i < from_line.size(); ++i) {
    RETURN_IF_REFUSED(ApplySources(table, from_script[i].options, from_line[i].options, options));
    options = NextComponent(components.emplace_back(options));
  }
  RETURN_IF_REFUSED(CheckClusters(overall.clusters, client));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  for (JobOptions& component : components) {
    RETURN_IF_REFUSED(DescribeSubmitter(component, *settings));
  }
  RETURN_IF_REFUSED(ExportEnvironment(components.front(), environ, *script.mutable_environment()));
  submission.request = SubmissionOf(components);
  *submission.request.mutable_script() = std::move(script);
  return {};
}

Result<v1::SubmitReply> Submit(const v1::SubmitRequest& request, Client& client) {
  for (int tries = 1;; ++tries) {
    auto reply = client.Call(kSubmit, request);
    if (reply.ok() || reply.refusal().error() != Error::kQueueFull || tries == kQueueFullTries) {
      return reply;
    }
    if (tries == 1) Say("error: Slurm job queue full, sleeping and retrying");
    std::this_thread::sleep_for(Duration{tries});
  }
}

int StatusOf(const v1::WaitReply& end) {
  if (end.exit().signal() == 0 && end.exit().code() != 0) return end.exit().code();
  return end.state() == v1::JOB_COMPLETED ? 0 : 1;
}

// Of a heterogeneous job, the highest status of a component counts.
Verdict AwaitEnd(uint32_t id, Client& client) {
  Flush();
  v1::WatchJobsRequest request;
  request.mutable_filter()->add_jobs()->set_id(id);
  while (true) {
    std::optional<int> status;
    Unfinished left;
    const Status watched = FollowJobs(request, client, [&](const v1::JobEventPage& page) {
      for (const v1::JobEvent& event : page.events()) {
        if (event.job().status().has_het()) left.Note(event.job());
        if (event.has_outcome()) status = std::max(status.value_or(0), StatusOf(event.outcome()));
      }
      return !status || !left.empty();
    });
    if (watched.ok()) return Verdict::Exit(status.value_or(1));
    // The store was restored from a backup. Without a cursor it says how the job stands.
    if (watched.refusal().error() == Error::kInvalidCursor) continue;
    return WithErrorStatus(
        Verdict::Failed(fmt::format("Waiting for job {}: ", id), watched.refusal(), true));
  }
}

void Announce(const Submission& submission, const v1::SubmitReply& reply,
              std::string_view cluster) {
  const JobOptions& options = submission.options;
  const auto advise = [&options](std::string_view kind, const std::string& text) {
    if (options.verbose) return Say(fmt::format("{}: {}", kind, text));
    if (!options.quiet) Advise(kind, text);
  };
  SayMessages(reply.messages());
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
  // The client has it already. In the job it would expire, and make every srun fail.
  unsetenv("SLURM_JWT");
  Submission submission;
  RETURN_IF_REFUSED(Prepare(words, client, submission));
  if (submission.options.test_only) return EstimateStart(submission.request, client);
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
