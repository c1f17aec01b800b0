//! Joining, padding, cropping and upsampling.
