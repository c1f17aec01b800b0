//! Byte shuffles, for axes too short to transpose: interleaving, de-interleaving, reversing,
//! repeating, and mixes of tiny axes.
//!
//! A group is the smallest box that is made of whole lanes on both sides, such as 16 RGB pixels.
//! Each of its output lanes is an OR of shuffled input lanes, with indices worked out at run time.

use arrayvec::ArrayVec;

use self::Side::{Apart, Packed, Rows};
use super::{
    nest::{Call, Loop, Nest},
    registers::{load, regrouped},
};
use crate::simd::{LANE, LINE, MAX_LANES, Supported, Task, Vector, prefetch_near};

/// The most lanes in a group, on either side.
pub const MAX_GROUP: usize = 16;

/// The shuffle index that gives a zero.
pub const BLANK: u8 = 0x80;

/// How one group is rearranged, and the loop that steps from group to group.
pub struct Pattern {
    inputs: ArrayVec<isize, MAX_GROUP>,
    outputs: ArrayVec<isize, MAX_GROUP>,
    /// Shuffle indices for each output and input.
    indices: ArrayVec<[u8; LANE], { MAX_GROUP * MAX_GROUP }>,
    along: Loop,
}

impl Default for Pattern {
    fn default() -> Self {
        Self {
            inputs: ArrayVec::new(),
            outputs: ArrayVec::new(),
            indices: ArrayVec::new(),
            along: Loop::ONCE,
        }
    }
}

impl Pattern {
    /// Takes a group of at most so many `lanes` from `nest`, or leaves it alone if it has none.
    pub fn plan(nest: &mut Nest, lanes: usize) -> bool {
        let size = |nest: &Nest| {
            nest.loops.iter().fold(nest.run, |bytes, each| bytes.saturating_mul(each.piece))
        };
        let grouped = nest.run <= LANE / 2
            && fill_lanes(nest, |each| each.to)
            && fill_lanes(nest, |each| each.from.abs());
        let bytes = size(nest);
        // Widening the group for the source must have left it whole lanes in the target.
        let grouped = grouped && fill_lanes(nest, |each| each.to) && size(nest) == bytes;
        if !grouped || bytes > lanes * LANE {
            nest.release();
            return false;
        }
        true
    }

    /// Traces that group, and takes one more loop.
    pub fn set(&mut self, nest: &mut Nest) {
        self.trace(nest);
        // The lanes of a vector take neighbouring groups, along the innermost loop that repays starting.
        let enough = if self.outputs.len() > 1 { 2 * MAX_LANES } else { 4 * MAX_LANES };
        let longest =
            (0..nest.loops.len()).rev().max_by_key(|&i| nest.loops[i].count().min(enough));
        self.along = longest.map_or(Loop::ONCE, |i| nest.loops.remove(i));
    }

    /// The bytes from its first input lane to its last.
    pub fn reach(&self) -> isize {
        self.inputs[self.inputs.len() - 1] - self.inputs[0]
    }

