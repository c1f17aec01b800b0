//! The engine's thresholds, and a way to change them and see what it did.
//!
//! Programs do not need this module: the defaults come from the processor's caches. It is for tests
//! and benchmarks. Results never depend on these settings, and which [`Path`] an assignment takes
//! may change from one release to the next.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use axisfuse::{prelude::*, tuning::{Path, Tuning}};
//!
//! let src = Tensor::from_fn([64, 64], |[i, j]| (i * 64 + j) as f32);
//! let mut dst = Tensor::zeros([64, 64]);
//! let ((), report) = Tuning::default().stream_from(0).scope(|| dst.assign(src.transpose()));
//! assert!(report.took(Path::Streamed));
//! # }
//! ```
//!
//! The environment variable `AXISFUSE_ISA` (`portable`, `neon`, `avx2` or `avx512`) caps the
//! instruction set for a whole process. It is read once, by the first assignment.

#[cfg(feature = "std")]
use core::cell::Cell;
use core::fmt;

pub use crate::simd::Isa;
use crate::simd::{Caches, LANE, LINE, PAGE, Supported};

/// The most bytes in a tile, which is what the stack has room for.
const MAX_TILE_BYTES: usize = 32 << 10;

/// An instruction set and a set of thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Tuning {
    pub(crate) isa: Supported,
    pub(crate) tile_bytes: usize,
    /// The bytes that the buffers of a computed tile should take together.
    pub(crate) staged_bytes: usize,
    /// The bytes of its widest operand that a formula takes at a time, so that streaming stores and
    /// prefetches go out between pieces and memory is never left idle for long. It is at most a page.
    pub(crate) piece_bytes: usize,
    /// The most bytes of values that are held for one block.
    pub(crate) block_bytes: usize,
    /// Boxes of up to this many elements are copied by plain loops.
    pub(crate) small: usize,
    /// The shortest run that a copy streams from where it lies.
    pub(crate) direct_copy: usize,
    pub(crate) prefetch_from: usize,
    /// The bytes by which an inner loop's own requests lead its reads. Its inputs share them.
    pub(crate) loop_lead: usize,
    pub(crate) stream_from: usize,
    /// The same for arithmetic on long rows, which ordinary stores overlap with better: for a little
    /// of it, and for much.
    pub(crate) stream_arithmetic_from: [usize; 2],
    /// A smaller copy that only weaves a few long runs is neither streamed nor fetched ahead.
    pub(crate) weaves_below: usize,
    /// The bytes of a streamed row from which it is cut at the seams of its operands. Those of a shorter one are copied.
    pub(crate) cut_rows_from: usize,
    /// Only sweeps, arithmetic in short runs, and very large copies that need no buffer are streamed.
    pub(crate) streams_slowly: bool,
    /// Memory is fetched as suits a processor that follows some sixty runs by itself.
    pub(crate) follows_runs: bool,
    /// Long runs are fetched only by the inner loops that read them.
    pub(crate) runs_ahead: bool,
    /// Those of a formula are. A sweep has wide strips: it streams up to four lines to a row at a time, and asks for
    /// four of a source row.
    pub(crate) likes_bursts: bool,
    /// An assignment that may not allocate works in a static buffer, if it gains by one.
    pub(crate) reserves: bool,
    /// A sweep streams crowded target rows one after another. It is better fed than drained.
    pub(crate) likes_rows: bool,
    /// A target of this many bytes is on new pages. The system clears each through the cache when it is first
    /// written, and ordinary stores then find it there.
    pub(crate) unmapped_from: usize,
    pub(crate) threads_from: usize,
}

impl Default for Tuning {
    /// The settings for this processor.
    #[inline]
    fn default() -> Self {
        #[cfg(feature = "std")]
        {
            static DETECTED: std::sync::OnceLock<Tuning> = std::sync::OnceLock::new();
            *DETECTED.get_or_init(|| Self::derive(Caches::detect(), isa_cap()))
        }
        #[cfg(not(feature = "std"))]
        Self::derive(Caches::TYPICAL, None)
    }
}

#[cfg(feature = "std")]
fn isa_cap() -> Option<Isa> {
    let name = std::env::var_os("AXISFUSE_ISA").filter(|name| !name.is_empty())?;
    let known = [
        ("portable", Isa::Portable),
        ("neon", Isa::Neon),
        ("avx2", Isa::Avx2),
        ("avx512", Isa::Avx512),
    ];
    match known.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)) {
        Some(&(_, isa)) => Some(isa),
        None => panic!("AXISFUSE_ISA is {name:?}, but must be portable, neon, avx2 or avx512"),
    }
}

