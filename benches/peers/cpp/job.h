#pragma once

#include <chrono>
#include <cstdint>

// One batch of row-major permutations. Mirrors `Job` in src/peers/foreign.rs.
struct Job {
  const void *src;
  void *dst;
  const int *shape;
  const int *perm;
  int rank;
  int element_size;
  int threads;
  std::uint64_t calls;
};

// Seconds taken by `calls` calls of `work`.
template <typename Work> double repeat(std::uint64_t calls, Work work) {
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t call = 0; call < calls; ++call) {
    work();
    // Stops the compiler from dropping all calls but the last.
    asm volatile("" ::: "memory");
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