    /// Follows each byte of a group from the source to the target.
    fn trace(&mut self, nest: &Nest) {
        // The offsets of the group's bytes in the source, in the target's order.
        let mut bytes = const { ArrayVec::<isize, { MAX_GROUP * LANE }>::new_const() };
        bytes.extend(0..nest.run as isize);
        for each in &nest.loops {
            let len = bytes.len();
            for i in len..len * each.piece {
                bytes.push(bytes[i - len] + each.from);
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
        for (start, lane) in (0..).step_by(LANE).zip(bytes.chunks_exact(LANE)) {
            let (mut target, mut rest) = ((start % nest.run) as isize, start / nest.run);
            for each in nest.loops.iter().filter(|each| each.piece > 1) {
                (target, rest) =
                    (target + (rest % each.piece) as isize * each.to, rest / each.piece);
            }
            self.outputs.push(target);
            let first = self.indices.len();
            self.indices.extend(self.inputs.iter().map(|_| [BLANK; LANE]));

            for (i, &from) in lane.iter().enumerate() {
                let holds = |&start: &isize| ((from - start) as usize) < LANE;
                let input =
                    self.inputs.iter().position(holds).expect("the input lanes cover the group");
                self.indices[first + input][i] = (from - self.inputs[input]) as u8;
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
        // Where windows overlap, the next loop carries on from a part of this one.
        let steps = nest.loops.iter().map(&stride).filter(|step| step % run as isize == 0);
        let overlap = steps.map(|step| step / run as isize).filter(|&count| count > 1).min();
        let each = &mut nest.loops[i];
        let whole = overlap.map_or(each.extent, |count| each.extent.min(count as usize));
        let needed = LANE >> run.trailing_zeros();
        let short = whole <= LANE && !whole.is_multiple_of(needed);
        each.piece = each.piece.max(if short { whole } else { needed });
        run *= each.piece;
    }
    true
}

/// Runs the pattern's loop at each offset of the call. `locate` gives the address of an input lane from its
/// offset, and stands for the call's source.
///
/// # Safety
///
/// The groups must be valid on both sides, without padding, and the sides must not overlap.
#[inline]
pub unsafe fn shuffle(
    isa: Supported,
    call: Call<'_>,
    pattern: &Pattern,
    locate: impl Fn(isize) -> *const u8,
) {
    let inputs: ArrayVec<_, MAX_GROUP> = pattern.inputs.iter().map(|&it| locate(it)).collect();
    // SAFETY: the caller's contract.
    unsafe { shuffle_from(isa, call, pattern, &inputs) }
}

#[inline(never)]
unsafe fn shuffle_from(isa: Supported, call: Call<'_>, pattern: &Pattern, inputs: &[*const u8]) {
    macro_rules! by_inputs {
        ($($inputs:literal)*) => {
            match (pattern.inputs.len(), pattern.outputs.len()) {
                (1, 1) => isa.run(Shuffle::<1, 1> { call, pattern, inputs }),
                (1, 2) => isa.run(Shuffle::<1, 2> { call, pattern, inputs }),
                (1, 3) => isa.run(Shuffle::<1, 3> { call, pattern, inputs }),
                (1, 4) => isa.run(Shuffle::<1, 4> { call, pattern, inputs }),
                (2, 2) => isa.run(Shuffle::<2, 2> { call, pattern, inputs }),
                (3, 3) => isa.run(Shuffle::<3, 3> { call, pattern, inputs }),
                (4, 4) => isa.run(Shuffle::<4, 4> { call, pattern, inputs }),
                $(($inputs, _) => isa.run(Shuffle::<$inputs, 0> { call, pattern, inputs }),)*
                _ => unreachable!("a group has 1 to 16 lanes"),
            }
        };
    }
    // SAFETY: the caller's contract, with the pattern's own sizes.
    unsafe { by_inputs!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16) }
}

/// [`shuffle`] for a pattern of `INPUTS` lanes. If `OUTPUTS` is not 0, it is the number of outputs,
/// and the indices stay in registers.
struct Shuffle<'a, const INPUTS: usize, const OUTPUTS: usize> {
    call: Call<'a>,
    pattern: &'a Pattern,
    inputs: &'a [*const u8],
}

impl<const INPUTS: usize, const OUTPUTS: usize> Task for Shuffle<'_, INPUTS, OUTPUTS> {
    const NEEDS_VECTORS: bool = true;

    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        let Self { call: Call { to, offsets, ahead, .. }, pattern, inputs } = self;
        let along = pattern.along;
        let (count, whole) = (along.count(), along.extent / along.piece / V::LANES * V::LANES);
        let step = (along.from * along.piece as isize, along.to * along.piece as isize);
        let sides = (Side::of(&pattern.inputs, step.0), Side::of(&pattern.outputs, step.1));
        // SAFETY: the type's contract. `offsets` never goes past the last group, and neither do the
        // `whole` groups that are stepped through without it.
        unsafe {
            let group = Group::<V, INPUTS, OUTPUTS>::new(pattern, inputs, ahead.follows_runs);
            for offset in offsets {
                let (from, to) = (offset.0, to.offset(offset.1));
                let mut g = 0;
                while g < whole {
                    let end = if ahead.is_busy() { (g + 16).min(whole) } else { whole };
                    ahead.advance((end - g) * pattern.outputs.len() * LANE);
                    let first = (from + g as isize * step.0, to.offset(g as isize * step.1));
                    // Interleaving and its reverse get loops with no branches.
                    match sides {
                        (Rows, Packed) if OUTPUTS > 1 => {
                            group.run_many(first, step, end - g, (Rows, Packed))
                        }
                        (Packed, Rows) if OUTPUTS > 1 => {
                            group.run_many(first, step, end - g, (Packed, Rows))
                        }
                        (read, written) => {
                            let plain = |side| if side == Rows { Rows } else { Apart };
                            group.run_many(first, step, end - g, (plain(read), plain(written)))
                        }
                    }
                    g = end;
                }
                if g < count {
                    let (mut sources, mut targets) = ([from; MAX_LANES], [to; MAX_LANES]);
                    for lane in 0..V::LANES {
                        let at = along.offsets(g + lane);
                        (sources[lane], targets[lane]) = (from + at.0, to.offset(at.1));
                    }
                    group.run(sources, targets, (Apart, Apart));
                }
            }
        }
    }
}

