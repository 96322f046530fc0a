// Reading and printing hex takes variable time. The keys here are test vectors of a broken scheme.
#include "research/sike/lines.h"

#include <openssl/crypto.h>

#include <cerrno>
#include <cstring>
#include <iterator>
#include <sstream>

namespace csidh::sike {
namespace {

/// The longest good line, p751's `SK CT`, has 2,481 characters.
constexpr std::size_t kMaxLine = 4096;

struct Column {
  std::string name;
  std::size_t bytes;
  bool starts_with_seed = false;
};

std::vector<Column> columns_of(Operation operation, const Parameters& parameters) {
  if (operation == Operation::generate) return {{"SEED", parameters.seed_bytes(), true}};
  if (operation == Operation::encapsulate)
    return {{"PK", parameters.public_key_bytes()}, {"MESSAGE", parameters.message_bytes}};
  return {{"SK", parameters.secret_key_bytes(), true}, {"CT", parameters.ciphertext_bytes()}};
}

Error bad_input(std::string message) { return {Code::invalid_argument, std::move(message)}; }

Result<std::vector<std::string>> read_words(std::FILE* in) {
  std::string line;
  for (int next = std::getc(in); next != EOF && next != '\n'; next = std::getc(in)) {
    if (line.size() == kMaxLine) return bad_input("it has over " + std::to_string(kMaxLine) + " characters");
    line.push_back(static_cast<char>(next));
  }
  if (std::ferror(in) != 0) return Error{Code::unavailable, std::string("cannot read it: ") + std::strerror(errno)};
  std::istringstream words(line);
  return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
}

Result<Bytes> parse(const std::string& hex, const Column& column, const Parameters& parameters) {
  if (hex.size() != 2 * column.bytes) {
    return bad_input(column.name + " has " + std::to_string(hex.size()) + " characters, where " +
                     std::string(parameters.name) + " needs " + std::to_string(2 * column.bytes) + " hex digits");
  }
  Bytes bytes(column.bytes);
  std::size_t size = 0;
  if (OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), &size, hex.c_str(), '\0') != 1 || size != bytes.size()) {
    return bad_input(column.name + " is not in hex");
  }
  if (column.starts_with_seed && bytes[parameters.seed_bytes() - 1] > parameters.last_byte_mask(3)) {
    return bad_input("the scalar in " + column.name + " has over " + std::to_string(parameters.scalar_bits(3)) +
                     " bits");
  }
  return bytes;
}

/// Empty for a blank line.
Result<std::vector<Bytes>> read_job(std::FILE* in, const std::vector<Column>& columns, const Parameters& parameters) {
  const auto words = read_words(in);
  if (!words) return words.error();
  if (!words->empty() && words->size() != columns.size()) {
    return bad_input("it must have " + columns[0].name + (columns.size() > 1 ? " and " + columns[1].name : "") +
                     ", and nothing else");
  }
  std::vector<Bytes> job;
  for (std::size_t i = 0; i < words->size(); ++i) {
    auto bytes = parse((*words)[i], columns[i], parameters);
    if (!bytes) return bytes.error();
    job.push_back(std::move(*bytes));
  }
  return job;
}

Status answer(Kem& kem, Operation operation, const std::vector<std::vector<Bytes>>& jobs, std::FILE* out) {
  if (jobs.empty()) return Ok{};
  std::vector<ByteView> first, last;
  for (const std::vector<Bytes>& job : jobs) {
    first.emplace_back(job.front());
    last.emplace_back(job.back());
  }
  std::string text;
  if (operation == Operation::encapsulate) {
    const auto results = kem.encapsulate(first, last);
    if (!results) return results.error();
    for (const auto& [ciphertext, secret] : *results) text += to_hex(ciphertext) + " " + to_hex(secret) + "\n";
  } else {
    const auto results = operation == Operation::generate ? kem.generate(first) : kem.decapsulate(first, last);
    if (!results) return results.error();
    for (const SecretBytes& result : *results) text += to_hex(result) + "\n";
  }
  return write_out(text, out);
}

}  // namespace

Status write_out(const std::string& text, std::FILE* out) {
  if (std::fputs(text.c_str(), out) != EOF && std::fflush(out) == 0) return Ok{};
  return Error{Code::unavailable, std::string("cannot write the results: ") + std::strerror(errno)};
}

Status answer_lines(Kem& kem, const Parameters& parameters, Operation operation, std::FILE* in, std::FILE* out) {
  const std::vector<Column> columns = columns_of(operation, parameters);
  std::vector<std::vector<Bytes>> jobs;
  for (std::size_t line = 1; std::feof(in) == 0; ++line) {
    auto job = read_job(in, columns, parameters);
    if (job && !job->empty()) jobs.push_back(std::move(*job));
    if (!job || jobs.size() == kem.lanes()) {
      if (Status answered = answer(kem, operation, jobs, out); !answered) return answered;
      jobs.clear();
    }
    if (!job) return Error{job.error().code, "line " + std::to_string(line) + ": " + job.error().message};
  }
  return answer(kem, operation, jobs, out);
}

}  // namespace csidh::sike
