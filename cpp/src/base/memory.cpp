#include "base/memory.hpp"

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdlib>
#include <new>
#include <span>

#include "base/parallel.hpp"

namespace votefield {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kSmallPage = 4096, kHugePage = 2 << 20;

// The whole huge pages within a block, whose first touch they make several times cheaper.
std::span<char> ask_for_huge_pages(void* data, std::size_t bytes) {
  if (!std::align(kHugePage, kHugePage, data, bytes)) return {};
  bytes -= bytes % kHugePage;
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<char*>(data), bytes};
}

}  // namespace

#ifdef _WIN32
double physical_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
}

static void* allocate(std::size_t alignment, std::size_t bytes) {
  return _aligned_malloc(bytes, alignment);
}
void free_aligned(void* data) { _aligned_free(data); }
#else
double physical_memory() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

static void* allocate(std::size_t alignment, std::size_t bytes) {
  return std::aligned_alloc(alignment, bytes);
}
void free_aligned(void* data) { std::free(data); }
#endif

void prepare_pages(void* data, std::size_t bytes) {
  const std::span<char> pages = ask_for_huge_pages(data, bytes);
  parallel_ranges(pages.size(), 4 * kHugePage, [&](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; at += kSmallPage) pages[at] = 0;
  });
}

void* allocate_aligned(std::size_t bytes) {
  const std::size_t alignment = bytes >= kHugePage / 2 ? kHugePage : kCacheLine;
  const std::size_t rounded = (bytes / alignment + 1) * alignment;
  void* data = allocate(alignment, rounded);
  if (!data) throw std::bad_alloc();
  ask_for_huge_pages(data, rounded);
  return data;
}

}  // namespace votefield
