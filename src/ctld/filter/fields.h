// Jobs, partitions and reservations under the names and numbers that Slurm's scripts know.
#pragma once

#include "ctld/filter/lua_value.h"
#include "ctld/filter/submit_filter.h"

namespace sluice::filter {

// All of `job_desc` but `environment` and `argv`, with nil for what is not set.
Record RecordOf(const Description& description);
Record RecordOf(const Description& changes, const v1::Job& job);
Record RecordOf(const v1::Job& job);
Record RecordOf(const v1::Partition& partition);
Record RecordOf(const v1::Reservation& reservation);

// Fails for a field that is unknown or cannot be set, or a value that does not fit it.
Status SetField(std::string_view name, const Value& value, Description& description);

}  // namespace sluice::filter
