#include "noded/controller_call.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>

#include "common/auth/credential.h"
#include "common/job/refusal_wire.h"

namespace sluice::node {

Result<std::string> CallController(const Route& route, std::string_view method,
                                   const std::string& credential, const std::string& request) {
  constexpr Duration kPatience{10};
  ASSIGN_OR_RETURN(Fd socket, Dial(route, Duration{3}));
  // For good, or gRPC would stop and start its threads with every call.
  grpc_init();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  grpc::GenericStub stub(
      grpc::CreateCustomInsecureChannelFromFd("controller", socket.Release(), arguments));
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
  const std::optional<Refusal> refusal = FromStatusDetails(status.error_details());
  if (refusal && refusal->error() != Error::kStandby) return *refusal;
  return Refusal(Error::kUnreachable,
                 fmt::format("{} port {}: {}", route.host, route.port, status.error_message()));
}

}  // namespace sluice::node
