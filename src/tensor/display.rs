//! Printing in the form of NumPy's `print`, with its default options.

use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::{
    any::Any,
    fmt::{self, Debug, Display, LowerExp, Write},
};

use super::{TensorOf, ViewMutOf, ViewOf};
use crate::layout::{AnyRank, shape};

/// Tensors with more elements than this are abbreviated.
const THRESHOLD: usize = 1000;
/// The indices kept at each end of an abbreviated axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
/// The most digits after a float's point, unless the format string gives a precision.
const DIGITS: usize = 8;

/// The part of a tensor that is printed.
struct Excerpt<'a, T> {
    /// For each axis, the indices shown, and whether some between them are left out.
    axes: Vec<(usize, bool)>,
    elements: Vec<&'a T>,
}

impl<'a, T> Excerpt<'a, T> {
    fn of<R: AnyRank>(view: ViewOf<'a, T, R>) -> Self {
        let extents = view.extents().as_ref();
        let limit = if view.len() > THRESHOLD { 2 * EDGE } else { usize::MAX };
        let shown: Vec<_> = extents.iter().map(|&extent| extent.min(limit)).collect();
        let (mut at, mut index) = (alloc::vec![0; shown.len()], *view.extents());
        let mut elements = Vec::new();
        while !view.is_empty() {
            for (axis, i) in index.as_mut().iter_mut().enumerate() {
                *i =
                    if at[axis] < EDGE { at[axis] } else { at[axis] + extents[axis] - shown[axis] };
            }
            elements.extend(view.element(index.as_ref()));
            if !shape::advance(&shown, &mut at) {
                break;
            }
        }
        Self {
            axes: shown
                .iter()
                .zip(extents)
                .map(|(&shown, &extent)| (shown, shown < extent))
                .collect(),
            elements,
        }
    }

    /// Lays out one word for each element.
    fn write(&self, f: &mut fmt::Formatter<'_>, words: &[String]) -> fmt::Result {
        let width = words.iter().map(|word| word.chars().count()).max().unwrap_or(0);
        match words {
            [] => f.write_str("[]"),
            [word] if self.axes.is_empty() => f.write_str(word),
            _ => self.write_axis(f, 0, words, width),
        }
    }

    fn write_axis(
        &self,
        f: &mut fmt::Formatter<'_>,
        axis: usize,
        words: &[String],
        width: usize,
    ) -> fmt::Result {
        let ((shown, gap), rank) = (self.axes[axis], self.axes.len());
        let parts = words.chunks(words.len() / shown).enumerate();
        let parts = parts.flat_map(|(i, part)| {
            (gap && i == EDGE).then_some(None).into_iter().chain([Some(part)])
        });
        let new_line = "\n".repeat((rank - axis - 1).max(1)) + &" ".repeat(axis + 1);
        f.write_char('[')?;
        if axis + 1 < rank {
            for (i, part) in parts.enumerate() {
                f.write_str(if i > 0 { &new_line } else { "" })?;
                match part {
                    Some(part) => self.write_axis(f, axis + 1, part, width)?,
                    None => f.write_str("...")?,
                }
            }
        } else {
            let mut line = String::new();
            for part in parts {
                let word = part.map_or("...".into(), |part| format!("{:>width$}", part[0]));
                // Room is kept for the brackets at both ends.
                if !line.is_empty()
                    && line.chars().count() + 1 + word.chars().count() + 2 * rank > LINE_WIDTH
                {
                    write!(f, "{}{new_line}", line.trim_end())?;
                    line.clear();
                } else if !line.is_empty() {
                    line.push(' ');
                }
                line += &word;
            }
            f.write_str(&line)?;
        }
        f.write_char(']')
    }
}

