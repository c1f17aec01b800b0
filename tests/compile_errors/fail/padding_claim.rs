use axisfuse::{Padding, prelude::*};

#[derive(Clone, Copy)]
struct Padded(u8, u32);

impl Element for Padded {
    const PADDING: Padding<Self> = <u64 as Element>::PADDING;
}

fn main() {}
