//! A transformer layer with causal attention, written with helpers that return expressions.
//!
//! The helpers mention their arguments several times, and nothing is computed twice.
//!
//! `cargo run --example attention --features matrixmultiply` runs one layer on generated data. With
//! `-- --json` it prints the inputs and results, which `tests/oracle/attention.py` checks with NumPy.

use axisfuse::{Result, prelude::*};

/// An expression of `f32` with `N` axes.
pub(crate) trait Floats<const N: usize>: Expr<Elem = f32, Rank = Rank<N>> {}
impl<const N: usize, E: Expr<Elem = f32, Rank = Rank<N>>> Floats<N> for E {}

pub(crate) fn linear(x: impl Floats<3>, matrix: &Tensor<f32, 2>) -> impl Floats<3> {
    x.dot(matrix)
}

/// Taking off each row's maximum keeps `exp` from overflowing.
fn softmax(x: impl Floats<4>) -> impl Floats<4> {
    let powers = (x.lazy() - x.max_axis::<-1>().keep_axes()).exp();
    powers / powers.sum_axis::<-1>().keep_axes()
}

fn layer_norm(x: impl Floats<3>) -> impl Floats<3> {
    let centred = x.lazy() - x.mean_axis::<-1>().keep_axes();
    centred / (centred.powi(2).mean_axis::<-1>().keep_axes() + 1e-5).sqrt()
}

pub(crate) fn swish(x: impl Floats<3>) -> impl Floats<3> {
    x.lazy() / ((-x.lazy()).exp() + 1.0)
}

pub(crate) struct Layer {
    pub(crate) heads: usize,
    pub(crate) query: Tensor<f32, 2>,
    pub(crate) key: Tensor<f32, 2>,
    pub(crate) value: Tensor<f32, 2>,
    pub(crate) output: Tensor<f32, 2>,
    pub(crate) up: Tensor<f32, 2>,
    pub(crate) down: Tensor<f32, 2>,
}

impl Layer {
    pub(crate) fn new(width: usize, heads: usize) -> Self {
        let reach = (3.0 / width as f32).sqrt();
        let [query, key, value, output] = [1, 2, 3, 4].map(|k| scattered([width; 2], k, reach));
        let up = scattered([width, 4 * width], 5, reach);
        let down = scattered([4 * width, width], 6, reach / 2.0);
        Self { heads, query, key, value, output, up, down }
    }

    /// From `[batch, token, width]` to `[batch, head, token, depth]`.
    pub(crate) fn split(&self, x: impl Floats<3>) -> impl Floats<4> {
        rearrange!(x, "b n (h d) -> b h n d", h = self.heads)
    }

    /// How alike each query and each key up to it are.
    pub(crate) fn scores(&self, query: impl Floats<3>, key: impl Floats<3>) -> impl Floats<4> {
        let [_, tokens, width] = query.shape();
        let similarity = self.split(query).dot(self.split(key).swapaxis::<2, 3>());
        let positions = arange(0, tokens, 1);
        let is_past =
            positions.reshape([1, 1, 1, tokens]).less_equal(positions.reshape([1, 1, tokens, 1]));
        is_past.select(similarity / ((width / self.heads) as f32).sqrt(), f32::NEG_INFINITY)
    }

    /// The weight that each head gives each pair of tokens.
    fn weights(&self, x: impl Floats<3>) -> impl Floats<4> {
        softmax(self.scores(linear(x, &self.query), linear(x, &self.key)))
    }

    fn attend(&self, x: impl Floats<3>) -> impl Floats<3> {
        let mixed = self.weights(x).dot(self.split(linear(x, &self.value)));
        linear(rearrange!(mixed, "b h n d -> b n (h d)"), &self.output)
    }

    pub(crate) fn forward(&self, x: &Tensor<f32, 3>) -> Result<Tensor<f32, 3>> {
        let x = &layer_norm(x + self.attend(x)).try_to_tensor()?;
        layer_norm(x + linear(swish(linear(x, &self.up)), &self.down)).try_to_tensor()
    }
}

/// Numbers spread over `-reach..reach`, different for each `seed`.
pub(crate) fn scattered<const N: usize>(
    shape: [usize; N],
    seed: u32,
    reach: f32,
) -> Tensor<f32, N> {
    let count = shape.iter().product::<usize>() as u32;
    let bits = ((arange(0, count, 1) + seed * 1_000_003) * 0x9e37_79b9).map(|k| k ^ k >> 15);
    let unit = (bits * 0x85eb_ca6b).cast::<i32>().cast::<f32>() / i32::MAX as f32;
    (unit * reach).reshape(shape).to_tensor()
}

fn json<const N: usize>(name: &str, tensor: &Tensor<f32, N>) -> String {
    format!(r#""{name}": {{"shape": {:?}, "data": {:?}}}"#, tensor.shape(), tensor.as_slice())
}

fn main() -> Result<()> {
    let (x, layer) = (scattered([2, 37, 48], 0, 2.0), Layer::new(48, 4));
    let (next, weights) = (layer.forward(&x)?, layer.weights(&x).try_to_tensor()?);

    let drift = (weights.sum_axis::<-1>() - 1.0).abs().max();
    assert!(drift < 1e-5, "a token's weights add up to 1, but are off by {drift}");

    if std::env::args().any(|argument| argument == "--json") {
        let Layer { query, key, value, output, up, down, .. } = &layer;
        let names = ["query", "key", "value", "output", "up", "down"];
        let matrices = names.into_iter().zip([query, key, value, output, up, down]);
        let mut fields: Vec<_> = matrices.map(|(name, matrix)| json(name, matrix)).collect();
        fields.extend([json("x", &x), json("weights", &weights), json("next", &next)]);
        fields.push(json("result", &layer.attend(&x).try_to_tensor()?));
        println!("{{{}}}", fields.join(", "));
    } else {
        println!("{:?} through {} heads gives {:?}", x.shape(), layer.heads, next.shape());
        let first_head = weights.index_axis::<0>(0).index_axis::<0>(0);
        let corner = first_head.slice::<0>(..5).slice::<1>(..5).to_tensor();
        println!("how the first head weighs the first five tokens:\n{corner:.3}");
    }
    Ok(())
}
