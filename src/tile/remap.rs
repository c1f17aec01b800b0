//! Lowering of general axis moves.
