// Resources that are set aside for some users, for some time.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ctld/core/inventory.h"
#include "ctld/sched/ledger.h"

namespace sluice::core {

struct Reservation {
  records::ReservationRecord record;

  // Derived from the record by Derive.
  sched::Reservation claim;
  // Those that it has whole or in part.
  NodeSet nodes;
  bool active = false;

  const v1::Reservation& stated() const { return record.reservation(); }
  v1::Reservation& stated() { return *record.mutable_reservation(); }
  const std::string& name() const { return stated().name(); }
  sched::ReservationId id() const { return sched::ReservationId{record.id()}; }
  // The present occurrence, or else the next.
  sched::Interval window() const { return claim.windows.front(); }

  bool Has(v1::ReservationFlag flag) const;
  void Set(v1::ReservationFlag flag, bool on);
  bool Recurs() const;
  // Whether its jobs are kept to its nodes.
  bool Confines() const { return !claim.flexible; }
  bool OpenToJobs() const { return active || Has(v1::RESERVATION_FLEX); }
};

// Nodes and licenses that the cluster no longer has are passed over.
void Derive(const Inventory& inventory, Time now, Reservation& reservation);

// Moves the record of a recurring reservation to its first occurrence that ends after `time`.
void AdvancePast(Time time, Reservation& reservation);

// Whether any occurrence of one shares a moment with any of the other.
bool OverlapInTime(const Reservation& a, const Reservation& b);

// Whether a name passes a list such as "a,b" or "-a,-b". An empty list passes all.
bool PassesList(std::string_view list, const std::vector<std::string>& names);

}  // namespace sluice::core
