#include "noded/wire/refusal.h"

#include <string>

#include "common/base/frames.h"

namespace sluice::node {

FromNode ToRefused(const Refusal& refusal) {
  FromNode message;
  message.mutable_refused()->set_error(std::string(Describe(refusal.error()).name));
  message.mutable_refused()->set_message(refusal.ToString());
  return message;
}

void TurnAway(int socket, const Refusal& refusal) {
  FrameWriter writer;
  writer.Put(ToRefused(refusal).SerializeAsString());
  writer.Flush(socket);
}

}  // namespace sluice::node
