// Complex arithmetic, step for step as `complex.rs` has it. A real number has an imaginary part of 0.

template <class T> DEVICE auto re(T z) { if constexpr (Is<T>::complex) return z.re; else return widen(z); }
template <class T> DEVICE auto im(T z) { if constexpr (Is<T>::complex) return z.im; else return decltype(re(z))(0); }
template <class T, class F> DEVICE auto whole(F x, F y) { if constexpr (Is<T>::complex) return T{x, y}; else return x; }

template <class F> constexpr int MAX_EXP = sizeof(F) == 4 ? 128 : 1024;
template <class F> constexpr int FRACTION = sizeof(F) == 4 ? 23 : 52;
template <class F> DEVICE F power_of_two(int n) { return from_bits<F>((Bits<F>)(n + MAX_EXP<F> - 1) << FRACTION<F>); }
template <class F> DEVICE F size_of(F x) { return from_bits<F>(to_bits(x) & ~sign_bit<F>()); }
template <class F> DEVICE bool is_finite(F x) { return size_of(x) < power_of_two<F>(MAX_EXP<F>); }

#define OPERATOR(Result, symbol) template <class F> DEVICE Result operator symbol(Complex<F> z, Complex<F> w)
OPERATOR(bool, ==) { return z.re == w.re && z.im == w.im; }
OPERATOR(bool, !=) { return !(z == w); }
OPERATOR(Complex<F>, +) { return {z.re + w.re, z.im + w.im}; }
OPERATOR(Complex<F>, -) { return {z.re - w.re, z.im - w.im}; }

OPERATOR(Complex<F>, *) {
    Complex<F> plain = {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
    if (is_finite(plain.re) && is_finite(plain.im)) return plain;
    F down = power_of_two<F>(-MAX_EXP<F> / 2 - 1), up = power_of_two<F>(MAX_EXP<F> / 2 + 1);
    F a = z.re * down, b = z.im * down, c = w.re * down, d = w.im * down, x = a * c - b * d, y = a * d + b * c;
    return {is_finite(plain.re) || x != x ? plain.re : x * up * up, is_finite(plain.im) || y != y ? plain.im : y * up * up};
}

template <class F> struct Unbounded {
    F factor;
    int exponent;

    // Copied part by part, for the same reason as a `Complex`.
    DEVICE Unbounded(F x, int n) : factor(x), exponent(n) {}
    DEVICE Unbounded(const Unbounded& x) : factor(x.factor), exponent(x.exponent) {}

    static DEVICE Unbounded of(F x) {
        if (x == 0) return {x, -8 * MAX_EXP<F>};
        // A subnormal number is made normal, to read its exponent.
        int lift = size_of(x) < 1 ? 64 : 0;
        int n = (int)(to_bits(size_of(x) * power_of_two<F>(lift)) >> FRACTION<F>) - MAX_EXP<F> + 1 - lift;
        return {x * power_of_two<F>(-n / 2) * power_of_two<F>(n / 2 - n), n};
    }

    DEVICE F over(Unbounded divisor) const {
        int limit = MAX_EXP<F> * 4 / 3, n = exponent - divisor.exponent;
        n = n < -limit ? -limit : n > limit ? limit : n;
        return factor * power_of_two<F>(n / 2) / (divisor.factor * power_of_two<F>(n / 2 - n));
    }

    DEVICE F aligned(int n) const { return factor * power_of_two<F>(exponent - n > -100 ? exponent - n : -100); }

    DEVICE Unbounded operator+(Unbounded other) const {
        int n = exponent > other.exponent ? exponent : other.exponent;
        return {aligned(n) + other.aligned(n), n};
    }

    DEVICE Unbounded operator*(Unbounded other) const { return {factor * other.factor, exponent + other.exponent}; }
};

template <class F> DEVICE bool is_moderate(F x) {
    return x == 0 || (size_of(x) > power_of_two<F>(2 - MAX_EXP<F> / 2) && size_of(x) <= power_of_two<F>(MAX_EXP<F> / 2 - 2));
}

OPERATOR(Complex<F>, /) {
    F a = z.re, b = z.im, c = w.re, d = w.im;
    if (c == 0 && d == 0) return {a / size_of(c), b / size_of(c)};
    if (is_moderate(a) && is_moderate(b) && is_moderate(c) && is_moderate(d)) {
        return {(a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)};
    }
    if (is_finite(a) && is_finite(b) && is_finite(c) && is_finite(d)) {
        typedef Unbounded<F> U;
        U p = U::of(a), q = U::of(b), r = U::of(c), s = U::of(d), norm = r * r + s * s;
        return {(p * r + q * s).over(norm), (q * r + U::of(-a) * s).over(norm)};
    }
    if (size_of(c) >= size_of(d)) {
        F ratio = d / c, norm = c + d * ratio;
        return {(a + b * ratio) / norm, (b - a * ratio) / norm};
    }
    F ratio = c / d, norm = d + c * ratio;
    return {(a * ratio + b) / norm, (b * ratio - a) / norm};
}
