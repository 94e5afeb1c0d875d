// Takes requests past the site's submit filter, if it has one.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "ctld/core/job_update.h"
#include "ctld/core/submission.h"
#include "ctld/rpc/backend.h"

namespace sluice::filter {
class SubmitFilter;
}

namespace sluice::rpc {

// The script has a thread of its own, so a slow one holds up only submissions and updates.
class Filtering {
 public:
  explicit Filtering(const Settings& settings);
  ~Filtering();

  // Fails if the settings want a script, and it does not load. Changes nothing.
  static Status Check(const Settings& settings);
  void Follow(const Settings& settings) { is_on_ = settings.job_submit_lua; }

  // These call `then` on some thread but the core's, unless they have ended the call.
  void Submit(Backend& backend, const Request& request, core::Submission submission,
              std::function<void(core::Submission)> then);
  // The filter may make different updates of one, for different jobs.
  void Update(Backend& backend, const Request& request, v1::UpdateJobsRequest update,
              std::function<void(std::vector<core::FilteredUpdate>)> then);

  void Stop();

 private:
  std::atomic<bool> is_on_;
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<filter::SubmitFilter> filter_;
  Workers thread_{1};
};

}  // namespace sluice::rpc
