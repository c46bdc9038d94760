//! jq's arguments. They are not read as getopt would: options take two values, and `-1` is a filter.

use super::SYSTEM_STATUS;
use super::inputs::{Format, Inputs};
use crate::frame::*;
use bstr::ByteSlice;
use tellin_jq::json::{self, DEFAULT_COLOURS, Style};
use tellin_jq::value::{Array, Object};
use tellin_jq::{Error as Failure, Value};
use tellin_kernel::STDOUT;
use tellin_kernel::memory::Buffer;

/// What the operands after the filter are.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    File,
    Text,
    Json,
}

pub(super) struct Settings<'a> {
    pub filter: Buffer,
    pub files: Operands<'a>,
    pub format: Format,
    pub variables: Object,
    /// The directory of the filter's file.
    pub origin: &'a [u8],
    pub null_input: bool,
    pub raw_output: bool,
    pub terminator: &'static [u8],
    pub unbuffered: bool,
    pub exit_status: bool,
    library: Vec<&'a [u8]>,
    layout: Style<'static>,
    colour: Option<bool>,
    from_file: bool,
    operand: Operand,
}

fn usage(run: &mut Run, problem: impl AsRef<[u8]>) -> Error {
    run.warn(problem);
    run.write_error("Use jq --help for help with command-line options,\n");
    run.write_error("or see the jq manpage, or online docs at https://jqlang.org\n");
    Error::Exit(SYSTEM_STATUS)
}

fn parse_json(run: &mut Run, text: &[u8], option: &str) -> Result<Value> {
    json::parse(text, run.process).map_err(|_| usage(run, format!("invalid JSON text passed to {option}")))
}

fn read(run: &Run, path: &[u8]) -> Result<Buffer> {
    match run.process.read_file(path) {
        Err(Errno::EISDIR) => Err(Error::message([b"Could not open ", path, b": It's a directory"].concat())),
        result => result.context(|| [b"Could not open ", path].concat()),
    }
}

fn read_values(run: &mut Run, path: &[u8]) -> Result<Value> {
    if run.process.stat(path).is_err() {
        read(run, path)?;
    }
    let files = [path];
    let mut inputs = Inputs::new(run.process, &files, Format { slurp: true, ..Format::default() });
    let values = inputs.next(run)?.unwrap_or_default();
    if inputs.has_failed { Err(Error::Exit(SYSTEM_STATUS)) } else { Ok(values) }
}

impl<'a> Settings<'a> {
    pub fn parse(run: &mut Run<'a>) -> Result<Self> {
        let mut settings = Settings {
            filter: Buffer::new(),
            files: Operands::new(),
            format: Format::default(),
            variables: Object::new(),
            origin: b".",
            null_input: false,
            raw_output: false,
            terminator: b"\n",
            unbuffered: false,
            exit_status: false,
            library: Vec::new(),
            layout: Style { indent: Some(b"  "), ..Style::default() },
            colour: None,
            from_file: false,
            operand: Operand::File,
        };
        let (mut rest, mut filter, mut positional, mut options_ended) = (run.arguments, None, Array::new(), false);
        while let Some(&argument) = rest.split_off_first() {
            match argument {
                b"--" if !options_ended => options_ended = true,
                [b'-', b'-', ..] if !options_ended => settings.option(run, argument, &mut rest)?,
                [b'-', b'L', directory @ ..] if !options_ended && !directory.is_empty() => {
                    settings.library.push(directory)
                }
                [b'-', letters @ ..] if !options_ended && letters.first().is_some_and(u8::is_ascii_alphabetic) => {
                    letters.iter().try_for_each(|&letter| settings.option(run, &[b'-', letter], &mut rest))?;
                }
                _ if filter.is_none() => filter = Some(argument),
                _ if settings.operand == Operand::Text => positional.push(Value::text(argument)?)?,
                _ if settings.operand == Operand::Json => positional.push(parse_json(run, argument, "--jsonargs")?)?,
                _ => settings.files.push(argument),
            }
        }
        settings.filter = match filter {
            Some(path) if settings.from_file => {
                settings.origin = path.rfind_byte(b'/').map_or(b".", |slash| &path[..slash.max(1)]);
                read(run, path)?
            }
            None if settings.from_file => return Err(usage(run, "-f needs the name of a file")),
            filter => Buffer::from_slice(filter.unwrap_or(b"."))?,
        };
        if settings.filter.contains_str("ARGS") {
            let arguments =
                Value::object([("positional", positional.into()), ("named", settings.variables.clone().into())])?;
            settings.variables.insert("ARGS".into(), arguments)?;
        }
        Ok(settings)
    }

