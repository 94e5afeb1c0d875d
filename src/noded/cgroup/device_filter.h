// Keeps a cgroup from devices. In cgroup v2 that takes a BPF program, and no controller.
#pragma once

#include <string>

#include "common/base/result.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node::cgroup {

using Devices = google::protobuf::RepeatedPtrField<Allotment::Device>;

// Adds to what the cgroups above deny. The program goes with the cgroup.
Status DenyDevices(const std::string& cgroup, const Devices& devices);

}  // namespace sluice::node::cgroup
