//! WebAssembly programs on the kernel.

pub mod extension;