/// How the lanes of neighbouring groups lie.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    /// Each follows the same lane of the group before, as in planes.
    Rows,
    /// Each group is one run, and follows the one before, as in pixels.
    Packed,
    Apart,
}

impl Side {
    fn of(lanes: &[isize], step: isize) -> Self {
        let in_turn = (0..).step_by(LANE).take(lanes.len() + 1);
        match step == LANE as isize {
            true => Rows,
            false if in_turn.eq(lanes.iter().copied().chain([step])) => Packed,
            false => Apart,
        }
    }
}

/// An address for each lane of a vector.
type Places = [*mut u8; MAX_LANES];

#[inline(always)]
fn spread(first: isize, step: isize) -> [isize; MAX_LANES] {
    let (second, double) = (first.wrapping_add(step), step.wrapping_mul(2));
    [first, second, first.wrapping_add(double), second.wrapping_add(double)]
}

#[inline(always)]
fn placed(first: *mut u8, [a, b, c, d]: [isize; MAX_LANES]) -> Places {
    [
        first.wrapping_offset(a),
        first.wrapping_offset(b),
        first.wrapping_offset(c),
        first.wrapping_offset(d),
    ]
}

#[inline(always)]
fn shifted([a, b, c, d]: Places, by: isize) -> Places {
    [a.wrapping_offset(by), b.wrapping_offset(by), c.wrapping_offset(by), d.wrapping_offset(by)]
}

/// A pattern, copied to where stores cannot alias it, so that a small one stays in registers.
struct Group<'a, V, const INPUTS: usize, const OUTPUTS: usize> {
    pattern: &'a Pattern,
    inputs: [*const u8; INPUTS],
    outputs: [isize; OUTPUTS],
    indices: [[V; INPUTS]; OUTPUTS],
    /// It asks for the lines that it will store to.
    asks: bool,
}

impl<'a, V: Vector, const INPUTS: usize, const OUTPUTS: usize> Group<'a, V, INPUTS, OUTPUTS> {
    #[inline(always)]
    unsafe fn new(pattern: &'a Pattern, inputs: &[*const u8], asks: bool) -> Self {
        // SAFETY: each entry of `indices` is a lane, and the caller has checked the instruction set.
        unsafe {
            let mut indices = [[V::load_repeated(pattern.indices[0].as_ptr()); INPUTS]; OUTPUTS];
            for i in 0..INPUTS * OUTPUTS {
                indices[i / INPUTS][i % INPUTS] = V::load_repeated(pattern.indices[i].as_ptr());
            }
            let (inputs, outputs) =
                (core::array::from_fn(|i| inputs[i]), core::array::from_fn(|i| pattern.outputs[i]));
            Self { pattern, inputs, outputs, indices, asks }
        }
    }

