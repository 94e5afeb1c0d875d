// Readers for the keys of slurm.conf whose values have a syntax of their own.
#pragma once

#include <set>
#include <span>
#include <string_view>

#include "common/base/result.h"
#include "common/config/settings.h"

namespace sluice::conf {

Status ParseExitCodes(std::string_view text, std::set<int>& codes);
// A time such as "7-0", where a bare number counts minutes.
Status ParsePeriod(std::string_view text, Duration& period);
Status CheckLogLevel(std::string_view text);
Status CheckResourceLimits(std::string_view text);

Status AddController(std::string_view text, Settings& settings);
Status SetAuthType(std::string_view text, Settings& settings);
Status SetClusterName(std::string_view text, Settings& settings);
Status SetControllerPort(std::string_view text, Settings& settings);
Status SetEnforcement(std::string_view text, Settings& settings);
Status SetEnforcePartLimits(std::string_view text, Settings& settings);
Status SetGresTypes(std::string_view text, Settings& settings);
Status SetLicenses(std::string_view text, Settings& settings);
Status SetPreemptMode(std::string_view text, Settings& settings);
Status SetPreemptType(std::string_view text, Settings& settings);
Status SetPriorityType(std::string_view text, Settings& settings);
Status SetSchedulerType(std::string_view text, Settings& settings);
Status SetTopologyPlugin(std::string_view text, Settings& settings);
Status SetTresWeights(std::string_view text, Settings& settings);
Status SetUsageResetPeriod(std::string_view text, Settings& settings);
Status CheckSelectType(std::string_view text, Settings& settings);

// Each derives what depends on several keys, or checks what the whole file must give.
std::span<Status (*const)(Settings&)> CompletingSteps();

}  // namespace sluice::conf
