//! `awk`, as gawk has it. A program is parsed to a tree, compiled to bytecode, and run by a stack machine.

mod array;
mod code;
mod compile;
mod expressions;
mod fields;
mod format;
mod functions;
mod input;
mod lexer;
mod machine;
mod parser;
mod places;
mod positions;
mod sorting;
mod splitter;
mod streams;
mod strings;
mod tree;
mod value;

use bstr::ByteSlice;
use tellin_kernel::memory::{Buffer, Text};

use self::code::{Address, Special};
use self::lexer::Source;
use self::machine::Machine;
use self::value::{Pattern, Value};
use crate::files::names;
use crate::frame::*;

family![AWK, GAWK];

pub const AWK: Command = Command {
    declaration: Declaration::new("awk", "Run a PROGRAM of patterns and actions on each record of each FILE.")
        .usage(&["[OPTION]... PROGRAM [FILE | NAME=VALUE]...", "[OPTION]... -f PROGRAM_FILE [FILE | NAME=VALUE]..."])
        .options(&[
            option("-F, --field-separator=FS", "split fields at FS"),
            option("-v, --assign=NAME=VALUE", "set a variable before BEGIN"),
            option("-f, --file=FILE", "read the program from FILE"),
            option("-e, --source=TEXT", "add TEXT to the program"),
            option("-i, --include=FILE", "add FILE to the program; `-i inplace` edits each file in place"),
            option("-b, --characters-as-bytes", "count bytes, not characters"),
            option("-r, --re-interval", "allow {n,m} in patterns, which is the default"),
            missing("-c, --traditional"),
            missing("-C, --copyright"),
            missing("-d[FILE], --dump-variables[=FILE]"),
            missing("-D[FILE], --debug[=FILE]"),
            missing("-E, --exec=FILE"),
            missing("-g, --gen-pot"),
            missing("-I, --trace"),
            missing("-l, --load=LIBRARY"),
            missing("-L[WHAT], --lint[=WHAT]"),
            missing("-M, --bignum"),
            missing("-N, --use-lc-numeric"),
            missing("-n, --non-decimal-data"),
            missing("-o[FILE], --pretty-print[=FILE]"),
            missing("-O, --optimize"),
            missing("-p[FILE], --profile[=FILE]"),
            missing("-P, --posix"),
            missing("-s, --no-optimize"),
            missing("-S, --sandbox"),
            missing("-t, --lint-old"),
            missing("-W OPTION"),
        ])
        .notes(
            "The language is POSIX's with gawk 5.2's additions: gensub, match with an array, patsplit, split with\n\
             separators, asort, asorti, PROCINFO[\"sorted_in\"], strftime, mktime, systime, strtonum, typeof, isarray,\n\
             the bit functions, FPAT, FIELDWIDTHS, IGNORECASE, RT, BEGINFILE, ENDFILE, switch, |&, @/re/, indirect calls\n\
             and arrays of arrays. Not supported: @include, @load, @namespace, SYMTAB, FUNCTAB and translation.\n\
             rand() repeats from a seed, but its numbers are not gawk's. Invalid UTF-8 draws no warning.",
        )
        .examples(&[
            example(r"printf 'a 1\nb 2\na 3\n' | awk '{ sum[$1] += $2 } END { print sum[$1] }'", "4\n"),
            example(r#"echo a:b | awk -F: -v OFS=- '{ $3 = toupper($1); print }'"#, "a-b-A\n"),
        ])
        .stop_at_operand()
        .statuses(1, 2),
    main,
};

pub const GAWK: Command = Command {
    declaration: AWK
        .declaration
        .renamed("gawk", AWK.declaration.summary)
        .examples(&[example("seq 3 | gawk '{ sum += $1 } END { print sum }'", "6\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut sources, mut assignments) = (Vec::new(), Vec::new());
    let (mut has_program, mut in_place) = (false, false);
    let operands = run.options(|run, option| {
        has_program |= matches!(option.key, "--file" | "--source");
        match option.key {
            "--field-separator" => assignments.push((&b"FS"[..], option.value)),
            "--assign" => assignments.push(option.value.split_once_str("=").ok_or_else(|| {
                Error::usage([b"`", option.value, b"' argument to `-v' not in `var=value' form"].concat())
            })?),
            "--include" if matches!(option.value, b"inplace" | b"inplace.awk") => in_place = true,
            "--file" | "--include" => {
                let source = read_source(run, option.value)?;
                if option.key == "--file" || sources.iter().all(|known: &Source| known.name != source.name) {
                    sources.push(source);
                }
            }
            "--source" => sources.push(Source::inline(option.value)?),
            "--characters-as-bytes" => run.utf8 = false,
            "--re-interval" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let mut operands = &operands[..];
    if !has_program {
        sources.push(Source::inline(operands.split_off_first().ok_or_else(|| Error::usage("no program text"))?)?);
    }
    let tree = parser::parse(run, &sources)?;
    let program = compile::compile(run, &sources, &tree)?;
    drop(tree);
    let mut machine = Machine::new(run, &program, &sources, operands)?;
    machine.input.in_place = in_place;
    let assigned = assignments.into_iter().try_for_each(|(name, value)| machine.assign_argument(name, value));
    let outcome = assigned.and_then(|()| machine.run_program());
    let outcome = outcome.map_err(|error| machine.locate(error));
    // A fatal error comes before the output of the pipes that are still open.
    if let Err(Error::Message(message)) = &outcome {
        machine.run.fail(message);
        return machine.close_streams();
    }
    outcome.and(machine.close_streams())
}

/// A name without a slash is looked for along `AWKPATH`. If it is not found, it is tried with `.awk` after it.
fn read_source(run: &Run, name: &[u8]) -> Result<Source> {
    let environment = run.process.env();
    let search_path = environment.get(b"AWKPATH").filter(|_| !name.contains(&b'/')).unwrap_or_default();
    let places = |ending: &'static [u8]| {
        search_path.split_str(":").map(move |directory| [&names::join(directory, name), ending].concat())
    };
    let found = places(b"").chain(places(b".awk")).find(|path| name != b"-" && run.process.stat(path).is_ok());
    let (path, mut text) = (found.unwrap_or_else(|| name.to_vec()), Buffer::new());
    let read = run.open(&path).and_then(|mut input| input.reader.read_rest(&mut text));
    read.context(|| [b"fatal: cannot open source file `", name, b"' for reading"].concat())?;
    Ok(Source { name: path, text })
}

impl Machine<'_, '_> {
    /// `NAME=VALUE`, from `-v` or among the operands.
    fn assign_argument(&mut self, name: &[u8], value: &[u8]) -> Result {
        if !lexer::is_name(name) {
            return Err(Error::message([b"`", name, b"' is not a legal variable name"].concat()));
        }
        let utf8 = self.run.utf8;
        let mut warn = |message: String| self.run.warn(format!("warning: {message}"));
        let value = match value {
            [b'@', b'/', source @ .., b'/'] => Value::Regex(Pattern::new(Text::new(source), utf8)?),
            _ => Value::Input(lexer::unescape(value, &mut warn).into()),
        };
        match self.program.global(name) {
            Some(index) => self.store_global(index, value),
            None => Ok(()),
        }
    }

    fn run_program(&mut self) -> Result {
        let program = self.program;
        let mut exits = |part: fn(&mut Self) -> Result| match part(self) {
            Err(Error::Exit(_)) => Ok(true),
            other => other.map(|()| false),
        };
        if !exits(|machine| machine.run_recordless("BEGIN", machine.program.begin))? && program.reads_input {
            exits(Self::read_all)?;
        }
        exits(|machine| machine.finish_edit().and_then(|()| machine.run_recordless("END", machine.program.end)))
            .map(drop)
    }

    fn run_recordless(&mut self, keyword: &'static str, start: Address) -> Result {
        self.recordless = Some(keyword);
        let outcome = self.execute(start);
        self.recordless = None;
        outcome.map(drop)
    }

    /// Says where a fatal error happened.
    fn locate(&self, error: Error) -> Error {
        let Error::Message(message) = error else { return error };
        Error::message([&self.place()[..], b"fatal: ", &message].concat())
    }

    fn place(&self) -> Vec<u8> {
        let Some(&line) = self.address.and_then(|address| self.program.lines.get(address)) else { return Vec::new() };
        let mut place = lexer::place(self.sources, line);
        let number = self.special(Special::FileRecord).number();
        if let (true, Ok(name)) = (number > 0.0, self.text(self.special(Special::FileName))) {
            place.extend([b"(FILENAME=", &*name, format!(" FNR={number}) ").as_bytes()].concat());
        }
        place
    }

    fn warn(&mut self, message: impl AsRef<[u8]>) {
        self.run.warn([&self.place()[..], b"warning: ", message.as_ref()].concat());
    }
}
