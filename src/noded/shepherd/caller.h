// The connection of an srun, sattach, sbcast or sstat, after its Hello. Nothing here blocks.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/file.h"
#include "common/base/frames.h"
#include "common/base/types.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::node {

inline constexpr Duration kHostCheckPeriod{2};

class Caller {
 public:
  // `patience` is for a host that has gone silent.
  Caller(Fd socket, Duration patience);

  // These only queue. The sender bounds the backlog.
  void Send(const FromNode& message);
  void SendFramed(const std::shared_ptr<const std::string>& frame);
  void Flush();

  // Without `hear`, nothing is read, and only the connection's end is noticed.
  void Watch(Poller& poller, const std::function<void(ToNode&)>& hear);

  // To be called every kHostCheckPeriod.
  void CheckHost();
  void Drop();

  bool gone() const { return !socket_.valid(); }
  size_t backlog() const { return writer_.backlog(); }
  // Whether the caller's host has acknowledged all that was sent.
  bool HasAll() const;

 private:
  Fd socket_;
  Duration patience_;
  FrameReader reader_;
  FrameWriter writer_;
};

}  // namespace sluice::node
