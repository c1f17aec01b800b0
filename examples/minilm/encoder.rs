//! BERT's encoder with mean pooling, as the sentence-transformers models have it.

use std::{error::Error, fs, path::Path};

use axisfuse::{Result, io::ArrayFile, prelude::*};

/// An expression with the axes `[sentence, token, feature]`.
trait Features: Expr<Elem = f32, Rank = Rank<3>> {}
impl<E: Expr<Elem = f32, Rank = Rank<3>>> Features for E {}

/// The parameters of a linear layer, which has a matrix, or of a normalisation, which has a vector.
struct Affine<const N: usize> {
    weight: Tensor<f32, N>,
    bias: Tensor<f32, 1>,
}

impl<const N: usize> Affine<N> {
    fn read(file: &ArrayFile, name: &str) -> Result<Self> {
        let weight = file.read(&format!("{name}.weight"))?;
        Ok(Self { weight, bias: file.read(&format!("{name}.bias"))? })
    }
}

impl Affine<2> {
    fn of(&self, x: impl Features) -> Lazy<impl Features> {
        (x.dot(self.weight.transpose()) + self.bias.expand()).lazy()
    }
}

impl Affine<1> {
    fn normalise(&self, x: impl Features, epsilon: f32) -> Result<Tensor<f32, 3>> {
        let centred = x.lazy() - x.mean_axis::<-1>().keep_axes();
        let deviation = (centred.powi(2).mean_axis::<-1>().keep_axes() + epsilon).sqrt();
        (centred / deviation * self.weight.expand() + self.bias.expand()).try_to_tensor()
    }
}

struct Layer {
    /// Query, key, value, the attention's output, and the two of the feed-forward block.
    linear: [Affine<2>; 6],
    norms: [Affine<1>; 2],
}

pub struct Encoder {
    words: Tensor<f32, 2>,
    positions: Tensor<f32, 2>,
    segments: Tensor<f32, 2>,
    norm: Affine<1>,
    layers: Vec<Layer>,
    heads: usize,
    epsilon: f32,
}

impl Encoder {
    /// Reads `config.json` and `model.safetensors`.
    pub fn open(folder: &Path) -> std::result::Result<Self, Box<dyn Error>> {
        let file = &ArrayFile::open(folder.join("model.safetensors"))?;
        let config =
            fs::read(folder.join("config.json")).map_err(|e| format!("config.json: {e}"))?;
        let config: serde_json::Value = serde_json::from_slice(&config)?;
        let number = |key| config[key].as_f64().ok_or(format!("config.json has no number {key}"));
        if config["model_type"] != "bert" || config["hidden_act"] != "gelu" {
            return Err("config.json must have model_type bert and hidden_act gelu".into());
        }
        let layer = |k| -> Result<Layer> {
            let linear = |name| Affine::read(file, &format!("encoder.layer.{k}.{name}"));
            let norm = |name| Affine::read(file, &format!("encoder.layer.{k}.{name}.LayerNorm"));
            let linear = [
                linear("attention.self.query")?,
                linear("attention.self.key")?,
                linear("attention.self.value")?,
                linear("attention.output.dense")?,
                linear("intermediate.dense")?,
                linear("output.dense")?,
            ];
            Ok(Layer { linear, norms: [norm("attention.output")?, norm("output")?] })
        };
        Ok(Self {
            words: file.read("embeddings.word_embeddings.weight")?,
            positions: file.read("embeddings.position_embeddings.weight")?,
            segments: file.read("embeddings.token_type_embeddings.weight")?,
            norm: Affine::read(file, "embeddings.LayerNorm")?,
            layers: (0..number("num_hidden_layers")? as usize).map(layer).collect::<Result<_>>()?,
            heads: number("num_attention_heads")? as usize,
            epsilon: number("layer_norm_eps")? as f32,
        })
    }

    /// A unit vector for each row of `ids`, in which 0 is padding.
    pub fn encode(&self, ids: &Tensor<u32, 2>) -> Result<Tensor<f32, 2>> {
        let present = ids.not_equal(0);
        let places = self.positions.slice::<0>(..ids.shape()[1]);
        let x = self.words.lookup::<0>(ids) + self.segments.at((0, ..)).expand() + places.expand();
        let mut x = self.norm.normalise(x, self.epsilon)?;
        let mask = rearrange!(present.select(0.0, f32::NEG_INFINITY), "b k -> b 1 1 k");
        for Layer { linear: [query, key, value, output, up, down], norms } in &self.layers {
            let heads = |y| rearrange!(y, "b n (h d) -> b n h d", h = self.heads);
            let [q, k, v] = [query, key, value].map(|layer| heads(layer.of(&x)));
            let scores = einsum!("b q h d, b k h d -> b h q k", q, k);
            let weights = (scores / (q.try_shape()?[3] as f32).sqrt() + mask).softmax::<-1>();
            let mixed = einsum!("b h q k, b k h d -> b q h d", weights, v).merge_axes::<2>();
            x = norms[0].normalise(output.of(mixed) + &x, self.epsilon)?;
            x = norms[1].normalise(down.of(up.of(&x).gelu()) + &x, self.epsilon)?;
        }
        let sum = present.insert_axis::<2>().select(&x, 0.0).sum_axis::<1>();
        (sum / sum.powi(2).sum_axis::<1>().keep_axes().sqrt()).try_to_tensor()
    }
}
