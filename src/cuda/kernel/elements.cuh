// The element types, and what the forms of the operations are written with. Each gives the bits
// that the CPU's does, so this avoids all that C++ leaves undefined: signed overflow, and conversions out of range.

#define DEVICE __device__ __forceinline__

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef i64 isize;
typedef u64 usize;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

// It is copied part by part. NVRTC 12.9 never finishes a kernel whose branches copy it as bytes.
template <class F> struct Complex {
    F re, im;
    DEVICE Complex(F x, F y) : re(x), im(y) {}
    DEVICE Complex(const Complex& z) : re(z.re), im(z.im) {}
};

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };

template <class T> struct Is {
    static constexpr bool boolean = Same<T, bool>::value;
    static constexpr bool half = Same<T, f16>::value || Same<T, bf16>::value;
    static constexpr bool real = Same<T, f32>::value || Same<T, f64>::value;
    static constexpr bool complex = Same<T, Complex<f32>>::value || Same<T, Complex<f64>>::value;
    static constexpr bool integer = !half && !real && !complex;
    static constexpr bool signed_integer =
        Same<T, i8>::value || Same<T, i16>::value || Same<T, i32>::value || Same<T, i64>::value;
};

template <int BYTES> struct Sized;
template <> struct Sized<1> { typedef u8 Type; };
template <> struct Sized<2> { typedef u16 Type; };
template <> struct Sized<4> { typedef u32 Type; };
template <> struct Sized<8> { typedef u64 Type; };
template <> struct Sized<16> { struct Type { u64 low, high; }; };

template <class T> using Bits = typename Sized<sizeof(T)>::Type;

// Integers are computed in this type, which wraps and is never promoted to `int`.
template <class T> using Wrapping = typename Sized<sizeof(T) == 8 ? 8 : 4>::Type;

template <class T> DEVICE Bits<T> to_bits(T x) {
    union { T value; Bits<T> bits; } both;
    both.value = x;
    return both.bits;
}

template <class T> DEVICE T from_bits(Bits<T> bits) {
    union { T value; Bits<T> bits; } both;
    both.bits = bits;
    return both.value;
}

DEVICE u64 to_bits(Complex<f32> z) { return (u64)to_bits(z.im) << 32 | to_bits(z.re); }
DEVICE Sized<16>::Type to_bits(Complex<f64> z) { return {to_bits(z.re), to_bits(z.im)}; }
template <> DEVICE Complex<f32> from_bits(u64 b) { return {from_bits<f32>((u32)b), from_bits<f32>((u32)(b >> 32))}; }
template <> DEVICE Complex<f64> from_bits(Sized<16>::Type b) { return {from_bits<f64>(b.low), from_bits<f64>(b.high)}; }

template <class T> DEVICE Bits<T> sign_bit() { return (Bits<T>)1 << (8 * sizeof(T) - 1); }

// The 16-bit floats compute in f32. NVRTC has no headers, so the conversions are written out.

template <class T> DEVICE T widen(T x) { return x; }

DEVICE f32 widen(bf16 x) { return from_bits<f32>((u32)x.bits << 16); }

DEVICE f32 widen(f16 x) {
    // Multiplying by 2^112 changes the exponent's bias, and normalises a subnormal.
    u32 shifted = (u32)(x.bits & 0x7fff) << 13;
    u32 finite = to_bits(from_bits<f32>(shifted) * 0x1p112f);
    u32 magnitude = shifted < 0x7c00 << 13 ? finite : shifted | 0x7f800000;
    return from_bits<f32>(magnitude | (u32)(x.bits & 0x8000) << 16);
}

template <class T, class Wide> DEVICE T narrow(Wide x) {
    if constexpr (Same<T, bf16>::value) {
        u32 bits = to_bits(x);
        return {(u16)((x != x ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    } else if constexpr (Same<T, f16>::value) {
        u32 magnitude = to_bits(x) & 0x7fffffff;
        // Between 0.5 and 1 an f32's last place is an f16's smallest step, so the addition rounds.
        u32 subnormal = to_bits(from_bits<f32>(magnitude) + 0.5f) - 0x3f000000;
        u32 normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
        u32 finite = magnitude < 113u << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
        return {(u16)((x != x ? 0x7e00 : finite) | (to_bits(x) >> 16 & 0x8000))};
    } else {
        return x;
    }
}

// The value as an f32, or else rounded to odd, so that narrowing it further rounds only once.
template <class T> DEVICE f32 round_to_odd(T x) {
    if constexpr (Is<T>::half || Same<T, f32>::value || sizeof(T) <= 2) {
        return (f32)widen(x);
    } else if constexpr (Same<T, f64>::value) {
        f32 near = (f32)x;
        f64 back = fabs((f64)near), size = fabs(x);
        return from_bits<f32>((to_bits(near) - (back > size)) | (back > size || back < size));
    } else if constexpr (sizeof(T) == 4) {
        return round_to_odd((f64)x);
    } else {
        bool negative = Is<T>::signed_integer && (i64)x < 0;
        u64 size = negative ? 0 - (u64)x : (u64)x;
        // One bit stands for those that an f64 has no room for.
        if (size >> 53) size = (size | ((size & 0x7ff) + 0x7ff)) & ~(u64)0x7ff;
        return round_to_odd(negative ? -(f64)size : (f64)size);
    }
}

template <class To, class From> DEVICE To cast(From x) {
    if constexpr (Same<To, From>::value) {
        return x;
    } else if constexpr (Is<To>::half) {
        return narrow<To>(round_to_odd(x));
    } else if constexpr (Is<From>::half) {
        return cast<To>(widen(x));
    } else if constexpr (Is<From>::real && Is<To>::integer) {
        To low = Is<To>::signed_integer ? (To)sign_bit<To>() : 0, high = (To)~low;
        return x != x ? 0 : x <= (From)low ? low : x >= (From)high ? high : (To)x;
    } else {
        return (To)x;
    }
}

// An operand of arithmetic.
template <class T> DEVICE auto wide(T x) {
    if constexpr (Is<T>::integer) return (Wrapping<T>)x;
    else return widen(x);
}

// The result of a function.
template <class T, class From> DEVICE T as(From x) {
    if constexpr (Is<T>::half && !Same<T, From>::value) return narrow<T>(x);
    else return (T)x;
}

template <class T> DEVICE T second_if(bool wins, T a, T b) { return wins || widen(b) != widen(b) ? b : a; }
