// Lists of names, for messages.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace csidh {

template <class NameOf = std::identity>
std::string joined(const auto& items, std::string_view separator, NameOf name_of = {}) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : separator).append(std::invoke(name_of, item));
  return text;
}

}  // namespace csidh
