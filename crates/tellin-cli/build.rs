//! Packs the recipe for the guests into one block of bytes, so that an installed binary can build them,
//! and chooses how the binary is linked.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each file is its path, NUL, its text, and NUL.
fn pack(root: &Path, directory: &Path, packed: &mut Vec<u8>) -> io::Result<()> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') || name == "node_modules" || name == "__pycache__" {
            continue;
        }
        if path.is_dir() {
            pack(root, &path, packed)?;
            continue;
        }
        let text = fs::read(&path)?;
        assert!(!text.contains(&0), "{} is not text", path.display());
        for part in [path.strip_prefix(root).unwrap_or(&path).as_os_str().as_encoded_bytes(), &text] {
            packed.extend(part);
            packed.push(0);
        }
    }
    Ok(())
}

/// Relocating the binary's tables takes about a quarter of `tellin -c true`. SECURITY.md gives the price of not doing so.
fn link_at_a_fixed_address() {
    println!("cargo::rerun-if-env-changed=TELLIN_PIE");
    let target = env::var("TARGET").unwrap_or_default();
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if target.ends_with("-linux-gnu") && !is_static && env::var_os("TELLIN_PIE").is_none() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        link_the_unwinder_in(&target);
    }
}

/// Loading `libgcc_s` takes another fifteenth, since it asks the processor for its features.
fn link_the_unwinder_in(target: &str) {
    let is_usual = env::var("HOST").is_ok_and(|host| host == target) && env::var_os("RUSTC_LINKER").is_none();
    let Ok(answer) = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output() else { return };
    if is_usual && answer.stdout.starts_with(b"/") {
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}

fn main() -> io::Result<()> {
    link_at_a_fixed_address();
    let (root, mut packed) = (Path::new("guests"), Vec::new());
    println!("cargo::rerun-if-changed={}", root.display());
    pack(root, root, &mut packed)?;
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("recipe"), packed)
}
