//! Integrals of the bell curve.

use super::{
    exact::Exact,
    exponential::{Binade, curve, exp, ln_2},
};

/// Below 1 the polynomial is `erf x / x - 1`, in `x^2`. Beyond, it is `ln(1 - erf x)`, in `x - 1`.
#[inline(always)]
pub fn erf<X: Exact>(x: X) -> X {
    let (one, size) = (X::of(1.0), x.size());
    #[rustfmt::skip]
    let near = (x * x).fitted(
        [0.12837917, -0.37612626, 0.11283597, -0.026854329, 0.005189312, -0.0008018855, 7.8824974e-5],
        [
            0.12837916709551256, -0.37612638903183543, 0.1128379167094513, -0.026866170643256995,
            0.005223977607269946, -0.0008548325982543225, 0.00012055295112667001,
            -1.4924740785377576e-5, 1.6447471190594618e-6, -1.6208829856810202e-7,
            1.3721520406351094e-8, -7.798543850549947e-10,
        ],
    );
    // From these on the result is 1.
    let beyond = size.at_most(X::of(if X::SINGLE { 4.0 } else { 6.0 })) - one;
    #[rustfmt::skip]
    let far = beyond.fitted(
        [-1.8496056, -2.6389668, -0.8431178, -0.041503053, 0.009895253, -0.0018296357, 0.00018655171],
        [
            -1.8496055099332482, -2.6389675142347744, -0.8431072563594868, -0.04156109802356125,
            0.010033825163216803, -0.001977901117529822, 0.00023731604488850123,
            2.6297375124214334e-5, -2.720095113932413e-5, 9.67405896444351e-6,
            -2.134585285128484e-6, 2.0671940943277644e-7, 5.7010203325599016e-8,
            -3.3013941449174867e-8, 8.419664887250823e-9, -1.3019201033622317e-9,
            1.1756291244225365e-10, -4.7841387941070134e-12,
        ],
    );
    X::pick(size.below(one), size + size * near, one - exp(far)).signed_as(x)
}

/// With `t = |x|`, this is `max(x, 0) - t Φ(-t)`, which cancels nowhere. The quotient of polynomials
/// is `Φ(-t) e^(t^2 / 2)`.
#[inline(always)]
pub fn gelu<X: Exact>(x: X) -> X {
    let (k, negative) = (X::of, x.below(X::of(0.0)));
    // Beyond these the second term is lost. Going on to subnormal numbers would be slow.
    let t = x.size().at_most(X::pick(negative, k(if X::SINGLE { 14.4 } else { 38.6 }), k(9.0)));
    #[rustfmt::skip]
    let above = t.fitted(
        [0.5, 0.4387474, 0.18355644, 0.040737607, 0.004130729],
        [
            0.5, 0.7740911678025649, 0.5928990312868855, 0.2885047022781722, 0.09732384843111137,
            0.02350642507890091, 0.004064372905930332, 0.0004867602447968596, 3.691650990421598e-5,
            1.3703448499386974e-6,
        ],
    );
    #[rustfmt::skip]
    let below = t.fitted(
        [1.0, 1.6753798, 1.2038678, 0.4703157, 0.10212026, 0.010354089],
        [
            1.0, 2.346066896407987, 2.5576886178286764, 1.7106777361231815, 0.7796902605513172,
            0.253957498274691, 0.06013512728191419, 0.0102804080005246, 0.0012235619379292932,
            9.253596752436373e-5, 3.434945146862165e-6,
        ],
    );
    // The exponential would magnify the rounding of the square, so that is kept in two parts.
    let head = t.leading(X::FRACTION.div_ceil(2));
    let (most, rest) = (k(-0.5) * head * head, k(-0.5) * (t - head) * (t + head));
    let (binade, (high, low)) = (Binade::of(most + rest), ln_2::<X>());
    let r = (most - binade.n * high) + (rest - binade.n * low);
    let ratio = t * above / below;
    let tail = binade.times(ratio + ratio * (r + curve(r)));
    X::pick(negative, -tail, x - tail)
}
