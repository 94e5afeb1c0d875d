// The columns of sprio.
#pragma once

#include <span>
#include <string_view>

#include "cli/format/table.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::cli {

// What the rows of one listing share.
struct PriorityScale {
  v1::PriorityFactors weights;
  // PriorityWeightTRES as slurm.conf has it.
  std::string tres_weights;
  std::string cluster;
};

struct PriorityRow {
  const PriorityScale* scale;
  // Null for the row of the weights themselves.
  const v1::PriorityPage::Entry* entry = nullptr;
};

std::span<const Field<PriorityRow>> PriorityFields();

}  // namespace sluice::cli
