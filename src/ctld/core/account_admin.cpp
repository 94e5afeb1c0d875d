#include "ctld/core/account_admin.h"

#include "common/base/strings.h"
#include "ctld/accounts/rights.h"
#include "ctld/core/account_setup.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

using accounts::Book;
using accounts::Revision;
using accounts::Visibility;

constexpr size_t kMaxJobsNamed = 100;
constexpr int kMaxLogLines = 100;
constexpr size_t kMaxLogText = 1 << 16;

accounts::Actor ActorOf(const Caller& caller) {
  return {caller.user,
          caller.is_admin      ? v1::UserEntry::ADMINISTRATOR
          : caller.is_operator ? v1::UserEntry::OPERATOR
                               : v1::UserEntry::NONE,
          caller.coordinates};
}

Visibility VisibilityFor(const State& state, const accounts::Actor& actor) {
  const Parameters& hidden = state.settings().private_data;
  return {BookOf(state), actor, hidden.Has("users"), hidden.Has("accounts")};
}

// Someone who cannot see a user or an account takes it to be new.
v1::AccountRecords WithoutHidden(const Book& book, const Visibility& visibility,
                                 const v1::AccountRecords& put) {
  v1::AccountRecords rest = put;
  rest.clear_accounts();
  rest.clear_users();
  for (const v1::Account& account : put.accounts()) {
    if (book.FindAccount(account.name()) == nullptr || visibility.Shows(account))
      *rest.add_accounts() = account;
  }
  for (const v1::UserEntry& user : put.users()) {
    if (book.FindUser(user.name()) == nullptr || visibility.Shows(user)) *rest.add_users() = user;
  }
  return rest;
}

Status CheckTres(const State& state, const accounts::Limits& limits,
                 const accounts::Limits& before) {
  for (const v1::Limit& limit : limits) {
    if (state.accounting->DimensionOf(limit.tres()) ||
        accounts::FindLimit(before, limit.kind(), limit.tres()) != nullptr) {
      continue;
    }
    return Refusal(Error::kInvalidRequest)
        .Hint("a limit on {} needs it in AccountingStorageTRES", limit.tres());
  }
  return {};
}

// What the accounts cannot know by themselves.
Status CheckAgainstCluster(const State& state, const Revision& revision) {
  for (const auto& [before, after] : revision.associations) {
    if (after == nullptr || after->cluster() != revision.after->cluster()) continue;
    const v1::AssociationRules& old =
        (before != nullptr ? *before : v1::Association::default_instance()).rules();
    RETURN_IF_REFUSED(CheckTres(state, after->rules().limits(), old.limits()));
    for (const std::string_view name : SplitList(after->rules().default_partitions())) {
      if (state.inventory.FindPartition(name) == nullptr &&
          !ListContains(old.default_partitions(), name))
        return Refusal(Error::kInvalidPartition).Hint("there is no partition {}", name);
    }
  }
  for (const auto& [before, after] : revision.qos) {
    const v1::Qos& old = before != nullptr ? *before : v1::Qos::default_instance();
    if (after != nullptr) RETURN_IF_REFUSED(CheckTres(state, after->limits(), old.limits()));
    for (const Partition& partition : state.inventory.partitions) {
      if (after == nullptr && partition.spec.qos() == old.name())
        return Refusal(Error::kInvalidRequest)
            .Hint("partition {} has QOS={}", partition.name(), old.name());
    }
  }
  return {};
}

Status CheckJobs(const State& state, const Revision& revision) {
  const auto removes = [](const auto& differences) {
    return std::ranges::any_of(differences, [](const auto& one) { return one.after == nullptr; });
  };
  if (!removes(revision.associations) && !removes(revision.qos)) return {};
  Refusal refusal(Error::kJobsActive);
  for (const auto& [id, job] : state.jobs) {
    const Regime& regime = RegimeOf(state, job);
    const v1::Association* own = regime.association;
    if (job.HasEnded() || own == nullptr || refusal.causes().size() == kMaxJobsNamed) continue;
    if (revision.after->FindAssociation(accounts::KeyOf(*own)) != nullptr &&
        (regime.qos == nullptr || revision.after->FindQos(regime.qos->name()) != nullptr)) {
      continue;
    }
    refusal = std::move(refusal).Cause(
        fmt::format("  JobID = {:<10} C = {:<10} A = {:<10} U = {:<9} Q = {}", Raw(id),
                    own->cluster(), own->account(), own->user(), job.spec->qos()));
  }
  return refusal.causes().empty() ? Status() : refusal;
}

