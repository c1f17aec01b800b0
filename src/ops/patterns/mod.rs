//! Operations written in einops notation.
