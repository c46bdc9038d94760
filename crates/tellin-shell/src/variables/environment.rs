//! Variables from the environment when a shell starts, and back into it for each program.

use std::collections::BTreeMap;

use tellin_kernel::memory::Counted;
use tellin_kernel::{Environment, Result};
use tellin_syntax::{is_name, print};

use super::computed::COMPUTED;
use super::{Attributes, Content, Names, Slot, Variable, Variables};
use crate::interrupt::Run;
use crate::machine::{Definitions, Shell};
use crate::value::Value;

const MACHINE: &str = "x86_64-pc-linux-gnu";

impl Variables {
    /// The variables of a new shell, but for those that depend on its process.
    pub fn starting(names: &mut Names, environment: &Environment) -> Result<Variables> {
        let mut variables = Variables::default();
        let defaults = [
            (Slot::PATH, "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:."),
            (Slot::PS4, "+ "),
            (Slot::SHELL, "/bin/bash"),
            (Slot::TERM, "dumb"),
            (Slot::HOSTTYPE, "x86_64"),
            (Slot::MACHTYPE, MACHINE),
            (Slot::OSTYPE, "linux-gnu"),
        ];
        for (slot, value) in defaults {
            variables.get_mut(slot)?.content = Content::Text(value.into());
        }
        for (name, value) in environment.iter().filter(|(name, _)| is_name(name)) {
            let slot = names.find(name).map_or_else(|| names.add(name), Ok)?;
            *variables.get_mut(slot)? =
                Variable { content: Content::Text(Value::new(value)), attributes: Attributes::EXPORTED, scope: 0 };
        }
        let version = Counted::collect(["5", "2", "15", "1", "release", MACHINE].map(Value::from))?;
        let fixed = [
            (Slot::IFS, Content::Text(" \t\n".into()), Attributes::empty()),
            (Slot::BASH, Content::Text("/usr/bin/bash".into()), Attributes::empty()),
            (Slot::BASH_VERSION, Content::Text("5.2.15(1)-release".into()), Attributes::empty()),
            (Slot::BASH_VERSINFO, Content::list(version), Attributes::READONLY),
            (Slot::OPTERR, Content::Integer(1), Attributes::empty()),
            (Slot::OPTIND, Content::Integer(1), Attributes::INTEGER),
        ];
        let computed = COMPUTED.iter().map(|&(slot, attributes)| (slot, Content::Computed, attributes));
        for (slot, content, attributes) in fixed.into_iter().chain(computed) {
            let variable = variables.get_mut(slot)?;
            variable.content = content;
            variable.attributes |= attributes;
        }
        variables.set_attributes(Slot::UNDERSCORE, Attributes::empty(), Attributes::EXPORTED)?;
        variables.set_attributes(Slot::OLDPWD, Attributes::EXPORTED, Attributes::empty())?;
        Ok(variables)
    }

    /// The exported variables. A local that is not exported, or not set, leaves an outer one in the environment.
    pub fn exported(&self) -> impl Iterator<Item = (Slot, &Content)> {
        let passed = |variable: &Variable| variable.is(Attributes::EXPORTED) && variable.is_set();
        let outer: BTreeMap<u32, &Variable> = self
            .hidden()
            .filter(|(_, variable)| passed(variable))
            .map(|(slot, variable)| (slot.number(), variable))
            .collect();
        self.iter().filter_map(move |(slot, variable)| {
            let variable =
                if passed(variable) { variable } else { outer.get(&slot.number()).filter(|_| variable.scope > 0)? };
            (!variable.content.is_array()).then_some((slot, &variable.content))
        })
    }
}

impl Definitions {
    /// The exported functions, and the inherited entries whose names no variable can have.
    pub fn environment_entries(&self) -> impl Iterator<Item = (Value, Value)> {
        let functions = self.sorted_functions_with(Attributes::EXPORTED).into_iter().map(|(name, function)| {
            (text!("BASH_FUNC_", name, "%%").into(), print::exported_function(&function.definition.tree).into())
        });
        functions.chain(self.foreign.iter().cloned())
    }
}

impl Shell<'_> {
    /// Builds the environment once for the children that are about to start, if that has no effect of its own.
    pub fn share_environment(&mut self) -> Run {
        let is_computed = |(_, content): (Slot, &Content)| matches!(content, Content::Computed);
        if self.variables.environment.is_none() && !self.variables.exported().any(is_computed) {
            self.environment()?;
        }
        Ok(())
    }

    pub fn environment(&mut self) -> Run<Environment> {
        if let Some(environment) = &self.variables.environment {
            return Ok(environment.clone());
        }
        let (mut entries, mut computed) = (Vec::new(), Vec::new());
        for (slot, content) in self.variables.exported() {
            match content.scalar() {
                // A program's environment ends a value at a NUL, which only zsh can put there.
                Some(value) => {
                    let value = self.with_precision(value, self.variables.get(slot).attributes);
                    entries.push((
                        self.shared.name(slot),
                        value.slice(0..memchr::memchr(0, &value).unwrap_or(value.len())),
                    ));
                }
                None => computed.push(slot),
            }
        }
        for &slot in &computed {
            entries.extend(self.content(slot)?.scalar().map(|value| (self.shared.name(slot), value)));
        }
        entries.extend(self.definitions.environment_entries());
        self.process.tick(entries.iter().map(|(_, value)| 1 + value.len() / 64).sum())?;
        let environment: Environment = entries.iter().map(|(name, value)| (&**name, &**value)).collect();
        self.variables.environment = computed.is_empty().then(|| environment.clone());
        Ok(environment)
    }
}
