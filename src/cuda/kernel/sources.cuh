// Where an input's elements come from, and the steps of the functions that `formula.rs` writes.

template <class T> struct Memory {
    typedef T Element;
    T* data;

    DEVICE T* at(i64 start, Offset offset) const { return data + start + offset; }

    template <class Load> DEVICE void read(Load& to, i64 start, Offset offset, bool&) const {
        to = *(const Load*)at(start, offset);
    }
};

template <class T, int N, T (*FUNCTION)(const u64*, Position, bool&)> struct Computed {
    typedef T Element;
    u64 words[N];

    DEVICE void read(Pack<T, 1>& to, i64 start, Offset offset, bool& by_zero) const {
        to.set(0, FUNCTION(words, (Position)start + (Position)offset, by_zero));
    }
};

template <class T> DEVICE T load(const u64* w, Position i) {
    return from_bits<T>(((const Bits<T>*)__cvta_global_to_generic(*w))[i]);
}

// Leaves the quotient of `i` by a divisor, and gives the remainder.
DEVICE Position split(const u64* w, Position& i) {
    Position whole = i;
    i = Divisor{w[0], w[1], w[2]}.quotient(i);
    return whole - i * (Position)w[0];
}

// A layout: its origin, and each mode's extent and stride.
template <int RANK> DEVICE Position locate(const u64* w, Position i) {
    Position found = (Position)w[0];
#pragma unroll
    for (int m = 0; m < RANK; m++) found += (m + 1 < RANK ? split(w + 1 + 4 * m, i) : i) * (Position)w[4 + 4 * m];
    return found;
}

// A part of a join: the elements of a slab of all parts, and where its own start and how many they are.
// If the part has `i`, that becomes a position in it.
DEVICE bool within(const u64* w, Position& i) {
    Position slab = i, at = split(w, slab) - (Position)w[3];
    if (at < (Position)w[4]) i = slab * (Position)w[4] + at;
    return at < (Position)w[4];
}

enum Beyond { Constant, Edge, Reflect, Wrap };

// A padded axis: its pitch, extent and period; the width before, the extent within, and the phase of
// index 0. It takes the border off `i`, and says whether `i` was inside that.
template <Beyond BEYOND> DEVICE bool extend(const u64* w, Position& i) {
    Position rest = split(w, i), index = split(w + 3, i), before = (Position)w[9], inner = (Position)w[10];
    Position turns = index + (Position)w[11], phase = split(w + 6, turns), at = index - before;
    bool inside = at < inner;
    if (BEYOND == Edge && !inside) at = index < before ? 0 : inner - 1;
    if (BEYOND >= Reflect) at = phase < inner ? phase : (Position)w[6] - phase;
    i = (i * inner + at) * (Position)w[0] + rest;
    return inside;
}