void ResetAll(State& state, const v1::AccountRecords& named) {
  Accounting& accounting = *state.accounting;
  const Book& book = *accounting.book;
  for (const v1::Qos& key : named.qos()) {
    if (const v1::Qos* qos = book.FindQos(key.name())) ResetUsage(state, accounting.MeterOf(*qos));
  }
  std::set<const v1::Association*> reset;
  for (const v1::Association& key : named.associations())
    reset.insert(book.FindAssociation(accounts::KeyOf(key)));
  reset.erase(nullptr);
  if (reset.empty()) return;
  for (const v1::Association& one : book.records().associations()) {
    if (reset.contains(book.ParentOf(one))) reset.insert(&one);
    if (reset.contains(&one)) ResetUsage(state, accounting.MeterOf(one));
  }
}

// What a user has used stays with the account that they leave. Returns the meters that take it
// over.
std::set<const v1::Association*> PassOnUsage(State& state, const Revision& revision,
                                             StoredAccounts& stored) {
  std::set<const v1::Association*> heirs;
  const auto is_renamed = [](const auto& differences, uint32_t id) {
    return std::ranges::any_of(differences, [&](const auto& one) {
      return one.after != nullptr && one.after->id() == id;
    });
  };
  for (const auto& [before, after] : revision.associations) {
    if (after != nullptr || is_renamed(revision.associations, before->id())) continue;
    auto usage = stored.usage.extract(state.accounting->MeterOf(*before).record);
    if (!usage) continue;
    state.Erase(RecordKind::kUsage, usage.key());
    const v1::Association* heir = nullptr;
    for (const v1::Association* above = before; heir == nullptr;
         above = revision.before->ParentOf(*above))
      heir = revision.after->FindAssociation(accounts::KeyOf(*above));
    usage.key() = state.accounting->MeterOf(*heir).record;
    stored.usage.insert(std::move(usage));
    heirs.insert(heir);
  }
  for (const auto& [before, after] : revision.qos) {
    if (after == nullptr && !is_renamed(revision.qos, before->id()))
      state.Erase(RecordKind::kUsage, state.accounting->MeterOf(*before).record);
  }
  return heirs;
}

void Log(State& state, const Caller& caller, const v1::AccountChange& change,
         const Revision& revision) {
  const std::vector<v1::Transaction> summary = accounts::Summarize(revision);
  // The controller's own words, so that the record of a change does not rest on the caller's.
  for (const v1::Transaction& line : summary)
    state.Log("{}: {} {:.200}", caller.user, line.action(), line.where());
  const bool own_words = !change.log().empty() && change.log_size() <= kMaxLogLines &&
                         std::ranges::all_of(change.log(), [](const v1::Transaction& line) {
                           return line.ByteSizeLong() <= kMaxLogText;
                         });
  for (const v1::Transaction& line :
       own_words ? std::vector(change.log().begin(), change.log().end()) : summary) {
    v1::JournalEntry& entry = state.effects.changes.journal.emplace_back().entry;
    entry.set_start_time(ToUnix(state.now));
    entry.set_end_time(ToUnix(state.now));
    *entry.mutable_transaction() = line;
    entry.mutable_transaction()->set_time(ToUnix(state.now));
    entry.mutable_transaction()->set_actor(caller.user);
  }
}

void AddMinutes(const std::string& name, double seconds,
                google::protobuf::RepeatedPtrField<v1::Tres>& list) {
  v1::Tres& entry = *list.Add();
  entry.set_name(name);
  entry.set_count(static_cast<int64_t>(seconds / 60));
}

void DescribeShare(const State& state, const v1::Association& one, v1::ShareListing::Share& out) {
  Accounting& accounting = *state.accounting;
  const auto& [usage, share] = accounting.shares.at(&one);
  out.set_id(one.id());
  out.set_account(one.account());
  out.set_user(one.user());
  out.set_partition(one.partition());
  for (const v1::Association* above = &one; (above = accounting.book->ParentOf(*above)) != nullptr;)
    out.set_depth(out.depth() + 1);
  out.set_shares(one.shares());
  out.set_uses_parent_share(one.uses_parent_share());
  out.set_raw_usage(usage);
  out.set_normalized_shares(share.normalized_shares);
  out.set_normalized_usage(share.normalized_usage);
  out.set_effective_usage(share.effective_usage);
  out.set_level_fair_share(share.level);
  out.set_fair_share(share.factor);
  const Meter& meter = accounting.MeterOf(one);
  for (size_t d = kCpuDimension; d < accounting.tres.size(); ++d) {
    const std::string& name = accounting.tres[d].first;
    if (const v1::Limit* budget =
            accounts::FindLimit(one.rules().limits(), v1::Limit::GRP_TRES_MINS, name))
      AddMinutes(name, static_cast<double>(budget->value()) * 60, *out.mutable_budget_minutes());
    AddMinutes(name, meter.UsedBy(d, state.now), *out.mutable_used_minutes());
    AddMinutes(name, meter.RemainingAt(d, state.now), *out.mutable_running_minutes());
  }
}

}  // namespace

