// JobSubmitPlugins=lua: the site's job_submit.lua sees each request before the core does.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "sluice/v1/cluster.pb.h"
#include "sluice/v1/job_service.pb.h"
#include "sluice/v1/reservation.pb.h"

namespace sluice::filter {

// `job_desc`: a job, a component of one, or the changes of an update.
struct Description {
  v1::JobSpec spec;
  v1::Script script;
  std::optional<std::string> admin_comment;
  std::optional<int32_t> site_factor;
  // The script can only read these.
  std::optional<uint32_t> het_offset;
  std::string default_account;
  std::string default_qos;
};

// What the script is shown of the cluster.
struct Surroundings {
  std::string cluster;
  // Of whoever makes the request.
  uint32_t uid = 0;
  std::vector<v1::Partition> partitions;
  std::vector<v1::Reservation> reservations;
  // Only called if the script looks at `slurm.jobs`.
  std::function<std::vector<v1::Job>()> list_jobs;
};

// For one thread at a time. The script is read again when its file has changed; if it then does not
// load, the former one stays in force.
class SubmitFilter {
 public:
  explicit SubmitFilter(std::string path);
  ~SubmitFilter();

  Status Load();

  // These add what the script has to say to `messages`, or to the causes of their refusal. A script
  // that fails, or runs too long, refuses the request.
  Status Submit(const Surroundings& around, Description& job, std::vector<std::string>& messages);
  Status Modify(const Surroundings& around, const v1::Job& job, Description& changes,
                std::vector<std::string>& messages);

 private:
  class Script;

  Status Call(const Surroundings& around, const v1::Job* job, Description& description,
              std::vector<std::string>& messages);

  const std::string path_;
  // The file's size and time at the latest try.
  std::string version_;
  std::unique_ptr<Script> script_;
};

}  // namespace sluice::filter
