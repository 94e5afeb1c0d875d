#include "noded/controller_call.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>

#include "common/auth/credential.h"
#include "common/job/refusal_wire.h"
#include "noded/dial.h"

namespace sluice::node {

Result<std::string> CallController(const std::string& host, uint16_t port, std::string_view method,
                                   const std::string& credential, const std::string& request) {
  constexpr Duration kPatience{10};
  Result<Fd> socket = Dial(host, port);
  if (!socket.ok()) return Refusal(Error::kUnreachable, socket.refusal().message());
  // For good, or gRPC would stop and start its threads with every call.
  grpc_init();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  grpc::GenericStub stub(
      grpc::CreateCustomInsecureChannelFromFd("controller", socket->Release(), arguments));
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  context.AddMetadata(std::string(kCredentialHeader), credential);
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  const grpc::Slice bytes(request);
  const auto call =
      stub.PrepareUnaryCall(&context, std::string(method), grpc::ByteBuffer(&bytes, 1), &queue);
  grpc::ByteBuffer reply;
  grpc::Status status;
  call->StartCall();
  call->Finish(&reply, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  queue.Shutdown();
  while (queue.Next(&tag, &ok)) {
  }
  grpc::Slice whole;
  if (status.ok() && reply.DumpToSingleSlice(&whole).ok())
    return std::string(whole.begin(), whole.end());
  return FromStatusDetails(status.error_details())
      .value_or(Refusal(Error::kUnreachable,
                        fmt::format("{} port {}: {}", host, port, status.error_message())));
}

}  // namespace sluice::node
