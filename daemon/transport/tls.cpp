#include "daemon/transport/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "daemon/transport/limits.h"
#include "daemon/transport/openssl_memory.h"
#include "lib/base/openssl_error.h"

namespace csidh::transport {
namespace {

constexpr std::size_t kHandshakeBytes = 48 << 10;
constexpr std::size_t kRecordBytes = 17 << 10;
constexpr std::size_t kReadBytes = 4 << 10;

/// For TLS 1.2, those that HTTP/2 permits.
constexpr const char* kCiphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

Error tls_error(const std::string& attempt) { return {Code::failed_precondition, attempt + ": " + openssl_cause()}; }

int choose_http2(SSL* /*ssl*/, const std::uint8_t** chosen, std::uint8_t* chosen_size, const std::uint8_t* offered,
                 unsigned offered_size, void* /*context*/) {
  const ByteView ours = bytes_of("\2h2");
  const int result = SSL_select_next_proto(const_cast<std::uint8_t**>(chosen), chosen_size, ours.data(), ours.size(),
                                           offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

bool set_policy(SSL_CTX* context) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // So that an intermediate authority can be trusted without its siblings.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_max_cert_list(context, kMaxCertificateBytes);
  // Without resumption, each connection shows a certificate that is valid today.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_CLEANSE_PLAINTEXT);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_alpn_select_cb(context, choose_http2, nullptr);
  // A daemon must not stop to ask for a pass phrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  return (SSL_CTX_get_min_proto_version(context) > TLS1_2_VERSION ||
          SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) == 1) &&
         SSL_CTX_set_cipher_list(context, kCiphers) == 1;
}

/// The message that carries the names holds 64 KiB, and some clients take far less.
void limit_authority_names(SSL_CTX* context) {
  const STACK_OF(X509_NAME)* names = SSL_CTX_get_client_CA_list(context);
  std::size_t bytes = 0;
  for (int i = 0; i < sk_X509_NAME_num(names); ++i) bytes += 2 + i2d_X509_NAME(sk_X509_NAME_value(names, i), nullptr);
  if (bytes > kMaxAuthorityNameBytes) SSL_CTX_set_client_CA_list(context, nullptr);
}

/// Whether the server can answer a client that OpenSSL's defaults made, as far as asking for its certificate.
bool answers_a_hello(SSL_CTX* context) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> defaults(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::unique_ptr<SSL, void (*)(SSL*)> client(SSL_new(defaults.get()), SSL_free),
      server(SSL_new(context), SSL_free);
  BIO *ours = nullptr, *theirs = nullptr;
  if (!client || !server || BIO_new_bio_pair(&ours, 0, &theirs, 0) != 1) return false;
  SSL_set_bio(client.get(), theirs, theirs);
  SSL_set_bio(server.get(), ours, ours);
  const auto waits = [](SSL* ssl, int result) {
    return SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ || SSL_get_error(ssl, result) == SSL_ERROR_WANT_WRITE;
  };
  return waits(client.get(), SSL_connect(client.get())) && waits(server.get(), SSL_accept(server.get()));
}

std::string text_of_name(const GENERAL_NAME* name) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &type));
  if (type != GEN_DNS && type != GEN_URI && type != GEN_EMAIL && type != GEN_IPADD) return "";
  const ByteView bytes(ASN1_STRING_get0_data(value), ASN1_STRING_length(value));
  if (type != GEN_IPADD) return std::string(text_of(bytes));
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() == sizeof(in_addr)) inet_ntop(AF_INET, bytes.data(), text.data(), text.size());
  if (bytes.size() == sizeof(in6_addr)) inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
  return text.data();
}

}  // namespace

