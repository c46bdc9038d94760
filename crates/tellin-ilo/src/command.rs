//! The command: it reads its options, verifies the program, and then runs it or lists its effects.

use std::rc::Rc;

use bstr::ByteSlice;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Errno, FileKind, NoticeKind, Process, STDERR, STDOUT};

use crate::builtins::{self, Generator, json};
use crate::diagnostic::{Diagnostic, Failure, Result, fault, likeliest};
use crate::machine::{Exit, Machine};
use crate::sources::{self, Program, Sources};
use crate::value::Value;
use crate::verify::effects::{self, Effect};
use crate::verify::{self, Verdict};
use crate::{SUMMARY, USAGE, arguments, compile};

const FAILED: u8 = 1;
const MISUSED: u8 = 2;

const OPTIONS: &str = "
  --check     verify the program and list its effects, without running it
  -t, --text  write errors as text; this is the default on a terminal
  -j, --json  write errors as JSON, and the result too
  --          end the options

`man ilo` describes the language.
";

/// The options and the modes of ilo 0.8.2 that we lack.
const LACKING: &str = "--ansi -a --bench --dense -d --emit --expanded -e --explain -x --fmt --fmt-expanded --mcp --run \
    --run-cranelift --run-interp --run-jit --run-llvm --run-vm --tools -ai";
const LACKING_MODES: [&[u8]; 4] = [b"repl", b"serv", b"tool", b"tools"];

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// Errors are JSON unless they go to a terminal.
    Usual,
    Text,
    Json,
}

struct Command<'a> {
    process: &'a Process,
    format: Format,
    only_checks: bool,
    sources: Sources,
}

pub fn main(process: &Process, argv: &[&[u8]]) -> u8 {
    let mut command = Command { process, format: Format::Usual, only_checks: false, sources: Sources::default() };
    match command.start(&argv[1..]) {
        Ok(status) => status,
        // There is nowhere left to report a failure to write this.
        Err(Failure::Fault(error)) => command.tell(&error).map_or(FAILED, |()| FAILED),
        Err(Failure::Stopped) => FAILED,
    }
}

