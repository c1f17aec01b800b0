//! A sentence encoder, which prints how alike some sentences are.
//!
//! `cargo run --release --example minilm --features matrixmultiply,safetensors -- FOLDER [SENTENCE ..]`
//!
//! The folder has `model.safetensors`, `config.json` and `vocab.txt` of an uncased BERT model, such as
//! sentence-transformers/all-MiniLM-L6-v2. Without a folder it checks itself on a generated model.

mod encoder;
mod generated;

use std::{collections::HashMap, error::Error, fs, path::Path};

use axisfuse::prelude::*;

const SENTENCES: [&str; 3] =
    ["A cat sits on the mat.", "The kitten is sleeping on a rug.", "Interest rates rose."];

/// WordPiece, for ASCII: each word is cut into the longest pieces that the vocabulary has.
fn tokenise(sentence: &str, vocabulary: &HashMap<&str, u32>) -> Option<Vec<u32>> {
    let pieces = |word: &str| {
        let (mut ids, mut done) = (Vec::new(), 0);
        while done < word.len() {
            let prefix = if done > 0 { "##" } else { "" };
            let known =
                |end| Some((*vocabulary.get(&*format!("{prefix}{}", &word[done..end]))?, end));
            let (id, end) = (done + 1..=word.len()).rev().find_map(known)?;
            ids.push(id);
            done = end;
        }
        Some(ids)
    };
    let apart = |c: char| if c.is_ascii_punctuation() { format!(" {c} ") } else { c.into() };
    let spaced: String = sentence.to_ascii_lowercase().chars().map(apart).collect();
    let words = ["[CLS]"].into_iter().chain(spaced.split_whitespace()).chain(["[SEP]"]);
    let ids = words.map(|word| pieces(word).or_else(|| pieces("[UNK]")));
    Some(ids.collect::<Option<Vec<_>>>()?.concat())
}

fn embed(folder: &Path, sentences: &[&str]) -> Result<Tensor<f32, 2>, Box<dyn Error>> {
    if let Some(sentence) = sentences.iter().find(|sentence| !sentence.is_ascii()) {
        return Err(format!("this example's tokeniser takes only ASCII, not {sentence:?}").into());
    }
    let encoder = encoder::Encoder::open(folder)?;
    let words =
        fs::read_to_string(folder.join("vocab.txt")).map_err(|e| format!("vocab.txt: {e}"))?;
    let vocabulary = words.lines().zip(0..).collect();
    let rows: Option<Vec<_>> = sentences.iter().map(|it| tokenise(it, &vocabulary)).collect();
    let rows = rows.ok_or("vocab.txt has no [UNK]")?;
    let padded = |rows: &[Vec<u32>]| {
        let shape = [rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0)];
        Tensor::from_fn(shape, |[i, j]| rows[i].get(j).copied().unwrap_or(0))
    };
    let embeddings = encoder.encode(&padded(&rows))?;

    // Whatever the weights are, neither padding nor the other sentences may change an embedding.
    let alone = encoder.encode(&padded(&rows[rows.len() - 1..]))?;
    let drift = (&alone - embeddings.slice::<0>(-1..)).abs().max();
    assert!(drift < 1e-5, "the last sentence's embedding moves by {drift} in a batch");
    Ok(embeddings)
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let given: Vec<_> = arguments.iter().skip(1).map(String::as_str).collect();
    let sentences = if given.is_empty() { &SENTENCES[..] } else { &given };
    let embeddings = match arguments.first() {
        Some(folder) => embed(Path::new(folder), sentences)?,
        None => {
            let folder = tempfile::tempdir()?;
            generated::write(folder.path())?;
            let embeddings = embed(folder.path(), sentences)?;
            let error = (embeddings.at((.., ..4)) - &Tensor::from(generated::EXPECTED)).abs().max();
            assert!(error < 1e-5, "the embeddings are off by {error}");
            embeddings
        }
    };
    println!(
        "{sentences:#?}\nhow their embeddings start:\n{:.6}",
        embeddings.at((.., ..4)).to_tensor()
    );
    println!("cosine similarities:\n{:.4}", embeddings.dot(embeddings.transpose()).to_tensor());
    Ok(())
}