    fn option(&mut self, run: &mut Run<'a>, name: &[u8], rest: &mut &'a [&'a [u8]]) -> Result {
        let entry = run.declaration.options.iter().find(|entry| {
            entry.key().as_bytes() == name || name.len() == 2 && entry.synopsis.as_bytes().starts_with(name)
        });
        let entry = entry.ok_or_else(|| usage(run, [b"Unknown option ", name].concat()))?;
        match entry.key() {
            "--null-input" => self.null_input = true,
            "--raw-input" => self.format.raw = true,
            "--slurp" => self.format.slurp = true,
            "--stream" => self.format.stream = true,
            "--stream-errors" => (self.format.stream, self.format.stream_errors) = (true, true),
            "--seq" => self.format.sequence = true,
            "--raw-output" => self.raw_output = true,
            "--raw-output0" => (self.raw_output, self.terminator) = (true, b"\0"),
            "--join-output" => (self.raw_output, self.terminator) = (true, self.terminator.trim_ascii()),
            "--compact-output" => self.layout.indent = None,
            "--tab" => self.layout.indent = Some(b"\t"),
            "--ascii-output" => self.layout.ascii = true,
            "--sort-keys" => self.layout.sort_keys = true,
            "--color-output" => self.colour = self.colour.or(Some(true)),
            "--monochrome-output" => self.colour = Some(false),
            "--unbuffered" => self.unbuffered = true,
            "--from-file" => self.from_file = true,
            "--args" => self.operand = Operand::Text,
            "--jsonargs" => self.operand = Operand::Json,
            "--exit-status" => self.exit_status = true,
            "--binary" => {}
            "--indent" => {
                let width = rest.split_off_first().ok_or_else(|| usage(run, "--indent takes one parameter"))?;
                self.layout.indent = Some(match width.to_str().ok().and_then(|width| width.parse().ok()) {
                    Some(-1i8) => b"\t",
                    Some(width @ 0..=7) => &b"       "[..width as usize],
                    _ => return Err(usage(run, "--indent takes a number between -1 and 7")),
                });
            }
            "--library-path" => {
                let lacking = "-L takes a parameter: (e.g. -L /search/path or -L/search/path)";
                self.library.push(rest.split_off_first().ok_or_else(|| usage(run, lacking))?);
            }
            "--arg" | "--argjson" | "--slurpfile" | "--rawfile" => {
                self.define(run, entry.key(), rest.split_off(..2))?
            }
            "--version" => return run.output.write(b"jq-1.8.2\n").map_err(Error::from).and(Err(Error::Exit(0))),
            "--help" => {
                run.arguments = &[b"--help"];
                run.answer_lone_option()?;
            }
            key => return Err(Error::unsupported(format!("option {key}"))),
        }
        Ok(())
    }

    fn define(&mut self, run: &mut Run, option: &str, parameters: Option<&[&[u8]]>) -> Result {
        let Some(&[name, text]) = parameters else {
            let second = match option {
                "--arg" => "value",
                "--argjson" => "text",
                _ => "filename",
            };
            return Err(usage(run, format!("{option} takes two parameters (e.g. {option} varname {second})")));
        };
        let key = Value::text(name)?.to_text(run.process)?;
        if self.variables.get(&key).is_some() {
            return Ok(());
        }
        let value = match option {
            "--arg" => Ok(Value::text(text)?),
            "--argjson" => Ok(parse_json(run, text, option)?),
            "--rawfile" => read(run, text).and_then(|text| Value::text(&text).map_err(Failure::into)),
            _ => read_values(run, text),
        };
        let value = value.map_err(|error| match error {
            Error::Message(problem) => {
                Error::message([b"Bad JSON in ", option.as_bytes(), b" ", name, b" ", text, b": ", &problem].concat())
            }
            error => error,
        })?;
        Ok(self.variables.insert(key, value)?)
    }

    pub fn library(&self) -> &[&[u8]] {
        if self.library.is_empty() { &[b"~/.jq", b"$ORIGIN/../lib/jq", b"$ORIGIN/../lib"] } else { &self.library }
    }

    /// `custom` is the value of `JQ_COLORS`.
    pub fn style<'c>(&self, run: &mut Run, custom: Option<&'c [u8]>) -> Style<'c> {
        let mut colours = DEFAULT_COLOURS;
        match custom.filter(|custom| !custom.is_empty()) {
            Some(custom) if custom.iter().all(|byte| matches!(byte, b'0'..=b';')) => {
                colours
                    .iter_mut()
                    .zip(chomp(custom, b':').split_str(":"))
                    .for_each(|(colour, custom)| *colour = custom);
            }
            Some(_) => run.write_error("Failed to set $JQ_COLORS\n"),
            None => {}
        }
        let by_default =
            || run.process.is_terminal(STDOUT) && run.process.env().get(b"NO_COLOR").is_none_or(<[u8]>::is_empty);
        Style { colours: self.colour.unwrap_or_else(by_default).then_some(colours), ..self.layout.clone() }
    }
}
