// The HTTP of the metrics listener: a request line in, a whole response out. No I/O.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace csidh::monitor {

struct PageSources {
  std::function<std::string()> metrics;
  std::function<bool()> ready;
};

/// `request_line` is without its line end. The response asks the client to close the connection.
std::string http_response(std::string_view request_line, const PageSources& sources);

}  // namespace csidh::monitor
