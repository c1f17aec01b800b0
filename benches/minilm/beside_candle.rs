//! The encoder of `examples/minilm` beside candle's `BertModel`, on 8 sentences of 128 tokens.
//!
//! `RAYON_NUM_THREADS=1 cargo run --release --manifest-path benches/minilm/Cargo.toml -- FOLDER`
//! checks that they agree, and prints the best time of each. The folder is as for the example.

#[path = "../../examples/minilm/encoder.rs"]
mod encoder;

use std::{error::Error, fs, path::PathBuf, time::Instant};

use axisfuse::prelude::*;
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;

const SHAPE: [usize; 2] = [8, 128];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("name the model's folder")?);
    if std::env::var("RAYON_NUM_THREADS").as_deref() != Ok("1") {
        return Err("set RAYON_NUM_THREADS=1, which keeps candle to one thread".into());
    }
    let ids = Tensor::from_fn(SHAPE, |[i, j]| (1000 + (i * 131 + j) * 7919 % 20_000) as u32);
    let encoder = encoder::Encoder::open(&folder)?;

    let weights = fs::read(folder.join("model.safetensors"))?;
    let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
    let config = serde_json::from_slice(&fs::read(folder.join("config.json"))?)?;
    let model = BertModel::load(weights, &config)?;
    let tokens = candle_core::Tensor::from_slice(ids.as_slice(), &SHAPE, &Device::Cpu)?;
    let (segments, mask) = (tokens.zeros_like()?, tokens.ones_like()?);
    let by_candle = || {
        let sum = model.forward(&tokens, &segments, Some(&mask))?.sum(1)?;
        sum.broadcast_div(&sum.sqr()?.sum_keepdim(1)?.sqrt()?)?.flatten_all()?.to_vec1::<f32>()
    };

    // They take turns, so that both meet the same machine.
    let [mut ours, mut theirs, mut difference] = [f64::MAX; 3];
    for _ in 0..10 {
        let start = Instant::now();
        let embeddings = encoder.encode(&ids)?;
        let middle = Instant::now();
        let reference = by_candle()?;
        theirs = theirs.min(middle.elapsed().as_secs_f64() * 1e3);
        ours = ours.min((middle - start).as_secs_f64() * 1e3);
        let reference = Tensor::from_vec(embeddings.shape(), reference)?;
        difference = (&embeddings - &reference).abs().max().into();
        assert!(difference < 1e-5, "the embeddings differ by {difference}");
    }
    println!("axisfuse {ours:.0} ms, candle {theirs:.0} ms: {:.2} times as fast", theirs / ours);
    println!("the embeddings differ by at most {difference:.1e}");
    Ok(())
}
