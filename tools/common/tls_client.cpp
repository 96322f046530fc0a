#include "tools/common/tls_client.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>

#include "lib/base/openssl_error.h"

namespace csidh {
namespace {

Error unusable(const std::string& what, const std::string& path) {
  return {Code::invalid_argument, "cannot use the " + what + " " + in_quotes(path, 256) + ": " + openssl_cause()};
}

Error out_of_memory() { return {Code::resource_exhausted, "cannot set up TLS: " + openssl_cause()}; }

Status load(SSL_CTX* context, const TlsFiles& files) {
  if (!files.ca.empty() && SSL_CTX_load_verify_file(context, files.ca.c_str()) != 1)
    return unusable("authority", files.ca);
  if (files.cert.empty()) return Ok{};
  if (SSL_CTX_use_certificate_chain_file(context, files.cert.c_str()) != 1) return unusable("certificate", files.cert);
  if (SSL_CTX_use_PrivateKey_file(context, files.cert_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable("certificate's key", files.cert_key);
  }
  return Ok{};
}

}  // namespace

Result<TlsContext> TlsContext::create(const TlsSettings& settings) {
  TlsContext made;
  made.context_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = made.context_.get();
  if (context == nullptr) return out_of_memory();
  if (Status loaded = load(context, settings.files); !loaded) return loaded.error();

  SSL_CTX_set_options(context, SSL_OP_CLEANSE_PLAINTEXT | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_min_proto_version(context, settings.group.empty() ? TLS1_2_VERSION : TLS1_3_VERSION);
  if (!settings.group.empty() && SSL_CTX_set1_groups_list(context, settings.group.c_str()) != 1) {
    ERR_clear_error();
    return Error{Reason::unknown_group, "OpenSSL knows no TLS group " + in_quotes(settings.group)};
  }
  const ByteView http2 = bytes_of("\x02h2");
  if (settings.http2 && SSL_CTX_set_alpn_protos(context, http2.data(), http2.size()) != 0) return out_of_memory();

  SSL_CTX_set_verify(context, settings.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (settings.verify && settings.files.ca.empty()) SSL_CTX_set_default_verify_paths(context);
  X509_VERIFY_PARAM* expected = SSL_CTX_get0_param(context);
  const std::string& name = settings.server_name;
  // An IP address is matched, but may not be sent as the server's name.
  if (X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()) != 1) {
    if (X509_VERIFY_PARAM_set1_host(expected, name.data(), name.size()) != 1) return out_of_memory();
    made.server_name_ = name;
  }
  return made;
}

Result<TlsClient> TlsClient::create(const TlsContext& context) {
  TlsClient made;
  made.connection_ = {SSL_new(context.context_.get()), SSL_free};
  SSL* connection = made.connection_.get();
  if (connection == nullptr) return out_of_memory();
  SSL_set_bio(connection, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (SSL_get_rbio(connection) == nullptr || SSL_get_wbio(connection) == nullptr) return out_of_memory();
  if (!context.server_name_.empty() && SSL_set_tlsext_host_name(connection, context.server_name_.c_str()) != 1) {
    return unusable("server name", context.server_name_);
  }
  SSL_set_connect_state(connection);
  return made;
}

Status TlsClient::receive(ByteView input, net::ByteQueue& plaintext) {
  SSL* connection = connection_.get();
  ERR_clear_error();
  const int size = static_cast<int>(input.size());
  if (size > 0 && BIO_write(SSL_get_rbio(connection), input.data(), size) != size) return out_of_memory();
  Wiped<std::array<std::uint8_t, 4096>> buffer;
  for (;;) {
    const int count = SSL_read(connection, buffer.data(), buffer.size());
    if (count <= 0) return SSL_get_error(connection, count) == SSL_ERROR_WANT_READ ? Status(Ok{}) : failure();
    plaintext.append({buffer.data(), static_cast<std::size_t>(count)});
  }
}

bool TlsClient::established() const { return SSL_is_init_finished(connection_.get()) == 1; }

Status TlsClient::send(ByteView plaintext) {
  const int size = static_cast<int>(plaintext.size());
  if (size > 0 && SSL_write(connection_.get(), plaintext.data(), size) != size) return failure();
  return Ok{};
}

void TlsClient::close() { SSL_shutdown(connection_.get()); }

void TlsClient::take_output(net::ByteQueue& output) {
  BIO* written = SSL_get_wbio(connection_.get());
  std::uint8_t* data = nullptr;
  const long size = BIO_get_mem_data(written, &data);
  output.append({data, static_cast<std::size_t>(size)});
  BIO_reset(written);
}

Error TlsClient::failure() const {
  const SSL* connection = connection_.get();
  if (ERR_peek_error() == 0) return {Reason::connection_closed, "the server closed the connection"};
  const std::string cause = openssl_cause();
  const long verdict = SSL_get_verify_result(connection);
  if (verdict != X509_V_OK && SSL_get_verify_mode(connection) != SSL_VERIFY_NONE) {
    return {Code::unauthenticated, Reason::tls_failed,
            std::string("the server's certificate is not trusted: ") + X509_verify_cert_error_string(verdict)};
  }
  return {Reason::tls_failed, cause};
}

}  // namespace csidh
