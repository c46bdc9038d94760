//! Reads the examples out of the manual.

use std::fs;
use std::path::{Path, PathBuf};

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The fenced blocks in one language, of a page under `docs` or else of one at the top.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let paths = ["docs", "."].map(|folder| root().join(folder).join(format!("{page}.md")));
    let text = paths.iter().find_map(|path| fs::read_to_string(path).ok()).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect()
}
