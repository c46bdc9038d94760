//! `import` and `include`.

use super::compile::{Compiler, Meaning, Result};
use super::parser::parse;
use super::tree::{Import, Tree};
use super::{CompileError, Source};
use crate::json::{Parser, Step};
use crate::value::{Array, Object};
use crate::{Error, Value};
use bstr::ByteSlice;
use tellin_kernel::Process;
use tellin_kernel::memory::{Buffer, Counted};

/// Imports that nest deeper than this are taken for a circle.
const DEEPEST: usize = 64;

fn mistake(problem: String) -> CompileError {
    CompileError::Mistakes(vec![problem + "\n"])
}

/// The path and the content of a module.
fn find(
    name: &[u8],
    suffix: &str,
    directories: &[&[u8]],
    origin: &[u8],
    process: &Process,
) -> Result<(String, Buffer)> {
    let shown = name.as_bstr();
    if name.split_str("/").any(|part| part == b"..") {
        return Err(mistake(format!("Relative paths to modules may not traverse to parent directories ({shown})")));
    }
    let last = name.rsplit_str("/").next().unwrap_or(name).as_bstr();
    for &directory in directories {
        let directory = match directory {
            [b'~', rest @ ..] => [process.env().get(b"HOME").unwrap_or_default(), rest].concat(),
            [b'/', ..] => directory.to_vec(),
            _ => [origin, b"/", directory].concat(),
        };
        for middle in [format!("{shown}"), format!("{shown}/jq/main"), format!("{shown}/{last}")] {
            let path = process.realpath(&[&directory, &b"/"[..], middle.as_bytes(), suffix.as_bytes()].concat());
            if let Ok((path, text)) = path.and_then(|path| Ok((path.as_bstr().to_string(), process.read_file(&path)?)))
            {
                return Ok((path, text));
            }
        }
    }
    Err(mistake(format!("module not found: {shown}")))
}

impl Compiler<'_> {
    pub(super) fn import_all(&mut self, tree: &Tree, origin: &[u8], depth: usize) -> Result {
        tree.imports.iter().try_for_each(|import| self.import(import, origin, depth))
    }

    fn import(&mut self, import: &Import, origin: &[u8], depth: usize) -> Result {
        let (process, name) = (self.process, import.path.bytes().unwrap_or_default());
        let setting =
            |key: &str| if let Value::Object(object) = &import.metadata { object.get(key.as_bytes()) } else { None };
        let own: Vec<&[u8]> = match setting("search") {
            Some(search) => {
                search.items().unwrap_or(std::slice::from_ref(search)).iter().filter_map(Value::bytes).collect()
            }
            None => vec![b"."],
        };
        let suffix = if import.is_data { ".json" } else { ".jq" };
        let base = if setting("search").is_some() { origin } else { b"." };
        let found = find(name, suffix, &own, base, process);
        let (path, text) = match found.or_else(|_| find(name, suffix, self.surroundings.library, b".", process)) {
            Err(_) if setting("optional").is_some_and(Value::is_true) => return Ok(()),
            found => found?,
        };
        if let Some(alias) = import.alias.filter(|_| import.is_data) {
            let is_raw = setting("raw").is_some_and(Value::is_true);
            let data = Meaning::Data(if is_raw { Value::text(&text)? } else { read_data(&path, &text, process)? });
            return Ok(self
                .scope
                .extend([alias, &format!("{alias}::{alias}")].map(|name| (name.into(), data.clone())))?);
        }
        if depth > DEEPEST {
            return Err(mistake(format!("circular import of {path}")));
        }
        let module = parse(Source { name: &path, text: &text }, process)?;
        if module.main.is_some() {
            return Err(mistake("library should only have function definitions, not a main expression".into()));
        }
        let start = self.scope.len();
        let floor = std::mem::replace(&mut self.floor, start);
        self.import_all(&module, path.rsplit_once('/').map_or(".", |parts| parts.0).as_bytes(), depth + 1)?;
        let imported = self.scope.len();
        self.define_all(&module, &module.definitions)?;
        let mut exported = Counted::collect(self.scope.drain_from(imported))?;
        self.scope.truncate(start);
        self.floor = floor;
        for (name, _) in exported.iter_mut() {
            if let Some(alias) = import.alias {
                *name = [alias.as_bytes(), b"::", name].concat().into();
            }
        }
        Ok(self.scope.take_from(&mut exported, 0)?)
    }
}

fn read_data(path: &str, mut text: &[u8], process: &Process) -> Result<Value> {
    let (mut parser, mut values) = (Parser::default(), Array::new());
    loop {
        let (length, step) = parser.next(text, true, process)?;
        text = &text[length..];
        let problem = match step {
            Step::Value(value) => values.push(value).map(|()| None)?,
            Step::Mistake(problem) => Some(problem),
            Step::NeedsMore if let Some(problem) = parser.finish() => Some(problem),
            Step::NeedsMore => return Ok(values.into()),
        };
        if let Some(problem) = problem {
            return Err(mistake(format!("error loading data file {path}: {problem}")));
        }
    }
}

/// The result of `modulemeta`.
pub(crate) fn describe_module(name: &[u8], library: &[&[u8]], process: &Process) -> crate::Result {
    let thrown = |error| match error {
        CompileError::Mistakes(mistakes) => Error::new(mistakes.concat().trim_end()),
        CompileError::Stopped => Error::Stopped,
    };
    let (path, text) = find(name, ".jq", library, b".", process).map_err(thrown)?;
    let module = parse(Source { name: &path, text: &text }, process).map_err(thrown)?;
    let extended = |metadata: &Value, entries: Vec<(&str, Value)>| {
        let mut object = if let Value::Object(object) = metadata { Object::clone(object) } else { Object::new() };
        entries.into_iter().try_for_each(|(key, value)| object.insert(key.into(), value))?;
        Ok(object.into())
    };
    let imports = Value::try_array(module.imports.iter().map(|import| {
        let alias = import.alias.map(|alias| ("as", alias.into()));
        let rest = [("is_data", import.is_data.into()), ("relpath", import.path.clone())];
        extended(&import.metadata, alias.into_iter().chain(rest).collect())
    }))?;
    let names = module.definitions.iter().map(|it| format!("{}/{}", it.name, it.parameters.len()).as_str().into());
    extended(&module.metadata, vec![("deps", imports), ("defs", Value::array(names)?)])
}
