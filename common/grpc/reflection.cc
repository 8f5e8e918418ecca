#include "common/grpc/reflection.h"

#include <google/protobuf/descriptor.pb.h>

#include "common/grpc/reflection.pb.h"

namespace sepset {
namespace {

using grpc::reflection::v1alpha::ServerReflectionRequest;
using grpc::reflection::v1alpha::ServerReflectionResponse;
using ProtoFile = google::protobuf::FileDescriptor;

void AddFileAndImports(const ProtoFile* file, std::set<const ProtoFile*>& added,
                       ServerReflectionResponse& response) {
  if (file == nullptr || !added.insert(file).second) return;
  google::protobuf::FileDescriptorProto proto;
  file->CopyTo(&proto);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(proto.SerializeAsString());
  for (int i = 0; i < file->dependency_count(); ++i) {
    AddFileAndImports(file->dependency(i), added, response);
  }
}

// Sepset's files declare no extensions, so a search for one finds nothing.
ServerReflectionResponse Reflect(const ServerReflectionRequest& request,
                                 const std::set<std::string>& services) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  ServerReflectionResponse response;
  std::set<const ProtoFile*> added;
  if (request.has_list_services()) {
    for (const std::string& service : services) {
      response.mutable_list_services_response()->add_service()->set_name(service);
    }
  } else if (request.has_file_by_filename()) {
    AddFileAndImports(pool.FindFileByName(request.file_by_filename()), added, response);
  } else if (request.has_file_containing_symbol()) {
    AddFileAndImports(pool.FindFileContainingSymbol(request.file_containing_symbol()), added,
                      response);
  } else if (const auto* type =
                 pool.FindMessageTypeByName(request.all_extension_numbers_of_type())) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type->full_name());
  }
  if (response.message_response_case() == ServerReflectionResponse::MESSAGE_RESPONSE_NOT_SET) {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  return response;
}

}  // namespace

Router::Route ReflectionRoute(const std::set<std::string>* services) {
  return {.method = MethodFor(ServerReflectionRequest::descriptor()),
          .stream = [services](const CallContext&, ServerStream& stream) {
            ServerReflectionRequest request;
            while (stream.Read(&request) && stream.Write(Reflect(request, *services))) {
            }
            return absl::OkStatus();
          }};
}

}  // namespace sepset
