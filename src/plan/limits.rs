//! The thresholds of the planner and of the code that runs a plan. They change speed and nothing
//! else. Those that follow from the caches are in [`Tuning`](crate::tuning::Tuning).

use crate::simd::LINE;

// Runs of memory.

/// Runs up to this long cost much more for each line than longer ones.
pub const SHORT_RUN: usize = 4 * LINE;

/// Rows take in further axes until they have this many bytes.
pub const LONG_ROW: usize = 8 * LINE;

/// The processor's own prefetcher keeps up with runs this long.
pub const LONG_RUN: usize = 32 * LINE;

/// From Sapphire Rapids on it keeps up with so many shorter ones, if each goes on where it ended.
pub const FOLLOWED_RUNS: usize = 64;

/// The long runs of more inputs than this keep memory busy there without help.
pub const FEW_INPUTS: usize = 4;

/// Rows that go from registers past the cache must be this long if their ends meet no other row's,
/// since those ends take ordinary stores. Wide strips need half of it or less.
pub const LONE_ROW: usize = 16 * LINE;

/// The most source rows of a wide strip whose lines go straight from registers to the target.
pub const WIDE_STRIP: usize = 128;

/// The fewest lines by which requests lead the reads of a wide strip.
pub const LEAD: usize = 6;

/// The rows by which a formula that feeds a strip asks ahead, if no more would stay in the cache.
pub const LATE_ROWS: isize = 5;

/// A formula of more inputs reads too many rows at a time to feed a sweep. Twice as many still beat the tiles of
/// AMD's processors before Zen 4.
pub const FED_INPUTS: usize = 2;

/// The same for one that drains it, and the least bytes along either side of its panel.
pub const DRAINED_INPUTS: usize = 4;
pub const DRAINED_SIDE: usize = 8 * LINE;

/// An input that is repeated this often stays in the cache, and its traffic does not count.
pub const REPEATS: usize = 16;

// Tiles.

/// Tiles that fill no buffer can be this many times larger.
pub const UNSTAGED: usize = 4;

/// A step that cuts its tile into bands or at seams takes one so many times larger.
pub const BANDS: usize = 8;

/// How many times longer than the destination's runs the rows are of a tile that is computed in its
/// inputs' order. Streaming is nearly at full speed in runs of two to four lines, and reading only
/// in runs of sixteen.
pub const READING_WEIGHT: usize = 8;

/// The reverse, where the processor streams slowly and most of the traffic is along the destination's rows.
pub const WRITING_WEIGHT: usize = 4;

/// The bytes of its widest operand that a formula's loop needs to run at full speed. An operand
/// that repeats along a row is staged for about that length.
pub const STRETCH: usize = 8 * LINE;

/// The same bytes between its requests for memory, where it makes them itself.
pub const FOLD: usize = 2 * STRETCH;

/// One call for fewer bytes takes longer than going through a tile several times for a part of each.
pub const SHORT_PLANE: usize = 12 * LINE;

/// A formula of this cost is worth staging to give it rows of whole vectors, which have so many elements.
pub const COSTLY: usize = 14;
pub const VECTOR: usize = 16;

/// Ordinary stores hide behind a formula of this cost, where the processor runs ahead of them.
pub const HIDING: usize = 16;

/// A cuboid of this many elements is worth cutting where an operand passes to another piece.
pub const SEAMED: usize = 2048;

/// The bytes of a result that are transposed at a time, and are still in the first-level cache when
/// they are streamed.
pub const BAND: usize = 64 * LINE;

/// The buffer that a band, or a piece of at most a page, is streamed through. The rest is for rounding up rows of a
/// [`SHORT_RUN`] or more and for being [`unshadowed`](crate::kernel::unshadowed), or else for the table of a sweep.
pub const OUTLET: usize = BAND + BAND / 2;

/// So many buffers for a computed operand fill a block, though none is limited to less than an unstaged tile. Starting on
/// a request costs more than the second level of cache does.
pub const BUFFERS: usize = 4;

/// A part of a pass is not cut at seams again if it is so many times smaller, or has been cut so often.
pub const PARTS: usize = 32;
pub const CUTS: usize = 8;

/// Rows of fewer elements that are no box of their step take longer to cut than to compute, and go through a buffer if that
/// joins so many.
pub const CUT_ROW: usize = 1024;
pub const JOINED_ROWS: usize = 8;

/// The most tensors whose layouts shape a tile.
pub const STREAMS: usize = 8;

/// Shares of a pass for each thread. A few let the others make up for one that is late or busy.
#[cfg(feature = "rayon")]
pub const SHARES: usize = 8;

