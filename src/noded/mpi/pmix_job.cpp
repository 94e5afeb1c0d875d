#include "noded/mpi/pmix_job.h"

#include <pmix.h>
#include <pmix_server.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "common/base/strings.h"

namespace sluice::mpi {
namespace {

// The components of a heterogeneous step may share one.
struct Host {
  std::string name;
  std::vector<uint32_t> ranks;
};

std::vector<Host> HostsOf(const node::MpiWorld& world) {
  std::vector<Host> hosts;
  std::map<std::string_view, size_t> positions;
  for (const node::MpiWorld::Part& part : world.parts()) {
    const auto [position, is_new] = positions.try_emplace(part.node(), hosts.size());
    if (is_new) hosts.push_back({part.node()});
    std::vector<uint32_t>& ranks = hosts[position->second].ranks;
    ranks.insert(ranks.end(), part.ranks().begin(), part.ranks().end());
  }
  return hosts;
}

void AddMap(const char* key, pmix_status_t (*generate)(const char*, char**),
            const std::string& plain, InfoList& job) {
  char* folded = nullptr;
  if (generate(plain.c_str(), &folded) != PMIX_SUCCESS) return;
  job.Add(key, folded, PMIX_REGEX);
  std::free(folded);  // NOLINT(cppcoreguidelines-no-malloc): the library's.
}

void AddRanks(const Mesh& mesh, const Host& host, uint32_t host_number, InfoList& job) {
  for (size_t position = 0; position < host.ranks.size(); ++position) {
    const pmix_rank_t rank = host.ranks[position];
    const auto local_rank = static_cast<uint16_t>(position);
    InfoList task;
    for (const char* key : {PMIX_RANK, PMIX_GLOBAL_RANK, PMIX_APP_RANK})
      task.Add(key, &rank, PMIX_PROC_RANK);
    for (const char* key : {PMIX_LOCAL_RANK, PMIX_NODE_RANK})
      task.Add(key, &local_rank, PMIX_UINT16);
    task.Add(PMIX_APPNUM,
             mesh.world().parts(static_cast<int>(mesh.parts_of_ranks()[rank])).component());
    task.Add(PMIX_NODEID, host_number);
    task.Add(PMIX_HOSTNAME, host.name);
    job.Add(PMIX_PROC_INFO_ARRAY, task.Finish(), PMIX_DATA_ARRAY);
  }
}

}  // namespace

InfoList::InfoList() : list_(PMIx_Info_list_start()) {}

InfoList::~InfoList() {
  PMIx_Info_list_release(list_);
  PMIX_DATA_ARRAY_DESTRUCT(&array_);
}

void InfoList::Add(const char* key, const void* value, pmix_data_type_t type) {
  PMIx_Info_list_add(list_, key, value, type);
}

pmix_data_array_t* InfoList::Finish() {
  PMIx_Info_list_convert(list_, &array_);
  return &array_;
}

void DescribeJob(const Mesh& mesh, const std::string& folder, InfoList& job) {
  const std::vector<Host> hosts = HostsOf(mesh.world());
  const Host& own = *std::ranges::find(hosts, mesh.own().node(), &Host::name);
  job.Add(PMIX_JOBID, mesh.world().name());
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS}) job.Add(key, mesh.size());
  job.Add(PMIX_JOB_NUM_APPS, mesh.world().parts().rbegin()->component() + 1);
  job.Add(PMIX_NUM_NODES, hosts.size());
  for (const char* key : {PMIX_LOCAL_SIZE, PMIX_NODE_SIZE}) job.Add(key, own.ranks.size());
  job.Add(PMIX_LOCAL_PEERS, Join(own.ranks));
  job.Add(PMIX_LOCALLDR, own.ranks.data(), PMIX_PROC_RANK);
  for (const char* key : {PMIX_TMPDIR, PMIX_NSDIR}) job.Add(key, folder);
  const bool yes = true;
  job.Add(PMIX_TDIR_RMCLEAN, &yes, PMIX_BOOL);

  std::vector<std::string_view> names;
  std::vector<std::string> ranks;
  for (const Host& host : hosts) {
    names.push_back(host.name);
    ranks.push_back(Join(host.ranks));
  }
  AddMap(PMIX_NODE_MAP, &PMIx_generate_regex, Join(names), job);
  AddMap(PMIX_PROC_MAP, &PMIx_generate_ppn, Join(ranks, ";"), job);
  for (size_t number = 0; number < hosts.size(); ++number)
    AddRanks(mesh, hosts[number], number, job);
}

}  // namespace sluice::mpi
