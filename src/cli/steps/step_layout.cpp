#include "cli/steps/step_layout.h"

#include "common/notation/hostlist.h"

namespace sluice::cli {

Result<StepLayout> StepLayout::Of(std::span<const v1::Access> accesses) {
  StepLayout layout;
  for (const v1::Access& access : accesses) {
    v1::Ticket ticket;
    if (!ticket.ParseFromString(access.ticket()) ||
        ticket.step().shares_size() != access.doors_size()) {
      return Refusal(Error::kInvalidTicket);
    }
    const auto index = static_cast<uint32_t>(layout.components.size());
    const uint32_t first_rank = layout.tasks;
    layout.components.push_back(
        {ticket.job_id(), ticket.step(), first_rank, static_cast<uint32_t>(layout.parts.size())});
    for (const v1::NodeShare& share : ticket.step().shares()) {
      Part& part = layout.parts.emplace_back(Part{share.node(), index});
      for (const uint32_t rank : share.ranks()) {
        if (rank >= ticket.step().tasks()) return Refusal(Error::kInvalidTicket);
        part.ranks.push_back(first_rank + rank);
      }
    }
    layout.tasks += ticket.step().tasks();
  }
  if (layout.tasks == 0) return Refusal(Error::kInvalidJobId);
  return layout;
}

std::string StepLayout::Name() const {
  return fmt::format("{}.{}", components.front().job_id, step_id());
}

std::string StepLayout::Hostlist() const {
  std::vector<std::string> names;
  for (const Part& part : parts) names.push_back(part.node);
  return FoldHostlist(names);
}

}  // namespace sluice::cli
