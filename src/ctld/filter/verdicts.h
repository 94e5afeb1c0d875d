// The numbers that job_submit.lua returns to refuse a request.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/error.h"

namespace sluice::filter {

struct Verdict {
  // In the table `slurm`.
  const char* name;
  int64_t number;
  Error error;
  // Empty is the error's own.
  std::string_view message;
};

inline constexpr Verdict kVerdicts[] = {
    {"ERROR", -1, Error::kJobSubmitRefused},
    {"FAILURE", -1, Error::kJobSubmitRefused},
    {"ESLURM_INVALID_PARTITION_NAME", 2000, Error::kInvalidPartition},
    {"ESLURM_DEFAULT_PARTITION_NOT_SET", 2001, Error::kNoDefaultPartition},
    {"ESLURM_ACCESS_DENIED", 2002, Error::kAccessDenied},
    {"ESLURM_INVALID_NODE_COUNT", 2006, Error::kInvalidNodeCount},
    {"ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, Error::kJobSubmitRefused,
     "Job size specification needs to be provided"},
    {"ESLURM_USER_ID_MISSING", 2010, Error::kInvalidUser},
    {"ESLURM_INVALID_FEATURE", 2029, Error::kInvalidFeature},
    {"ESLURM_NOT_SUPPORTED", 2036, Error::kNotSupported},
    {"ESLURM_INVALID_TASK_MEMORY", 2044, Error::kInvalidMemory},
    {"ESLURM_INVALID_ACCOUNT", 2045, Error::kInvalidAccount},
    {"ESLURM_INVALID_LICENSES", 2048, Error::kInvalidLicense},
    {"ESLURM_ACCOUNTING_POLICY", 2050, Error::kAccountingPolicy},
    {"ESLURM_INVALID_TIME_LIMIT", 2051, Error::kInvalidTimeLimit},
    {"ESLURM_INVALID_QOS", 2066, Error::kInvalidQos},
    {"ESLURM_INVALID_GRES", 2072, Error::kInvalidGres},
    {"ESLURM_MISSING_TIME_LIMIT", 8000, Error::kJobSubmitRefused,
     "Time limit specification required, but not provided"},
};

}  // namespace sluice::filter
