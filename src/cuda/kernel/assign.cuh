// The kernel. One block computes one tile: it stages the inputs that lie in another order than the
// destination, and then walks the tile in the destination's order.

#define DECLARE(k) Input##k input##k;
#define STAGE(k) p.input##k.stage(tile, volume, by_zero);
#define RESERVE(k) Input##k::Fetched fetched##k[RUNS];
#define FETCH(k) p.input##k.fetch(p.order, tile, runs[b], fetched##k[b], by_zero);
#define INPUT(k) p.input##k.get(p.order, tile, runs[b], fetched##k[b], j)
#define SCALAR(T, i) from_bits<T>((Bits<T>)p.scalars[i])

struct Parameters {
    Grid grid;
    Order<OPERANDS> order;
    u64 volume;
    Memory<Output> output;
    // Set if an integer is divided by zero.
    u32* fault;
    FOR_EACH_INPUT(DECLARE)
    u64 scalars[SCALARS + 1];
};
static_assert(sizeof(Parameters) == 8 * WORDS, "the host writes another layout");

extern "C" __global__ void __launch_bounds__(THREADS) assign(const __grid_constant__ Parameters p) {
    const Tile tile = p.grid.tile(blockIdx.x);
    const u32 volume = (u32)p.volume;
    bool by_zero = false;
    FOR_EACH_INPUT(STAGE)
    if (STAGES) __syncthreads();

#pragma unroll 1
    for (u32 first = threadIdx.x * WIDTH; first < volume; first += THREADS * WIDTH * RUNS) {
        Run runs[RUNS];
        FOR_EACH_INPUT(RESERVE)
#pragma unroll
        for (int b = 0; b < RUNS; b++) {
            runs[b].number = first + b * THREADS * WIDTH;
            runs[b].first = p.order.place(tile, runs[b].number);
            if (!runs[b].first.inside) continue;
            FOR_EACH_INPUT(FETCH)
        }
#pragma unroll
        for (int b = 0; b < RUNS; b++) {
            if (!runs[b].first.inside) continue;
            Pack<Output, WIDTH> result;
#pragma unroll
            for (int j = 0; j < WIDTH; j++) result.set(j, FORMULA);
            *(Pack<Output, WIDTH>*)p.output.at(tile.origin[0], (Offset)runs[b].first.offset[0]) = result;
        }
    }
    if (REPORTS && by_zero) *p.fault = 1;
}
