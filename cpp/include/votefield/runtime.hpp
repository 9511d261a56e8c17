#pragma once

#include <chrono>
#include <functional>

namespace votefield {

/// Threads that calls from this thread use. It is OpenMP's setting, so OMP_NUM_THREADS sets it too.
int thread_count();
void set_thread_count(int count);

/// The SIMD code in use: "avx512", "avx2" or "baseline" (SSE2 or NEON).
/// The environment variable VOTEFIELD_ISA caps it.
const char* instruction_set();

/// While a Watch lives, long calls made from its thread run `callback` on that thread about every
/// 50 ms, with the fraction done. If the callback throws, the call stops and the exception passes
/// on.
class Watch {
 public:
  explicit Watch(std::function<void(double)> callback);
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

 private:
  friend void poll();
  std::function<void(double)> callback_;
  std::chrono::steady_clock::time_point due_;
  double reported_ = 0;
  Watch* outer_;
};

}  // namespace votefield
