//! Sliding windows: patches and pooling.
