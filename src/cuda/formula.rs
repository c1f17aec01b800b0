//! From a graph to C++: one line of arithmetic, and a source for each of its inputs.
//!
//! A source is a buffer, or a function from a position to an element. The function goes through
//! layouts that reshapes have set aside, borders and seams, and the arithmetic beneath those. It
//! takes its extents, addresses and scalars from a list of words, so its text has none.

use alloc::{format, string::String, vec::Vec};

use super::{buffer::Memory, leaf::memory_of};
use crate::{
    arena::Fits,
    error::error,
    graph::{Key, Kind, Node, Written, walk},
    layout::{Access, Layout, Level, Space},
    node::pieces::{Beyond, Pieces},
    simd::math::Form,
};

/// The worst that is known of a formula's integer divisors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Divisor {
    #[default]
    Safe,
    Unknown,
    Zero,
}

/// A part of a kernel's argument.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Plain(u64),
    /// The buffer with this number. The destination's is 0.
    Address(usize),
    /// A divisor of positions is three words. These two follow it, and depend on their width.
    Magic(usize),
    Shift(usize),
}

/// Where an input's elements come from.
#[derive(Default)]
pub(super) struct Source {
    pub words: Vec<Word>,
    /// The largest position or offset within a function, or 0 for a buffer.
    pub reach: usize,
}

impl Source {
    /// Adds words, and gives the C++ for a pointer to the first.
    fn push(&mut self, divisors: &[usize], numbers: &[usize]) -> String {
        let start = format!("w + {}", self.words.len());
        let divisor = |&n: &usize| [Word::Plain(n as u64), Word::Magic(n), Word::Shift(n)];
        self.words.extend(divisors.iter().flat_map(divisor));
        self.words.extend(numbers.iter().map(|&number| Word::Plain(number as isize as u64)));
        start
    }

    /// The statement that takes the position `i` through `layout`.
    fn through(&mut self, layout: &Layout) -> String {
        let forwards = layout.modes.iter().map(|m| (m.extent - 1) * m.stride.max(0) as usize);
        self.reach =
            self.reach.max(layout.count()).max(layout.offset as usize + forwards.sum::<usize>());
        let start = self.push(&[], &[layout.offset as usize]);
        layout.modes.iter().for_each(|mode| _ = self.push(&[mode.extent], &[mode.stride as usize]));
        format!("i = locate<{}>({start}, i); ", layout.modes.len())
    }
}

/// All that a kernel's source takes from an expression.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Text {
    /// Each function of elements, its number of arguments, and the type of the first.
    pub functions: Vec<(Form, usize, &'static str)>,
    /// The definitions of the sources' functions.
    pub definitions: String,
    /// The type of each input's source.
    pub sources: Vec<String>,
    pub formula: String,
}

#[derive(Default)]
pub(super) struct Formula<'g> {
    pub text: Text,
    /// The destination, then each input.
    pub accesses: Vec<Access>,
    pub sources: Vec<Source>,
    pub scalars: Vec<u64>,
    /// The inputs' buffers, from number 1 on.
    pub buffers: Vec<&'g dyn Memory>,
    pub divisor: Divisor,
}

/// An element type's name in a kernel.
pub(super) fn name(tag: &'static str) -> &'static str {
    tag.rsplit([':', ' ']).next().unwrap_or(tag)
}

fn scalar(node: &Node<'_>) -> Option<u128> {
    let Kind::Scalar { bytes: Key(bytes), .. } = node.kind else { return None };
    Some(bytes?.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)))
}

/// Spells an operand of arithmetic, given its type: a scalar with its bits, or else an input.
type Spell<'s, 'g> =
    &'s mut dyn FnMut(&mut Formula<'g>, &str, Result<u64, &'g Node<'g>>) -> Fits<String>;

impl<'g> Formula<'g> {
    /// The formula of `top`, for a destination with `layout` that is not empty.
    pub fn new(top: &'g Node<'g>, layout: Layout) -> Fits<Self> {
        let Written { accesses, levels, .. } = Written::of(top, layout)?.aligned();
        let mut all = Self { accesses, ..Self::default() };
        all.text.formula = all.arithmetic(top, &mut |all, element, operand| {
            let (k, mut source) = (all.sources.len() + 1, Source::default());
            let node = match operand {
                Ok(bits) => {
                    all.scalars.push(bits);
                    return Ok(format!("SCALAR({element}, {})", all.scalars.len() - 1));
                }
                Err(node) => node,
            };
            if node.kind == Kind::Old {
                all.accesses.insert(k, all.accesses[0].clone());
            }
            let space = all.accesses[k].space;
            let text = if !matches!(space, Space::Level(_))
                && let Some(address) = all.address(node)
            {
                source.words.push(address);
                format!("Memory<{element}>")
            } else {
                let function = all.function(node, (String::new(), space, &levels), &mut source)?;
                format!("Computed<{element}, {}, {function}>", source.words.len())
            };
            all.text.sources.push(text);
            all.sources.push(source);
            Ok(format!("INPUT({k})"))
        })?;
        Ok(all)
    }

    fn address(&mut self, node: &'g Node<'g>) -> Option<Word> {
        if node.kind == Kind::Old {
            return Some(Word::Address(0));
        }
        self.buffers.push(memory_of(node)?);
        Some(Word::Address(self.buffers.len()))
    }

