//! Functions of elements, sources and products, for tests/oracle/functions.py.
//!
//! The step is called `call`, and its text names the operation. Its operands lie one after another
//! in the request's tensor. For each, its numbers have a rank, a shape and an order for the axes.

use axisfuse::{Result, prelude::*, rank::DynAxes};

use crate::{
    passes::finish,
    wire::{Step, Value, Wired},
};

/// The result, if `steps` is one call.
pub fn run(source: &Value, steps: &[Step]) -> Option<Result<(Value, usize)>> {
    let [step] = steps else { return None };
    let name = (step.name == "call").then_some(&*step.text)?;
    #[cfg(feature = "matrixmultiply")]
    if let Some(pattern) = name.strip_prefix("einsum ") {
        // The sign of a zero depends on the order of the products, and adding 0 removes it.
        let result = match source {
            Value::F32(data) => {
                try_einsum(pattern, &operands(data, step)[..]).and_then(|it| finish(it + 0.0))
            }
            Value::F64(data) => {
                try_einsum(pattern, &operands(data, step)[..]).and_then(|it| finish(it + 0.0))
            }
            Value::I64(data) => try_einsum(pattern, &operands(data, step)[..]).and_then(finish),
            Value::Bool(_) => unknown(name),
        };
        return Some(result.map(|value| (value, 1)));
    }
    let result = match source {
        Value::F32(data) => of_f32(name, &operands(data, step)),
        Value::F64(data) => of_f64(name, &operands(data, step)),
        Value::I64(data) => of_i64(name, &operands(data, step)),
        Value::Bool(data) => of_bool(name, &operands(data, step)),
    };
    Some(result.map(|value| (value, 1)))
}

fn operands<'a, T: Element>(data: &'a DynTensor<T>, step: &Step) -> Vec<DynView<'a, T>> {
    let (mut data, mut numbers, mut views) = (data.as_slice(), &step.numbers[..], Vec::new());
    while let Some(&rank) = numbers.split_off_first() {
        let [shape, order] = [(); 2].map(|()| numbers.split_off(..rank as usize).expect("axes"));
        let shape: Vec<_> = shape.iter().map(|&extent| extent as usize).collect();
        let elements = data.split_off(..shape.iter().product::<usize>()).expect("elements");
        let view =
            DynView::from_slice(&shape, elements).and_then(|v| v.permute(order)?.into_view());
        views.push(view.expect("a valid operand"));
    }
    views
}

/// A scalar parameter, which comes as an operand of rank 0.
fn scalar<T: Element>(view: DynView<'_, T>) -> T {
    view.as_slice().expect("a scalar")[0]
}

fn unknown(name: &str) -> ! {
    panic!("the driver has no call {name} for these operands; it may need a feature")
}

fn of_floats<T: axisfuse::bounds::Floating + Wired>(
    name: &str,
    operands: &[DynView<'_, T>],
) -> Result<Value> {
    match (name, operands) {
        ("exp", &[x]) => finish(x.exp()),
        ("ln", &[x]) => finish(x.ln()),
        ("tanh", &[x]) => finish(x.tanh()),
        ("sigmoid", &[x]) => finish(x.sigmoid()),
        ("round_ties_even", &[x]) => finish(x.round_ties_even()),
        _ => unknown(name),
    }
}

fn of_f32(name: &str, operands: &[DynView<'_, f32>]) -> Result<Value> {
    match (name, operands) {
        ("abs", &[x]) => finish(x.abs()),
        ("sqrt", &[x]) => finish(x.sqrt()),
        ("round", &[x]) => finish(x.round()),
        ("powi", &[x, n]) => finish(x.powi(scalar(n) as i32)),
        ("minimum", &[a, b]) => finish(a.minimum(b)),
        ("maximum", &[a, b]) => finish(a.maximum(b)),
        ("equal", &[a, b]) => finish(a.equal(b)),
        ("not_equal", &[a, b]) => finish(a.not_equal(b)),
        ("less", &[a, b]) => finish(a.less(b)),
        ("less_equal", &[a, b]) => finish(a.less_equal(b)),
        ("greater", &[a, b]) => finish(a.greater(b)),
        ("greater_equal", &[a, b]) => finish(a.greater_equal(b)),
        ("zip", &[a, b]) => finish(a.zip(b, f32::copysign)),
        ("zip3", &[a, b, c]) => finish(a.zip3(b, c, |a, b: f32, c: f32| a * b - c)),
        ("clamp", &[x, low, high]) => finish(x.clamp(low, high)),
        ("select", &[x, a, b]) => finish(x.greater(0.0).select(a, b)),
        ("mul_add", &[x, a, b]) => finish(x.mul_add(a, b)),
        #[cfg(feature = "num-complex")]
        ("complex", &[a, b]) => {
            let product = a.with_im(b).conj() * b.with_im(1.0);
            finish(product.re() - product.im() + a.with_im(b).norm_sqr())
        }
        #[cfg(feature = "matrixmultiply")]
        ("dot", &[a, b]) => finish(a.dot(b)),
        _ => of_floats(name, operands),
    }
}

fn of_f64(name: &str, operands: &[DynView<'_, f64>]) -> Result<Value> {
    match (name, operands) {
        ("arange", &[start, stop, step]) => range([start, stop, step]),
        #[cfg(feature = "matrixmultiply")]
        ("dot", &[a, b]) => finish((-a).dot(-b)),
        _ => of_floats(name, operands),
    }
}

fn range<T: axisfuse::bounds::Countable + Wired>(numbers: [DynView<'_, T>; 3]) -> Result<Value> {
    let [start, stop, step] = numbers.map(scalar);
    let range = arange(start, stop, step);
    finish(range.try_reshape(&range.try_shape()?)?)
}

fn of_i64(name: &str, operands: &[DynView<'_, i64>]) -> Result<Value> {
    match (name, operands) {
        ("abs", &[x]) => finish(x.abs()),
        ("arange", &[start, stop, step]) => range([start, stop, step]),
        ("constant", &[like, value]) => finish(constant(&like.shape(), scalar(value))),
        ("from_index", &[like]) => {
            let digits = |index: DynAxes<usize>| index.iter().fold(0, |n, &i| 1000 * n + i as i64);
            finish(from_index(&like.shape(), digits) + like)
        }
        ("one_hot", &[indices, classes]) => {
            finish(indices.one_hot::<f32>(scalar(classes) as usize))
        }
        ("logic", &[a, b, c]) => finish((a & b) ^ (!c | b)),
        #[cfg(feature = "matrixmultiply")]
        ("dot", &[a, b]) => finish(a.dot(b)),
        _ => unknown(name),
    }
}

fn of_bool(name: &str, operands: &[DynView<'_, bool>]) -> Result<Value> {
    match (name, operands) {
        ("logic", &[a, b, c]) => finish((a & b) ^ (!c | b)),
        _ => unknown(name),
    }
}