/// Floats share one notation and line up on their points.
fn float_words<F: Copy + Display + LowerExp + Into<f64>>(
    values: &[F],
    precision: Option<usize>,
) -> Vec<String> {
    let magnitudes = values.iter().map(|&x| x.into().abs()).filter(|x| x.is_finite() && *x != 0.0);
    let (low, high) =
        magnitudes.fold((f64::INFINITY, 0.0f64), |(low, high), x| (low.min(x), high.max(x)));
    let scientific = precision.is_none() && (high >= 1e8 || low < 1e-4 || high / low > 1e3);
    // Each finite value as its whole part, its fraction and its exponent.
    let split = |&x: &F| {
        let print = |digits: Option<usize>| match (scientific, digits) {
            (false, None) => format!("{x}"),
            (false, Some(digits)) => format!("{x:.digits$}"),
            (true, None) => format!("{x:e}"),
            (true, Some(digits)) => format!("{x:.digits$e}"),
        };
        let parts = |text: String| {
            let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let fraction =
                if precision.is_some() { fraction } else { fraction.trim_end_matches('0') };
            (whole.to_string(), fraction.to_string(), exponent.parse::<i32>().unwrap_or(0))
        };
        let shortest = parts(print(precision));
        let fits = precision.is_some() || shortest.1.len() <= DIGITS;
        x.into().is_finite().then(|| if fits { shortest } else { parts(print(Some(DIGITS))) })
    };
    let parts: Vec<_> = values.iter().map(split).collect();
    let digits = parts.iter().flatten().map(|part| part.1.len()).max().unwrap_or(0);
    let exponent_width = if parts.iter().flatten().any(|part| part.2.abs() >= 100) { 4 } else { 3 };
    let word = |(part, x): (Option<(String, String, i32)>, &F)| match part {
        Some((whole, fraction, exponent)) if scientific => {
            format!("{whole}.{fraction:0<digits$}e{exponent:+0exponent_width$}")
        }
        Some((whole, fraction, _)) => format!("{whole}.{fraction:<digits$}"),
        None => x.to_string().to_lowercase(),
    };
    parts.into_iter().zip(values).map(word).collect()
}

fn all_of<T: 'static, U: Copy + 'static>(elements: &[&T]) -> Option<Vec<U>> {
    elements.iter().map(|&element| (element as &dyn Any).downcast_ref().copied()).collect()
}

/// Prints as NumPy does, and abbreviates more than 1000 elements. A precision, as in `{:.3}`, fixes
/// the number of decimals.
impl<T: Display + 'static, R: AnyRank> Display for ViewOf<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt = Excerpt::of(*self);
        let (elements, precision, scalar) = (&excerpt.elements, f.precision(), self.rank() == 0);
        let mut words = if let Some(values) = all_of::<T, f32>(elements) {
            float_words(&values, precision)
        } else if let Some(values) = all_of::<T, f64>(elements) {
            float_words(&values, precision)
        } else if let Some(values) = all_of::<T, bool>(elements) {
            values
                .iter()
                .map(|&value| {
                    if !value {
                        "False"
                    } else if scalar {
                        "True"
                    } else {
                        " True"
                    }
                    .into()
                })
                .collect()
        } else {
            elements
                .iter()
                .map(|x| precision.map_or_else(|| x.to_string(), |digits| format!("{x:.digits$}")))
                .collect()
        };
        if scalar && precision.is_none() && words[0].ends_with('.') {
            words[0].push('0');
        }
        excerpt.write(f, &words)
    }
}

impl<T: Debug, R: AnyRank> Debug for ViewOf<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt = Excerpt::of(*self);
        excerpt.write(f, &excerpt.elements.iter().map(|x| format!("{x:?}")).collect::<Vec<_>>())?;
        write!(f, ", shape={:?}", self.extents())
    }
}

macro_rules! print_as_view {
    ($($Type:ty),*) => {$(
        /// Prints as NumPy does, and abbreviates more than 1000 elements.
        impl<T: Display + 'static, R: AnyRank> Display for $Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Display::fmt(&self.view(), f)
            }
        }

        impl<T: Debug, R: AnyRank> Debug for $Type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Debug::fmt(&self.view(), f)
            }
        }
    )*};
}
print_as_view!(TensorOf<T, R>, ViewMutOf<'_, T, R>);
