//! Selecting elements by tensors of indices.