Result<TlsContext> TlsContext::load(const TlsFiles& files) {
  ERR_clear_error();
  const std::size_t failed_before = failed_openssl_allocations();
  TlsContext loaded;
  loaded.context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const context = loaded.get();
  if (context == nullptr || !set_policy(context)) return tls_error("cannot set up TLS");
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1) {
    return tls_error("cannot read a PEM certificate from " + files.certificate);
  }
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context))) <= 0) {
    return Error{Code::failed_precondition, "the certificate in " + files.certificate + " has expired"};
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return tls_error(files.key + " must be the unencrypted PEM key of " + files.certificate);
  }
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(files.client_ca.c_str()));
  if (sk_X509_NAME_num(SSL_CTX_get_client_CA_list(context)) <= 0 ||
      SSL_CTX_load_verify_file(context, files.client_ca.c_str()) != 1) {
    return tls_error("cannot read PEM certificates from " + files.client_ca);
  }
  limit_authority_names(context);
  const bool works = answers_a_hello(context);
  if (failed_openssl_allocations() != failed_before) return Error{Code::resource_exhausted, "out of memory"};
  if (!works) return tls_error("no handshake can be made with " + files.certificate);
  return loaded;
}

const BIO_METHOD* TlsChannel::memory_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "csidhd connection");
    INVARIANT(made != nullptr);
    BIO_meth_set_read_ex(made, [](BIO* bio, char* buffer, std::size_t size, std::size_t* count) {
      ByteView& input = static_cast<TlsChannel*>(BIO_get_data(bio))->input_;
      *count = text_of(input).copy(buffer, size);
      input = input.subspan(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
      try {
        static_cast<TlsChannel*>(BIO_get_data(bio))->out_.append(bytes_of({bytes, size}));
      } catch (const std::bad_alloc&) {
        return 0;  // No exception may cross OpenSSL's C frames.
      }
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

TlsChannel::TlsChannel(const TlsContext& context, net::ByteQueue& out) : ssl_(SSL_new(context.get())), out_(out) {
  BIO* const bio = ssl_ == nullptr ? nullptr : BIO_new(memory_method());
  if (bio == nullptr) {
    SSL_free(ssl_);
    throw std::bad_alloc();
  }
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl_, bio, bio);
  SSL_set_accept_state(ssl_);
}

TlsChannel::~TlsChannel() { SSL_free(ssl_); }

Result<SecretBytes> TlsChannel::decrypt(ByteView input) {
  ERR_clear_error();
  input_ = input;
  SecretBytes plain;
  int count = 0;
  do {
    plain.resize(plain.size() + kReadBytes);
    count = SSL_read(ssl_, &plain[plain.size() - kReadBytes], kReadBytes);
    plain.resize(plain.size() - kReadBytes + std::max(count, 0));
  } while (count > 0);
  input_ = {};

  const int state = SSL_get_error(ssl_, count);
  if (state != SSL_ERROR_WANT_READ && state != SSL_ERROR_ZERO_RETURN) {
    Error error = tls_error("TLS");
    if (const long verdict = SSL_get_verify_result(ssl_); verdict != X509_V_OK) {
      error.message += std::string(": ") + X509_verify_cert_error_string(verdict);
    }
    return error;
  }
  established_ = established_ || !plain.empty() || SSL_is_init_finished(ssl_) == 1;
  return plain;
}

Status TlsChannel::encrypt(ByteView plain) {
  std::size_t written = 0;
  if (plain.empty() || SSL_write_ex(ssl_, plain.data(), plain.size(), &written) == 1) return Ok{};
  return tls_error("TLS");
}

void TlsChannel::close() {
  if (SSL_is_init_finished(ssl_) == 1) SSL_shutdown(ssl_);
}

bool TlsChannel::closed_by_client() const { return (SSL_get_shutdown(ssl_) & SSL_RECEIVED_SHUTDOWN) != 0; }

std::size_t TlsChannel::memory() const {
  if (!established_) return kHandshakeBytes;
  return SSL_has_pending(ssl_) == 1 ? kRecordBytes : 0;
}

std::vector<std::string> TlsChannel::client_names() const {
  const std::unique_ptr<GENERAL_NAMES, void (*)(GENERAL_NAMES*)> all(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(SSL_get0_peer_certificate(ssl_), NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    std::string name = text_of_name(sk_GENERAL_NAME_value(all.get(), i));
    if (!name.empty()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace csidh::transport
