// HPTT's C interface, and so its Rust crate, plans again on every call. This adapter reaches the
// C++ interface in the same static library, so that planning stays outside the timed region.

#include <complex>
#include <cstddef>
#include <memory>

// The crate does not export its headers. These declarations only name symbols: no object is
// built here, and the shared pointer carries the library's own deleter.
namespace hptt {
enum SelectionMethod { ESTIMATE };

template <typename T> class Transpose {
public:
  void execute() noexcept;
};

#define DECLARE_CREATE_PLAN(T)                                                                  \
  std::shared_ptr<Transpose<T>> create_plan(                                                    \
      const int *perm, int rank, T alpha, const T *src, const int *shape, const int *outer_src, \
      T beta, T *dst, const int *outer_dst, SelectionMethod method, int threads,                \
      const int *thread_ids, bool row_major);
DECLARE_CREATE_PLAN(float)
DECLARE_CREATE_PLAN(double)
DECLARE_CREATE_PLAN(std::complex<double>)
} // namespace hptt

#include "job.h"

namespace {
template <typename T> double run(const Job &job, double alpha, double beta) {
  auto plan = hptt::create_plan(job.perm, job.rank, T(alpha), static_cast<const T *>(job.src),
                                job.shape, nullptr, T(beta), static_cast<T *>(job.dst), nullptr,
                                hptt::ESTIMATE, job.threads, nullptr, true);
  return repeat(job.calls, [&] { plan->execute(); });
}
} // namespace

// Seconds taken by `dst = alpha * permute(src) + beta * dst`; negative for other element sizes.
extern "C" double peers_hptt(const Job *job, double alpha, double beta) {
  switch (job->element_size) {
  case 4: return run<float>(*job, alpha, beta);
  case 8: return run<double>(*job, alpha, beta);
  case 16: return run<std::complex<double>>(*job, alpha, beta);
  default: return -1;
  }
}
