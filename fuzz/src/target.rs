//! The binary that `cargo fuzz` builds. One serves every target, since each would take as long to link.
#![no_main]
#![allow(clippy::disallowed_methods)]

use std::sync::LazyLock;
use std::{env, fs};

use tellin_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        std::process::exit(if name == "list" { 0 } else { 2 })
    })
});

fn write_seeds() {
    let seeds = CHOSEN.seeds;
    if let Ok(folder) = env::var("FUZZ_SEEDS") {
        for (index, seed) in seeds().iter().enumerate() {
            fs::write(format!("{folder}/seed-{index}"), seed).unwrap();
        }
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (CHOSEN.run)(input));
