//! A program's files, its declarations, and the names that each file can see.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::{Buffer, Charge};
use tellin_kernel::{Errno, Limit, Process};

use crate::diagnostic::{Diagnostic, Failure, Result, Span, fault, likeliest};
use crate::syntax::mark_length;
use crate::syntax::tree::{Function, Import, Name, TypeDeclaration};
use crate::types::Type;
use crate::value::Value;

/// For a name in a file's table.
const NAME_CHARGE: usize = 64;

struct Source {
    /// `None` for a program that was given as an argument.
    path: Option<String>,
    text: String,
    /// Where each line but the first starts.
    lines: Vec<u32>,
}

/// The program's own file is the first.
#[derive(Default)]
pub struct Sources(Vec<Source>, Charge);

pub struct Place<'a> {
    path: Option<&'a str>,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The whole line.
    pub text: &'a str,
}

impl Sources {
    pub fn text(&self, span: Span) -> &str {
        &self.0[span.file as usize].text[span.range()]
    }

    pub fn place(&self, span: Span) -> Place<'_> {
        let Source { path, text, lines } = &self.0[span.file as usize];
        let index = lines.partition_point(|start| *start <= span.start);
        let start = index.checked_sub(1).map_or(mark_length(text), |before| lines[before] as usize);
        let end = lines.get(index).map_or(text.len(), |next| *next as usize);
        let column = text[start..span.start as usize].chars().count() + 1;
        Place { path: path.as_deref(), line: index + 1, column, text: text[start..end].trim_end() }
    }
}

impl Place<'_> {
    /// For JSON.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let position = [("line", Value::count(self.line)), ("col", Value::count(self.column))];
        position.into_iter().chain(self.path.map(|path| ("file", path.into())))
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.path.iter().try_for_each(|path| write!(formatter, "{path}:"))?;
        write!(formatter, "{}:{}", self.line, self.column)
    }
}

/// Names, with the numbers of their declarations.
pub type Table = BTreeMap<Rc<str>, usize>;

#[derive(Clone, Default)]
pub struct Namespace {
    pub functions: Table,
    pub types: Table,
}

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub types: Vec<TypeDeclaration>,
    /// One for each file.
    pub namespaces: Vec<Namespace>,
    /// The function that is made of the statements outside any other.
    pub main: Option<usize>,
    charges: Vec<Charge>,
}

/// Reads a program's file, under the `script` limit.
pub fn read(path: &[u8], process: &Process) -> Result<Buffer, Errno> {
    let (mut reader, mut bytes) = (Reader::open(process, path)?, Buffer::new());
    while let Some(chunk) = reader.chunk()? {
        bytes.extend(chunk)?;
        check_size(&bytes, process)?;
    }
    Ok(bytes)
}

fn check_size(bytes: &[u8], process: &Process) -> Result<(), Errno> {
    let largest = process.limits().script.unwrap_or(usize::MAX).min(u32::MAX as usize);
    if bytes.len() > largest { Err(process.exceed(Limit::Script)) } else { Ok(()) }
}

/// Parses a program and all that it imports. `sources` gets their texts, even if this fails.
pub fn load(path: Option<&[u8]>, bytes: &[u8], sources: &mut Sources, process: &Process) -> Result<Program> {
    let mut loader = Loader { process, sources, program: Program::default(), files: BTreeMap::new() };
    if let Some(real) = path.and_then(|path| process.realpath(path).ok()) {
        loader.files.insert(real, None);
    }
    loader.file(path, bytes)?;
    Ok(loader.program)
}

struct Loader<'a> {
    process: &'a Process,
    sources: &'a mut Sources,
    program: Program,
    /// By real path: each file's number, once it has been read to its end.
    files: BTreeMap<Vec<u8>, Option<usize>>,
}

