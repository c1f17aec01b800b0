// How a block finds its tile, and a thread its elements. The structures are the kernel's argument.
// Every field is a 64-bit word, in the order in which `parameters.rs` writes them.

typedef Sized<sizeof(Offset)>::Type Position;

// Division by multiplication, for dividends whose top bit is clear.
struct Divisor {
    u64 value, magic, shift;

    DEVICE u32 quotient(u32 n) const { return (__umulhi(n, (u32)magic) + n) >> (u32)shift; }
    DEVICE u64 quotient(u64 n) const { return (__umul64hi(n, magic) + n) >> (u32)shift; }
};

struct Tile {
    i64 origin[OPERANDS];
    // A bit for each mode of the grid along which this tile is the last, and so may be cut short.
    u32 edges;
};

struct Grid {
    i64 origin[OPERANDS];
    u64 rank;
    struct { Divisor tiles; i64 stride[OPERANDS]; } modes[MODES];

    DEVICE Tile tile(u32 block) const {
        Tile tile;
        tile.edges = 0;
#pragma unroll
        for (int k = 0; k < OPERANDS; k++) tile.origin[k] = origin[k];
#pragma unroll 1
        for (u32 m = 0; m < (u32)rank; m++) {
            u32 rest = modes[m].tiles.quotient(block), tiles = (u32)modes[m].tiles.value;
            u32 at = block - rest * tiles;
            tile.edges |= (u32)(at + 1 == tiles) << m;
#pragma unroll
            for (int k = 0; k < OPERANDS; k++) tile.origin[k] += at * modes[m].stride[k];
            block = rest;
        }
        return tile;
    }
};

// An element of a tile, as its offset from the tile's origin in each of N operands.
template <int N> struct Place {
    Position offset[N];
    bool inside;
};

// One order in which to number the elements of a tile.
template <int N> struct Order {
    struct { u64 extent, magic, edge, extent_at_edge, stride[N]; } axes[AXES];

    DEVICE Place<N> place(const Tile& tile, u32 number) const {
        Place<N> place = {{}, true};
#pragma unroll
        for (int a = 0; a < AXES; a++) {
            u32 extent = (u32)axes[a].extent;
            u32 rest = a + 1 < AXES ? __umulhi(2 * number, (u32)axes[a].magic) : 0;
            u32 at = number - rest * extent;
            place.inside &= at < (tile.edges & (u32)axes[a].edge ? (u32)axes[a].extent_at_edge : extent);
#pragma unroll
            for (int k = 0; k < N; k++) place.offset[k] += at * (Position)axes[a].stride[k];
            number = rest;
        }
        return place;
    }
};

// WIDTH elements that follow each other in the destination, which one thread computes together.
struct Run {
    u32 number;
    Place<OPERANDS> first;

    DEVICE Offset offset(const Order<OPERANDS>& order, const Tile& tile, int k, u32 j) const {
        if (CROSSES) return (Offset)order.place(tile, number + j).offset[k];
        return (Offset)(first.offset[k] + j * (Position)order.axes[0].stride[k]);
    }
};

// N elements that move in one access. They are held as words so that the compiler keeps it whole.
template <class T, int N> struct alignas(sizeof(T) * N) Pack {
    static constexpr int BYTES = sizeof(T) * N;
    typedef typename Sized<sizeof(T) >= 8 ? sizeof(T) : BYTES < 4 ? BYTES : 4>::Type Word;
    static constexpr int WORDS = BYTES / sizeof(Word), EACH = N / WORDS;
    Word words[WORDS];

    DEVICE T get(int j) const {
        if constexpr (EACH == 1) return from_bits<T>(words[j]);
        else return from_bits<T>((Bits<T>)(words[j / EACH] >> (j % EACH * 8 * sizeof(T))));
    }

    // The elements must be set in order.
    DEVICE void set(int j, T value) {
        if constexpr (EACH == 1) words[j] = to_bits(value);
        else words[j / EACH] = (j % EACH ? words[j / EACH] : 0) | (Word)to_bits(value) << (j % EACH * 8 * sizeof(T));
    }
};

// The kinds of input. Each is operand K, reads one of `sources.cuh`, and has these three steps:
//   stage  before the barrier, with the whole block
//   fetch  begins the loads for a run; those of several runs are under way together
//   get    gives element j of the run

// Read in the destination's order, N elements at a time. N is WIDTH or 1, or 0 if one element serves
// the whole run.
template <int K, class Source, int N> struct Direct {
    Source source;

    typedef typename Source::Element T;
    static constexpr int LOADS = N == 1 ? WIDTH : 1;
    typedef Pack<T, N == 0 ? 1 : N> Load;
    struct Fetched { Load loads[LOADS]; };

    DEVICE void stage(const Tile&, u32, bool&) const {}

    DEVICE void fetch(const Order<OPERANDS>& order, const Tile& tile, const Run& run, Fetched& to, bool& by_zero) const {
#pragma unroll
        for (int j = 0; j < LOADS; j++) {
            source.read(to.loads[j], tile.origin[K], run.offset(order, tile, K, j), by_zero);
        }
    }

    DEVICE T get(const Order<OPERANDS>&, const Tile&, const Run&, const Fetched& from, int j) const {
        return from.loads[N == 1 ? j : 0].get(N > 1 ? j : 0);
    }
};

extern __shared__ u64 shared[];

// A tile in shared memory, with gaps that spread a column over the banks.
struct Padded {
    u64 start, row_gap, shift, gap;

    DEVICE char* at(u32 byte) const {
        return (char*)shared + ((u32)start + byte + (byte >> 7) * (u32)row_gap + (byte >> (u32)shift) * (u32)gap);
    }
};

// Read in its own order, N elements at a time and LOADS such at once, into shared memory. Its strides
// in the destination's order are bytes there, before padding.
template <int K, class Source, int N, int LOADS> struct Staged {
    Source source;
    Order<1> own;
    Padded buffer;

    typedef typename Source::Element T;
    typedef Pack<T, N> Load;
    struct Fetched {};

    DEVICE void stage(const Tile& tile, u32 volume, bool& by_zero) const {
#pragma unroll 1
        for (u32 first = threadIdx.x * N; first < volume; first += THREADS * N * LOADS) {
            Load loads[LOADS];
            bool inside[LOADS];
#pragma unroll
            for (int b = 0; b < LOADS; b++) {
                Place<1> place = own.place(tile, first + b * THREADS * N);
                inside[b] = place.inside;
                if (inside[b]) source.read(loads[b], tile.origin[K], (Offset)place.offset[0], by_zero);
            }
#pragma unroll
            for (int b = 0; b < LOADS; b++) {
                if (!inside[b]) continue;
                // Word by word, since gaps of one word leave no wider alignment.
                auto* to = (typename Load::Word*)buffer.at((first + b * THREADS * N) * sizeof(T));
#pragma unroll
                for (int w = 0; w < Load::WORDS; w++) to[w] = loads[b].words[w];
            }
        }
    }

    DEVICE void fetch(const Order<OPERANDS>&, const Tile&, const Run&, Fetched&, bool&) const {}

    DEVICE T get(const Order<OPERANDS>& order, const Tile& tile, const Run& run, const Fetched&, int j) const {
        return from_bits<T>(*(const Bits<T>*)buffer.at((u32)run.offset(order, tile, K, j)));
    }
};
