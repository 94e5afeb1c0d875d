// The reasons for which a request can be refused.
#pragma once

#include <cstdint>
#include <string_view>

namespace sluice {

enum class Error : uint8_t {
  kInternal,
  kUnreachable,
  kTimedOut,
  // These two say that the request had no effect, and may be sent again.
  kStandby,
  kRateLimited,
  kAuthentication,
  kStoreFailed,
  kInvalidRequest,
  kNotSupported,
  kDisabled,
  kAccessDenied,
  kInvalidUser,
  kInvalidGroup,
  kInvalidConfig,
  kInvalidJobId,
  kJobFinished,
  kJobCompleting,
  kJobPending,
  kJobNotPending,
  kJobNotRunning,
  kJobNotSuspended,
  kJobSuspended,
  kQueueFull,
  kMissingScript,
  kPathTooLong,
  kInvalidPartition,
  kNoDefaultPartition,
  kPartitionUnavailable,
  kPartitionInUse,
  kGroupNotPermitted,
  kInvalidNodeName,
  kInvalidNodeState,
  kInvalidNodeTransition,
  kNodeConfigUnavailable,
  kPartitionConfigUnavailable,
  kNodesUnavailable,
  kNodesBusy,
  kTooManyCpus,
  kInvalidNodeCount,
  kInvalidTaskCount,
  kInvalidTimeLimit,
  kInvalidTimeMin,
  kInvalidTime,
  kInvalidMemory,
  kInvalidNice,
  kInvalidFeature,
  kInvalidPreference,
  kInvalidActiveFeature,
  kInvalidGres,
  kInvalidLicense,
  kInvalidArray,
  kInvalidDependency,
  kCircularDependency,
  kInvalidAccount,
  kInvalidQos,
  kInvalidReservation,
  kReservationDenied,
  kReservationInUse,
  kReservationOverlap,
  kReservationStarted,
  kReservationNotUsable,
  kReservationNoSkip,
  kDuplicateReservation,
  kInvalidWckey,
  kAccountingPolicy,
  kStaleVersion,
  kCoordinatorLimit,
  kNoDefaultQos,
  kPreemptionLoop,
  kJobsActive,
  kStepLimit,
  kHetComponent,
  kInvalidTicket,
  kJobSubmitRefused,
  kDuplicateTrigger,
  kNoSuchTrigger,
  kInvalidCursor,
  kDuplicateNode,
};

// gRPC's status codes, so that naming one needs no gRPC header.
enum class RpcCode : uint8_t {
  kOk = 0,
  kInvalidArgument = 3,
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kAlreadyExists = 6,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kUnauthenticated = 16,
};

struct ErrorInfo {
  Error error;
  RpcCode rpc_code;
  std::string_view name;     // In the API; never changes.
  std::string_view message;  // Slurm's wording, which scripts match on.
};

const ErrorInfo& Describe(Error error);

// A name that only a later release knows gives kInternal.
Error ErrorNamed(std::string_view name);

}  // namespace sluice
