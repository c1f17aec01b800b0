//! Converts files for `run.py`, which compares the results with NumPy's and safetensors' own.
//!
//! A request is a line of `MODE`, `INPUT` and `OUTPUT`, separated by tabs. The reply is a line of
//! JSON: an error's text, or the type of each array and whether it was borrowed from a mapping.

use std::{collections::BTreeMap, error::Error, io::stdin};

use axisfuse::{
    Result,
    io::{ArchiveWriter, DType, MappedFile, Storable, write_npy},
    prelude::*,
};
use half::{bf16, f16};
use num_complex::Complex;

/// An array of any type, held until it is written.
trait Loaded {
    fn write_npy(&self, path: &str) -> Result<()>;
    fn add_to<'a>(&'a self, writer: &mut ArchiveWriter<'a>, name: &str) -> Result<()>;
}

struct Array<T> {
    tensor: DynTensor<T>,
    axes: Vec<isize>,
}

impl<T: Storable> Loaded for Array<T> {
    fn write_npy(&self, path: &str) -> Result<()> {
        write_npy(path, self.tensor.permute(&self.axes[..])?)
    }

    fn add_to<'a>(&'a self, writer: &mut ArchiveWriter<'a>, name: &str) -> Result<()> {
        writer.add(name, self.tensor.permute(&self.axes[..])?).map(drop)
    }
}

/// The array, and whether it was borrowed.
type Outcome = (Box<dyn Loaded>, bool);

fn load_as<T: Storable>(file: &MappedFile, name: &str, mode: &str) -> Result<Outcome> {
    let (tensor, borrowed): (DynTensor<T>, _) = if mode == "map" {
        let mapped = file.get::<T, Dyn>(name)?;
        let view = mapped.view();
        (DynTensor::from_fn(view.shape(), |index| view[index]), mapped.is_borrowed())
    } else {
        (file.read(name)?, false)
    };
    let mut axes: Vec<_> = (0..tensor.rank() as isize).collect();
    if mode == "transpose" {
        axes.reverse();
    }
    Ok((Box::new(Array { tensor, axes }), borrowed))
}

fn load(file: &MappedFile, name: &str, mode: &str) -> Result<Option<Outcome>> {
    let load = match file.info(name)?.dtype() {
        _ if mode == "copy" => return Ok(None),
        DType::Bool => load_as::<bool>,
        DType::U8 => load_as::<u8>,
        DType::U16 => load_as::<u16>,
        DType::U32 => load_as::<u32>,
        DType::U64 => load_as::<u64>,
        DType::I8 => load_as::<i8>,
        DType::I16 => load_as::<i16>,
        DType::I32 => load_as::<i32>,
        DType::I64 => load_as::<i64>,
        DType::F16 => load_as::<f16>,
        DType::BF16 => load_as::<bf16>,
        DType::F32 => load_as::<f32>,
        DType::F64 => load_as::<f64>,
        DType::C64 => load_as::<Complex<f32>>,
        DType::C128 => load_as::<Complex<f64>>,
        _ => return Ok(None),
    };
    load(file, name, mode).map(Some)
}

fn convert(mode: &str, input: &str, output: &str) -> Result<BTreeMap<String, (String, bool)>> {
    // SAFETY: the script waits for the reply before it touches the file.
    let file = unsafe { MappedFile::open(input)? };
    let loaded = file.names().map(|name| load(&file, name, mode)).collect::<Result<Vec<_>>>()?;
    let mut report = BTreeMap::new();
    let mut writer = ArchiveWriter::new();
    for (name, array) in file.names().zip(&loaded) {
        match array {
            Some((array, _)) if output.ends_with(".npy") => array.write_npy(output)?,
            Some((array, _)) => array.add_to(&mut writer, name)?,
            None => _ = writer.copy(&file, name)?,
        }
        let borrowed = matches!(array, Some((_, true)));
        report.insert(name.into(), (file.info(name)?.dtype().to_string(), borrowed));
    }
    match output.rsplit_once("out.").map(|(_, extension)| extension) {
        Some("npz") => writer.write_npz(output)?,
        Some("compressed.npz") => writer.write_npz_compressed(output)?,
        Some("safetensors") => writer.write_safetensors(output, file.metadata())?,
        _ => {}
    }
    Ok(report)
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in stdin().lines() {
        let line = line?;
        let [mode, input, output] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("expected a mode and two paths: {line}").into());
        };
        let reply = match convert(mode, input, output) {
            Ok(report) => serde_json::to_string(&report)?,
            Err(error) => serde_json::to_string(&error.to_string())?,
        };
        println!("{reply}");
    }
    Ok(())
}
