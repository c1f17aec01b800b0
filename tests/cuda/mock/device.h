// What CUDA gives a kernel without being asked. With this in front, a kernel's source is plain C++.

#define __device__
#define __global__
#define __shared__
#define __grid_constant__
#define __forceinline__ inline
#define __cvta_global_to_generic(address) (address)
#define __launch_bounds__(threads)

extern "C" {
extern struct Index { unsigned x; } threadIdx, blockIdx;
void __syncthreads();

double fabs(double), sqrt(double), fma(double, double, double);
float sqrtf(float), fmaf(float, float, float);
}

static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
