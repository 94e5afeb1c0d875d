// The controller's API, as far as the commands use it.
#pragma once

#include <string_view>

#include "sluice/v1/account_service.pb.h"
#include "sluice/v1/cluster_service.pb.h"
#include "sluice/v1/history_service.pb.h"
#include "sluice/v1/job_service.pb.h"
#include "sluice/v1/scheduling_service.pb.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::cli {

// What to do when a call was sent and no answer came.
enum class Retry : uint8_t {
  // The call may have taken effect, and a second one would have another.
  kNever,
  // Repeating it is harmless.
  kSafe,
  // As kSafe, and worth a longer wait, since giving up leaves the caller unsure of the result.
  kInsist,
  // As kSafe, and the answer takes longer the more history there is.
  kPatient,
  // The answer takes as long as a job does, and outlasts restarts of the controller.
  kForever,
};

template <typename Request, typename Reply>
struct Method {
  std::string_view path;
  Retry retry = Retry::kNever;
};

template <typename Request>
using JobListing = Method<Request, v1::JobPage>;
template <typename Request>
using JobAction = Method<Request, v1::JobOutcomes>;
template <typename Request>
using ClusterAction = Method<Request, v1::Empty>;

// clang-format off
inline constexpr Method<v1::SubmitRequest, v1::SubmitReply> kSubmit{
    "/sluice.v1.Jobs/Submit", Retry::kInsist};
inline constexpr Method<v1::SubmitRequest, v1::EstimateReply> kEstimate{
    "/sluice.v1.Jobs/Estimate", Retry::kSafe};
inline constexpr Method<v1::GetScriptRequest, v1::Script> kGetScript{
    "/sluice.v1.Jobs/GetScript", Retry::kSafe};
inline constexpr JobListing<v1::ListJobsRequest> kListJobs{"/sluice.v1.Jobs/List", Retry::kSafe};
inline constexpr JobListing<v1::HistoryRequest> kHistory{"/sluice.v1.Jobs/History", Retry::kSafe};
inline constexpr JobAction<v1::SignalRequest> kSignal{"/sluice.v1.Jobs/Signal"};
inline constexpr JobAction<v1::UpdateJobsRequest> kUpdateJobs{"/sluice.v1.Jobs/Update"};
inline constexpr JobAction<v1::HoldRequest> kHold{"/sluice.v1.Jobs/Hold"};
inline constexpr JobAction<v1::JobFilter> kRelease{"/sluice.v1.Jobs/Release"};
inline constexpr JobAction<v1::RequeueRequest> kRequeue{"/sluice.v1.Jobs/Requeue"};
inline constexpr JobAction<v1::JobFilter> kSuspend{"/sluice.v1.Jobs/Suspend"};
inline constexpr JobAction<v1::JobFilter> kResume{"/sluice.v1.Jobs/Resume"};
inline constexpr JobAction<v1::JobFilter> kTop{"/sluice.v1.Jobs/Top"};
inline constexpr JobAction<v1::JobFilter> kBoost{"/sluice.v1.Jobs/Boost"};
inline constexpr JobAction<v1::NotifyRequest> kNotify{"/sluice.v1.Jobs/Notify"};

inline constexpr Method<v1::AllocateRequest, v1::Allocation> kAllocate{
    "/sluice.v1.Steps/Allocate", Retry::kForever};
inline constexpr Method<v1::RelinquishRequest, v1::Empty> kRelinquish{
    "/sluice.v1.Steps/Relinquish", Retry::kSafe};
inline constexpr Method<v1::CreateStepRequest, v1::CreateStepReply> kCreateStep{
    "/sluice.v1.Steps/Create", Retry::kForever};
inline constexpr Method<v1::StepRef, v1::Empty> kWaitStep{"/sluice.v1.Steps/Wait", Retry::kSafe};
inline constexpr Method<v1::SignalStepRequest, v1::Empty> kSignalStep{"/sluice.v1.Steps/Signal"};
inline constexpr Method<v1::UpdateStepRequest, v1::Empty> kUpdateStep{
    "/sluice.v1.Steps/Update", Retry::kSafe};
inline constexpr Method<v1::ReachRequest, v1::AccessList> kReach{
    "/sluice.v1.Steps/Reach", Retry::kSafe};