void GrantRights(const Book& book, Caller& caller) {
  const v1::UserEntry* user = book.FindUser(caller.user);
  if (user == nullptr) return;
  caller.is_admin |= user->admin_level() == v1::UserEntry::ADMINISTRATOR;
  caller.is_operator |= user->admin_level() != v1::UserEntry::NONE;
  caller.coordinates = book.CoordinatedBy(caller.user);
}

Result<v1::AccountListing> ListAccounts(const State& state, const Caller& caller,
                                        const v1::Empty& /*request*/) {
  const Accounting& accounting = *state.accounting;
  const v1::AccountRecords& all = accounting.book->records();
  const accounts::Actor actor = ActorOf(caller);
  const Visibility visibility = VisibilityFor(state, actor);
  v1::AccountListing listing;
  v1::AccountRecords& shown = *listing.mutable_records();
  *shown.mutable_clusters() = all.clusters();
  *shown.mutable_qos() = all.qos();
  const auto copy_visible = [&](const auto& from, auto* to) {
    for (const auto& record : from) {
      if (visibility.Shows(record)) *to->Add() = record;
    }
  };
  copy_visible(all.accounts(), shown.mutable_accounts());
  copy_visible(all.users(), shown.mutable_users());
  copy_visible(all.associations(), shown.mutable_associations());
  listing.set_version(accounting.version);
  listing.set_cluster(accounting.book->cluster());
  for (const auto& [name, total] : std::span(accounting.tres).subspan(kCpuDimension)) {
    v1::Tres& tres = *listing.add_tres();
    tres.set_name(name);
    tres.set_count(total);
  }
  listing.set_user(caller.user);
  listing.set_admin_level(actor.level);
  listing.mutable_coordinates()->Assign(actor.coordinates.begin(), actor.coordinates.end());
  return listing;
}

Result<v1::ShareListing> ListShares(const State& state, const Caller& caller,
                                    const v1::Empty& /*request*/) {
  const Book& book = BookOf(state);
  const Settings& settings = state.settings();
  const accounts::Actor actor = ActorOf(caller);
  const Visibility visibility(book, actor, settings.private_data.Has("usage"), false);
  v1::ShareListing listing;
  listing.set_cluster(book.cluster());
  listing.set_multifactor(settings.priority.multifactor);
  listing.set_fair_tree(UsesFairTree(settings.priority));
  for (const v1::Association& one : book.records().associations()) {
    if (one.cluster() == book.cluster() && visibility.Shows(one))
      DescribeShare(state, one, *listing.add_shares());
  }
  return listing;
}

Status ChangeAccounts(State& state, const Caller& caller, const v1::AccountChange& change) {
  if (change.version() != 0 && change.version() != state.accounting->version)
    return Refusal(Error::kStaleVersion);
  const accounts::Actor actor = ActorOf(caller);
  const bool resets = change.reset_usage().ByteSizeLong() > 0;
  if (resets && !caller.is_operator)
    return Refusal(Error::kAccessDenied).Hint("only an operator may reset usage");
  ASSIGN_OR_RETURN(
      const Revision revision,
      accounts::Revise(state.book, state.accounting->last_ids, change.remove(),
                       WithoutHidden(*state.book, VisibilityFor(state, actor), change.put())));
  RETURN_IF_REFUSED(accounts::CheckRights(actor, revision));
  RETURN_IF_REFUSED(CheckAgainstCluster(state, revision));
  RETURN_IF_REFUSED(CheckJobs(state, revision));
  if (change.dry_run() || (accounts::Summarize(revision).empty() && !resets)) return {};

  ChargeRunningJobs(state);
  ResetAll(state, change.reset_usage());
  StoredAccounts stored = CurrentAccounts(state);
  const std::set<const v1::Association*> heirs = PassOnUsage(state, revision, stored);
  stored.book = revision.after;
  stored.last_ids = revision.last_ids;
  SaveRevision(state, revision, ++stored.version);
  ReinstallAccounts(state, stored);
  for (const v1::Association* heir : heirs) {
    const Meter& meter = state.accounting->MeterOf(*heir);
    state.Save(RecordKind::kUsage, meter.record, UsageOf(*state.accounting, meter));
  }
  Log(state, caller, change, revision);
  return {};
}

}  // namespace sluice::core
