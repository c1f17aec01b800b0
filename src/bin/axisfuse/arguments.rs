//! The command line.

use std::{num::NonZero, path::PathBuf};

use clap::{Args, Parser};

use crate::values;

/// Moves the axes of tensors in .npy, .npz and .safetensors files, of any size.
#[derive(Parser)]
#[command(name = "axisfuse", version)]
pub enum Command {
    /// List the name, type and shape of each tensor in a file
    Info {
        /// A .npy, .npz or .safetensors file
        file: PathBuf,
    },
    /// Reorder the axes, as NumPy's transpose does
    Permute {
        #[command(flatten)]
        conversion: Conversion,
        /// The input axis for each output axis: 2,0,1 or "2 0 1" or "(2, 0, 1)" or -1,0,1
        #[arg(long, allow_hyphen_values = true, value_parser = values::axes)]
        axes: Box<[isize]>,
    },
    /// Split, reorder and merge the axes, as einops' rearrange does
    Rearrange {
        #[command(flatten)]
        conversion: Conversion,
        /// Such as "h w c -> c h w"
        pattern: String,
        /// The extents that the shape does not settle, such as p=16
        #[arg(value_name = "AXIS=EXTENT", value_parser = values::extent)]
        extents: Vec<(String, usize)>,
    },
}

#[derive(Args)]
pub struct Conversion {
    /// The file to read
    #[arg(value_name = "IN")]
    pub input: PathBuf,
    /// The file to write, in the same format. It appears whole or not at all, and may be IN
    #[arg(value_name = "OUT")]
    pub output: PathBuf,
    /// Change only the tensors with such a name, where * and ? are wildcards. May be repeated
    #[arg(long = "name", value_name = "PATTERN")]
    pub names: Vec<String>,
    /// Change only the tensors of this rank
    #[arg(long)]
    pub rank: Option<usize>,
    /// The most threads to use [default: the cores, up to 4]
    #[arg(long, value_name = "COUNT")]
    pub threads: Option<NonZero<usize>>,
    /// The peak of resident memory, mapped pages included: 512M, 2GiB, 1.5GB
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = values::memory)]
    pub memory: usize,
}
