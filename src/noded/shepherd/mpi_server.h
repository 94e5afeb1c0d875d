// A keeper's side of sluice-pmi, which sluice/node/mpi.proto describes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/frames.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/poller.h"
#include "noded/wire/environment.h"
#include "sluice/node/mpi.pb.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class MpiServer {
 public:
  struct Setting {
    const Plan::Owner& owner;
    const StepPlan& step;
    const Environment& environment;
    // Made by the server's own process, in a folder of the owner's.
    std::string scratch_folder;
    int standard_error;
  };

  // Returns its pid.
  Result<pid_t> Start(const Container& container, const Setting& setting);

  // Does nothing unless it runs.
  void Send(const ToMpiServer& message);
  // Tells it to exit. What it has said until then is still heard.
  void Dismiss();

  // Messages for srun go to `pass`; without one, the server waits.
  void Watch(Poller& poller, const std::function<void(const FromNode&)>& pass);

  bool running() const { return socket_.valid(); }
  bool ready() const { return ready_.has_value(); }
  bool HasRoom() const;

  // These two are for the part's task `index`, and give nothing if there is no server.
  Fd TakeSocket(int index);
  std::vector<std::string> Variables(int index) const;

 private:
  void Hear(const std::function<void(const FromNode&)>& pass);

  Fd socket_;
  FrameReader reader_;
  FrameWriter writer_;
  std::vector<Fd> task_sockets_;
  std::optional<FromMpiServer::Ready> ready_;
};

}  // namespace sluice::node
