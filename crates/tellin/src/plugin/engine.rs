//! Where plugins meet WebAssembly. Each function gives `Stopped` once the call is over.

use tellin_kernel::{Capability, Errno, Need, Process, Result, Verdict};
use tellin_wasm::plugin::{self, Fault, ShellFailure, Source, Tool, ToolFailure};

use super::{Component, Ending, PluginTool, script};

fn source(component: &Component) -> Source<'_> {
    Source { bytes: &component.bytes, digest: &component.digest }
}

fn ending<T>(result: Result<T, Fault>) -> Result<Ending<T>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Told(status, message)) => Ok(Err((status, message))),
        Err(Fault::Stopped) => Err(Errno::Stopped),
    }
}

pub(super) fn list(process: &Process, component: &Component) -> Result<Ending<Vec<PluginTool>>> {
    let tool = |Tool { name, description, input_schema }| PluginTool { name, description, input_schema };
    ending(plugin::list(process, source(component)).map(|tools| tools.into_iter().map(tool).collect()))
}

/// `variables` are for each of its scripts.
pub(super) fn call(
    process: &Process,
    component: &Component,
    tool_and_input: (&str, &str),
    variables: &[(Vec<u8>, Vec<u8>)],
) -> Result<Ending<String>> {
    let need = Need { capability: Capability::Command, subject: "the shell".to_owned(), grant: String::new() };
    let run = |request| match process.require(&need, Verdict::Allowed) {
        Ok(()) => script::run(process, request, variables),
        Err(denial) => process.tick(0).map(|()| Err(ShellFailure::Denied(denial.0))),
    };
    Ok(ending(plugin::call(process, source(component), tool_and_input, run))?.and_then(|answer| match answer {
        Ok(result) => Ok(result),
        Err(ToolFailure::Failed(message)) => Err((1, message)),
        Err(ToolFailure::InvalidInput(message)) => Err((2, message)),
    }))
}
