//! Files, against bytes built by hand. `run.py` compares with NumPy and safetensors themselves.

mod allocations;
mod fixtures;
mod output;
mod reading;
mod refusals;
mod writing;
