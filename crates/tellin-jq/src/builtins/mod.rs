//! The builtins: those in Rust, which have one result, and those defined in jq.

mod collections;
mod dates;
mod definitions;
mod formats;
mod mathematics;
mod regexes;
mod strings;

pub(crate) use regexes::Regexes;

use crate::language::describe_module;
use crate::value::Object;
use crate::{Error, Host, Result, Value};
use definitions::DEFINITIONS;
use tellin_kernel::Process;

pub(crate) struct Context<'a> {
    pub process: &'a Process,
    pub host: &'a mut dyn Host,
    pub regexes: &'a mut Regexes,
}

/// Takes the input and the arguments, which are as many as its entry says.
pub(crate) type Native = fn(&mut Context, Value, &[Value]) -> Result;
type Table = &'static [(&'static str, usize, Native)];

const TABLES: [Table; 7] =
    [GENERAL, collections::TABLE, strings::TABLE, regexes::TABLE, formats::TABLE, dates::TABLE, mathematics::TABLE];

/// The builtins that the compiler turns into instructions.
const SPECIAL_FORMS: [(&str, usize); 6] =
    [("empty", 0), ("path", 1), ("getpath", 1), ("select", 1), ("map", 1), ("first", 1)];

const GENERAL: Table = &[
    ("not", 0, |_, input, _| Ok((!input.is_true()).into())),
    ("type", 0, |_, input, _| Ok(input.kind().into())),
    ("error", 0, |_, input, _| Err(Error::Thrown(input))),
    ("error", 1, |_, _, arguments| Err(Error::Thrown(arguments[0].clone()))),
    ("env", 0, |context, _, _| environment(context.process)),
    ("builtins", 0, |_, _, _| list()),
    ("have_decnum", 0, |_, _, _| Ok(true.into())),
    ("have_literal_numbers", 0, |_, _, _| Ok(true.into())),
    ("input", 0, |context, _, _| context.host.next_input()?.ok_or_else(|| Error::new("break"))),
    ("_inputs_next", 0, |context, _, _| Value::array(context.host.next_input()?)),
    ("input_filename", 0, |context, _, _| Ok(context.host.position()?.0)),
    ("input_line_number", 0, |context, _, _| Ok(context.host.position()?.1.into())),
    ("stderr", 0, |context, input, _| {
        context.host.write_error(&input.to_text(context.process)?);
        Ok(input)
    }),
    ("halt", 0, |_, _, _| Err(Error::Halt(0))),
    ("halt_error", 1, halt_error),
    ("get_search_list", 0, |context, _, _| Value::try_array(context.host.library().0.iter().map(|it| Value::text(it)))),
    ("get_jq_origin", 0, |_, _, _| Ok("/usr/bin".into())),
    ("get_prog_origin", 0, |context, _, _| Value::text(&context.process.realpath(context.host.library().1)?)),
    ("modulemeta", 0, |context, input, _| {
        let name = text_or(&input, "modulemeta input module name must be a string")?;
        describe_module(name, context.host.library().0, context.process)
    }),
];

pub(crate) fn native(name: &str, arity: usize) -> Option<Native> {
    TABLES.into_iter().flatten().find(|entry| entry.0 == name && entry.1 == arity).map(|entry| entry.2)
}

fn signature(definition: &str) -> (&str, usize) {
    let head = definition[4..].split_once(':').unwrap_or_default().0;
    head.split_once('(').map_or((head, 0), |(name, parameters)| (name, parameters.split(';').count()))
}

/// The text of a builtin that is defined in jq.
pub(crate) fn definition(name: &str, arity: usize) -> Option<&'static str> {
    DEFINITIONS.iter().copied().find(|text| text[4..].starts_with(name) && signature(text) == (name, arity))
}

fn list() -> Result {
    let natives = TABLES.into_iter().flatten().map(|entry| (entry.0, entry.1));
    let all = natives.chain(SPECIAL_FORMS).chain(DEFINITIONS.iter().map(|text| signature(text)));
    Value::array(all.filter(|it| !it.0.starts_with('_')).map(|(name, arity)| format!("{name}/{arity}").as_str().into()))
}

pub(crate) fn environment(process: &Process) -> Result {
    let mut object = Object::new();
    for (name, value) in process.env().iter() {
        process.tick(1 + value.len() / 64)?;
        object.insert(Value::text(name)?.to_text(process)?, Value::text(value)?)?;
    }
    Ok(object.into())
}

fn halt_error(context: &mut Context, input: Value, arguments: &[Value]) -> Result {
    let status = arguments[0].number().ok_or_else(|| Error::about(&input, "halt_error/1: number required"))?;
    if !input.is_null() {
        context.host.write_error(&input.to_text(context.process)?);
        context.host.write_error(if input.bytes().is_some() { b"" } else { b"\n" });
    }
    Err(Error::Halt(status as u32 as u8))
}

fn text_or<'a>(value: &'a Value, problem: &str) -> Result<&'a [u8]> {
    value.bytes().ok_or_else(|| Error::new(problem))
}

impl Context<'_> {
    /// The text of a string, with the fuel for one pass over it.
    fn text<'v>(&self, value: &'v Value, problem: &str) -> Result<&'v str> {
        self.process.tick(value.weight())?;
        Ok(str::from_utf8(text_or(value, problem)?).unwrap_or_default())
    }
}