impl Tuning {
    fn derive(caches: Caches, cap: Option<Isa>) -> Self {
        let allowed = Isa::available().filter(|&isa| cap.is_none_or(|cap| isa as u8 <= cap as u8));
        let isa =
            allowed.filter_map(Isa::supported).last().expect("the portable kernels run anywhere");
        // The source needs half of the last level. A server's is shared by many cores, and the
        // second level tells better how much of it one core can count on.
        let cached = (caches.last / 2).min(16 * caches.l2);
        let near = match (caches.last_is_far, caches.likes_bursts) {
            (true, _) => 3 * caches.l2,
            // AMD's serves eight cores at most.
            (_, true) => (caches.last / 2).min(32 * caches.l2),
            _ => cached,
        };
        let streamed = |bytes| if isa.isa() == Isa::Portable { usize::MAX } else { bytes };
        Self {
            isa,
            tile_bytes: caches.l1.min(MAX_TILE_BYTES),
            // Starting on a tile costs more than the few lines that spill to the second level.
            staged_bytes: (caches.l1 / 6 * 7).min(MAX_TILE_BYTES / 4 * 7),
            piece_bytes: if caches.likes_bursts { PAGE } else { PAGE / 2 },
            block_bytes: caches.l2 / 2,
            small: 128,
            reserves: true,
            direct_copy: if caches.runs_ahead { 2 * LINE } else { 3 * LINE },
            prefetch_from: near / 2,
            loop_lead: if caches.likes_rows { 48 * LINE } else { 128 * LINE },
            stream_from: streamed(near),
            stream_arithmetic_from: match caches.runs_ahead {
                true => [near; 2],
                false => [caches.last_is_far, caches.follows_runs]
                    .map(|it| if it { 2 * near } else { 4 * cached }),
            }
            .map(streamed),
            weaves_below: if caches.likes_rows { usize::MAX } else { near / 2 },
            cut_rows_from: match (caches.runs_ahead, caches.likes_rows) {
                (true, _) => 16 * LINE,
                (_, true) => PAGE,
                _ => usize::MAX,
            },
            streams_slowly: caches.streams_slowly,
            follows_runs: caches.follows_runs,
            runs_ahead: caches.runs_ahead,
            likes_bursts: caches.likes_bursts,
            likes_rows: caches.likes_rows,
            unmapped_from: usize::MAX,
            threads_from: caches.l2,
        }
    }

    /// The settings for a target that has just been allocated. glibc reuses only blocks of under 32 MiB.
    pub(crate) fn for_new_memory(self) -> Self {
        Self { unmapped_from: 32 << 20, ..self }
    }

    /// The shortest run that a formula reads in place, which is two vectors. Staging shorter ones joins them into longer rows.
    pub(crate) fn direct_read(&self) -> usize {
        LINE.max(2 * LANE * self.isa.lanes())
    }

    /// Whether so many `rows`, each `pitch` bytes after the last, would on huge pages share the sets of the
    /// second-level cache, and exceed its ways.
    pub(crate) fn exceeds_ways(&self, rows: usize, pitch: usize) -> bool {
        let (cache, ways) = (2 * self.block_bytes, 16);
        let period = (1 << pitch.trailing_zeros().min(24)).min(cache / ways);
        rows.saturating_mul(period) > cache
    }

    /// Whether they are therefore better not fetched ahead.
    pub(crate) fn collide(&self, rows: usize, pitch: usize) -> bool {
        self.follows_runs && self.exceeds_ways(rows, pitch)
    }

    /// Whether they would crowd even the last level, on a processor where that was measured.
    pub(crate) fn crowd_last_level(&self, rows: usize, pitch: usize) -> bool {
        self.likes_rows
            && rows.saturating_mul(1 << pitch.trailing_zeros().min(24)) >= 32 * self.block_bytes
    }

    /// Whether so many `bytes` may be better swept than tiled, even if they stay in the last level of cache.
    pub(crate) fn sweeps_cached(&self, bytes: usize) -> bool {
        self.likes_bursts && bytes >= 2 * self.block_bytes
    }

    /// Uses `isa`.
    ///
    /// # Panics
    ///
    /// If it is not one of [`Isa::available`].
    #[track_caller]
    pub fn isa(self, isa: Isa) -> Self {
        let Some(isa) = isa.supported() else { panic!("this processor does not have {isa:?}") };
        Self { isa, ..self }
    }

