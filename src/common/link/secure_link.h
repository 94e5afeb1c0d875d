// The handshake and the message authentication of a stream between a node and the controller.
// It does no I/O of its own: the caller moves the frames.
#pragma once

#include <sys/types.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/auth/credential.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice {

inline constexpr std::string_view kNodeLinkMethod = "/sluice.v1.NodeLink/Connect";

// The node calls Greet and then Accept; the controller calls Accept and then Greet. After both,
// one thread may Seal while another Opens.
class SecureLink {
 public:
  enum class Side : uint8_t { kNode, kController };

  explicit SecureLink(Side side);
  ~SecureLink();

  Result<v1::Frame> Greet(Authenticator& authenticator);

  // Fails unless the peer proves to be one of the `trusted` users.
  Status Accept(const v1::Frame& greeting, Authenticator& authenticator,
                std::span<const uid_t> trusted);

  v1::Frame Seal(std::string payload);

  // The payload, unless the frame is altered, repeated or out of order.
  Result<std::string> Open(v1::Frame frame);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