impl Command<'_> {
    fn start(&mut self, arguments: &[&[u8]]) -> Result<u8> {
        let (mut operands, mut words) = (Vec::new(), arguments.iter().copied());
        while let Some(word) = words.next() {
            match word {
                b"--" => operands.extend(words.by_ref()),
                b"--check" => self.only_checks = true,
                b"--text" | b"-t" => self.format = Format::Text,
                b"--json" | b"-j" => self.format = Format::Json,
                // There are no hints.
                b"--no-hints" | b"-nh" => {}
                b"--help" | b"-h" | b"help" if word != b"help" || operands.is_empty() => {
                    return self.answer(&format!("Usage: ilo {USAGE}\n{SUMMARY}\n{OPTIONS}"));
                }
                b"--version" | b"-V" => return self.answer("ilo 0.8.2 (tellin)\n"),
                _ if LACKING.split(' ').any(|own| own.as_bytes() == word)
                    || operands.is_empty() && LACKING_MODES.contains(&word) =>
                {
                    let message = format!("not supported: {}", word.as_bstr());
                    self.process.notice(NoticeKind::Unsupported, format!("ilo: {message}"));
                    return self.refuse(&message);
                }
                [b'-', b'-', name @ ..] if name.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-') => {
                    return self.refuse(&format!(
                        "unrecognized option '{}'; put -- before an argument like it",
                        word.as_bstr()
                    ));
                }
                _ => operands.push(word),
            }
        }
        let Some((&first, rest)) = operands.split_first() else { return self.refuse(&format!("usage: ilo {USAGE}")) };
        let path = if first == b"-" { b"/dev/stdin" } else { first };
        let is_file = self.process.stat(path).is_ok_and(|metadata| metadata.kind != FileKind::Directory)
            || path.ends_with(b".ilo") && path.find_byteset(b"\";=>\n").is_none();
        let bytes = match if is_file { sources::read(path, self.process) } else { Buffer::from_slice(first) } {
            Err(Errno::Stopped) => return Err(Failure::Stopped),
            Err(errno) => return self.refuse(&format!("{}: {errno}", path.as_bstr())).and(Ok(FAILED)),
            Ok(bytes) => bytes,
        };
        let mut program = sources::load(is_file.then_some(path), &bytes, &mut self.sources, self.process)?;
        let verdict = verify::verify(&mut program, self.process)?;
        verdict.findings.iter().try_for_each(|finding| self.tell(finding))?;
        if !verdict.findings.iter().all(Diagnostic::is_warning) {
            return Ok(FAILED);
        }
        let named = rest.first().and_then(|word| program.namespaces[0].functions.get(word.to_str().ok()?)).copied();
        if self.only_checks {
            return self.check(&program, &verdict, named, rest);
        }
        let words = &rest[usize::from(named.is_some())..];
        let entry =
            named.or_else(|| usual_entry(&program, words)).ok_or_else(|| fault("R012", "there is nothing to run"))?;
        let values = arguments::values(&program.functions[entry], words, &verdict.fields, self.process);
        let values = values
            .map_err(|failure| if named.is_none() { with_likely_function(failure, &program, rest) } else { failure })?;
        self.run(&program, &verdict, entry, values)
    }

    fn answer(&self, text: &str) -> Result<u8> {
        Ok(self.process.write(STDOUT, text.as_bytes()).and(Ok(0))?)
    }

    fn refuse(&self, message: &str) -> Result<u8> {
        Ok(self.process.write(STDERR, format!("ilo: {message}\n").as_bytes()).and(Ok(MISUSED))?)
    }

    fn tell(&self, finding: &Diagnostic) -> Result<()> {
        let is_text = self.format == Format::Text || self.format == Format::Usual && self.process.is_terminal(STDERR);
        let bytes = if is_text {
            finding.to_text(&self.sources).into_bytes()
        } else {
            finding.to_json(&self.sources, self.process)?
        };
        Ok(self.process.write(STDERR, &bytes)?)
    }

    fn run(&self, program: &Program, verdict: &Verdict, entry: usize, mut values: Vec<Value>) -> Result<u8> {
        let mut code = compile::compile(&program.functions, self.process)?;
        code.fields.clone_from(&verdict.fields);
        let draws =
            effects::reachable(&verdict.conduct, vec![entry]).iter().any(|(_, site)| site.effect == Effect::Random);
        let generator = draws.then(|| Generator::new(self.process)).transpose()?;
        let exit = Machine::new(Rc::new(code), generator, self.process).enter(entry as u32, &mut values)?;
        let (is_main, is_raised) = (program.main == Some(entry), matches!(exit, Exit::Raised(_)));
        let (Exit::Returned(value) | Exit::Raised(value)) = exit;
        match &value {
            Value::Err(error) if self.format == Format::Json => self
                .print_json([("error", Value::map([("phase", "program".into()), ("value", error.value.clone())])?)])?,
            Value::Ok(inner) if self.format == Format::Json => self.print_json([("ok", inner.value.clone())])?,
            _ if self.format == Format::Json => self.print_json([("ok", value.clone())])?,
            Value::Nil(_) if is_main => {}
            Value::Err(error) if is_main && is_raised => {
                self.process.write(STDERR, &[b"ilo: ", &error.value.shown(self.process)?[..], b"\n"].concat())?
            }
            _ => builtins::print(&value, self.process)?,
        }
        Ok(if is_main && matches!(value, Value::Err(_)) { FAILED } else { 0 })
    }

    fn print_json<'k>(&self, fields: impl IntoIterator<Item = (&'k str, Value)>) -> Result<()> {
        Ok(self.process.write(STDOUT, &json::line(&Value::map(fields)?, self.process)?)?)
    }

    /// Lists the effects of the named function, or else of all that the program's own file holds.
    fn check(&self, program: &Program, verdict: &Verdict, named: Option<usize>, words: &[&[u8]]) -> Result<u8> {
        let own = (0..program.functions.len()).filter(|number| program.functions[*number].name.span.file == 0);
        let roots = named.map_or_else(|| own.chain(usual_entry(program, words)).collect(), |number| vec![number]);
        let sites = effects::reachable(&verdict.conduct, roots);
        let mut names = Vec::from_iter(sites.iter().map(|(_, site)| site.effect.name()));
        names.dedup();
        let rows = sites.iter().map(|(function, site)| -> Result<_> {
            let place = self.sources.place(site.name.span);
            self.process.tick(8 + place.column / 64)?;
            Ok((site.effect.name(), &*site.name.text, place, &*program.functions[*function].name.text))
        });
        if self.format == Format::Json {
            let record = |(effect, call, place, function): (&str, &str, sources::Place, &str)| {
                let function = Some(("function", function.into())).filter(|_| !function.is_empty());
                Value::map(
                    [("effect", effect.into()), ("call", call.into())]
                        .into_iter()
                        .chain(place.fields())
                        .chain(function),
                )
            };
            let sites = Value::try_list(rows.map(|row| row.and_then(record)))?;
            return self
                .print_json([("effects", Value::list(names.into_iter().map(Value::from))?), ("sites", sites)])
                .and(Ok(0));
        }
        self.answer(&format!("effects: {}\n", if names.is_empty() { "none".to_owned() } else { names.join(", ") }))?;
        for row in rows {
            let (effect, call, place, function) = row?;
            self.answer(&format!(
                "  {effect}: {call} at {place}{}{function}\n",
                if function.is_empty() { "" } else { ", in " }
            ))?;
        }
        Ok(0)
    }
}

/// What runs when no function is named: the statements; or `main`, if there are no arguments; or the first function.
fn usual_entry(program: &Program, words: &[&[u8]]) -> Option<usize> {
    let main = program.namespaces[0].functions.get("main").copied().filter(|_| words.is_empty());
    let first = program.functions.iter().position(|function| function.name.span.file == 0 && function.tool.is_none());
    program.main.or(main).or(first)
}

/// A first argument that does not fit may be a slip for a function's name.
fn with_likely_function(mut failure: Failure, program: &Program, words: &[&[u8]]) -> Failure {
    if let (Failure::Fault(error), Some(word)) = (&mut failure, words.first().and_then(|word| word.to_str().ok())) {
        let near =
            likeliest(word, program.namespaces[0].functions.keys().map(|name| &**name).filter(|_| word.len() > 2));
        error.suggestion = near.or(error.suggestion.take());
    }
    failure
}
