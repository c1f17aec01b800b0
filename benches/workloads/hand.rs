//! Loops written by hand, compiled for AVX2 where the processor has it.

use std::hint::black_box;

use crate::images::{NORMALISE, RESTORE};

macro_rules! vectorised {
    ($(pub fn $name:ident($($argument:ident: $Type:ty),*) $body:block)*) => {$(
        pub fn $name($($argument: $Type),*) {
            // Only `inline(always)` is sure to pass on the caller's features.
            #[inline(always)]
            fn body($($argument: $Type),*) $body

            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                #[target_feature(enable = "avx2")]
                fn avx2($($argument: $Type),*) {
                    body($($argument),*);
                }
                // SAFETY: the feature was just detected.
                return unsafe { avx2($($argument),*) };
            }
            body($($argument),*);
        }
    )*};
}

/// The same result as `level.round_ties_even() as u8`, which does not vectorise.
#[inline(always)]
fn byte(level: f32) -> u8 {
    let level = if level > 0.0 { level } else { 0.0 };
    let level = if level < 255.0 { level } else { 255.0 };
    // SAFETY: the first comparison turns NaN into 0, so `level` lies between 0 and 255.
    unsafe { level.round_ties_even().to_int_unchecked::<i32>() as u8 }
}

vectorised! {
    pub fn to_planes(planes: &mut [f32], pixels: &[u8]) {
        let (levels, pixels) = (black_box(NORMALISE), pixels.as_chunks::<3>().0);
        let (red, rest) = planes.split_at_mut(pixels.len());
        let (green, blue) = rest.split_at_mut(pixels.len());
        for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
            *red = levels.apply(pixel[0].into(), 0);
            *green = levels.apply(pixel[1].into(), 1);
            *blue = levels.apply(pixel[2].into(), 2);
        }
    }

    pub fn to_pixels(pixels: &mut [u8], planes: &[f32]) {
        let (levels, pixels) = (black_box(RESTORE), pixels.as_chunks_mut::<3>().0);
        let (red, rest) = planes.split_at(pixels.len());
        let (green, blue) = rest.split_at(pixels.len());
        for (((pixel, &red), &green), &blue) in pixels.iter_mut().zip(red).zip(green).zip(blue) {
            pixel[0] = byte(levels.apply(red, 0));
            pixel[1] = byte(levels.apply(green, 1));
            pixel[2] = byte(levels.apply(blue, 2));
        }
    }

    pub fn interleave(pairs: &mut [f32], even: &[f32], odd: &[f32]) {
        for ((pair, &even), &odd) in pairs.as_chunks_mut().0.iter_mut().zip(even).zip(odd) {
            *pair = [even, odd];
        }
    }

    pub fn transposes(results: &mut [f32], matrices: &[f32]) {
        for (result, matrix) in results.as_chunks_mut::<9>().0.iter_mut().zip(matrices.as_chunks::<9>().0) {
            let &[a, b, c, d, e, f, g, h, i] = matrix;
            *result = [a, d, g, b, e, h, c, f, i];
        }
    }

    pub fn scatter_add(bins: &mut [f32], values: &[f32], indices: &[usize]) {
        bins.fill(0.0);
        for (value, &index) in values.iter().zip(indices) {
            bins[index] += value;
        }
    }
}
