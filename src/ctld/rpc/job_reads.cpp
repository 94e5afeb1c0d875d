#include "ctld/rpc/job_reads.h"

#include "ctld/core/job_listing.h"

namespace sluice::rpc {
namespace {

// A page is made only when the one before it has gone out, so a slow reader costs one page.
void SendPage(Call& call, std::string_view page, bool is_last, std::function<void()> next) {
  is_last ? call.Reply(page) : call.Write(page, std::move(next));
}

void ListFrom(Backend& backend, Turn& turn, const CallPtr& call, uid_t user,
              const std::shared_ptr<core::JobListing>& listing) {
  // Kept, since getting fresh memory for each page would cost as much as filling it.
  constexpr size_t kRoom = size_t{640} << 10;
  thread_local const auto room = std::make_unique_for_overwrite<char[]>(kRoom);
  google::protobuf::Arena arena(room.get(), kRoom);
  auto* page = google::protobuf::Arena::CreateMessage<v1::JobPage>(&arena);
  listing->NextPage(turn.state(), *page);
  turn.Then(
      [&backend, call, user, listing, bytes = page->SerializeAsString()](const Status& committed) {
        if (!committed.ok()) return call->Finish(committed);
        SendPage(*call, bytes, listing->done(), [&backend, call, user, listing] {
          // Ahead of the user's new listings, so that few are under way at once.
          backend.engine.Post([&backend, call, user, listing](Turn& next) {
            next.reads().PutFirst(user, [&backend, call, user, listing](Turn& own) {
              ListFrom(backend, own, call, user, listing);
            });
          });
        });
      });
}

struct HistoryReading {
  CallPtr call;
  std::unique_ptr<store::HistoryCursor> cursor;
  // With PrivateData, whose jobs are shown.
  std::optional<core::Caller> viewer;
};

Status HistoryFrom(Backend& backend, const std::shared_ptr<HistoryReading>& reading) {
  google::protobuf::Arena arena;
  auto* page = google::protobuf::Arena::CreateMessage<v1::JobPage>(&arena);
  RETURN_IF_REFUSED(reading->cursor->NextPage(*page));
  auto& jobs = *page->mutable_jobs();
  const auto hidden = [&](const v1::Job& job) {
    return reading->viewer && !reading->viewer->MayActOn(job.spec());
  };
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), hidden), jobs.end());
  SendPage(*reading->call, page->SerializeAsString(), reading->cursor->done(), [&backend, reading] {
    backend.background.Post([&backend, reading] {
      if (Status status = HistoryFrom(backend, reading); !status.ok())
        reading->call->Finish(status);
    });
  });
  return {};
}

Status BeginHistory(Backend& backend, const Request& request, v1::HistoryRequest query,
                    bool only_own) {
  if (only_own && request.caller.coordinates.empty()) {
    auto& uids = *query.mutable_filter()->mutable_uids();
    if (!uids.empty() && std::ranges::count(uids, request.caller.uid) == 0) {
      request.call->Finish({});
      return {};
    }
    uids.Clear();
    uids.Add(request.caller.uid);
  }
  ASSIGN_OR_RETURN(store::HistoryQuery parsed, store::HistoryQuery::Create(query));
  ASSIGN_OR_RETURN(auto cursor, backend.store.ReadHistory(std::move(parsed)));
  return HistoryFrom(backend, std::make_shared<HistoryReading>(HistoryReading{
                                  request.call, std::move(cursor),
                                  only_own ? std::optional(request.caller) : std::nullopt}));
}

void ReplyWithFate(Call& call, const Result<core::Fate>& fate) {
  if (!fate.ok()) return call.Finish(fate.refusal());
  v1::WaitReply reply;
  reply.set_state(fate->state);
  *reply.mutable_exit() = fate->exit;
  call.Reply(reply.SerializeAsString());
}

}  // namespace

Status ServeList(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto query, request.Parse<v1::ListJobsRequest>());
  PostRead(backend, request, [&backend, request, query = std::move(query)](Turn& turn) {
    Result<core::JobListing> listing =
        core::JobListing::Create(turn.state(), request.caller, query);
    if (!listing.ok()) return Answer(turn, request.call, Status(listing.refusal()));
    ListFrom(backend, turn, request.call, request.caller.uid,
             std::make_shared<core::JobListing>(*std::move(listing)));
  });
  return {};
}

Status ServeHistory(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto query, request.Parse<v1::HistoryRequest>());
  backend.engine.Post([&backend, request, query = std::move(query)](Turn& turn) {
    const bool only_own =
        !request.caller.is_operator && turn.state().settings().private_data.Has("jobs");
    ThenRead(backend, turn, request.call, [&backend, request, query, only_own] {
      return BeginHistory(backend, request, query, only_own);
    });
  });
  return {};
}

Status ServeGetScript(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto query, request.Parse<v1::GetScriptRequest>());
  ASSIGN_OR_RETURN(const std::optional<core::JobRecord> job, backend.store.ReadJob(query.job()));
  if (!job) return Refusal(Error::kInvalidJobId);
  if (!request.caller.is_operator && request.caller.uid != job->spec->uid()) {
    return Refusal(Error::kInvalidUser).Hint("job {} is another user's", job->id);
  }
  if (job->notes.script_hash().empty())
    return Refusal(Error::kMissingScript).Hint("job {} is not a batch job", job->id);
  v1::Script script;
  ASSIGN_OR_RETURN(*script.mutable_text(), backend.store.ReadBlob(job->notes.script_hash()));
  if (query.with_environment()) {
    ASSIGN_OR_RETURN(*script.mutable_environment(),
                     backend.store.ReadBlob(job->notes.environment_hash()));
  }
  request.call->Reply(script.SerializeAsString());
  return {};
}

Status ServeWait(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto reference, request.Parse<v1::JobRef>());
  if (!reference.tasks().empty()) {
    return Refusal(Error::kNotSupported).Hint("an array can only be waited for as a whole");
  }
  backend.engine.Post([&backend, call = request.call, id = JobId{reference.id()}](Turn& turn) {
    const core::State& state = turn.state();
    const core::Job* job = state.FindJob(id);
    const JobId whole = job != nullptr ? job->SubmissionId() : id;
    const auto array = state.arrays.find(whole);
    if (array != state.arrays.end() ? !array->second.IsDone() : job != nullptr && !job->IsDone()) {
      return turn.AwaitEnd(whole,
                           [call](const Result<core::Fate>& fate) { ReplyWithFate(*call, fate); });
    }
    ThenRead(backend, turn, call, [&backend, call, whole]() -> Status {
      ASSIGN_OR_RETURN(const std::optional<core::Fate> fate, backend.store.ReadFate(whole));
      if (!fate) return Refusal(Error::kInvalidJobId);
      ReplyWithFate(*call, *fate);
      return {};
    });
  });
  return {};
}

}  // namespace sluice::rpc
