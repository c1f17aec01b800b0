//! The CUDA source of a kernel, and its argument.
//!
//! The `.cuh` files are the same for every kernel. A [`Signature`] adds a few constants, the functions
//! that it uses, the types of the inputs and one line of arithmetic.

mod parameters;

use alloc::{format, string::String};

pub(super) use self::parameters::{Addresses, parameters};
use super::{
    formula::Text,
    plan::{Class, Reading, THREADS},
};
use crate::simd::math::Form;

/// The kernel's name in its module.
pub(super) const ENTRY: &str = "assign";

/// All that a kernel's source depends on: no extent, stride, address or scalar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub text: Text,
    pub scalars: usize,
    pub output: &'static str,
    /// The kernel says whether it divided an integer by zero.
    pub reports: bool,
    pub class: Class,
}

fn define((number, &(form, count, first)): (usize, &(Form, usize, &str))) -> String {
    let body = match form {
        Form::Text(text) => text.into(),
        Form::Traced(trace) => trace(first),
        Form::Absent => unreachable!("a device expression has no method for this function"),
    };
    let types = ["class T", "class B", "class C"][..count].join(", ");
    let arguments = ["T a", "B b", "C c"][..count].join(", ");
    format!(
        "template <class Out, {types}> DEVICE auto f{number}(bool& by_zero, {arguments}) {{\n{body}\n}}\n"
    )
}

impl Signature {
    /// The source of a kernel whose argument has `words` words.
    pub fn source(&self, words: usize) -> String {
        let Self { output, reports, scalars, .. } = self;
        let Class { axes, modes, width, runs, crosses, wide, inputs } = &self.class;
        let Text { functions, definitions, sources, formula } = &self.text;
        let functions: String = functions.iter().enumerate().map(define).collect();
        let operands = inputs.len() + 1;
        let stages = inputs.iter().any(|input| matches!(input, Reading::Staged { .. }));
        let offset = if *wide { "i64" } else { "i32" };
        let (mut types, mut list) = (String::new(), String::new());
        for (k, (input, source)) in (1..).zip(inputs.iter().zip(sources)) {
            let (kind, rest) = match input {
                Reading::Direct { width } => ("Direct", format!("{width}")),
                Reading::Staged { width, loads } => ("Staged", format!("{width}, {loads}")),
            };
            types += &format!("typedef {kind}<{k}, {source}, {rest}> Input{k};\n");
            list += &format!(" X({k})");
        }
        format!(
            "{}{}
constexpr int THREADS = {THREADS}, WORDS = {words}, OPERANDS = {operands}, SCALARS = {scalars};
constexpr int AXES = {axes}, MODES = {modes}, WIDTH = {width}, RUNS = {runs};
constexpr bool CROSSES = {crosses}, STAGES = {stages}, REPORTS = {reports};
typedef {offset} Offset;
typedef {output} Output;

{}
{}
{functions}{definitions}{types}#define FOR_EACH_INPUT(X){list}
#define FORMULA {formula}

{}",
            include_str!("elements.cuh"),
            crate::element::COMPLEX_ON_DEVICE,
            include_str!("tiles.cuh"),
            include_str!("sources.cuh"),
            include_str!("assign.cuh"),
        )
    }
}
