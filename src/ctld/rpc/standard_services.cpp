#include "ctld/rpc/standard_services.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"

namespace sluice::rpc {
namespace {

using google::protobuf::FileDescriptor;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;
using Services = std::vector<std::string>;

void AddWithImports(const FileDescriptor* file, ServerReflectionResponse& response) {
  std::vector<const FileDescriptor*> files = {file};
  for (size_t i = 0; i < files.size(); ++i) {
    google::protobuf::FileDescriptorProto proto;
    files[i]->CopyTo(&proto);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        proto.SerializeAsString());
    for (int j = 0; j < files[i]->dependency_count(); ++j) {
      if (std::ranges::count(files, files[i]->dependency(j)) == 0)
        files.push_back(files[i]->dependency(j));
    }
  }
}

ServerReflectionResponse Reflect(const Services& services, const ServerReflectionRequest& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool.FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol())
    file = pool.FindFileContainingSymbol(request.file_containing_symbol());

  if (file != nullptr) {
    AddWithImports(file, response);
  } else if (request.has_list_services()) {
    auto& list = *response.mutable_list_services_response();
    list.add_service()->set_name("grpc.health.v1.Health");
    list.add_service()->set_name("grpc.reflection.v1.ServerReflection");
    for (const std::string& name : services) list.add_service()->set_name(name);
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else {
    response.mutable_error_response()->set_error_code(static_cast<int>(RpcCode::kNotFound));
    response.mutable_error_response()->set_error_message("no such file or symbol");
  }
  return response;
}

// The next request is read when this one's answer has gone out.
void ServeReflection(const Services& services, const CallPtr& call) {
  call->Read([&services, call](const std::optional<std::string>& bytes) {
    ServerReflectionRequest request;
    if (!bytes) return call->Finish({});
    if (!request.ParseFromString(*bytes)) return call->Finish(Refusal(Error::kInvalidRequest));
    call->Write(Reflect(services, request).SerializeAsString(),
                [&services, call] { ServeReflection(services, call); });
  });
}

// It is the core that answers, so a controller that is stuck does not pass for a healthy one.
void ServeHealth(Backend& backend, const Services& services, const CallPtr& call, bool watches) {
  call->Read([&backend, &services, call, watches](const std::optional<std::string>& bytes) {
    grpc::health::v1::HealthCheckRequest request;
    if (!bytes || !request.ParseFromString(*bytes))
      return call->Finish(Refusal(Error::kInvalidRequest));
    const bool known =
        request.service().empty() || std::ranges::count(services, request.service()) > 0;
    // What counts is the code, NOT_FOUND.
    if (!known && !watches) return call->Finish(Refusal(Error::kNoSuchTrigger, "unknown service"));
    backend.engine.Post([call, known, watches](Turn& turn) {
      turn.Then([call, known, watches](const Status& committed) {
        HealthCheckResponse response;
        response.set_status(!known           ? HealthCheckResponse::SERVICE_UNKNOWN
                            : committed.ok() ? HealthCheckResponse::SERVING
                                             : HealthCheckResponse::NOT_SERVING);
        // The status changes only with the controller's end, which ends the call.
        watches&& committed.ok() ? call->Write(response.SerializeAsString(), {})
                                 : call->Reply(response.SerializeAsString());
      });
    });
  });
}

}  // namespace

bool ServeStandard(Backend& backend, const Services& services, const CallPtr& call) {
  const std::string& method = call->method();
  if (method == "/grpc.health.v1.Health/Check" || method == "/grpc.health.v1.Health/Watch") {
    ServeHealth(backend, services, call, method.ends_with("Watch"));
  } else if (method == "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo" ||
             method == "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo") {
    ServeReflection(services, call);
  } else {
    return false;
  }
  return true;
}

}  // namespace sluice::rpc
