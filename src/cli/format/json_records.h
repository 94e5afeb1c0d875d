// Records in the shape of Slurm's --json. Each function fills an object that is open.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/format/job_row.h"
#include "cli/format/json_writer.h"
#include "cli/format/node_fields.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::cli {

// What it takes to say which cores a job has.
struct Machines {
  std::string select_type;
  std::map<std::string, v1::Hardware> hardware;
};

// For squeue and scontrol.
void WriteJob(const JobRow& row, const Machines& machines, JsonWriter& json);
void WriteStep(const JobRow& row, JsonWriter& json);

// For sacct: `row` is the job's, and `steps` are those to be shown. `tracked` has the cluster's
// TRES in the order of their ids.
void WriteHistory(const JobRow& row, std::span<const JobRow> steps,
                  std::span<const std::string> tracked, JsonWriter& json);

void WriteNode(const v1::Node& node, JsonWriter& json);
void WritePartition(const v1::Partition& partition, JsonWriter& json);
void WriteNodeGroup(const NodeGroup& group, JsonWriter& json);
void WriteReservation(const v1::Reservation& reservation, JsonWriter& json);

// Parts of more than one record.
void WriteExit(std::string_view key, const v1::ExitStatus& exit, JsonWriter& json);
void WriteMemory(const v1::JobStatus& status, JsonWriter& json);
void WriteExpandedPaths(const JobRow& row, JsonWriter& json);

}  // namespace sluice::cli