    /// Rearranges `count` groups a `step` apart, which fill whole vectors.
    #[inline(always)]
    unsafe fn run_many(
        &self,
        (from, to): (isize, *mut u8),
        step: (isize, isize),
        count: usize,
        sides: (Side, Side),
    ) {
        let (mut sources, mut targets) = (spread(from, step.0), placed(to, spread(0, step.1)));
        for _ in 0..count / V::LANES {
            // SAFETY: some of the caller's groups.
            unsafe { self.run(sources, targets, sides) };
            sources =
                spread(sources[0].wrapping_add(step.0.wrapping_mul(V::LANES as isize)), step.0);
            targets = shifted(targets, step.1.wrapping_mul(V::LANES as isize));
        }
    }

    /// Rearranges one group in each lane.
    #[inline(always)]
    unsafe fn run(&self, from: [isize; MAX_LANES], to: Places, (read, written): (Side, Side)) {
        let outputs = if OUTPUTS > 0 { &self.outputs[..] } else { &self.pattern.outputs[..] };
        // SAFETY: the caller passes valid groups, and there are indices for each output and input.
        unsafe {
            let mut vectors = [V::load_repeated(self.inputs[0].offset(from[0])); INPUTS];
            if OUTPUTS > 0 && read == Packed {
                for input in 0..INPUTS {
                    vectors[input] = V::load(self.inputs[0].offset(from[0]).add(input * V::BYTES));
                }
                vectors = regrouped::<V, INPUTS, false>(vectors);
            } else {
                for input in 0..INPUTS {
                    let first = self.inputs[input];
                    vectors[input] = if read == Rows {
                        V::load(first.offset(from[0]))
                    } else {
                        load(first, from)
                    };
                }
            }
            if OUTPUTS > 0 && written == Packed {
                let mut results = [vectors[0]; OUTPUTS];
                for output in 0..OUTPUTS {
                    results[output] = self.output(&vectors, output);
                }
                results = regrouped::<V, OUTPUTS, true>(results);
                for output in 0..OUTPUTS {
                    let to = to[0].add(output * V::BYTES);
                    self.ask(to);
                    results[output].store(to);
                }
                return;
            }
            for output in 0..outputs.len() {
                let (result, lanes) = (self.output(&vectors, output), shifted(to, outputs[output]));
                self.ask(lanes[output % V::LANES]);
                if written == Rows { result.store(lanes[0]) } else { result.store_lanes(lanes) }
            }
        }
    }

    /// Stores wait for their lines one after another. A request with each covers what comes next.
    #[inline(always)]
    fn ask(&self, to: *mut u8) {
        if self.asks {
            prefetch_near(to.wrapping_add(8 * LINE));
        }
    }

    #[inline(always)]
    unsafe fn output(&self, vectors: &[V; INPUTS], output: usize) -> V {
        // SAFETY: the caller passes one of the pattern's outputs.
        unsafe {
            let mut result = vectors[0].shuffle(self.indices(output, 0));
            for input in 1..INPUTS {
                result = result.or(vectors[input].shuffle(self.indices(output, input)));
            }
            result
        }
    }

    #[inline(always)]
    unsafe fn indices(&self, output: usize, input: usize) -> V {
        if OUTPUTS > 0 {
            return self.indices[output][input];
        }
        // SAFETY: the caller passes one of the pattern's outputs and inputs.
        unsafe {
            V::load_repeated(self.pattern.indices.as_ptr().add(output * INPUTS + input).cast())
        }
    }
}
