// Decides on a guest whose uid is proved, and takes it to its job's shepherd.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "noded/attempts.h"
#include "noded/door.h"
#include "sluice/v1/node_link.pb.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::node {

class Reception {
 public:
  // For a guest who asks about the node's processes, and so about no one job.
  using Lister = std::function<Status(const v1::Ticket&, Guest&)>;

  // `mpi_server` is the path of sluice-pmi.
  Reception(Attempts& attempts, std::string mpi_server, Lister lister = {})
      : attempts_(attempts), mpi_server_(std::move(mpi_server)), lister_(std::move(lister)) {}

  void Trust(const v1::NodeOrder::Welcome& welcome) { welcome_ = welcome; }

  // Absent if the guest has overtaken the controller's Welcome, or its job's Launch.
  std::optional<Status> Receive(Guest& guest, const Site& site);

 private:
  Status Escort(Guest& guest, const v1::Ticket& ticket, const AttemptKey& key, const Site& site);

  Attempts& attempts_;
  const std::string mpi_server_;
  const Lister lister_;
  std::optional<v1::NodeOrder::Welcome> welcome_;
};

}  // namespace sluice::node