impl Loader<'_> {
    fn file(&mut self, path: Option<&[u8]>, bytes: &[u8]) -> Result<usize> {
        let _depth = self.process.descend()?;
        check_size(bytes, self.process)?;
        let file = self.sources.0.len();
        let shown = path.map(|path| path.to_str_lossy().into_owned());
        let Ok(text) = str::from_utf8(bytes) else {
            let error = fault("L001", format!("{} is not UTF-8 text", shown.as_deref().unwrap_or("the program")));
            return Err(error.suggest("save it as UTF-8, or convert it with iconv").into());
        };
        let breaks = || text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        self.sources.1.grow(text.len() + 8 * breaks().count())?;
        let lines = breaks().map(|(at, _)| at as u32 + 1).collect();
        self.sources.0.push(Source { path: shown, text: text.to_owned(), lines });
        self.program.namespaces.push(Namespace::default());

        let mut module = crate::syntax::parse(&self.sources.0[file].text, file as u32, self.process)?;
        let mut names = Namespace::default();
        for import in &module.imports {
            let other = self.import(path, import)?;
            let Namespace { functions, types } = &self.program.namespaces[other];
            module.charge.grow((functions.len() + types.len()) * NAME_CHARGE)?;
            self.process.tick(4 * (functions.len() + types.len()))?;
            merge(&mut names, &self.program.namespaces[other], import)?;
        }
        for declaration in module.types {
            enter(&mut names.types, &declaration.name, self.program.types.len(), "T001")?;
            self.program.types.push(declaration);
        }
        for function in module.functions {
            enter(&mut names.functions, &function.name, self.program.functions.len(), "T002")?;
            self.program.functions.push(function);
        }
        if let Some(span) = module.main.first().map(|first| first.span) {
            if file > 0 {
                let error = fault("P001", "an imported file may hold only declarations").at(span);
                return Err(error.suggest("put this statement in a function").into());
            }
            self.program.main = Some(self.program.functions.len());
            let (name, body) = (Name { text: "".into(), span }, module.main);
            let main = Function { name, parameters: Vec::new(), returns: Type::Any, body, tool: None, slots: 0 };
            self.program.functions.push(main);
        }
        self.program.namespaces[file] = names;
        self.program.charges.push(module.charge);
        Ok(file)
    }

    fn import(&mut self, importer: Option<&[u8]>, import: &Import) -> Result<usize> {
        let Name { text, span } = &import.path;
        let Some(importer) = importer else {
            let error = fault("P017", "only a program in a file can import").at(*span);
            return Err(error.suggest("save the program, and run `ilo FILE`").into());
        };
        let directory = importer.rfind_byte(b'/').filter(|_| !text.starts_with('/')).map_or(0, |slash| slash + 1);
        let path = [&importer[..directory], text.as_bytes()].concat();
        let unread = |errno| match errno {
            Errno::Stopped => Failure::Stopped,
            _ => fault("P017", format!("cannot import {}: {errno}", path.as_bstr())).at(*span).into(),
        };
        let real = self.process.realpath(&path).map_err(unread)?;
        if let Some(known) = self.files.get(&real) {
            return known.ok_or_else(|| fault("P018", format!("{text} imports itself, in a circle")).at(*span).into());
        }
        self.files.insert(real.clone(), None);
        let file = self.file(Some(&path), &read(&path, self.process).map_err(unread)?)?;
        self.files.insert(real, Some(file));
        Ok(file)
    }
}

/// One declaration may come by several ways.
fn enter(table: &mut Table, name: &Name, number: usize, code: &'static str) -> Result<(), Diagnostic> {
    if *table.entry(name.text.clone()).or_insert(number) == number {
        return Ok(());
    }
    Err(fault(code, format!("'{}' is declared twice", name.text)).at(name.span).suggest("rename one of them"))
}

fn merge(names: &mut Namespace, other: &Namespace, import: &Import) -> Result<(), Diagnostic> {
    let offered = || other.functions.keys().chain(other.types.keys());
    let all = || offered().map(|text| Name { text: text.clone(), span: import.path.span }).collect();
    for name in import.only.clone().unwrap_or_else(all) {
        let (function, kind) = (other.functions.get(&name.text), other.types.get(&name.text));
        if function.or(kind).is_none() {
            let error = fault("P019", format!("{} does not declare '{}'", import.path.text, name.text));
            return Err(error.at(name.span).maybe_suggest(likeliest(&name.text, offered().map(|text| &**text))));
        }
        function.map_or(Ok(()), |number| enter(&mut names.functions, &name, *number, "T002"))?;
        kind.map_or(Ok(()), |number| enter(&mut names.types, &name, *number, "T001"))?;
    }
    Ok(())
}
