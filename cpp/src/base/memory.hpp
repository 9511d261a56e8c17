#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

namespace votefield {

/// Bytes of RAM in this machine.
double physical_memory();

/// Has the system back a large, still unused block with huge pages, on all threads.
void prepare_pages(void* data, std::size_t bytes);

/// Memory aligned to a cache line, and its release.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* data);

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
    void operator()(T* data) const { free_aligned(data); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

/// Scratch memory that grows to the largest size asked for. Growing zeroes it.
template <class T>
class Scratch {
 public:
  T* fit(std::size_t size) {
    if (size > buffer_.size()) {
      buffer_ = {};
      buffer_ = Buffer<T>(size);
      prepare_pages(buffer_.data(), size * sizeof(T));  // the slow part, and it can be interrupted
      std::fill_n(buffer_.data(), size, T{});
    }
    return buffer_.data();
  }
  T* data() const { return buffer_.data(); }

 private:
  Buffer<T> buffer_;
};

/// A filled vector for a result that may be large.
template <class T>
std::vector<T> result_vector(std::size_t size, T value = {}) {
  std::vector<T> result;
  result.reserve(size);
  prepare_pages(result.data(), size * sizeof(T));
  result.resize(size, value);
  return result;
}

}  // namespace votefield
