#include <pmix.h>
#include <pmix_server.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>

#include "common/base/strings.h"
#include "noded/mpi/pmix_job.h"
#include "noded/mpi/server.h"

namespace sluice::mpi {
namespace {

Status Check(pmix_status_t status, std::string_view what) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return Failure("{}: {}", what, PMIx_Error_string(status));
}

// The library holds on to the data until it says otherwise.
void HandOver(pmix_modex_cbfunc_t done, void* context, std::optional<std::string> data) {
  if (!data) return done(PMIX_ERR_NOT_FOUND, nullptr, 0, context, nullptr, nullptr);
  auto* kept = new std::string(*std::move(data));
  done(
      PMIX_SUCCESS, kept->data(), kept->size(), context,
      [](void* released) { delete static_cast<std::string*>(released); }, kept);
}

class PmixServer final : public Server {
 public:
  PmixServer(Mesh& mesh, Poster post)
      : mesh_(mesh), post_(std::move(post)), name_("sluice." + mesh.world().name()) {
    instance = this;
    mesh.set_responder([this](const std::string& rank, Mesh::Answer answer) {
      LookUp(ParseNumber<uint32_t>(rank).value_or(0), std::move(answer));
    });
  }

  ~PmixServer() override {
    if (started_) PMIx_server_finalize();
    instance = nullptr;
  }

  Status Start(const std::string& folder) {
    // The stores in shared memory fail where locks or huge pages are restricted, and save little.
    setenv("PMIX_MCA_gds", "hash", 0);
    module_.abort = &OnAbort;
    module_.fence_nb = &OnFence;
    module_.direct_modex = &OnRemoteGet;
    InfoList settings;
    for (const char* key : {PMIX_SERVER_TMPDIR, PMIX_SYSTEM_TMPDIR}) settings.Add(key, folder);
    settings.Add(PMIX_HOSTNAME, mesh_.own().node());
    const pmix_data_array_t* array = settings.Finish();
    RETURN_IF_REFUSED(
        Check(PMIx_server_init(&module_, static_cast<pmix_info_t*>(array->array), array->size),
              "starting the PMIx server"));
    started_ = true;

    InfoList job;
    DescribeJob(mesh_, folder, job);
    array = job.Finish();
    return Check(PMIx_server_register_nspace(Process(0).nspace, mesh_.own().ranks_size(),
                                             static_cast<pmix_info_t*>(array->array), array->size,
                                             nullptr, nullptr),
                 "registering the step with PMIx");
  }

  Result<std::vector<std::string>> EnvironmentOf(size_t task) override {
    const pmix_proc_t process = Process(mesh_.own().ranks(static_cast<int>(task)));
    RETURN_IF_REFUSED(
        Check(PMIx_server_register_client(&process, getuid(), getgid(), nullptr, nullptr, nullptr),
              "registering a task with PMIx"));
    char** entries = nullptr;
    RETURN_IF_REFUSED(
        Check(PMIx_server_setup_fork(&process, &entries), "preparing a task for PMIx"));
    std::vector<std::string> environment;
    for (char** entry = entries; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    PMIX_ARGV_FREE(entries);
    return environment;
  }

 private:
  // The library's callbacks carry no pointer of ours.
  static inline PmixServer* instance = nullptr;

  pmix_proc_t Process(uint32_t rank) const {
    pmix_proc_t process{.rank = rank};
    name_.copy(process.nspace, PMIX_MAX_NSLEN);
    return process;
  }

  static pmix_status_t OnAbort(const pmix_proc_t* /*caller*/, void* /*object*/, int status,
                               const char* /*message*/, pmix_proc_t* /*targets*/, size_t /*count*/,
                               pmix_op_cbfunc_t done, void* context) {
    instance->post_([=] {
      instance->mesh_.Abort(status);
      if (done != nullptr) done(PMIX_SUCCESS, context);
    });
    return PMIX_SUCCESS;
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): the library's signature.
  static pmix_status_t OnFence(const pmix_proc_t* processes, size_t count,
                               const pmix_info_t* /*info*/, size_t /*info_count*/, char* data,
                               size_t size, pmix_modex_cbfunc_t done, void* context) {
    std::set<uint32_t> ranks;
    for (const pmix_proc_t& process : std::span(processes, count)) {
      if (process.nspace != instance->name_) return PMIX_ERR_NOT_SUPPORTED;
      ranks.insert(process.rank);
    }
    instance->post_([=, own = size == 0 ? std::string() : std::string(data, size)] {
      instance->Fence(ranks, own, done, context);
    });
    return PMIX_SUCCESS;
  }

  void Fence(const std::set<uint32_t>& ranks, std::string data, pmix_modex_cbfunc_t done,
             void* context) {
    std::set<uint32_t> parts;
    // The wildcard is beyond every rank.
    const bool all = ranks.empty() || *ranks.rbegin() >= mesh_.size();
    for (const uint32_t rank : ranks) {
      if (!all) parts.insert(mesh_.parts_of_ranks()[rank]);
    }
    mesh_.Meet(all ? "all" : Join(ranks), {parts.begin(), parts.end()}, std::move(data),
               [=](const std::string& gathered) { HandOver(done, context, gathered); });
  }

  static pmix_status_t OnRemoteGet(const pmix_proc_t* process, const pmix_info_t* /*info*/,
                                   size_t /*info_count*/, pmix_modex_cbfunc_t done, void* context) {
    Mesh& mesh = instance->mesh_;
    if (process->nspace != instance->name_ || process->rank >= mesh.size())
      return PMIX_ERR_NOT_FOUND;
    instance->post_([&mesh, rank = process->rank, done, context] {
      mesh.Ask(mesh.parts_of_ranks()[rank], fmt::to_string(rank),
               [=](std::optional<std::string> data) { HandOver(done, context, std::move(data)); });
    });
    return PMIX_SUCCESS;
  }

  // The library answers once the task has committed its data.
  void LookUp(uint32_t rank, Mesh::Answer answer) {
    const pmix_proc_t process = Process(rank);
    const auto found = [](pmix_status_t status, char* data, size_t size, void* context) {
      const std::shared_ptr<Mesh::Answer> waiting(static_cast<Mesh::Answer*>(context));
      std::optional<std::string> copy;
      if (status == PMIX_SUCCESS) copy = size == 0 ? std::string() : std::string(data, size);
      instance->post_([waiting, copy] { (*waiting)(copy); });
    };
    auto* context = new Mesh::Answer(std::move(answer));
    const pmix_status_t status = PMIx_server_dmodex_request(&process, found, context);
    if (status != PMIX_SUCCESS) found(status, nullptr, 0, context);
  }

  Mesh& mesh_;
  Poster post_;
  std::string name_;
  pmix_server_module_t module_{};
  bool started_ = false;
};

}  // namespace

Result<std::unique_ptr<Server>> StartPmixServer(Mesh& mesh, const std::string& folder,
                                                Poster post) {
  auto server = std::make_unique<PmixServer>(mesh, std::move(post));
  RETURN_IF_REFUSED(server->Start(folder));
  return {std::move(server)};
}

}  // namespace sluice::mpi
