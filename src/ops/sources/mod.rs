//! Expressions with no operand.
