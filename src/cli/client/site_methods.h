// The methods for tokens, nodes that come and go, and statistics.
#pragma once

#include "cli/client/methods.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::cli {

inline constexpr Method<v1::TokenRequest, v1::Token> kIssueToken{"/sluice.v1.Site/IssueToken",
                                                                 Retry::kSafe};
inline constexpr ClusterAction<v1::CreateNodesRequest> kCreateNodes{"/sluice.v1.Site/CreateNodes"};
inline constexpr ClusterAction<v1::DeleteNodesRequest> kDeleteNodes{"/sluice.v1.Site/DeleteNodes"};
inline constexpr Method<v1::Empty, v1::Statistics> kGetStatistics{"/sluice.v1.Site/GetStatistics",
                                                                  Retry::kSafe};
inline constexpr ClusterAction<v1::Empty> kResetStatistics{"/sluice.v1.Site/ResetStatistics",
                                                           Retry::kSafe};

}  // namespace sluice::cli
