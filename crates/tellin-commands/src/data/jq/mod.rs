//! jq's command line. The language and its values are in `tellin-jq`.

mod inputs;
mod settings;

use crate::frame::*;
use inputs::Inputs;
use settings::Settings;
use tellin_jq::json::{self, Style};
use tellin_jq::{CompileError, Error as Failure, Host, Machine, Program, Surroundings, Value};

const SYSTEM_STATUS: u8 = 2;
const COMPILE_STATUS: u8 = 3;
const NO_OUTPUT_STATUS: u8 = 4;
const ERROR_STATUS: u8 = 5;

pub const JQ: Command = Command {
    declaration: Declaration::new("jq", "Run a FILTER, in the language of jq 1.8, on each JSON value of the input.")
        .usage(&["[OPTION]... FILTER [FILE]...", "[OPTION]... --args FILTER [STRING]..."])
        .options(&[
            option("-n, --null-input", "run once, on null; input and inputs still read"),
            option("-R, --raw-input", "read lines as strings"),
            option("-s, --slurp", "gather all the input into one array, or with -R one string"),
            option("-c, --compact-output", "print each result on one line"),
            option("-r, --raw-output", "print strings without quotes"),
            option("--raw-output0", "as -r, with a NUL after each result"),
            option("-j, --join-output", "as -r, with nothing after each result"),
            option("-a, --ascii-output", "escape every character beyond ASCII"),
            option("-S, --sort-keys", "print the keys of objects in order"),
            option("-C, --color-output", "print in colour, as JQ_COLORS says"),
            option("-M, --monochrome-output", "print without colour"),
            option("--tab", "indent with tabs"),
            option("--indent=N", "indent by N spaces, at most 7"),
            option("--unbuffered", "flush after each result"),
            option("--stream", "read the input as [path, leaf] events"),
            option("--stream-errors", "as --stream, with a parse error as an event"),
            option("--seq", "read and print application/json-seq"),
            option("-f, --from-file", "FILTER is the name of a file that holds it"),
            option("-L, --library-path=DIR", "look for modules in DIR"),
            option("--arg=NAME", "set $NAME to the next argument, as a string"),
            option("--argjson=NAME", "set $NAME to the next argument, as JSON"),
            option("--slurpfile=NAME", "set $NAME to an array of the values in the file named next"),
            option("--rawfile=NAME", "set $NAME to the text of the file named next"),
            option("--args", "later operands are strings for $ARGS.positional"),
            option("--jsonargs", "later operands are JSON for $ARGS.positional"),
            option("-e, --exit-status", "exit with 1 if the last result is false or null, and 4 if there is none"),
            option("-b, --binary", "keep line ends as they are, which is always so"),
            option("-V, --version", "print the version of the language"),
            option("-h, --help", "print this help"),
            missing("--build-configuration"),
            missing("--run-tests"),
            missing("--debug-trace"),
            missing("--debug-dump-disasm"),
        ])
        .statuses(SYSTEM_STATUS, SYSTEM_STATUS)
        .notes("The regex flag l is not supported, nor are %U and %W in strptime.")
        .examples(&[example(r#"echo '{"a":[1,2]}' | jq -c '.a | map(. * 2)'"#, "[2,4]\n")]),
    main,
};

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::Thrown(value) => Error::message(value.bytes().unwrap_or_default()),
            Failure::Halt(status) => Error::Exit(status),
            Failure::Unsupported(what) => Error::unsupported(what),
            Failure::Stopped => Errno::Stopped.into(),
        }
    }
}

/// The command, as the filter sees it.
struct Session<'r, 'a> {
    run: &'r mut Run<'a>,
    settings: &'r Settings<'a>,
    inputs: Inputs<'r>,
}

impl Host for Session<'_, '_> {
    fn next_input(&mut self) -> tellin_jq::Result<Option<Value>> {
        self.inputs.next(self.run)
    }

    fn position(&self) -> tellin_jq::Result<(Value, usize)> {
        Ok((self.inputs.name.map_or(Ok(Value::Null), Value::text)?, self.inputs.line()))
    }

    fn write_error(&mut self, text: &[u8]) {
        self.run.write_error(text);
    }

    fn library(&self) -> (&[&[u8]], &[u8]) {
        (self.settings.library(), self.settings.origin)
    }
}

