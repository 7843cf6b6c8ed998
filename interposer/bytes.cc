// Our own copies of what the compiler calls behind our back. Those of a sanitizer, or of the application, may
// not be safe in a handler. exports.map keeps them inside this library.
#include <cstddef>

// The empty asm keeps a compiler from turning each loop into a call of the function that holds it.
extern "C" {

void* memmove(void* to, const void* from, std::size_t size) noexcept {
  auto* const out = static_cast<char*>(to);
  const auto* const in = static_cast<const char*>(from);
  if (out > in && out < in + size) {
    for (; size > 0; --size) {
      out[size - 1] = in[size - 1];
      asm("");
    }
    return to;
  }
  std::size_t done = 0;
  for (unsigned long word = 0; done + sizeof word <= size; done += sizeof word) {
    __builtin_memcpy(&word, in + done, sizeof word);
    __builtin_memcpy(out + done, &word, sizeof word);
    asm("");
  }
  for (; done < size; ++done) {
    out[done] = in[done];
    asm("");
  }
  return to;
}

[[gnu::alias("memmove")]] void* memcpy(void* to, const void* from, std::size_t size) noexcept;

void* memset(void* to, int byte, std::size_t size) noexcept {
  for (std::size_t done = 0; done < size; ++done) {
    static_cast<char*>(to)[done] = static_cast<char>(byte);
    asm("");
  }
  return to;
}

int memcmp(const void* left, const void* right, std::size_t size) noexcept {
  for (std::size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const unsigned char*>(left)[i] - static_cast<const unsigned char*>(right)[i];
    if (difference != 0) return difference;
    asm("");
  }
  return 0;
}

[[gnu::alias("memcmp")]] int bcmp(const void* left, const void* right, std::size_t size) noexcept;
}
