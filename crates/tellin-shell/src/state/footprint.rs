//! Measuring a state, for when the meter cannot be trusted: what a snapshot holds too is not released when unset.

use super::State;
use crate::machine::FUNCTION_ENTRY;
use crate::value::Value;
use crate::variables::{Content, Variable};

/// The small tables that are not worth walking.
const REST: usize = 64 << 10;

impl State {
    /// About what the meter would hold for this state alone. A value with several holders counts for each.
    pub fn footprint(&self) -> usize {
        let variables = self.variables.iter().map(|(_, variable)| {
            let content = match &variable.content {
                Content::Text(value) => value.footprint(),
                Content::Indexed(array) => array.footprint(),
                Content::Keyed(array) => array.footprint(),
                _ => 0,
            };
            // An exported value has a copy in the environment that children get.
            let copies = 1 + usize::from(variable.is(crate::variables::Attributes::EXPORTED));
            size_of::<Variable>() + copies * content
        });
        let definitions = &self.definitions;
        let functions = definitions.sorted_functions().into_iter();
        let functions = functions.map(|(_, function)| FUNCTION_ENTRY + function.definition.footprint);
        let hashed =
            definitions.hashed.iter().flat_map(|table| table.iter()).flat_map(|entry| [&entry.name, &entry.path]);
        let texts = definitions.directories.iter().chain(hashed).map(|text| size_of::<Value>() + text.footprint());
        let aliases = definitions.aliases.iter().map(|aliases| aliases.footprint());
        variables
            .chain(functions)
            .chain(texts)
            .chain(aliases)
            .fold(REST + self.names.footprint(), usize::saturating_add)
    }
}
