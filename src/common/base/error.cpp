#include "common/base/error.h"

#include <algorithm>

namespace sluice {
namespace {

// clang-format off
constexpr ErrorInfo kErrors[] = {
    {Error::kInternal, RpcCode::kInternal, "INTERNAL", "Unspecified error"},
    {Error::kUnreachable, RpcCode::kUnavailable, "UNREACHABLE", "Unable to contact slurm controller (connect failure)"},
    {Error::kTimedOut, RpcCode::kDeadlineExceeded, "TIMED_OUT", "Socket timed out on send/recv operation"},
    {Error::kStandby, RpcCode::kUnavailable, "STANDBY", "Slurm backup controller in standby mode"},
    {Error::kRateLimited, RpcCode::kResourceExhausted, "RATE_LIMITED", "Rate limit exceeded. Retry momentarily"},
    {Error::kAuthentication, RpcCode::kUnauthenticated, "AUTHENTICATION", "Protocol authentication error"},
    {Error::kStoreFailed, RpcCode::kResourceExhausted, "STORE_FAILED", "I/O error writing script/environment to file"},
    {Error::kInvalidRequest, RpcCode::kInvalidArgument, "INVALID_REQUEST", "Invalid argument"},
    {Error::kNotSupported, RpcCode::kUnimplemented, "NOT_SUPPORTED", "Requested operation not supported on this system"},
    {Error::kDisabled, RpcCode::kFailedPrecondition, "DISABLED", "Requested operation is presently disabled"},
    {Error::kAccessDenied, RpcCode::kPermissionDenied, "ACCESS_DENIED", "Access/permission denied"},
    {Error::kInvalidUser, RpcCode::kPermissionDenied, "INVALID_USER", "Invalid user id"},
    {Error::kInvalidGroup, RpcCode::kInvalidArgument, "INVALID_GROUP", "Invalid group id"},
    {Error::kInvalidConfig, RpcCode::kFailedPrecondition, "INVALID_CONFIG", "Invalid configuration"},
    {Error::kInvalidJobId, RpcCode::kNotFound, "INVALID_JOB_ID", "Invalid job id specified"},
    {Error::kJobFinished, RpcCode::kFailedPrecondition, "JOB_FINISHED", "Job has already finished"},
    {Error::kJobCompleting, RpcCode::kFailedPrecondition, "JOB_COMPLETING", "Job/step already completing or completed"},
    {Error::kJobPending, RpcCode::kFailedPrecondition, "JOB_PENDING", "Job is pending execution"},
    {Error::kJobNotPending, RpcCode::kFailedPrecondition, "JOB_NOT_PENDING", "Job is no longer pending execution"},
    {Error::kJobNotRunning, RpcCode::kFailedPrecondition, "JOB_NOT_RUNNING", "Job is not running"},
    {Error::kJobNotSuspended, RpcCode::kFailedPrecondition, "JOB_NOT_SUSPENDED", "Job is not suspended"},
    {Error::kJobSuspended, RpcCode::kFailedPrecondition, "JOB_SUSPENDED", "Job is current suspended"},
    {Error::kQueueFull, RpcCode::kResourceExhausted, "QUEUE_FULL", "Resource temporarily unavailable"},
    {Error::kMissingScript, RpcCode::kInvalidArgument, "MISSING_SCRIPT", "Job script not specified"},
    {Error::kPathTooLong, RpcCode::kInvalidArgument, "PATH_TOO_LONG", "Pathname of a file, directory or other parameter too long"},
    {Error::kInvalidPartition, RpcCode::kNotFound, "INVALID_PARTITION", "Invalid partition name specified"},
    {Error::kNoDefaultPartition, RpcCode::kFailedPrecondition, "NO_DEFAULT_PARTITION", "No partition specified or system default partition"},
    {Error::kPartitionUnavailable, RpcCode::kFailedPrecondition, "PARTITION_UNAVAILABLE", "Required partition not available (inactive or drain)"},
    {Error::kPartitionInUse, RpcCode::kFailedPrecondition, "PARTITION_IN_USE", "Partition is in use"},
    {Error::kGroupNotPermitted, RpcCode::kPermissionDenied, "GROUP_NOT_PERMITTED", "User's group not permitted to use this partition"},
    {Error::kInvalidNodeName, RpcCode::kNotFound, "INVALID_NODE_NAME", "Invalid node name specified"},
    {Error::kInvalidNodeState, RpcCode::kInvalidArgument, "INVALID_NODE_STATE", "Invalid node state specified"},
    {Error::kInvalidNodeTransition, RpcCode::kFailedPrecondition, "INVALID_NODE_TRANSITION", "Invalid node state transition"},
    {Error::kNodeConfigUnavailable, RpcCode::kInvalidArgument, "NODE_CONFIG_UNAVAILABLE", "Requested node configuration is not available"},
    {Error::kPartitionConfigUnavailable, RpcCode::kFailedPrecondition, "PARTITION_CONFIG_UNAVAILABLE", "Requested partition configuration not available now"},
    {Error::kNodesUnavailable, RpcCode::kFailedPrecondition, "NODES_UNAVAILABLE", "Required node not available (down, drained or reserved)"},
    {Error::kNodesBusy, RpcCode::kFailedPrecondition, "NODES_BUSY", "Requested nodes are busy"},
    {Error::kTooManyCpus, RpcCode::kInvalidArgument, "TOO_MANY_CPUS", "More processors requested than permitted"},
    {Error::kInvalidNodeCount, RpcCode::kInvalidArgument, "INVALID_NODE_COUNT", "Node count specification invalid"},
    {Error::kInvalidTaskCount, RpcCode::kInvalidArgument, "INVALID_TASK_COUNT", "Task count specification invalid"},
    {Error::kInvalidTimeLimit, RpcCode::kInvalidArgument, "INVALID_TIME_LIMIT", "Requested time limit is invalid (missing or exceeds some limit)"},
    {Error::kInvalidTimeMin, RpcCode::kInvalidArgument, "INVALID_TIME_MIN", "Invalid time-min specification (exceeds job's time or other limits)"},
    {Error::kInvalidTime, RpcCode::kInvalidArgument, "INVALID_TIME", "Invalid time specified"},
    {Error::kInvalidMemory, RpcCode::kInvalidArgument, "INVALID_MEMORY", "Memory required by task is not available"},
    {Error::kInvalidNice, RpcCode::kInvalidArgument, "INVALID_NICE", "Invalid --nice value"},
    {Error::kInvalidFeature, RpcCode::kInvalidArgument, "INVALID_FEATURE", "Invalid feature specification"},
    {Error::kInvalidPreference, RpcCode::kInvalidArgument, "INVALID_PREFERENCE", "Invalid preferred feature specification"},
    {Error::kInvalidActiveFeature, RpcCode::kInvalidArgument, "INVALID_ACTIVE_FEATURE", "Active features not subset of available features"},
    {Error::kInvalidGres, RpcCode::kInvalidArgument, "INVALID_GRES", "Invalid generic resource (gres) specification"},
    {Error::kInvalidLicense, RpcCode::kInvalidArgument, "INVALID_LICENSE", "Invalid license specification"},
    {Error::kInvalidArray, RpcCode::kInvalidArgument, "INVALID_ARRAY", "Invalid job array specification"},
    {Error::kInvalidDependency, RpcCode::kInvalidArgument, "INVALID_DEPENDENCY", "Job dependency problem"},
    {Error::kCircularDependency, RpcCode::kInvalidArgument, "CIRCULAR_DEPENDENCY", "Circular job dependency"},
    {Error::kInvalidAccount, RpcCode::kInvalidArgument, "INVALID_ACCOUNT", "Invalid account or account/partition combination specified"},
    {Error::kInvalidQos, RpcCode::kInvalidArgument, "INVALID_QOS", "Invalid qos specification"},
    {Error::kInvalidReservation, RpcCode::kNotFound, "INVALID_RESERVATION", "Requested reservation is invalid"},
    {Error::kReservationDenied, RpcCode::kPermissionDenied, "RESERVATION_DENIED", "Access denied to requested reservation"},
    {Error::kReservationInUse, RpcCode::kFailedPrecondition, "RESERVATION_IN_USE", "Requested reservation is in use"},
    {Error::kReservationOverlap, RpcCode::kFailedPrecondition, "RESERVATION_OVERLAP", "Requested reservation overlaps with another reservation"},
    {Error::kReservationStarted, RpcCode::kFailedPrecondition, "RESERVATION_STARTED", "Reservation already started"},
    {Error::kReservationNotUsable, RpcCode::kFailedPrecondition, "RESERVATION_NOT_USABLE", "Requested reservation not usable now"},
    {Error::kReservationNoSkip, RpcCode::kFailedPrecondition, "RESERVATION_NO_SKIP", "Reservation can't be skipped, it is not reoccurring"},
    {Error::kDuplicateReservation, RpcCode::kAlreadyExists, "DUPLICATE_RESERVATION", "Duplicate reservation name"},
    {Error::kInvalidWckey, RpcCode::kInvalidArgument, "INVALID_WCKEY", "Invalid wckey specification"},
    {Error::kAccountingPolicy, RpcCode::kFailedPrecondition, "ACCOUNTING_POLICY", "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
    {Error::kStaleVersion, RpcCode::kFailedPrecondition, "STALE_VERSION", "The accounts were changed by someone else meanwhile"},
    {Error::kCoordinatorLimit, RpcCode::kPermissionDenied, "COORDINATOR_LIMIT", "Coordinators can not increase job limits beyond the parent ones"},
    {Error::kNoDefaultQos, RpcCode::kFailedPrecondition, "NO_DEFAULT_QOS", "This request would make it so some associations would not have access to their default qos."},
    {Error::kPreemptionLoop, RpcCode::kFailedPrecondition, "PREEMPTION_LOOP", "QOS Preemption loop detected"},
    {Error::kJobsActive, RpcCode::kFailedPrecondition, "JOBS_ACTIVE", "Job(s) active, cancel job(s) before remove"},
    {Error::kStepLimit, RpcCode::kResourceExhausted, "STEP_LIMIT", "Step limit reached for this job"},
    {Error::kHetComponent, RpcCode::kFailedPrecondition, "HET_COMPONENT", "Operation not permitted on individual component of heterogeneous job"},
    {Error::kInvalidTicket, RpcCode::kPermissionDenied, "INVALID_TICKET", "Invalid job credential"},
    {Error::kJobSubmitRefused, RpcCode::kFailedPrecondition, "JOB_SUBMIT_REFUSED", "Unspecified error"},
    {Error::kDuplicateTrigger, RpcCode::kAlreadyExists, "DUPLICATE_TRIGGER", "Duplicate event trigger"},
    {Error::kNoSuchTrigger, RpcCode::kNotFound, "NO_SUCH_TRIGGER", "No such process"},
    {Error::kInvalidCursor, RpcCode::kOutOfRange, "INVALID_CURSOR", "The events after this cursor are no longer kept"},
    {Error::kDuplicateNode, RpcCode::kAlreadyExists, "DUPLICATE_NODE", "Node already exists"},
};
// clang-format on

const ErrorInfo& OrInternal(const ErrorInfo* found) {
  return found == std::end(kErrors) ? kErrors[0] : *found;
}

}  // namespace

const ErrorInfo& Describe(Error error) {
  return OrInternal(std::ranges::find(kErrors, error, &ErrorInfo::error));
}

Error ErrorNamed(std::string_view name) {
  return OrInternal(std::ranges::find(kErrors, name, &ErrorInfo::name)).error;
}

}  // namespace sluice