impl Session<'_, '_> {
    fn print(&mut self, value: &Value, style: &Style) -> tellin_jq::Result<()> {
        let (settings, output) = (self.settings, &mut self.run.output);
        let plain = Style { ascii: true, ..Style::default() };
        match value.bytes().filter(|_| settings.raw_output) {
            Some(_) if style.ascii => {
                json::write(value, &plain, self.run.process, &mut |text: &[u8]| output.write(text))?
            }
            Some(text) if settings.terminator == b"\0" && text.contains(&0) => {
                return Err(Failure::new("Cannot dump a string containing NUL with --raw-output0 option"));
            }
            Some(text) => output.write(text)?,
            None => {
                if settings.format.sequence {
                    output.push(0x1e)?;
                }
                json::write(value, style, self.run.process, &mut |text: &[u8]| output.write(text))?;
            }
        }
        output.write(settings.terminator)?;
        Ok(if settings.unbuffered { output.flush() } else { Ok(()) }?)
    }

    /// Runs the filter on one input, and gives whether its last result was true.
    fn filter(&mut self, machine: &mut Machine, input: Value, style: &Style) -> tellin_jq::Result<Option<bool>> {
        machine.start(input)?;
        let mut last = None;
        while let Some(result) = machine.next(self)? {
            self.print(&result, style)?;
            last = Some(result.is_true());
        }
        Ok(last)
    }

    fn report(&mut self, error: &Value) -> Result {
        let place = match self.inputs.name {
            Some(name) => [name, format!(":{}", self.inputs.line()).as_bytes()].concat(),
            None => b"<unknown>".to_vec(),
        };
        let kind: &[u8] = if error.bytes().is_some() { b"): " } else { b") (not a string): " };
        let text = error.to_text(self.run.process)?;
        self.run.warn([b"error (at ", &place[..], kind, &text[..]].concat());
        Ok(())
    }

    /// The status is that of the last input, as in jq.
    fn filter_all(&mut self, program: &Program, style: &Style) -> Result<u8> {
        let (mut machine, settings) = (Machine::new(program, self.run.process), self.settings);
        let (mut last, mut has_failed) = (None, false);
        loop {
            let input = match if settings.null_input { Ok(Some(Value::Null)) } else { self.next_input() } {
                Ok(Some(input)) => input,
                Ok(None) => break,
                Err(Failure::Thrown(problem)) => {
                    let start = if settings.format.sequence { "ignoring parse error: " } else { "parse error: " };
                    self.run.warn([start.as_bytes(), problem.bytes().unwrap_or_default()].concat());
                    if settings.format.sequence {
                        continue;
                    }
                    has_failed = true;
                    break;
                }
                Err(failure) => return Err(failure.into()),
            };
            has_failed = match self.filter(&mut machine, input, style) {
                Ok(truth) => {
                    last = truth.or(last);
                    false
                }
                Err(Failure::Thrown(error)) => self.report(&error).map(|()| true)?,
                Err(failure) => return Err(failure.into()),
            };
            if settings.null_input {
                break;
            }
        }
        Ok(match last {
            _ if self.inputs.has_failed => SYSTEM_STATUS,
            _ if has_failed => ERROR_STATUS,
            _ if !settings.exit_status => 0,
            Some(truth) => u8::from(!truth),
            None => NO_OUTPUT_STATUS,
        })
    }
}

fn main(run: &mut Run) -> Result {
    let settings = Settings::parse(run)?;
    let environment = run.process.env();
    let style = settings.style(run, environment.get(b"JQ_COLORS"));
    let surroundings =
        Surroundings { variables: &settings.variables, library: settings.library(), origin: settings.origin };
    let program = match Program::compile(&settings.filter, &surroundings, run.process) {
        Ok(program) => program,
        Err(CompileError::Stopped) => return Err(Errno::Stopped.into()),
        Err(CompileError::Mistakes(mistakes)) => {
            mistakes.iter().for_each(|mistake| run.warn(format!("error: {mistake}")));
            run.warn(format!("{} compile error{}", mistakes.len(), if mistakes.len() == 1 { "" } else { "s" }));
            return Err(Error::Exit(COMPILE_STATUS));
        }
    };
    let inputs = Inputs::new(run.process, &settings.files, settings.format);
    let status = Session { run, settings: &settings, inputs }.filter_all(&program, &style)?;
    run.status = status;
    Ok(())
}
