//! The environment of a process.

use std::sync::Arc;

use crate::memory::Charge;

/// An ordered list of names and values, shared until changed.
#[derive(Clone, Debug, Default)]
pub struct Environment(Option<Arc<Vec<Arc<Variable>>>>);

#[derive(Debug)]
struct Variable {
    /// The name, then the value.
    bytes: Box<[u8]>,
    name_length: usize,
    _charge: Charge,
}

impl Variable {
    fn new(name: &[u8], value: &[u8]) -> Arc<Variable> {
        let charge = Charge::noted(name.len() + value.len() + 80);
        Arc::new(Variable { bytes: [name, value].concat().into(), name_length: name.len(), _charge: charge })
    }

    fn pair(&self) -> (&[u8], &[u8]) {
        self.bytes.split_at(self.name_length)
    }
}

impl Environment {
    pub fn new() -> Environment {
        Environment::default()
    }

    pub fn get(&self, name: &[u8]) -> Option<&[u8]> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> + DoubleEndedIterator {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).iter().map(|variable| variable.pair())
    }

    /// Replaces the value in place, or adds the variable at the end.
    pub fn set(&mut self, name: &[u8], value: &[u8]) {
        let variables = Arc::make_mut(self.0.get_or_insert_default());
        match variables.iter_mut().find(|variable| variable.pair().0 == name) {
            Some(variable) => *variable = Variable::new(name, value),
            None => variables.push(Variable::new(name, value)),
        }
    }

    pub fn remove(&mut self, name: &[u8]) {
        if let Some(variables) = &mut self.0 {
            Arc::make_mut(variables).retain(|variable| variable.pair().0 != name);
        }
    }
}

/// The names should be distinct: as in a real environment, nothing merges them.
impl<Name: AsRef<[u8]>, Value: AsRef<[u8]>> FromIterator<(Name, Value)> for Environment {
    fn from_iter<Pairs: IntoIterator<Item = (Name, Value)>>(pairs: Pairs) -> Self {
        let variables = pairs.into_iter().map(|(name, value)| Variable::new(name.as_ref(), value.as_ref()));
        Environment(Some(Arc::new(variables.collect())))
    }
}
