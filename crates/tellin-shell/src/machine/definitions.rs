//! What a shell knows by name besides variables. It lasts from call to call.

use tellin_kernel::memory::{Charge, Counted};
use tellin_kernel::spend_fuel;
use triomphe::Arc;

use crate::code::Definition;
use crate::interrupt::Run;
use crate::value::{Table, Value};
use crate::variables::{Attributes, Keyed};

/// An entry of the table of functions, with its share of the spare room.
pub const FUNCTION_ENTRY: usize = 160;

#[derive(Clone, Default)]
pub struct Definitions {
    functions: Option<Arc<Functions>>,
    pub aliases: Option<Arc<Keyed>>,
    /// The programs that `PATH` has led to.
    pub hashed: Option<Arc<Counted<Hashed>>>,
    /// The builtins that `enable -n` has turned off, by their place in the table.
    pub disabled: u64,
    /// The working directory by the path that led there, which `PWD` only reports.
    pub directory: Value,
    /// What `pushd` has put aside, the oldest first.
    pub directories: Counted<Value>,
    /// Entries of the environment whose names no variable can have. They pass through to programs.
    pub foreign: Vec<(Value, Value)>,
}

#[derive(Clone, Default)]
struct Functions {
    by_name: Table<Function>,
    charge: Charge,
}

#[derive(Clone)]
pub struct Function {
    pub definition: Arc<Definition>,
    pub attributes: Attributes,
    /// The file that defined it.
    pub source: Option<Value>,
    /// The options of the `emulate -c` that defined it.
    pub sticky: Option<std::sync::Arc<crate::options::Options>>,
}

#[derive(Clone)]
pub struct Hashed {
    pub name: Value,
    pub path: Value,
    pub hits: u32,
}

impl Function {
    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }
}

impl Definitions {
    #[inline]
    pub fn function(&self, name: &[u8]) -> Option<&Function> {
        self.functions.as_ref()?.by_name.get(name)
    }

    pub fn function_mut(&mut self, name: &[u8]) -> Option<&mut Function> {
        Arc::make_mut(self.functions.as_mut()?).by_name.get_mut(name)
    }

    pub fn define(&mut self, name: &[u8], function: Function) -> Run {
        let functions = Arc::make_mut(self.functions.get_or_insert_default());
        functions.by_name.insert(Value::new(name), function);
        Ok(functions.charge.set(functions.by_name.len() * FUNCTION_ENTRY)?)
    }

    pub fn undefine(&mut self, name: &[u8]) {
        if let Some(functions) = &mut self.functions {
            Arc::make_mut(functions).by_name.remove(name);
        }
    }

    pub fn sorted_functions(&self) -> Vec<(&Value, &Function)> {
        self.sorted_functions_with(Attributes::empty())
    }

    /// Those that have all of these attributes.
    pub fn sorted_functions_with(&self, attributes: Attributes) -> Vec<(&Value, &Function)> {
        let all = self.functions.iter().flat_map(|functions| &functions.by_name).inspect(|_| spend_fuel(1));
        let mut functions = Vec::from_iter(all.filter(|(_, function)| function.attributes.contains(attributes)));
        spend_fuel(8 * functions.len());
        functions.sort_unstable_by_key(|(name, _)| *name);
        functions
    }

    pub fn alias(&self, name: &[u8]) -> Option<&Value> {
        self.aliases.as_ref()?.get(name)
    }

    pub fn aliases_mut(&mut self) -> &mut Keyed {
        Arc::make_mut(self.aliases.get_or_insert_with(|| Arc::new(Keyed::with_buckets(64))))
    }

    pub fn hashed(&self, name: &[u8]) -> Option<&Hashed> {
        self.hashed.as_ref()?.iter().find(|hashed| *hashed.name == *name)
    }

    pub fn hashed_mut(&mut self) -> &mut Counted<Hashed> {
        Arc::make_mut(self.hashed.get_or_insert_default())
    }
}
