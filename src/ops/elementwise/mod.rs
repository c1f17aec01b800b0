//! Functions applied to each element.
