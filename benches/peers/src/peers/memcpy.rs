//! The yardstick: a plain copy of as many bytes as the destination holds.

use crate::contender::{Contender, Role};
use rayon::prelude::*;

pub fn contender(src: &[u8], threads: usize) -> Contender<'_> {
    let share = src.len().div_ceil(threads);
    Contender::new("memcpy", Role::Baseline, move |dst: &mut [u8], batch| {
        if threads == 1 {
            return batch.time(|| dst.copy_from_slice(src));
        }
        batch.time(|| {
            let shares = dst.par_chunks_mut(share).zip(src.par_chunks(share));
            shares.for_each(|(dst, src)| dst.copy_from_slice(src));
        })
    })
    .answering(src)
}