inline constexpr Method<v1::Empty, v1::PingReply> kPing{"/sluice.v1.Cluster/Ping", Retry::kSafe};
inline constexpr Method<v1::DescribeRequest, v1::ClusterDescription> kDescribe{
    "/sluice.v1.Cluster/Describe", Retry::kSafe};
inline constexpr Method<v1::Empty, v1::ConfigReply> kGetConfig{
    "/sluice.v1.Cluster/GetConfig", Retry::kSafe};
inline constexpr Method<v1::Empty, v1::ReconfigureReply> kReconfigure{
    "/sluice.v1.Cluster/Reconfigure", Retry::kSafe};
inline constexpr ClusterAction<v1::UpdateNodesRequest> kUpdateNodes{
    "/sluice.v1.Cluster/UpdateNodes"};
inline constexpr ClusterAction<v1::RebootRequest> kRebootNodes{"/sluice.v1.Cluster/RebootNodes"};
inline constexpr ClusterAction<v1::PartitionSpec> kCreatePartition{
    "/sluice.v1.Cluster/CreatePartition"};
inline constexpr ClusterAction<v1::PartitionSpec> kUpdatePartition{
    "/sluice.v1.Cluster/UpdatePartition"};
inline constexpr ClusterAction<v1::PartitionSpec> kDeletePartition{
    "/sluice.v1.Cluster/DeletePartition"};
inline constexpr ClusterAction<v1::SetLogLevelRequest> kSetLogLevel{
    "/sluice.v1.Cluster/SetLogLevel"};
inline constexpr ClusterAction<v1::ShutdownRequest> kShutdown{"/sluice.v1.Cluster/Shutdown"};
inline constexpr ClusterAction<v1::Empty> kTakeover{"/sluice.v1.Cluster/Takeover", Retry::kInsist};

inline constexpr Method<v1::Empty, v1::ReservationList> kListReservations{
    "/sluice.v1.Scheduling/ListReservations", Retry::kSafe};
inline constexpr Method<v1::ReservationRequest, v1::Reservation> kCreateReservation{
    "/sluice.v1.Scheduling/CreateReservation"};
inline constexpr Method<v1::ReservationRequest, v1::Reservation> kUpdateReservation{
    "/sluice.v1.Scheduling/UpdateReservation"};
inline constexpr ClusterAction<v1::ReservationRequest> kDeleteReservation{
    "/sluice.v1.Scheduling/DeleteReservation"};
inline constexpr Method<v1::Empty, v1::LicenseList> kListLicenses{
    "/sluice.v1.Scheduling/ListLicenses", Retry::kSafe};
inline constexpr Method<v1::Empty, v1::Topology> kGetTopology{
    "/sluice.v1.Scheduling/GetTopology", Retry::kSafe};
inline constexpr Method<v1::JobFilter, v1::PriorityPage> kListPriorities{
    "/sluice.v1.Scheduling/ListPriorities", Retry::kSafe};
inline constexpr Method<v1::JobRef, v1::Explanation> kExplain{
    "/sluice.v1.Scheduling/Explain", Retry::kSafe};

inline constexpr Method<v1::Empty, v1::AccountListing> kListAccounts{
    "/sluice.v1.Accounts/List", Retry::kSafe};
inline constexpr ClusterAction<v1::AccountChange> kChangeAccounts{"/sluice.v1.Accounts/Change"};
inline constexpr Method<v1::Empty, v1::ShareListing> kListShares{
    "/sluice.v1.Accounts/ListShares", Retry::kSafe};
inline constexpr Method<v1::JournalRequest, v1::JournalPage> kReadJournal{
    "/sluice.v1.History/ReadJournal", Retry::kSafe};
inline constexpr Method<v1::AmendRequest, v1::AmendReply> kAmendJob{
    "/sluice.v1.History/AmendJob", Retry::kSafe};
inline constexpr Method<v1::UsageRequest, v1::UsageReport> kSumUsage{
    "/sluice.v1.History/SumUsage", Retry::kPatient};
inline constexpr Method<v1::Empty, v1::BackupPiece> kBackup{
    "/sluice.v1.History/Backup", Retry::kPatient};
// clang-format on

}  // namespace sluice::cli
