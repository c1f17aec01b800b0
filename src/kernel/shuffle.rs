//! Byte shuffles, for axes too short to transpose: interleaving, de-interleaving, reversing,
//! repeating, and mixes of tiny axes.
//!
//! A group is the smallest box that is made of whole lanes on both sides, such as 16 RGB pixels.
//! Each of its output lanes is an OR of shuffled input lanes, with indices worked out at run time.

use arrayvec::ArrayVec;

use super::nest::{Call, Loop, Nest};
use crate::simd::{LANE, MAX_LANES, Task, Vector};

/// The most lanes in a group, on either side.
const MAX_GROUP: usize = 16;

/// The shuffle index that gives a zero.
const BLANK: u8 = 0x80;

/// How one group is rearranged, and the loop that steps from group to group.
pub struct Pattern {
    inputs: ArrayVec<isize, MAX_GROUP>,
    outputs: ArrayVec<isize, MAX_GROUP>,
    /// Shuffle indices for each output and input.
    indices: ArrayVec<[u8; LANE], { MAX_GROUP * MAX_GROUP }>,
    /// For each output, a bit for each input that it draws on.
    uses: [u16; MAX_GROUP],
    along: Loop,
}

impl Default for Pattern {
    fn default() -> Self {
        Self {
            inputs: ArrayVec::new(),
            outputs: ArrayVec::new(),
            indices: ArrayVec::new(),
            uses: [0; MAX_GROUP],
            along: Loop::ONCE,
        }
    }
}

impl Pattern {
    /// Takes a group and one loop from `nest`, or leaves it alone if it has no small group.
    pub fn plan(&mut self, nest: &mut Nest) -> bool {
        let grouped = nest.run < LANE / 2 + 1
            && fill_lanes(nest, |each| each.to)
            && fill_lanes(nest, |each| each.from.abs());
        let bytes =
            nest.loops.iter().fold(nest.run, |bytes, each| bytes.saturating_mul(each.piece));
        if !grouped || bytes > MAX_GROUP * LANE {
            nest.loops.iter_mut().for_each(|each| each.piece = 1);
            return false;
        }
        self.trace(nest);
        // The lanes of a vector take neighbouring groups, which needs the longest loop.
        let longest = (0..nest.loops.len()).rev().max_by_key(|&i| nest.loops[i].count().min(16));
        self.along = longest.map_or(Loop::ONCE, |i| nest.loops.remove(i));
        true
    }

    /// Follows each byte of a group from the source to the target.
    fn trace(&mut self, nest: &Nest) {
        // Offsets of the group's bytes in both places, in the target's order.
        let mut bytes: ArrayVec<(isize, isize), { MAX_GROUP * LANE }> =
            (0..nest.run as isize).map(|i| (i, i)).collect();
        for each in &nest.loops {
            let len = bytes.len();
            for i in len..len * each.piece {
                bytes.push((bytes[i - len].0 + each.from, bytes[i - len].1 + each.to));
            }
        }
        // The source's lanes: its contiguous loops cut every 16 bytes, at each index of the others.
        let mut loops: ArrayVec<Loop, 8> =
            nest.loops.iter().copied().filter(|each| each.piece > 1 && each.from != 0).collect();
        let mut run = nest.run;
        let lowest =
            loops.iter().map(|each| (each.from * (each.piece - 1) as isize).min(0)).sum::<isize>();
        while let Some(i) = loops.iter().position(|each| each.from.unsigned_abs() == run) {
            run *= loops.remove(i).piece;
        }
        self.inputs.clear();
        self.inputs.extend((0..run).step_by(LANE).map(|start| lowest + start as isize));
        for each in loops {
            let len = self.inputs.len();
            for i in len..len * each.piece {
                self.inputs.push(self.inputs[i - len] + each.from.abs());
            }
        }

        self.outputs.clear();
        self.indices.clear();
        for (output, lane) in bytes.chunks_exact(LANE).enumerate() {
            self.outputs.push(lane[0].1);
            let first = self.indices.len();
            self.indices.extend(self.inputs.iter().map(|_| [BLANK; LANE]));
            self.uses[output] = 0;
            for (i, &(from, _)) in lane.iter().enumerate() {
                let holds = |&start: &isize| ((from - start) as usize) < LANE;
                let input =
                    self.inputs.iter().position(holds).expect("the input lanes cover the group");
                self.indices[first + input][i] = (from - self.inputs[input]) as u8;
                self.uses[output] |= 1 << input;
            }
        }
    }
}

/// Widens the group until its contiguous run on one side is a whole number of lanes.
fn fill_lanes(nest: &mut Nest, stride: impl Fn(&Loop) -> isize) -> bool {
    let mut run = nest.run;
    let mut used = 0u64;
    while !run.is_multiple_of(LANE) {
        let next = (0..nest.loops.len())
            .find(|&i| used >> i & 1 == 0 && stride(&nest.loops[i]) == run as isize);
        let Some(i) = next else { return false };
        used |= 1 << i;
        let each = &mut nest.loops[i];
        let needed = LANE >> run.trailing_zeros();
        let short = each.extent <= LANE && !each.extent.is_multiple_of(needed);
        each.piece = each.piece.max(if short { each.extent } else { needed });
        run *= each.piece;
    }
    true
}

/// Runs the pattern's loop at each offset of the call. The groups must be valid on both sides,
/// without padding, and the sides must not overlap.
pub struct Shuffle<'a> {
    pub call: Call<'a>,
    pub pattern: &'a Pattern,
}

