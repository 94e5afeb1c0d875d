// The History service.
#include <unistd.h>

#include "ctld/core/journal.h"
#include "ctld/rpc/backend.h"
#include "ctld/store/usage_report.h"

namespace sluice::rpc {
namespace {

// Makes the next message of a stream, and says whether it is the last.
using Source = std::function<Result<bool>(std::string& message)>;

// A message is made only when the one before it has gone out.
Status Stream(Backend& backend, const CallPtr& call, const std::shared_ptr<Source>& source) {
  std::string message;
  ASSIGN_OR_RETURN(const bool is_last, (*source)(message));
  if (is_last) {
    call->Reply(message);
    return {};
  }
  call->Write(message, [&backend, call, source] {
    backend.background.Post([&backend, call, source] {
      if (Status status = Stream(backend, call, source); !status.ok()) call->Finish(status);
    });
  });
  return {};
}

// Goes on with `read` on a worker, which is told what PrivateData hides from the caller.
void ReadWithPrivacy(Backend& backend, const Request& request,
                     const std::function<Status(const Parameters& hidden)>& read) {
  backend.engine.Post([&backend, request, read](Turn& turn) {
    const Parameters hidden =
        request.caller.is_operator ? Parameters() : turn.state().settings().private_data;
    ThenRead(backend, turn, request.call, [read, hidden] { return read(hidden); });
  });
}

bool IsHidden(const v1::JournalEntry& entry, const core::Caller& caller, const Parameters& hidden) {
  if (entry.has_transaction()) {
    return entry.transaction().actor() != caller.user &&
           (hidden.Has("users") || hidden.Has("accounts"));
  }
  return hidden.Has(entry.has_reservation() ? "reservations" : "events");
}

Status ServeJournal(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto query, request.Parse<v1::JournalRequest>());
  ReadWithPrivacy(backend, request, [&backend, request, query](const Parameters& hidden) {
    const auto source = [&backend, caller = request.caller, query, hidden,
                         position = int64_t{0}](std::string& message) mutable {
      v1::JournalPage page;
      Result<bool> done = backend.store.ReadJournal(query, position, page);
      auto& entries = *page.mutable_entries();
      entries.erase(
          std::remove_if(entries.begin(), entries.end(),
                         [&](const auto& entry) { return IsHidden(entry, caller, hidden); }),
          entries.end());
      message = page.SerializeAsString();
      return done;
    };
    return Stream(backend, request.call, std::make_shared<Source>(source));
  });
  return {};
}

Status ServeAmend(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto change, request.Parse<v1::AmendRequest>());
  ASSIGN_OR_RETURN(const std::optional<core::JobRecord> job, backend.store.ReadJob(change.job()));
  if (!job) return Refusal(Error::kInvalidJobId);
  backend.engine.Post([request, change, job = *job](Turn& turn) {
    Answer(turn, request.call, core::AmendJob(turn.state(), request.caller, change, job));
  });
  return {};
}

Status ServeUsage(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto query, request.Parse<v1::UsageRequest>());
  ReadWithPrivacy(backend, request, [&backend, request, query](const Parameters& hidden) -> Status {
    // A filter could single out another user's job.
    const bool only_own =
        hidden.Has("usage") || (hidden.Has("jobs") && !query.filter().jobs().empty());
    backend.background.Post([&backend, request, query, only_own] {
      const Result<v1::UsageReport> report = store::SumUsage(
          backend.store, query, WallClock(),
          [&](const v1::JobSpec& job) { return !only_own || request.caller.MayActOn(job); });
      report.ok() ? request.call->Reply(report->SerializeAsString())
                  : request.call->Finish(report.refusal());
    });
    return {};
  });
  return {};
}

Status ServeBackup(Backend& backend, Request& request) {
  constexpr size_t kPiece = size_t{1} << 20;
  if (!request.caller.is_admin)
    return Refusal(Error::kAccessDenied).Hint("a backup has every user's scripts and environments");
  ASSIGN_OR_RETURN(Fd copy, backend.store.Backup());
  const auto source =
      [file = std::make_shared<Fd>(std::move(copy))](std::string& message) -> Result<bool> {
    v1::BackupPiece piece;
    piece.mutable_data()->resize(kPiece);
    const ssize_t count = read(file->get(), piece.mutable_data()->data(), kPiece);
    if (count < 0) return SystemFailure("reading the backup");
    piece.mutable_data()->resize(count);
    message = piece.SerializeAsString();
    return count == 0;
  };
  return Stream(backend, request.call, std::make_shared<Source>(source));
}

constexpr Method kMethods[] = {
    {"/sluice.v1.History/ReadJournal", &ServeJournal},
    {"/sluice.v1.History/AmendJob", &ServeAmend},
    {"/sluice.v1.History/SumUsage", &ServeUsage},
    {"/sluice.v1.History/Backup", &ServeBackup},
};

}  // namespace

std::span<const Method> HistoryMethods() { return kMethods; }

}  // namespace sluice::rpc
