// Patches and pooling in Eigen's tensor module: by its own operations, and by shifted slices.

#include <unsupported/Eigen/CXX11/Tensor>

#include "job.h"

// Mirrors `Job` in src/peers/eigen_windows.rs. Channels that come first count as images.
struct WindowJob {
  const float *src;
  float *dst;
  long images, side, depth, size, stride;
  int work;
  bool by_slices;
  std::uint64_t calls;
};

namespace {
enum Work { COLUMNS, MAX, MEAN };

template <int N> using Index = Eigen::array<Eigen::Index, N>;
template <int N> using In = Eigen::TensorMap<const Eigen::Tensor<float, N, Eigen::RowMajor>>;
template <int N> using Out = Eigen::TensorMap<Eigen::Tensor<float, N, Eigen::RowMajor>>;

long positions(const WindowJob &job) { return (job.side - job.size) / job.stride + 1; }

double by_patches(const WindowJob &job) {
  const long n = positions(job), k = job.size;
  const In<4> src(job.src, job.images, job.side, job.side, job.depth);
  const auto patches =
      src.extract_image_patches(k, k, job.stride, job.stride, 1, 1, Eigen::PADDING_VALID);
  if (job.work == COLUMNS && job.depth > 1) {
    Out<5> dst(job.dst, job.images, n * n, k, k, job.depth);
    return repeat(job.calls, [&] { dst = patches; });
  }
  if (job.work == COLUMNS) {
    Out<5> dst(job.dst, job.images, job.depth, k, k, n * n);
    return repeat(job.calls, [&] { dst = patches.shuffle(Index<5>{0, 4, 2, 3, 1}); });
  }
  // As TensorFlow's spatial pooling has it.
  Out<3> dst(job.dst, job.images, n * n, job.depth);
  const Eigen::IndexList<Eigen::type2index<2>> within;
  const auto windows = patches.reshape(Index<4>{job.images, n * n, k * k, job.depth});
  if (job.work == MAX) return repeat(job.calls, [&] { dst = windows.maximum(within); });
  return repeat(job.calls, [&] { dst = windows.mean(within); });
}

// Rank 3 leaves out a depth of 1, so that the last axis is long enough to vectorise.
template <int N> Index<N> first(long a, long b, long c, long d) {
  if constexpr (N == 3) return {a, b, c};
  else return {a, b, c, d};
}

template <int N> double by_slices(const WindowJob &job) {
  const long n = positions(job), k = job.size, span = (n - 1) * job.stride + 1;
  const In<N> src(job.src, first<N>(job.images, job.side, job.side, job.depth));
  const auto dense = [&](long i, long j) {
    return src.slice(first<N>(0, i, j, 0), first<N>(job.images, span, span, job.depth));
  };
  const auto at = [&](long i, long j) {
    const auto end = first<N>(job.images, i + span, j + span, job.depth);
    return src.stridedSlice(first<N>(0, i, j, 0), end, first<N>(1, job.stride, job.stride, 1));
  };
  if (job.work == COLUMNS) {
    constexpr int WITHIN = N == 3 ? 1 : 3;
    Index<N + 1> shape;
    if constexpr (N == 3) shape = {job.images, k * k, n, n};
    else shape = {job.images, n, n, k * k, job.depth};
    Out<N + 1> dst(job.dst, shape);
    return repeat(job.calls, [&] {
      for (long t = 0; t < k * k; ++t) {
        if (job.stride == 1) dst.template chip<WITHIN>(t) = dense(t / k, t % k);
        else dst.template chip<WITHIN>(t) = at(t / k, t % k);
      }
    });
  }
  if (k != 2) return -1;
  Out<N> dst(job.dst, first<N>(job.images, n, n, job.depth));
  return repeat(job.calls, [&] {
    if (job.work == MAX) dst = at(0, 0).cwiseMax(at(0, 1)).cwiseMax(at(1, 0)).cwiseMax(at(1, 1));
    else dst = (at(0, 0) + at(0, 1) + at(1, 0) + at(1, 1)) * 0.25f;
  });
}
} // namespace

// Seconds taken by the job; negative if it is not written that way.
extern "C" double peers_eigen_windows(const WindowJob *job) {
  if (!job->by_slices) return by_patches(*job);
  return job->depth == 1 ? by_slices<3>(*job) : by_slices<4>(*job);
}
