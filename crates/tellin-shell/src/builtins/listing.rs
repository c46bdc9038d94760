//! Variables and functions, printed as the commands that would recreate them.

use tellin_kernel::memory::Buffer;
use tellin_syntax::print;
use tellin_text::quote;

use super::Outcome;
use super::declare::Change;
use crate::expand::{declaration, quoted_array};
use crate::machine::{Function, Shell};
use crate::options::Flag;
use crate::value::Value;
use crate::variables::{Attributes, Content, Variable};

/// With `command`, in POSIX's form, which has no attributes.
fn print_declaration(shell: &Shell<'_>, name: &[u8], variable: &Variable, command: Option<&str>) -> Outcome<()> {
    let letters = variable.letters();
    let mut line = Buffer::from_vec(match command {
        Some(command) if variable.content.is_array() => text!(command, " -", letters[..1], " "),
        Some(command) => text!(command, " "),
        None => text!("declare -", if letters.is_empty() { &b"-"[..] } else { &letters }, " "),
    });
    declaration(name, variable, shell.utf8(), &mut line)?;
    line.push(b'\n')?;
    shell.print(&line)
}

/// The variables that have the kind and any of the attributes of `filter`.
pub fn declarations(shell: &mut Shell<'_>, filter: &Change, command: Option<&str>) -> Outcome {
    for (name, slot) in shell.sorted_variables()? {
        if filter.on.is_empty() || shell.variables.get(slot).is(filter.on) {
            let variable = shell.snapshot(slot)?;
            let other_kind = (filter.indexed && !matches!(variable.content, Content::Indexed(_)))
                || (filter.keyed && !matches!(variable.content, Content::Keyed(_)));
            if !other_kind {
                print_declaration(shell, &name, &variable, command)?;
            }
        }
    }
    Ok(0)
}

pub fn named_declaration(shell: &mut Shell<'_>, name: &Value) -> Outcome {
    let slot = shell.shared.find(name).filter(|&slot| shell.variables.get(slot).exists());
    let variable = shell.snapshot(slot.ok_or_else(|| shell.failure(text!(name, ": not found")))?)?;
    print_declaration(shell, name, &variable, None).map(|()| 0)
}

pub fn locals(shell: &Shell<'_>) -> Outcome {
    for (name, slot) in shell.sorted_variables()? {
        let variable = shell.variables.get(slot);
        if variable.scope == shell.variables.function_scope() {
            print_declaration(shell, &name, variable, None)?;
        }
    }
    Ok(0)
}

/// What `set` prints.
pub fn everything(shell: &mut Shell<'_>) -> Outcome {
    for (name, slot) in shell.sorted_variables()? {
        let variable = shell.snapshot(slot)?;
        if !variable.is_set() {
            continue;
        }
        let mut line = text!(name, "=");
        if let Some(value) = variable.content.scalar().filter(|_| !variable.content.is_array()) {
            quote::listed(&value, shell.utf8(), &mut line);
        }
        let mut line = Buffer::from_vec(line);
        if variable.content.is_array() {
            quoted_array(&variable.content, shell.utf8(), &mut line)?;
        }
        line.push(b'\n')?;
        shell.print(&line)?;
    }
    for (name, function) in shell.definitions.sorted_functions().into_iter().filter(|_| !shell.options.has(Flag::Posix))
    {
        shell.print(&function_text(name, function))?;
    }
    Ok(0)
}

pub fn function_text(name: &[u8], function: &Function) -> Vec<u8> {
    text!(print::function(name, &function.definition.tree), "\n")
}

/// The functions with any of these attributes, or all of them.
pub fn functions(shell: &Shell<'_>, filter: Attributes, names_only: bool) -> Outcome {
    for (name, each) in shell.definitions.sorted_functions() {
        if filter.is_empty() || each.is(filter) {
            function(shell, name, each, names_only, true)?;
        }
    }
    Ok(0)
}

pub fn function(
    shell: &Shell<'_>,
    name: &[u8],
    function: &Function,
    name_only: bool,
    with_attributes: bool,
) -> Outcome {
    if !name_only {
        shell.print(&function_text(name, function))?;
    }
    if with_attributes && (name_only || !function.attributes.is_empty()) {
        let letters = Variable { attributes: function.attributes, ..Variable::ABSENT }.letters();
        shell.print(&text!("declare -f", letters, " ", name, "\n"))?;
    } else if name_only && shell.options.has(Flag::ExtDebug) {
        let source = function.source.as_deref().unwrap_or(b"environment");
        shell.print(&text!(name, " ", Value::number(function.definition.line), " ", source, "\n"))?;
    } else if name_only {
        shell.print(&text!(name, "\n"))?;
    }
    Ok(0)
}
