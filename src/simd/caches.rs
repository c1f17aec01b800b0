//! Cache sizes, and the instructions that steer caches.

/// Bytes in a cache line. Where lines are longer, this only costs some redundant prefetches.
pub const LINE: usize = 64;

/// Bytes in the smallest page, which is also as far as a hardware prefetcher looks.
pub const PAGE: usize = 4096;

/// Data cache sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Caches {
    pub l1: usize,
    pub l2: usize,
    pub last: usize,
    /// The last level is spread over a mesh of cores, and is hardly nearer than memory.
    pub last_is_far: bool,
    /// One core writes long runs faster through the cache than past it.
    pub streams_slowly: bool,
    /// Its own prefetcher follows some sixty runs at once, and is fast only with several. Requests for
    /// more than that, long before the reads, only mislead it.
    pub follows_runs: bool,
    /// AMD's keep memory busy only with several lines of a row at a time, and with reads among the stores.
    pub likes_bursts: bool,
    /// Those before Zen 4 stream at half speed to rows that share a cache set, if those take turns. They stream
    /// from a buffer no faster than they store.
    pub likes_rows: bool,
    /// It runs so far ahead of long runs, read or written, that requests and streaming only hold it up.
    pub runs_ahead: bool,
}

impl Caches {
    /// For processors that do not say.
    pub const TYPICAL: Self = Self {
        l1: 32 << 10,
        l2: 1 << 20,
        last: 16 << 20,
        last_is_far: false,
        streams_slowly: false,
        follows_runs: false,
        likes_bursts: false,
        likes_rows: false,
        runs_ahead: false,
    };

    /// Asks the processor. This is slow in a virtual machine, so keep the answer.
    #[cfg(feature = "std")]
    pub fn detect() -> Self {
        #[cfg(all(target_arch = "x86_64", not(target_env = "sgx")))]
        if let cpu = raw_cpuid::CpuId::new()
            && let Some(caches) = cpu.get_cache_parameters()
        {
            let mut sizes = [0; 8];
            for cache in
                caches.take(8).filter(|it| it.cache_type() != raw_cpuid::CacheType::Instruction)
            {
                let lines = cache.associativity() * cache.physical_line_partitions() * cache.sets();
                sizes[usize::from(cache.level())] = lines * cache.coherency_line_size();
            }
            if let [_, l1 @ (1..), l2 @ (1..), l3, ..] = sizes {
                let is_from = |name| cpu.get_vendor_info().is_some_and(|it| it.as_str() == name);
                let has_avx512 = cpu.get_extended_feature_info().is_some_and(|it| it.has_avx512f());
                // Those are Intel's servers. Its desktop parts lack AVX-512, or have less cache.
                let last_is_far = l3 > 24 << 20 && is_from("GenuineIntel") && has_avx512;
                // The first of them, from Skylake to Cooper Lake, are those with the smaller first level.
                let streams_slowly = last_is_far && l1 <= 32 << 10;
                // Those from Sapphire Rapids on have the largest second level.
                let (last, follows_runs) = (l3.max(l2), last_is_far && l2 >= 2 << 20);
                let likes_bursts = is_from("AuthenticAMD");
                // Those are from Zen 4 on.
                let runs_ahead = likes_bursts && has_avx512;
                return Self {
                    l1,
                    l2,
                    last,
                    last_is_far,
                    streams_slowly,
                    follows_runs,
                    likes_bursts,
                    likes_rows: likes_bursts && !runs_ahead,
                    runs_ahead,
                };
            }
        }
        Self::TYPICAL
    }
}

/// Whether lines at these byte offsets would push each other out of the first-level cache, as
/// happens when strides are multiples of a large power of two.
///
/// Such caches have a set for each line of a 4 KiB page, and 8 or more ways, some of which other
/// data needs.
pub fn crowded(offsets: impl Iterator<Item = isize>) -> bool {
    overfill(offsets, 6)
}

/// Whether more than so many `ways` of those lines share a set.
pub fn overfill(offsets: impl Iterator<Item = isize>, ways: usize) -> bool {
    const SETS: usize = PAGE / LINE;
    let mut counts = [0u16; SETS];
    offsets.map(|offset| offset as usize / LINE % SETS).any(|set| {
        counts[set] += 1;
        usize::from(counts[set]) > ways
    })
}

/// Asks for a line to be brought into the second-level cache. Any address is allowed.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: the target has SSE, and a prefetch never faults.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no state that a program can see.
    unsafe {
        core::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// [`prefetch`] into the first-level cache, for a line that is about to be read.
#[inline(always)]
pub fn prefetch_near(address: *const u8) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: as in `prefetch`.
    unsafe {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    prefetch(address);
}

/// Orders this thread's streaming stores before whatever it does next.
#[inline]
pub fn store_fence() {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: the target has SSE.
    unsafe {
        core::arch::x86_64::_mm_sfence();
    }
}
