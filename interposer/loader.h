// Our dealings with the dynamic loader.
#pragma once

#include <cstdint>

namespace ov::interposer {

// Tells the sampler about the host and the loaded objects.
void describe_host();

// A loaded object. Its name is empty for the executable, and null if there is no object.
struct LoadedObject {
  const char* name = nullptr;
  std::uint64_t low = 0, high = 0;
  std::uint64_t bias = 0;
  const void* dynamic = nullptr;
  std::size_t thread_local_bytes = 0;
  const void* segments = nullptr;  // Its program headers.
  std::size_t segment_count = 0;
};

// In the order of the loader's list.
void for_each_object(void (*visit)(const LoadedObject&, void*), void* argument);
template <class Visit>
void for_each_object(Visit visit) {
  for_each_object([](const LoadedObject& object, void* self) { (*static_cast<Visit*>(self))(object); },
                  &visit);
}

LoadedObject object_at(const void* address);

// What the thread-local variables of all loaded objects take in each thread, at most.
std::size_t thread_local_bytes();

// Looks a name up in an object and in the libraries that it needs.
void* find_from(const LoadedObject& object, const char* name);

// The object that defines this function, if there is just one besides us. Doesn't wait for a dlopen to end.
LoadedObject only_definer(const char* name);

// The definition that a call from `caller` would have reached without us. A library that was loaded without
// RTLD_GLOBAL, as Python's modules are, is not behind us in the global order.
void* find_definition(const char* name, const void* caller);

}  // namespace ov::interposer
