//! Folds over sliding windows, in both directions.
//!
//! A tile is cut into `blocks` that fit in scratch. The `reader` has the engine pack boxes of the
//! operand, which de-interleaves stepped rows in registers, and contiguous `rows` of those are merged
//! into the block's `partials`. To `pool`, every box is the whole block, shifted by one element of the
//! window. To `overlap`, each lands on a stepped part of it. The order of the boxes follows from the
//! shapes alone, so results have the same bits for every tile and instruction set.

mod blocks;
mod overlap;
mod partials;
mod pool;
mod reader;
mod rows;
