#include "provider/handles.h"

#include <map>

#include "lib/base/shared.h"

namespace csidh::provider {
namespace {

struct Table {
  std::map<std::uintptr_t, std::shared_ptr<Object>> objects;
  std::uintptr_t last = 0;
};

std::uintptr_t number_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

}  // namespace

void* make_handle(std::shared_ptr<Object> object) {
  const Shared<Table> table;
  table->objects.emplace(++table->last, std::move(object));
  return reinterpret_cast<void*>(table->last);  // NOLINT(performance-no-int-to-ptr): it is never dereferenced.
}

void release_handle(void* handle) {
  // The object dies after the lock is released.
  const auto removed = Shared<Table>()->objects.extract(number_of(handle));
}

std::shared_ptr<Object> find_object(const void* handle) {
  const Shared<Table> table;
  const auto found = table->objects.find(number_of(handle));
  return found != table->objects.end() ? found->second : nullptr;
}

}  // namespace csidh::provider
