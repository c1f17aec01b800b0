//! Causal multi-head self-attention.
//!
//! `cargo run --example attention --features matrixmultiply` runs one layer on generated data. With
//! `-- --json` it prints the inputs and results, which `tests/oracle/attention.py` checks with NumPy.

use axisfuse::{Result, prelude::*};

const BATCH: usize = 2;
const TOKENS: usize = 37;
const WIDTH: usize = 48;
const HEADS: usize = 4;

/// The four projections of a layer, each `WIDTH` by `WIDTH`.
struct Layer {
    query: Tensor<f32, 2>,
    key: Tensor<f32, 2>,
    value: Tensor<f32, 2>,
    output: Tensor<f32, 2>,
}

/// A view of `[batch, token, width]` as `[batch, head, token, depth]`. `dot` reads it by its strides.
fn heads(x: &Tensor<f32, 3>) -> impl Expr<Elem = f32, Rank = Rank<4>> {
    rearrange!(x, "b n (h d) -> b h n d", h = HEADS)
}

impl Layer {
    /// The new tokens, and the weight that each head gives each pair of tokens.
    fn attend(&self, x: &Tensor<f32, 3>) -> Result<(Tensor<f32, 3>, Tensor<f32, 4>)> {
        let project = |matrix: &Tensor<f32, 2>| x.dot(matrix.insert_axis::<0>()).try_to_tensor();
        let (query, key, value) =
            (project(&self.query)?, project(&self.key)?, project(&self.value)?);

        let [_, tokens, width] = x.shape();
        let similarity = heads(&query).dot(heads(&key).swapaxis::<2, 3>());
        let is_past = from_index([1, 1, tokens, tokens], |[_, _, i, j]| j <= i);
        let scaled = similarity / ((width / HEADS) as f32).sqrt();
        let scores = is_past.select(scaled, f32::NEG_INFINITY).try_to_tensor()?;

        // Softmax. Taking off each row's maximum keeps `exp` from overflowing.
        let powers = (&scores - scores.max_axis::<-1>().keep_axes()).exp();
        let weights = (powers / powers.sum_axis::<-1>().keep_axes()).try_to_tensor()?;

        let merged = rearrange!(weights.dot(heads(&value)), "b h n d -> b n (h d)");
        let result = merged.dot(self.output.insert_axis::<0>()).try_to_tensor()?;
        Ok((result, weights))
    }
}

/// Numbers spread over `-reach..reach`, different for each `seed`.
fn scattered<const N: usize>(shape: [usize; N], seed: u32, reach: f32) -> Tensor<f32, N> {
    let count = shape.iter().product::<usize>() as u32;
    let bits = ((arange(0, count, 1) + seed * 1_000_003) * 0x9e37_79b9).map(|k| k ^ k >> 15);
    let unit = (bits * 0x85eb_ca6b).cast::<i32>().cast::<f32>() / i32::MAX as f32;
    (unit * reach).reshape(shape).to_tensor()
}

fn json<const N: usize>(name: &str, tensor: &Tensor<f32, N>) -> String {
    format!(r#""{name}": {{"shape": {:?}, "data": {:?}}}"#, tensor.shape(), tensor.as_slice())
}

fn main() -> Result<()> {
    let x = scattered([BATCH, TOKENS, WIDTH], 0, 2.0);
    let [query, key, value, output] = [1, 2, 3, 4].map(|seed| scattered([WIDTH; 2], seed, 0.25));
    let layer = Layer { query, key, value, output };
    let (result, weights) = layer.attend(&x)?;

    let drift = (weights.sum_axis::<-1>() - 1.0).abs().max();
    assert!(drift < 1e-5, "a token's weights add up to 1, but are off by {drift}");

    if std::env::args().any(|argument| argument == "--json") {
        let Layer { query, key, value, output } = &layer;
        let layer = [("query", query), ("key", key), ("value", value), ("output", output)];
        let mut fields = layer.map(|(name, matrix)| json(name, matrix)).to_vec();
        fields.extend([json("x", &x), json("weights", &weights), json("result", &result)]);
        println!("{{{}}}", fields.join(", "));
    } else {
        println!("{:?} through {HEADS} heads gives {:?}", x.shape(), result.shape());
        let first_head = weights.index_axis::<0>(0).index_axis::<0>(0);
        let corner = first_head.slice::<0>(..5).slice::<1>(..5).to_tensor();
        println!("how the first head weighs the first five tokens:\n{corner:.3}");
    }
    Ok(())
}
