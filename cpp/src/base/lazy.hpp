#pragma once

#include <atomic>

namespace votefield {

/// A value made on first use. Threads that race each make it and one copy is kept: there is no lock
/// to block Ctrl-C or to be inherited by a fork.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Make>
  const T& get(const Make& make) const {
    const T* ready = value_.load();
    if (ready) return *ready;
    const T* made = new T(make());
    if (value_.compare_exchange_strong(ready, made)) return *made;
    delete made;
    return *ready;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace votefield