    /// The expression for the functions from `top` down to its inputs, which come as in [`Written`].
    fn arithmetic(&mut self, top: &'g Node<'g>, spell: Spell<'_, 'g>) -> Fits<String> {
        let mut stack = Vec::new();
        let enters = |kind| {
            matches!(kind, Kind::Apply { .. } | Kind::Move(_) | Kind::Reshape | Kind::Cache(_))
        };
        walk(top, &|it| enters(it.node.kind), &mut |it, entered| {
            let (node, element) = (it.node, name(it.node.element.tag));
            match node.kind {
                _ if !entered => stack.push(match scalar(node) {
                    Some(bits) if element == "Complex<f64>" => {
                        let [re, im] =
                            [0, 64].map(|at| spell(self, "f64", Ok((bits >> at) as u64)));
                        format!("whole<{element}>({}, {})", re?, im?)
                    }
                    bits => spell(self, element, bits.map(|bits| bits as u64).ok_or(node))?,
                }),
                // The first two of three operands just stay on the stack.
                Kind::Apply { function, key, .. } if element != "pair" => {
                    let (function, first) = (function.0.0, name(node.operands[0].element.tag));
                    let mut count = node.operands.len() + usize::from(first == "pair");
                    if let (true, Key(Some((_, parameter)))) = (function.has_size, key) {
                        stack.push(spell(self, "u64", Ok(parameter as u64))?);
                        count += 1;
                    }
                    if function.divides && !element.contains('f') {
                        let known = |bits| if bits == 0 { Divisor::Zero } else { Divisor::Safe };
                        let divisor = scalar(node.operands[1]).map_or(Divisor::Unknown, known);
                        self.divisor = self.divisor.max(divisor);
                    }
                    let (all, entry) = (&mut self.text.functions, (function.device, count, first));
                    let number = all.iter().position(|known| *known == entry).unwrap_or(all.len());
                    all.extend((number == all.len()).then_some(entry));
                    let operands = stack.split_off(stack.len() - count).join(", ");
                    stack.push(format!("as<{element}>(f{number}<{element}>(by_zero, {operands}))"));
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(stack.concat())
    }

    /// Defines and names a function that goes on from `body` through the levels of `space`, to an
    /// element of `node`.
    fn function(
        &mut self,
        node: &'g Node<'g>,
        (mut body, mut space, levels): (String, Space, &[Level]),
        source: &mut Source,
    ) -> Fits<String> {
        while let Space::Level(index) = space {
            body += &source.through(&levels[index].layout);
            space = levels[index].space;
        }
        let (element, shape) = (name(node.element.tag), node.shape);
        source.reach = source.reach.max(node.count());
        let pitch = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        match node.kind {
            Kind::Pieces(Pieces::Join { axis, ends }) => {
                for (k, (&part, &end)) in node.operands.iter().zip(ends).enumerate() {
                    let [start, end] =
                        [ends[..k].last().map_or(0, |&it| it), end].map(|it| it * pitch(axis));
                    let seam = source.push(&[shape[axis] * pitch(axis)], &[start, end - start]);
                    let (test, then) = if k + 1 < ends.len() { ("if ", "") } else { ("", ";") };
                    body += &format!(
                        "{test}(within({seam}, i)){then} return {}; ",
                        self.inner(part, source)?
                    );
                }
            }
            Kind::Pieces(Pieces::Pad { before, inner, beyond }) => {
                for axis in (0..shape.len()).filter(|&k| before[k] > 0 || inner[k] != shape[k]) {
                    let period =
                        if beyond == Beyond::Reflect { 2 * inner[axis] - 2 } else { inner[axis] }
                            .max(1);
                    let (before, extent) = (before[axis], shape[axis]);
                    source.reach = source.reach.max(extent + period);
                    let numbers = [before, inner[axis], period - before % period];
                    let border = source.push(&[pitch(axis), extent, period], &numbers);
                    body += &match node.operands.get(1) {
                        Some(constant) => format!(
                            "if (!extend<Constant>({border}, i)) return {}; ",
                            self.inner(constant, source)?
                        ),
                        None => format!("extend<{beyond:?}>({border}, i); "),
                    };
                }
                body += &format!("return {};", self.inner(node.operands[0], source)?);
            }
            Kind::Opaque => body += &format!("return {};", self.inner(node.operands[0], source)?),
            _ => {
                let address = self
                    .address(node)
                    .ok_or_else(|| error!(Argument, "an operand is not on a device"))?;
                body += &format!("return load<{element}>({}, i);", source.push(&[], &[]));
                source.words.push(address);
            }
        }
        let function = format!("source{}", self.text.definitions.lines().count());
        self.text.definitions += &format!(
            "DEVICE {element} {function}(const u64* w, Position i, bool& by_zero) {{ {body} }}\n"
        );
        Ok(function)
    }

    /// The expression for the element of `top` at the position `i`.
    fn inner(&mut self, top: &'g Node<'g>, source: &mut Source) -> Fits<String> {
        let mut layout = Layout::default();
        layout.set_row_major(top.shape);
        let Written { mut accesses, levels, .. } = Written::of(top, layout)?;
        let mut inputs = accesses[1..].iter_mut();
        self.arithmetic(top, &mut |all, element, operand| match operand {
            Ok(bits) => {
                source.words.push(Word::Plain(bits));
                Ok(format!("from_bits<{element}>((Bits<{element}>)w[{}])", source.words.len() - 1))
            }
            Err(node) => {
                let Access { layout, space, .. } = inputs.next().expect("each input has an access");
                layout.coalesce();
                let function =
                    all.function(node, (source.through(layout), *space, &levels), source)?;
                Ok(format!("{function}(w, i, by_zero)"))
            }
        })
    }
}
