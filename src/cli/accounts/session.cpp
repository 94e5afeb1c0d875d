#include "cli/accounts/session.h"

#include <poll.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "cli/format/text.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

constexpr int kSecondsToDecide = 30;
constexpr int kMostAttempts = 200;

// Commands that collided take their next turns at different times.
void BackOff(int attempt) {
  std::random_device random;
  std::this_thread::sleep_for(std::chrono::milliseconds(random() % (5 * attempt + 1)));
}

v1::AccountChange ChangeOf(const Draft& draft) {
  v1::AccountChange change = draft.ledger.Change();
  *change.mutable_reset_usage() = draft.reset_usage;
  for (const v1::Transaction& line : draft.log) *change.add_log() = line;
  return change;
}

bool ResolveDoubts(const Names& doubts) {
  return std::ranges::all_of(doubts, [](const std::string& doubt) {
    return Ask(Printable(doubt) + "\nAre you sure you want to continue?");
  });
}

}  // namespace

Verdict ExplainRefusal(const Refusal& refusal) {
  const std::string summary = " Error with request: " + refusal.message();
  Verdict verdict;
  switch (refusal.error()) {
    case Error::kJobsActive:
      verdict = Verdict::Plain("{}\n{}", summary, Join(refusal.causes(), "\n"));
      break;
    case Error::kNoDefaultQos:
      verdict = Verdict::Error("") +
                Verdict::Plain(
                    " These associations don't have access to their default qos.\n"
                    " Please give them access before the default can be set to this.\n{}\n\n{}",
                    Join(refusal.causes(), "\n"), summary);
      break;
    case Error::kCoordinatorLimit:
    case Error::kPreemptionLoop:
      return (Verdict::Error("{}", refusal.message()) + Verdict::Plain("{}", summary))
          .WithHintsOf(refusal);
    default:
      return Verdict::Failed(" Error with request: ", refusal);
  }
  for (const std::string& hint : refusal.hints()) verdict += Verdict::Exit(1).Hint("{}", hint);
  return verdict;
}

void Draft::SayList(std::string_view heading, const Names& lines) {
  if (lines.empty()) return;
  Say("{}", heading);
  for (const std::string& line : lines) Say("  {}", line);
}

Verdict Draft::GiveUp(std::string_view line) {
  Say("{}", line);
  return Verdict::Exit(1);
}

void Draft::Log(std::string_view action, const std::string& where, const std::string& info,
                const std::string& cluster) {
  v1::Transaction& line = log.emplace_back();
  line.set_action(std::string(action));
  line.set_where(where);
  line.set_info(info);
  line.set_cluster(cluster);
}

void Draft::Log(std::string_view action, const v1::Association& association,
                const std::string& info) {
  std::string where = fmt::format("acct='{}'", association.account());
  if (!association.user().empty()) where += fmt::format(", user='{}'", association.user());
  if (!association.partition().empty()) {
    where += fmt::format(", partition='{}'", association.partition());
  }
  Log(action, where, info, association.cluster());
}

Verdict Commit(Session& session, const std::function<Verdict(Draft&)>& work) {
  if (session.read_only) return Verdict::Plain("Can't run this command in readonly mode.");
  bool doubts_resolved = session.immediate;
  std::optional<std::string> approved;
  for (int attempt = 0; attempt < kMostAttempts;) {
    ASSIGN_OR_RETURN(v1::AccountListing listing, session.client.Call(kListAccounts, {}));
    Draft draft(std::move(listing));
    if (Verdict worked = work(draft); !worked.ok()) {
      PrintReport(draft.report);
      return worked;
    }
    if (!doubts_resolved && !ResolveDoubts(draft.doubts)) return Verdict::Exit(1);
    doubts_resolved = true;

    v1::AccountChange change = ChangeOf(draft);
    // An answer holds for as long as the change stays what was shown.
    change.set_dry_run(!session.immediate && approved != draft.report);
    auto reply = session.client.Call(kChangeAccounts, change);
    if (reply.ok() && change.dry_run()) {
      PrintReport(draft.report);
      if (!AskToCommit()) return {};
      approved = draft.report;
      change.set_dry_run(false);
      reply = session.client.Call(kChangeAccounts, change);
    }
    if (reply.ok()) {
      if (!approved) PrintReport(draft.report);
      return {};
    }
    if (reply.refusal().error() != Error::kStaleVersion) {
      if (!approved) PrintReport(draft.report_if_refused);
      return draft.explain(reply.refusal());
    }
    BackOff(attempt++);
  }
  return ExplainRefusal(Refusal(Error::kStaleVersion));
}

void PrintReport(std::string_view report) {
  if (report.empty()) return;
  report.remove_suffix(1);
  for (const std::string_view line : Split(report, '\n')) PrintLine("{}", Printable(line));
}

bool Ask(std::string_view question) {
  PrintLine("{} (You have {} seconds to decide)", question, kSecondsToDecide);
  while (true) {
    Print("(N/y): ");
    Flush();
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kSecondsToDecide * 1000) == 0) {
      Print("timeout\n");
      return false;
    }
    const std::optional<std::string> line = ReadLine();
    if (!line || isatty(STDIN_FILENO) == 0) Print("\n");
    const std::string answer = ToLower(Trim(line.value_or("")));
    if (answer == "y" || answer == "yes") return true;
    if (answer.empty() || answer == "n" || answer == "no") return false;
    Print("Y or N please\n");
  }
}

bool AskToCommit() {
  const bool agreed = Ask("Would you like to commit changes?");
  if (!agreed) Print(" Changes Discarded\n");
  return agreed;
}

std::string Label(const v1::Association& association, size_t account_width) {
  std::string label = fmt::format("C = {:10} A = ", association.cluster());
  if (association.user().empty()) return label + association.account();
  label += fmt::format("{:{}} U = {:9}", association.account(), account_width, association.user());
  return association.partition().empty() ? label : label + " P = " + association.partition();
}

std::string LabelWithParent(const v1::Association& association) {
  return Label(association) + (association.parent().empty() ? "" : " of " + association.parent());
}

std::string Named(const std::string& name) { return fmt::format("name='{}'", name); }

}  // namespace sluice::cli::accounts
