//! WebAssembly programs on the kernel.