/// The most directions in memory, the destination's among them, that one pass reads or writes
/// along. With more, a tile that fits the cache has only a line or less of each.
pub const DIRECTIONS: usize = 2;

/// An axis with fewer elements is no direction of its own.
pub const SHORT_AXIS: usize = 8;

// Reductions and lookups.

/// Bytes of partial results, which with the rows being read should fit in the first-level cache.
pub const PARTIAL_BYTES: usize = 20 << 10;

/// A deep cascade seldom touches its lower rows, and may take this much to keep rows a page long.
pub const DEEP_BYTES: usize = 42 << 10;

/// A reduction is fetched ahead if it reads this many times what a copy must, since it has the last
/// level of cache to itself. It then reads so many tiles' worth at a time.
pub const FAR_READ: usize = 8;
pub const SLAB: usize = 8;

/// With at most so many terms, writing a result on its own takes as long as computing it.
pub const FEW_TERMS: usize = 64;

/// The most indices that are looked up at a time.
pub const ENTRIES: usize = 512;

/// So few make too short an inner loop, and each gets a copy of its own.
pub const FEW_ENTRIES: usize = 4;

/// A list with an index for every so many places of its axis is dense.
pub const DENSE_LIST: usize = 4;

/// A slice of this many elements is worth a request of its own.
pub const WIDE_SLICE: usize = 256;

/// Vectors still pay if they hold this many elements, or a pool's windows, for each that is wanted.
pub const SPARSEST: usize = 4;

// What to keep. Costs are for one element, in additions.

/// A function of a user's own element type may cost anything.
pub const UNKNOWN_COST: f64 = 64.0;

/// A conversion that takes many instructions, or that most vectors lack.
pub const CONVERSION_COST: f64 = 8.0;

/// Transposing an element, or copying it as a part of a slice.
pub const MOVE_COST: f64 = 4.0;

/// Looking up an element on its own, drawing it at random, or adding it up from windows.
pub const LOOKUP_COST: f64 = 16.0;

/// Combining inputs that are contiguous along different axes.
pub const CROSSING_COST: f64 = 16.0;

/// Putting a row together from pieces.
pub const SEAM_COST: f64 = 64.0;

/// Asking a step for one element, and the same where that starts a fold or a generator.
pub const REQUEST_COST: f64 = 2000.0;
pub const FOLD_COST: f64 = 2.0 * REQUEST_COST;

/// Passing one position of a list down through a step.
pub const LIST_COST: f64 = 50.0;

/// Writing a byte to a buffer that no block holds, and reading it back.
pub const STORE_COST: f64 = 2.0;
/// The same where it stays in the last level of cache.
pub const CACHED_STORE_COST: f64 = 0.25;

/// Reading a kept value, and keeping one.
pub const KEEP_COST: (f64, f64) = (1.0, 2.0);

/// The same from within a formula, whose other functions then run one at a time.
pub const CUT_COST: (f64, f64) = (4.0, 12.0);

/// Arithmetic on a user's own type is kept, with elements that nothing asks for, if those that are
/// asked for are read this often.
pub const SHARED: f64 = 1.5;

/// A value of which a smaller share is read is not worth computing whole.
pub const LEAST_SHARE: f64 = 0.125;

/// A value is stored whole, and not held for each block, if it takes at most this many tiles. What it is made from
/// must stay in the cache too, if others read that.
pub const CACHED_TILES: usize = 16;

/// A value that may be stored is held only if its halos make it at most this much more work.
pub const HALO: f64 = 1.3;

/// A block that holds a routine may be this many times larger. A product reads its factors again for
/// each block, which costs more than the next level of cache does.
pub const ROUTINE_BLOCKS: usize = 8;

/// The most steps of arithmetic that run within one another. Formulas beneath join the last.
pub const NESTED: u8 = 2;

/// A graph of more nodes leaves too little of its arena for any to run within another.
pub const CROWD: usize = 48;

/// The most values that are held for one block.
pub const HELD: usize = 64;

/// Starting on a run of memory, moving one byte, and starting on a step.
pub const RUN_COST: f64 = 1200.0;
pub const BYTE_COST: f64 = 2.0;
pub const STEP_COST: f64 = 10_000.0;

/// A block so many times smaller than its pass, and than it may be, is mostly starting on the steps beneath.
pub const SLIVER: usize = 32;

/// A share of a block's cost that does not decide whether anything is held for it.
pub const MINOR: f64 = 0.125;

/// A block stops growing when doubling it saves less than this share of the time.
pub const GAIN: f64 = 0.02;
