//! Bytes to syntax tree. Knows nothing of variables or files.

pub mod tree;
