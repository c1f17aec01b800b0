// Eigen's `shuffle`, instantiated for the element sizes and ranks in the case tables.

#define EIGEN_USE_THREADS
#include <unsupported/Eigen/CXX11/Tensor>

#include "job.h"

namespace {
// Each rank costs seconds to compile, so all ranks above 6 share this one.
constexpr int HIGH_RANK = 22;

// The thread count is the same for a whole process.
const Eigen::ThreadPoolDevice &pool_device(int threads) {
  static Eigen::ThreadPool pool(threads);
  static Eigen::ThreadPoolDevice device(&pool, threads);
  return device;
}

template <typename T, int N> double shuffle(const Job &job) {
  const int padding = N - job.rank;
  Eigen::array<Eigen::Index, N> src_shape, dst_shape, perm;
  for (int axis = 0; axis < N; ++axis) {
    src_shape[axis] = axis < padding ? 1 : job.shape[axis - padding];
    perm[axis] = axis < padding ? axis : job.perm[axis - padding] + padding;
  }
  for (int axis = 0; axis < N; ++axis) dst_shape[axis] = src_shape[perm[axis]];

  using Tensor = Eigen::Tensor<T, N, Eigen::RowMajor>;
  Eigen::TensorMap<const Tensor> src(static_cast<const T *>(job.src), src_shape);
  Eigen::TensorMap<Tensor> dst(static_cast<T *>(job.dst), dst_shape);
  if (job.threads == 1) return repeat(job.calls, [&] { dst = src.shuffle(perm); });
  const auto &device = pool_device(job.threads);
  return repeat(job.calls, [&] { dst.device(device) = src.shuffle(perm); });
}

template <typename T> double by_rank(const Job &job) {
  switch (job.rank) {
  case 1:
  case 2: return shuffle<T, 2>(job);
  case 3: return shuffle<T, 3>(job);
  case 4: return shuffle<T, 4>(job);
  case 5: return shuffle<T, 5>(job);
  case 6: return shuffle<T, 6>(job);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (job.rank <= HIGH_RANK) return shuffle<T, HIGH_RANK>(job);
  }
  return -1;
}
} // namespace

// Seconds taken by the job; negative if its element size and rank are not instantiated.
extern "C" double peers_eigen(const Job *job) {
  switch (job->element_size) {
  case 1: return by_rank<std::uint8_t>(*job);
  case 2: return by_rank<std::uint16_t>(*job);
  case 4: return by_rank<float>(*job);
  case 8: return by_rank<double>(*job);
  case 16: return by_rank<std::complex<double>>(*job);
  default: return -1;
  }
}

extern "C" int peers_eigen_version() {
  return EIGEN_WORLD_VERSION * 10000 + EIGEN_MAJOR_VERSION * 100 + EIGEN_MINOR_VERSION;
}