impl Task for Shuffle<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        // SAFETY: the type's contract, with the pattern's own sizes.
        unsafe {
            match (self.pattern.inputs.len(), self.pattern.outputs.len()) {
                (1, 1) => self.groups::<V, 1>(),
                (2, 2) => self.groups::<V, 2>(),
                (3, 3) => self.groups::<V, 3>(),
                (4, 4) => self.groups::<V, 4>(),
                _ => self.groups::<V, MAX_GROUP>(),
            }
        }
    }
}

impl Shuffle<'_> {
    /// Groups of exactly `M` lanes stay in registers. With `MAX_GROUP`, the sizes are read at run time.
    #[inline(always)]
    unsafe fn groups<V: Vector, const M: usize>(self) {
        let Self { call: Call { from, to, offsets, ahead }, pattern } = self;
        let along = pattern.along;
        let (count, whole) = (along.count(), along.extent / along.piece / V::LANES * V::LANES);
        let step = (along.from * along.piece as isize, along.to * along.piece as isize);
        // SAFETY: the type's contract. `offsets` never goes past the last group, and neither do the
        // `whole` groups that are stepped through without it.
        unsafe {
            let group = Group::<V, M>::new(pattern);
            for offset in offsets {
                let (from, to) = (from.offset(offset.0), to.offset(offset.1));
                let mut g = 0;
                while g < whole {
                    let end = (g + 4 * V::LANES).min(whole);
                    ahead.advance((end - g) * pattern.outputs.len() * LANE);
                    while g < end {
                        let lanes = [0, 1, 2, 3].map(|lane| (g + lane) as isize);
                        let sources = lanes.map(|g| from.wrapping_offset(g.wrapping_mul(step.0)));
                        let targets = lanes.map(|g| to.wrapping_offset(g.wrapping_mul(step.1)));
                        group.run(
                            sources,
                            targets,
                            step.0 == LANE as isize,
                            step.1 == LANE as isize,
                        );
                        g += V::LANES;
                    }
                }
                if g < count {
                    let lanes = [0, 1, 2, 3].map(|lane| along.offsets(g + lane));
                    group.run(
                        lanes.map(|at| from.wrapping_offset(at.0)),
                        lanes.map(|at| to.wrapping_offset(at.1)),
                        false,
                        false,
                    );
                }
            }
        }
    }
}

/// A pattern, copied to where stores cannot alias it, so that a small one stays in registers.
struct Group<'a, V, const M: usize> {
    pattern: &'a Pattern,
    inputs: [isize; M],
    outputs: [isize; M],
    indices: [[V; 4]; 4],
}

impl<'a, V: Vector, const M: usize> Group<'a, V, M> {
    #[inline(always)]
    unsafe fn new(pattern: &'a Pattern) -> Self {
        // SAFETY: each entry of `indices` is a lane, and the caller has checked the instruction set.
        unsafe {
            let mut indices = [[V::load_repeated(pattern.indices[0].as_ptr()); 4]; 4];
            if M < MAX_GROUP {
                for i in 0..M * M {
                    indices[i / M][i % M] = V::load_repeated(pattern.indices[i].as_ptr());
                }
            }
            let padded =
                |offsets: &[isize]| core::array::from_fn(|i| offsets.get(i).copied().unwrap_or(0));
            Self {
                pattern,
                inputs: padded(&pattern.inputs),
                outputs: padded(&pattern.outputs),
                indices,
            }
        }
    }

    /// Rearranges one group in each lane. On a dense side, the groups' lanes are neighbours.
    #[inline(always)]
    unsafe fn run(
        &self,
        from: [*const u8; MAX_LANES],
        to: [*mut u8; MAX_LANES],
        dense_from: bool,
        dense_to: bool,
    ) {
        let pattern = self.pattern;
        let (inputs, outputs) =
            if M < MAX_GROUP { (M, M) } else { (pattern.inputs.len(), pattern.outputs.len()) };
        let mut vectors = [core::mem::MaybeUninit::<V>::uninit(); M];
        // SAFETY: the caller passes valid groups. `uses` has at least one bit for each output, and
        // bits only for the inputs loaded here, each with its entry in `indices`.
        unsafe {
            for input in 0..inputs.min(M) {
                let offset = self.inputs[input];
                let lanes = [
                    from[0].wrapping_offset(offset),
                    from[1].wrapping_offset(offset),
                    from[2].wrapping_offset(offset),
                    from[3].wrapping_offset(offset),
                ];
                vectors[input].write(if dense_from {
                    V::load(lanes[0])
                } else {
                    V::load_lanes(lanes)
                });
            }
            for output in 0..outputs.min(M) {
                let mut result;
                if M < MAX_GROUP {
                    result = vectors[0].assume_init().shuffle(self.indices[output][0]);
                    for input in 1..M {
                        result = result
                            .or(vectors[input].assume_init().shuffle(self.indices[output][input]));
                    }
                } else {
                    let indices = pattern.indices.as_ptr().add(output * inputs);
                    let mut uses = pattern.uses[output];
                    result = V::load_repeated([0; LANE].as_ptr());
                    while uses != 0 {
                        let input = uses.trailing_zeros() as usize;
                        let indices = V::load_repeated(indices.add(input).cast());
                        result =
                            result.or(vectors.get_unchecked(input).assume_init().shuffle(indices));
                        uses &= uses - 1;
                    }
                }
                let offset = self.outputs[output];
                let lanes = [
                    to[0].wrapping_offset(offset),
                    to[1].wrapping_offset(offset),
                    to[2].wrapping_offset(offset),
                    to[3].wrapping_offset(offset),
                ];
                if dense_to { result.store(lanes[0]) } else { result.store_lanes(lanes) }
            }
        }
    }
}
