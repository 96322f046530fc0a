#include "daemon/transport/reflection.h"

#include <algorithm>
#include <map>

#include "embedded/served_schema.h"
#include "grpc/outline.pb-c.h"
#include "grpc/reflection/v1/reflection.pb-c.h"
#include "proto/untrusted.h"

namespace csidh::transport {
namespace {

using Request = Grpc__Reflection__V1__ServerReflectionRequest;
using Response = Grpc__Reflection__V1__ServerReflectionResponse;

struct File {
  Bytes descriptor;
  std::vector<std::string> imports;
};

struct Schema {
  std::map<std::string, File> files;
  std::map<std::string, std::string> file_of_symbol;
  std::vector<std::string> services;

  void add_symbols(const std::string& file, const std::string& scope, std::span<Csidh__Outline__Symbol*> symbols) {
    for (const Csidh__Outline__Symbol* symbol : symbols) {
      const std::string name = scope + "." + symbol->name;
      file_of_symbol[name] = file;
      for (const auto* member : std::span(symbol->members, symbol->n_members)) {
        file_of_symbol[name + "." + member->name] = file;
      }
    }
  }

  void add_file(ByteView descriptor) {
    const auto file = *proto::unpack<Csidh__Outline__File>(csidh__outline__file__descriptor, descriptor);
    files[file->name] = {{descriptor.begin(), descriptor.end()}, {file->imports, file->imports + file->n_imports}};
    const std::string package = file->package;
    add_symbols(file->name, package, {file->services, file->n_services});
    for (const auto* service : std::span(file->services, file->n_services)) {
      services.push_back(package + "." + service->name);
    }
    for (const auto* message : std::span(file->messages, file->n_messages)) {
      const std::string name = package + "." + message->name;
      file_of_symbol[name] = file->name;
      add_symbols(file->name, name, {message->fields, message->n_fields});
      add_symbols(file->name, name, {message->enums, message->n_enums});
    }
  }
};

const Schema& schema() {
  static const Schema loaded = [] {
    Schema all;
    const auto set = *proto::unpack<Csidh__Outline__FileSet>(csidh__outline__file_set__descriptor,
                                                             bytes_of(embedded::served_schema()));
    for (const ProtobufCBinaryData& file : std::span(set->files, set->n_files)) all.add_file(proto::view(file));
    return all;
  }();
  return loaded;
}

SecretBytes not_found(Response response, std::string_view name) {
  const std::string message = "the schema has no " + in_quotes(name, 128);
  Grpc__Reflection__V1__ErrorResponse error = GRPC__REFLECTION__V1__ERROR_RESPONSE__INIT;
  error.error_code = static_cast<int>(Code::not_found);
  error.error_message = proto::borrow(message);
  response.message_response_case = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_ERROR_RESPONSE;
  response.error_response = &error;
  return proto::pack(response.base);
}

/// The file and its imports, none of which has imports of its own.
SecretBytes describe_file(Response response, const std::string& name) {
  const auto file = schema().files.find(name);
  if (file == schema().files.end()) return not_found(response, name);
  std::vector descriptors{proto::borrow(file->second.descriptor)};
  for (const std::string& other : file->second.imports) {
    descriptors.push_back(proto::borrow(schema().files.at(other).descriptor));
  }
  Grpc__Reflection__V1__FileDescriptorResponse files = GRPC__REFLECTION__V1__FILE_DESCRIPTOR_RESPONSE__INIT;
  files.n_file_descriptor_proto = descriptors.size();
  files.file_descriptor_proto = descriptors.data();
  response.message_response_case =
      GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_FILE_DESCRIPTOR_RESPONSE;
  response.file_descriptor_response = &files;
  return proto::pack(response.base);
}

SecretBytes describe_symbol(Response response, const std::string& name) {
  const auto symbol = schema().file_of_symbol.find(name);
  return symbol == schema().file_of_symbol.end() ? not_found(response, name) : describe_file(response, symbol->second);
}

/// No type of ours has any.
SecretBytes list_extensions(Response response, const std::string& type) {
  if (!schema().file_of_symbol.contains(type)) return not_found(response, type);
  Grpc__Reflection__V1__ExtensionNumberResponse numbers = GRPC__REFLECTION__V1__EXTENSION_NUMBER_RESPONSE__INIT;
  numbers.base_type_name = proto::borrow(type);
  response.message_response_case =
      GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_ALL_EXTENSION_NUMBERS_RESPONSE;
  response.all_extension_numbers_response = &numbers;
  return proto::pack(response.base);
}

SecretBytes list_services(Response response) {
  std::vector<Grpc__Reflection__V1__ServiceResponse> services(schema().services.size());
  std::vector<Grpc__Reflection__V1__ServiceResponse*> pointers;
  for (std::size_t i = 0; i < services.size(); ++i) {
    services[i] = GRPC__REFLECTION__V1__SERVICE_RESPONSE__INIT;
    services[i].name = proto::borrow(schema().services[i]);
    pointers.push_back(&services[i]);
  }
  Grpc__Reflection__V1__ListServiceResponse list = GRPC__REFLECTION__V1__LIST_SERVICE_RESPONSE__INIT;
  list.n_service = pointers.size();
  list.service = pointers.data();
  response.message_response_case =
      GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_LIST_SERVICES_RESPONSE;
  response.list_services_response = &list;
  return proto::pack(response.base);
}

}  // namespace

Result<SecretBytes> reflect(SecretBytes request) {
  const auto unpacked =
      proto::unpack_untrusted<Request>(grpc__reflection__v1__server_reflection_request__descriptor, std::move(request));
  if (!unpacked) return unpacked.error();
  Request& asked = **unpacked;
  Response response = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT;
  response.valid_host = asked.host;
  response.original_request = &asked;
  switch (asked.message_request_case) {
    case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_BY_FILENAME:
      return describe_file(response, asked.file_by_filename);
    case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_CONTAINING_SYMBOL:
      return describe_symbol(response, asked.file_containing_symbol);
    case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_CONTAINING_EXTENSION:
      return not_found(response, "extension");
    case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_ALL_EXTENSION_NUMBERS_OF_TYPE:
      return list_extensions(response, asked.all_extension_numbers_of_type);
    case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_LIST_SERVICES:
      return list_services(response);
    default:
      return Error{Reason::malformed_message, "the reflection request asks for nothing"};
  }
}

}  // namespace csidh::transport
