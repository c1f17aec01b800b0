//! Parsing einops notation.
