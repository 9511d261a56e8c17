#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <type_traits>
#include <vector>

namespace votefield {

/// Bytes of RAM in this machine.
double physical_memory();

/// Has the system back a large, still unused block with huge pages, on all threads.
void prepare_pages(void* data, std::size_t bytes);

/// Memory aligned to a cache line, to be released with std::free.
void* allocate_aligned(std::size_t bytes);

/// A fixed-size scratch array, aligned and not initialised.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? size_ : 0; }
  T& operator[](std::size_t index) const { return data_.get()[index]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

/// A zeroed vector for a result that may be large.
template <class T>
std::vector<T> result_vector(std::size_t size) {
  std::vector<T> result;
  result.reserve(size);
  prepare_pages(result.data(), size * sizeof(T));
  result.resize(size);
  return result;
}

}  // namespace votefield
