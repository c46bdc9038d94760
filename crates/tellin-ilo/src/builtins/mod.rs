//! The builtins. Each is declared once, with the signatures and the effect that the verifier goes by.

mod collections;
pub mod commands;
mod files;
mod http;
pub mod json;
mod numbers;
mod tables;
mod text;

use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::memory::Text;
use tellin_kernel::{Process, STDOUT};

use crate::diagnostic::{Failure, Result, fault};
use crate::machine::Machine;
use crate::value::{List, Table, Value};
use crate::verify::effects::Effect;
pub use numbers::Generator;
pub use text::Regexes;

type Run = fn(&mut Call) -> Result<Value>;

pub struct Builtin {
    pub name: &'static str,
    /// How many arguments it takes when another function is given it.
    pub arity: usize,
    /// In ilo's own spelling. `a` and `c` are type variables.
    pub signatures: &'static [&'static str],
    pub effect: Option<Effect>,
    run: Run,
}

const fn pure(name: &'static str, arity: usize, signatures: &'static [&'static str], run: Run) -> Builtin {
    Builtin { name, arity, signatures, effect: None, run }
}

pub static TABLE: &[Builtin] = &[
    pure("abs", 1, &["n>n"], |call| Ok(Value::Number(call.number(0)?.abs()))),
    pure("avg", 1, &["L n>n"], numbers::mean),
    pure("cat", 2, &["L t t>t"], text::join),
    pure("cel", 1, &["n>n"], |call| Ok(Value::Number(call.number(0)?.ceil()))),
    pure("env", 1, &["t>R t t"], variable).with(Effect::Environment),
    pure("flat", 1, &["L ?>L ?"], collections::flatten),
    pure("fld", 3, &["(F c a c) L a c>c"], collections::fold),
    pure("flr", 1, &["n>n"], |call| Ok(Value::Number(call.number(0)?.floor()))),
    pure("flt", 2, &["(F a b) L a>L a"], collections::filter),
    pure("fmt", 1, &["t>t"], text::format),
    pure("get", 1, &["t>R t t", "t M t t>R t t"], http::get).with(Effect::Network),
    pure("grp", 2, &["(F a ?) L a>M t L a"], collections::group),
    pure("has", 2, &["L ? ?>b", "t t>b"], collections::contains),
    pure("hd", 1, &["L a>a", "t>t"], collections::head),
    pure("jdmp", 1, &["?>t"], |call| Ok(json::write(&call.values[0], None, call.process())?.into())),
    pure("jpar", 1, &["t>R ? t"], |call| json::read(&call.text(0)?, call.process())),
    pure("jpth", 2, &["t t>R t t"], json::path),
    pure("len", 1, &["L ?>n", "t>n", "M t ?>n"], collections::length),
    pure("map", 2, &["(F a c) L a>L c"], collections::map),
    pure("max", 2, &["n n>n"], |call| Ok(Value::Number(call.number(0)?.max(call.number(1)?)))),
    pure("mdel", 2, &["M t a t>M t a"], collections::without_key),
    pure("mget", 2, &["M t a t>O a"], |call| Ok(call.map(0)?.get(&call.text(1)?).cloned().unwrap_or(Value::NIL))),
    pure("mhas", 2, &["M t ? t>b"], |call| Ok(Value::Bool(call.map(0)?.get(&call.text(1)?).is_some()))),
    pure("min", 2, &["n n>n"], |call| Ok(Value::Number(call.number(0)?.min(call.number(1)?)))),
    pure("mkeys", 1, &["M t ?>L t"], collections::keys),
    pure("mmap", 0, &[">M t a"], |_| Value::map([])),
    pure("mod", 2, &["n n>n"], numbers::remainder),
    pure("mset", 3, &["M t a t a>M t a"], collections::with_key),
    pure("mvals", 1, &["M t a>L a"], collections::values),
    pure("now", 0, &[">n"], |call| Ok(Value::Number(call.process().now() as f64 / 1e9))).with(Effect::Clock),
    pure("num", 1, &["t>R n t"], numbers::parse),
    pure("post", 2, &["t t>R t t", "t t M t t>R t t"], http::post).with(Effect::Network),
    pure("prnt", 1, &["a>a"], |call| print(&call.values[0], call.process()).map(|()| call.values[0].take())),
    pure("rd", 1, &["t>R ? t", "t t>R ? t"], files::read).with(Effect::Files),
    pure("rdb", 2, &["t t>R ? t"], |call| files::decode(call.text(0)?, &call.text(1)?, call)),
    pure("rdl", 1, &["t>R L t t"], files::read_lines).with(Effect::Files),
    pure("rev", 1, &["L a>L a", "t>t"], collections::reverse),
    pure("rgx", 2, &["t t>L t"], text::matches),
    pure("rnd", 0, &[">n", "n n>n"], numbers::random).with(Effect::Random),
    pure("sh", 1, &["t>R t t"], commands::shell).with(Effect::Shell),
    pure("slc", 3, &["L a n n>L a", "t n n>t"], collections::slice),
    pure("spl", 2, &["t t>L t"], text::split),
    pure("srt", 1, &["L a>L a", "t>t", "(F a ?) L a>L a"], collections::sort),
    pure("str", 1, &["n>t"], |call| Ok(Value::Text(crate::value::spell(call.number(0)?)))),
    pure("sum", 1, &["L n>n"], |call| Ok(Value::Number(numbers::total(call)?.0))),
    pure("tl", 1, &["L a>L a", "t>t"], collections::tail),
    pure("trm", 1, &["t>t"], |call| Value::text(call.text(0)?.trim_with(char::is_whitespace))),
    pure("unq", 1, &["L a>L a", "t>t"], collections::unique),
    pure("wr", 2, &["t t>R t t", "t ? t>R t t"], files::write).with(Effect::Files),
    pure("wrl", 2, &["t L t>R t t"], files::write_lines).with(Effect::Files),
];

/// What the verifier puts for a `prnt` whose value would be printed again.
pub static PRINT_ONLY: Builtin =
    pure("prnt", 1, &[], |call| print(&call.values[0], call.process()).and(Ok(Value::NIL)));

/// What it puts for a call of `env` that has no `!`.
pub static ENV_OR_NIL: Builtin = pure("env", 1, &[], |call| {
    let name = call.text(0)?;
    call.process().env().get(&name).map_or_else(|| Ok(Value::Nil(Some(Rc::new(name.share())))), Value::text)
});

pub fn find(name: &str) -> Option<&'static Builtin> {
    TABLE.binary_search_by_key(&name, |builtin| builtin.name).ok().map(|index| &TABLE[index])
}

