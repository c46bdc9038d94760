use super::launch::{become_command, signal};
use super::split_string::split;
use crate::frame::*;
use crate::records::source::Cell;
use tellin_kernel::{Disposition, Signal};
use tellin_text::options::Parser;

pub const ENV: Command = Command {
    declaration: Declaration::new("env", "Run COMMAND in a changed environment, or print the environment.")
        .usage(&["[OPTION]... [-] [NAME=VALUE]... [COMMAND [ARG]...]"])
        .options(&[
            option("-i, --ignore-environment", "start with no variables, as - does"),
            option("-0, --null", "end each printed variable with NUL"),
            option("-u, --unset=NAME", "take NAME out of the environment"),
            option("-C, --chdir=DIRECTORY", "run COMMAND in DIRECTORY"),
            option("-S, --split-string=TEXT", "split TEXT into arguments, as a #! line needs"),
            option("--default-signal[=SIGNALS]", "give these signals, or all, their default effect"),
            option("--ignore-signal[=SIGNALS]", "ignore these signals, or all"),
            option("--list-signal-handling", "name the ignored signals on standard error"),
            option("--json", "print records: name and value"),
            missing("--block-signal[=SIGNALS]"),
            missing("-v, --debug"),
        ])
        .stop_at_operand()
        .statuses(125, 125)
        .examples(&[example("env -i A=1 env", "A=1\n")]),
    main,
};

#[derive(Default)]
struct Settings {
    clears: bool,
    null: bool,
    json: bool,
    lists_signals: bool,
    unset: Vec<Vec<u8>>,
    directory: Option<Vec<u8>>,
}

fn main(run: &mut Run) -> Result {
    read_arguments(run, run.arguments, Settings::default())
}

fn read_arguments(run: &mut Run, arguments: &[&[u8]], mut settings: Settings) -> Result {
    let mut parser = Parser::new(run.declaration, arguments);
    while let Some(option) = run.next_option(&mut parser)? {
        match option.key {
            "--ignore-environment" => settings.clears = true,
            "--json" => settings.json = true,
            "--null" => settings.null = true,
            "--unset" => settings.unset.push(option.value.to_vec()),
            "--chdir" => settings.directory = Some(option.value.to_vec()),
            "--default-signal" => set_signals(run, option, Disposition::Default)?,
            "--ignore-signal" => set_signals(run, option, Disposition::Ignore)?,
            "--list-signal-handling" => settings.lists_signals = true,
            "--split-string" => {
                let _depth = run.process.descend()?;
                let (words, _charge) = split(option.value, &run.process.env())?;
                let words = words.iter().map(|word| &word[..]).chain(std::iter::from_fn(|| parser.take()));
                return read_arguments(run, &words.collect::<Vec<_>>(), settings);
            }
            _ => return Err(option.into()),
        }
    }
    settings.act(run, &parser.operands())
}

fn set_signals(run: &Run, option: Found, disposition: Disposition) -> Result {
    let named = option.value.split(|&byte| byte == b',').filter(|name| !name.is_empty()).map(|name| {
        let found = signal(name).filter(|signal| *signal != Signal::PROBE);
        found.ok_or_else(|| Error::usage(format!("{}: invalid signal", run.quote(name))))
    });
    let signals: Vec<Signal> = if option.has_value { named.collect::<Result<_>>()? } else { Signal::all().collect() };
    for signal in signals {
        run.process.set_disposition(signal, disposition);
    }
    Ok(())
}

impl Settings {
    fn act(mut self, run: &mut Run, mut operands: &[&[u8]]) -> Result {
        if let [b"-", rest @ ..] = operands {
            (self.clears, operands) = (true, rest);
        }
        let mut environment = if self.clears { Default::default() } else { run.process.env() };
        for name in self.unset.iter().filter(|_| !self.clears) {
            if name.is_empty() || name.contains(&b'=') {
                return Err(Errno::EINVAL).context(|| format!("cannot unset {}", run.quote(name)));
            }
            run.process.tick(environment.iter().len())?;
            environment.remove(name);
        }
        while let [first, rest @ ..] = operands
            && let Some(equals) = memchr::memchr(b'=', first)
        {
            run.process.tick(environment.iter().len())?;
            environment.set(&first[..equals], &first[equals + 1..]);
            operands = rest;
        }
        run.process.set_env(environment);
        match (operands.first(), &self.directory) {
            (Some(_), _) if self.null => return Err(Error::usage("cannot specify --null (-0) with command")),
            (Some(_), _) if self.json => return Err(Error::usage("cannot specify --json with command")),
            (None, None) if self.json => return print_records(run),
            (None, Some(_)) => return Err(Error::usage("must specify command with --chdir (-C)")),
            (None, None) => return print_environment(run, if self.null { 0 } else { b'\n' }),
            (Some(_), Some(path)) => {
                run.process.chdir(path).context(|| format!("cannot change directory to {}", run.quote_file(path)))?;
            }
            (Some(_), None) => {}
        }
        for signal in Signal::all().filter(|_| self.lists_signals) {
            if let (Some(name), Disposition::Ignore) = (signal.name(), run.process.disposition(signal)) {
                run.write_error(format!("{name:<10} ({:2}): IGNORE\n", signal.number()));
            }
        }
        become_command(run, operands, |run| run.quote(operands[0]))?;
        let is_several_words = operands[0].iter().any(u8::is_ascii_whitespace);
        if run.status == 127 && is_several_words && run.process.stat(operands[0]).is_err() {
            run.warn("use -[v]S to pass options in shebang lines");
        }
        Ok(())
    }
}

fn print_records(run: &mut Run) -> Result {
    run.refuse_with_json("--null")?;
    let environment = run.process.env();
    environment
        .iter()
        .try_for_each(|(name, value)| run.print_record(&[("name", Cell::Text(name)), ("value", Cell::Text(value))]))
}

pub fn print_environment(run: &mut Run, terminator: u8) -> Result {
    for (name, value) in run.process.env().iter() {
        run.output.line(name, b'=')?;
        run.output.line(value, terminator)?;
    }
    Ok(())
}
