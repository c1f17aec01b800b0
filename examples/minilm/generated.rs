//! A small model with made-up weights, in the files that a real one has.

use std::{error::Error, fs, path::Path};

use axisfuse::{
    io::{ArchiveWriter, Metadata},
    prelude::*,
};

/// How the embedding of each of [`SENTENCES`](super::SENTENCES) starts, according to `BertModel` and
/// `BertTokenizer` of Hugging Face's transformers on these files.
pub const EXPECTED: [[f32; 4]; 3] = [
    [0.306769, 0.195409, 0.055633, 0.162003],
    [0.318073, 0.174164, 0.052257, 0.176298],
    [0.247349, 0.031597, 0.023326, 0.135743],
];

const CONFIG: &str = r#"{"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12,
    "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 48, "intermediate_size": 80,
    "vocab_size": 16, "max_position_embeddings": 32}"#;

const WORDS: &str = "[PAD] [UNK] [CLS] [SEP] a the is cat on mat . sleep sit ##s ##ing ##ten";

pub fn write(folder: &Path) -> Result<(), Box<dyn Error>> {
    let mut shapes = vec![("embeddings.LayerNorm".to_string(), vec![48])];
    for (table, rows) in [("word", 16), ("position", 32), ("token_type", 2)] {
        shapes.push((format!("embeddings.{table}_embeddings"), vec![rows, 48]));
    }
    let layer: [(_, &[usize]); 8] = [
        ("attention.self.query", &[48, 48]),
        ("attention.self.key", &[48, 48]),
        ("attention.self.value", &[48, 48]),
        ("attention.output.dense", &[48, 48]),
        ("attention.output.LayerNorm", &[48]),
        ("intermediate.dense", &[80, 48]),
        ("output.dense", &[48, 80]),
        ("output.LayerNorm", &[48]),
    ];
    for k in 0..2 {
        shapes
            .extend(layer.map(|(name, shape)| (format!("encoder.layer.{k}.{name}"), shape.into())));
    }
    let (mut writer, mut first) = (ArchiveWriter::new(), 0);
    for (name, shape) in &shapes {
        let gain = if shape.len() == 1 { 1.0 } else { 0.0 };
        for (part, shape, middle) in [("weight", &shape[..], gain), ("bias", &shape[..1], 0.0)] {
            let end = first + shape.iter().product::<usize>();
            let numbers = arange(std::mem::replace(&mut first, end), end, 1).cast::<f64>();
            let values = (numbers.powi(2).sin() * 0.3 + middle).cast::<f32>();
            writer.add(&format!("{name}.{part}"), values.try_reshape(shape)?)?;
        }
    }
    writer.unsynced().write_safetensors(folder.join("model.safetensors"), &Metadata::new())?;
    fs::write(folder.join("config.json"), CONFIG)?;
    Ok(fs::write(folder.join("vocab.txt"), WORDS.replace(' ', "\n"))?)
}
