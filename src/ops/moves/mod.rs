//! Axis moves beyond permutations, and their gradients.
