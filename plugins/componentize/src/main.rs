//! `componentize MODULE COMPONENT` does what `wasm-tools component new` does, with far less to build.
#![allow(clippy::disallowed_methods)]

use std::{env, fs};

use anyhow::{Result, bail};
use wit_component::ComponentEncoder;

fn main() -> Result<()> {
    let [module, component] = &Vec::from_iter(env::args_os().skip(1))[..] else {
        bail!("usage: componentize MODULE COMPONENT");
    };
    Ok(fs::write(component, ComponentEncoder::default().validate(true).module(&fs::read(module)?)?.encode()?)?)
}
