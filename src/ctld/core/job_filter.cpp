#include "ctld/core/job_filter.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::core {
namespace {

template <typename List, typename Test>
bool AnyOrEmpty(const List& list, Test test) {
  return list.empty() || std::ranges::any_of(list, test);
}

template <typename List, typename Value>
bool Among(const List& list, const Value& value) {
  return AnyOrEmpty(list, [&](const auto& item) { return item == value; });
}

bool HasLicense(std::string_view licenses, std::string_view name) {
  return std::ranges::any_of(SplitList(licenses), [&](std::string_view item) {
    return SplitOnce(item, ':').first == name;
  });
}

}  // namespace

Result<JobFilter::Reference> JobFilter::Reference::Parse(const v1::JobRef& job) {
  Reference reference{JobId{job.id()}};
  if (job.has_het_offset()) reference.het_offset = job.het_offset();
  if (job.tasks().empty()) return reference;
  reference.tasks = IndexSet::Parse(job.tasks());
  if (reference.tasks) return reference;
  return Refusal(Error::kInvalidJobId).Hint("\"{}\" is not a list of array indexes", job.tasks());
}

Result<JobFilter> JobFilter::Create(v1::JobFilter filter) {
  JobFilter result;
  for (const v1::JobRef& job : filter.jobs()) {
    ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(job));
    result.references_.push_back(reference);
    if (reference.het_offset) {
      result.named_components_.emplace(job.id(), *reference.het_offset);
      continue;
    }
    const auto [merged, is_new] = result.named_.emplace(reference.id, reference.tasks);
    if (!reference.tasks) merged->second.reset();
    if (!is_new && merged->second) merged->second->Add(*reference.tasks);
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> nodes, ExpandHostlist(filter.nodes()));
  result.nodes_.insert(nodes.begin(), nodes.end());
  result.filter_ = std::move(filter);
  return result;
}

template <typename Spec>
bool JobFilter::Matches(const Spec& spec, const v1::JobStatus& status) const {
  // A field is only looked up if its list has items.
  const auto is_wckey = [&](std::string_view item) {
    const std::string_view own = spec.wckey();
    return item == own || (own.starts_with('*') && item == own.substr(1));
  };
  const auto is_qos = [&](std::string_view item) {
    const std::string_view own = spec.qos();
    return EqualsIgnoringCase(item, own.empty() ? "normal" : own);
  };
  return AnyOrEmpty(filter_.uids(), [&](uint32_t uid) { return uid == spec.uid(); }) &&
         AnyOrEmpty(filter_.gids(), [&](uint32_t gid) { return gid == spec.gid(); }) &&
         AnyOrEmpty(filter_.names(), [&](std::string_view name) { return name == spec.name(); }) &&
         AnyOrEmpty(filter_.wckeys(), is_wckey) &&
         Among(filter_.reservations(), status.reservation()) &&
         AnyOrEmpty(
             filter_.accounts(),
             [&](std::string_view name) { return EqualsIgnoringCase(name, spec.account()); }) &&
         AnyOrEmpty(filter_.qos(), is_qos) &&
         AnyOrEmpty(
             filter_.partitions(),
             [&](const std::string& name) { return ListContains(status.partition(), name); }) &&
         AnyOrEmpty(filter_.licenses(),
                    [&](const std::string& name) { return HasLicense(spec.licenses(), name); }) &&
         (nodes_.empty() || std::ranges::any_of(status.shares(), [&](const v1::NodeShare& share) {
            return nodes_.contains(share.node());
          }));
}

template bool JobFilter::Matches(const v1::JobSpec&, const v1::JobStatus&) const;
template bool JobFilter::Matches(const PackedSpec&, const v1::JobStatus&) const;

bool JobFilter::MatchesState(v1::JobState state) const { return Among(filter_.states(), state); }

bool JobFilter::Narrow(JobId id, v1::JobStatus& status) const {
  const auto named_whole = [&](JobId whole) {
    const auto found = named_.find(whole);
    return found != named_.end() && !found->second;
  };
  if (references_.empty() || named_whole(id)) return true;
  if (const v1::HetStatus& het = status.het(); status.has_het()) {
    return named_whole(JobId{het.job_id()}) ||
           named_components_.contains({het.job_id(), het.offset()});
  }
  const auto array =
      status.has_array() ? named_.find(JobId{status.array().job_id()}) : named_.end();
  if (array == named_.end()) return false;
  if (!array->second) return true;
  const IndexSet tasks = TasksOf(status.array()).Intersection(*array->second);
  if (tasks.empty()) return false;
  SetTasks(tasks, *status.mutable_array());
  return true;
}

}  // namespace sluice::core
