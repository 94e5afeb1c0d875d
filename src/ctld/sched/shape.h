// What a job asks of the scheduler, and what it is given.
#pragma once

#include <sys/types.h>

#include <compare>
#include <vector>

#include "ctld/sched/node_set.h"
#include "ctld/sched/resources.h"

namespace sluice::sched {

enum class ReservationId : uint32_t { kNone = 0 };

struct GresNeed {
  Symbol name = 0;
  Symbol type = kAnyType;
  int64_t per_node = 0;
  int64_t per_task = 0;
  // Each of the job's nodes has at least one of these. Only one need of a job may set it.
  int64_t per_job = 0;
  bool is_gpu = false;

  auto operator<=>(const GresNeed&) const = default;
};

struct LicenseNeed {
  NodeIndex pool = 0;
  int64_t count = 0;

  auto operator<=>(const LicenseNeed&) const = default;
};

// What Request::memory is counted by.
enum class MemoryBasis : uint8_t { kNode, kCpu, kGpu, kWholeNode };

// How a job's tasks and resources may be laid out on nodes. A limit of 0 is none.
struct Layout {
  uint32_t min_nodes = 1;
  uint32_t max_nodes = kUnlimited;
  // Takes as many nodes as are free, up to `max_nodes`.
  bool grow = false;
  // 0 is `tasks_per_node`, or one, on however many nodes the job gets.
  uint32_t tasks = 0;
  // With `tasks`, an upper limit.
  uint32_t tasks_per_node = 0;
  uint32_t tasks_per_socket = 0;
  uint32_t tasks_per_core = 0;
  uint32_t threads_per_core = 0;
  uint32_t cpus_per_task = 1;
  uint32_t cpus_per_gpu = 0;
  uint32_t min_cpus_per_node = 0;
  uint32_t max_cpus_per_node = 0;
  // How many such jobs may have the same CPU.
  uint32_t jobs_per_cpu = 1;
  uint32_t max_switches = 0;
  MemoryBasis memory_basis = MemoryBasis::kNode;
  // The tasks on a node need the CPUs of one.
  bool overcommit = false;
  bool whole_nodes = false;
  bool even_tasks = false;
  bool contiguous = false;
  bool least_loaded = false;
  std::vector<GresNeed> gres;
  std::vector<LicenseNeed> licenses;

  auto operator<=>(const Layout&) const = default;
};

// What sets one job's view of a node apart from another's.
struct Rights {
  ReservationId reservation = ReservationId::kNone;
  // The job preempts those of a lower rank; 0 preempts none.
  uint32_t preempt_rank = 0;
  // And of those only the ones whose group is among these bits.
  uint64_t preempts = 1;
  uint64_t preempt_group = 1;
  // Left 0 while no job asks to have nodes for its user alone, so that users share shapes.
  uid_t user = 0;
  bool exclusive_user = false;

  auto operator<=>(const Rights&) const = default;
};

// At least `count` of the job's nodes are among `nodes`.
struct Quota {
  NodeSet nodes;
  uint32_t count = 0;

  auto operator<=>(const Quota&) const = default;
};

// A request without its time and memory. Jobs share one Shape object if theirs are equal, so what
// the scheduler learns from one of them holds for the rest.
struct Shape {
  uint32_t partition = 0;
  Layout layout;
  Rights rights;
  NodeSet eligible;
  std::vector<Quota> quotas;

  auto operator<=>(const Shape&) const = default;
};

struct Request {
  const Shape* shape = nullptr;
  Mebibytes memory = 0;
  Duration length{0};
};

// A job's part of one node.
struct Grant {
  NodeIndex node = 0;
  uint32_t tasks = 0;
  uint32_t cpus = 0;
  Mebibytes memory = 0;
  // By the node's slots, counting those that are not used up.
  std::array<int64_t, kMaxGresKinds> gres{};
  // What others cannot have meanwhile.
  Resources taken;
};

struct Placement {
  Interval window;
  // In the order of the nodes.
  std::vector<Grant> grants;
};

}  // namespace sluice::sched