impl Builtin {
    const fn with(self, effect: Effect) -> Builtin {
        Builtin { effect: Some(effect), ..self }
    }

    /// There must be as many values as one of its signatures has.
    #[inline]
    pub fn call(&self, machine: &mut Machine, values: &mut [Value]) -> Result<Value> {
        machine.process.tick(2)?;
        (self.run)(&mut Call { name: self.name, machine, values })
    }
}

/// A call of a builtin. Fetching a text or a list pays for one pass over it.
pub struct Call<'a, 'p> {
    name: &'static str,
    machine: &'a mut Machine<'p>,
    values: &'a mut [Value],
}

impl<'p> Call<'_, 'p> {
    fn process(&self) -> &'p Process {
        self.machine.process
    }

    #[cold]
    fn refuse(&self, problem: impl std::fmt::Display) -> Failure {
        fault("R009", format!("{}: {problem}", self.name)).into()
    }

    #[cold]
    fn wants(&self, wanted: &str, given: &Value) -> Failure {
        self.refuse(format_args!("expected {wanted}, but found {}", given.kind()))
    }

    fn as_number(&self, value: &Value) -> Result<f64> {
        if let Value::Number(number) = value { Ok(*number) } else { Err(self.wants("a number", value)) }
    }

    fn as_text(&self, value: &Value) -> Result<Text> {
        self.process().tick(value.weight())?;
        if let Value::Text(text) = value { Ok(text.share()) } else { Err(self.wants("text", value)) }
    }

    fn as_list(&self, value: &Value) -> Result<Rc<List>> {
        self.process().tick(value.weight())?;
        if let Value::List(list) = value { Ok(list.clone()) } else { Err(self.wants("a list", value)) }
    }

    fn number(&self, index: usize) -> Result<f64> {
        self.as_number(&self.values[index])
    }

    fn text(&self, index: usize) -> Result<Text> {
        self.as_text(&self.values[index])
    }

    fn list(&self, index: usize) -> Result<Rc<List>> {
        self.as_list(&self.values[index])
    }

    fn map(&self, index: usize) -> Result<&Rc<Table>> {
        if let Value::Map(table) = &self.values[index] {
            Ok(table)
        } else {
            Err(self.wants("a map", &self.values[index]))
        }
    }
}

pub fn print(value: &Value, process: &Process) -> Result<()> {
    let mut line = value.shown(process)?;
    line.push(b'\n')?;
    Ok(process.write(STDOUT, &line)?)
}

fn variable(call: &mut Call) -> Result<Value> {
    let name = call.text(0)?;
    call.process().env().get(&name).map_or_else(|| Ok(unset(&name)), |value| Value::text(value).map(Value::ok))
}

pub fn unset(name: &[u8]) -> Value {
    Value::failed(format!("env var '{}' not set", name.as_bstr()))
}