    /// Lowers the size of a tile to `bytes`, and sends even the smallest boxes through the kernels.
    pub fn tile_bytes(self, bytes: usize) -> Self {
        let tile_bytes = bytes.min(MAX_TILE_BYTES);
        let is_odd = tile_bytes.max(1).ilog2() % 2 == 1;
        let likes_rows = is_odd && (2 * PAGE..MAX_TILE_BYTES).contains(&tile_bytes);
        Self {
            tile_bytes,
            staged_bytes: tile_bytes,
            block_bytes: 8 * tile_bytes,
            small: 0,
            prefetch_from: bytes,
            // So that tests reach all ways of fetching, all kinds of strip and both places to work, on any processor.
            reserves: !is_odd,
            likes_bursts: is_odd,
            likes_rows,
            runs_ahead: is_odd && !likes_rows,
            cut_rows_from: if is_odd { 0 } else { usize::MAX },
            follows_runs: tile_bytes < MAX_TILE_BYTES,
            ..self
        }
    }

    /// Streams destinations of at least `bytes` past the cache.
    pub fn stream_from(self, bytes: usize) -> Self {
        Self {
            stream_from: bytes,
            stream_arithmetic_from: [bytes.saturating_mul(4); 2],
            weaves_below: bytes / 2,
            streams_slowly: false,
            ..self
        }
    }

    /// Lets the parallel forms use threads for destinations of at least `bytes`.
    pub fn threads_from(self, bytes: usize) -> Self {
        Self { threads_from: bytes, ..self }
    }

    /// Applies these settings to every assignment that `work` starts on this thread, and reports
    /// the paths that they took.
    #[cfg(feature = "std")]
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> (R, Report) {
        struct Restore(Option<Tuning>, Option<Report>);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPE.set(self.0);
                REPORT.set(self.1);
            }
        }
        let _outer = Restore(SCOPE.replace(Some(self)), REPORT.replace(Some(Report::default())));
        let result = work();
        (result, REPORT.get().unwrap_or_default())
    }

    #[inline]
    pub(crate) fn current() -> Self {
        #[cfg(feature = "std")]
        if REPORT.get().is_some() {
            return SCOPE.get().expect("a scope has settings");
        }
        Self::default()
    }
}

#[cfg(feature = "std")]
std::thread_local! {
    static SCOPE: Cell<Option<Tuning>> = const { Cell::new(None) };
    /// Apart from the settings, so that finding no scope copies none.
    static REPORT: Cell<Option<Report>> = const { Cell::new(None) };
}

impl Isa {
    /// The instruction set that an assignment on this thread would use now.
    pub fn active() -> Self {
        Tuning::current().isa.isa()
    }
}

macro_rules! paths {
    ($($(#[$doc:meta])* $Path:ident,)*) => {
        /// Something that the engine can do on the way to a result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Path {
            $($(#[$doc])* $Path,)*
        }

        impl fmt::Debug for Report {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_set().entries([$(Path::$Path),*].iter().filter(|&&path| self.took(path))).finish()
            }
        }
    };
}

paths! {
    /// Everything was contiguous, and ran as one row or one memcpy.
    Contiguous,
    /// The work was cut into more than one tile.
    Tiled,
    /// Register transposes moved elements.
    Transposed,
    /// Byte shuffles moved elements along short axes.
    Shuffled,
    /// Elements were fetched in runs, through a reshape that strides cannot express.
    Gathered,
    /// A node was evaluated one element at a time.
    Evaluated,
    /// The destination was written past the cache.
    Streamed,
    /// A transposition followed a few source rows from end to end, and wrote a few lines of each target row.
    Swept,
    /// A tile was computed in an input's order, and its result transposed past the cache.
    Turned,
    /// The work was shared between threads.
    Threaded,
}

/// The set of paths that some assignments took.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Report(pub(crate) u32);

impl Report {
    /// Whether any of the assignments took `path`.
    pub fn took(self, path: Path) -> bool {
        self.0 >> path as u32 & 1 == 1
    }

    #[inline]
    pub(crate) fn add(&mut self, path: Path) {
        self.0 |= 1 << path as u32;
    }

    /// Adds these paths to the enclosing scope's report.
    #[inline]
    pub(crate) fn publish(self) {
        #[cfg(feature = "std")]
        if let Some(report) = REPORT.get() {
            REPORT.set(Some(Self(report.0 | self.0)));
        }
    }
}
