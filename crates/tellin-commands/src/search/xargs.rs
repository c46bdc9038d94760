use super::child::{CommandLine, LINE_SIZE, detach_input};
use crate::frame::*;
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{ExitStatus, Pid, Process, STDERR, STDIN};
use tellin_text::quote::{self, Style};
use tellin_text::{escape, leading_digits, skip_space};

pub const XARGS: Command = Command {
    declaration: Declaration::new("xargs", "Run COMMAND, or echo, with more arguments read from standard input.")
        .usage(&["[OPTION]... [COMMAND [ARGUMENT]...]"])
        .options(&[
            option("-0, --null", "items end with NUL, and quotes are ordinary"),
            option("-a, --arg-file=FILE", "read FILE, and leave standard input to COMMAND"),
            option("-d, --delimiter=CHARACTER", "items end with CHARACTER, and quotes are ordinary"),
            option("-E END", "stop reading at the item END"),
            option("-e[END], --eof[=END]", "the same as -E"),
            option("-I MARK", "run once for each line, with the line in place of MARK"),
            option("-i[MARK], --replace[=MARK]", "the same as -I, where MARK is {} if not given"),
            option("-L LINES", "give each run at most LINES lines"),
            option("-l[LINES], --max-lines[=LINES]", "the same as -L, where LINES is 1 if not given"),
            option("-n, --max-args=COUNT", "give each run at most COUNT items"),
            option("-P, --max-procs=COUNT", "have up to COUNT runs going at once, or with 0 as many as may be"),
            option("--process-slot-var=NAME", "set NAME to a number that no other current run has"),
            option("-r, --no-run-if-empty", "run nothing if there are no items"),
            option("-s, --max-chars=SIZE", "keep each command line within SIZE bytes"),
            option("--show-limits", "print the limits on a command line"),
            option("-t, --verbose", "print each command line on standard error"),
            option("-x, --exit", "give up if the items for one run do not fit"),
            missing("-o, --open-tty"),
            missing("-p, --interactive"),
        ])
        .notes("The status is 123 if a run failed, 124 if one gave 255, and 125 if one was killed.")
        .examples(&[example("echo a b c | xargs -n 2 echo -", "- a b\n- c\n")])
        .stop_at_operand(),
    main,
};

/// Linux's room for arguments and environment, less the margin that POSIX asks for.
const SYSTEM_SIZE: usize = (2 << 20) - 2048;

/// What makes up one run.
#[derive(Clone, Copy, PartialEq)]
enum Batch<'a> {
    Full,
    Items(u64),
    Lines(u64),
    Replace(&'a [u8]),
}

struct Settings<'a> {
    batch: Batch<'a>,
    delimiter: Option<u8>,
    end: &'a [u8],
    file: &'a [u8],
    size: usize,
    parallel: usize,
    slot_variable: Option<&'a [u8]>,
    must_fit: bool,
    runs_if_empty: bool,
    verbose: bool,
}

fn number(option: Found, letter: char, least: i64) -> Result<u64> {
    let text = String::from_utf8_lossy(skip_space(option.value));
    match text.parse::<i128>() {
        Ok(value) if value >= least.into() => Ok(u64::try_from(value).unwrap_or(u64::MAX)),
        Ok(_) => Err(Error::usage(format!("value {text} for -{letter} option should be >= {least}"))),
        Err(_) => Err(Error::usage(format!("invalid number \"{text}\" for -{letter} option"))),
    }
}

fn delimiter(text: &[u8]) -> Result<u8> {
    let shown = String::from_utf8_lossy(text);
    let invalid =
        |more| Error::message(format!("Invalid escape sequence {shown} in input delimiter specification{more}"));
    let (digits, radix) = match text {
        [byte] | [b'\\', byte @ b'\\'] => return Ok(*byte),
        [b'\\', b'x', digits @ ..] => (digits, 16),
        [b'\\', b'0'..=b'9', ..] => (&text[1..], 8),
        [b'\\', letter, ..] => return escape::control(*letter).ok_or_else(|| invalid(".".to_owned())),
        _ => {
            return Err(Error::message(format!(
                "Invalid input delimiter specification {shown}: the delimiter must be either a single character or an \
                 escape sequence starting with \\."
            )));
        }
    };
    let (value, length) = leading_digits(digits, radix, usize::MAX);
    let most = if radix == 16 { "ff" } else { "377" };
    let byte = u8::try_from(value).map_err(|_| invalid(format!("; character values must not exceed {most}.")))?;
    match &digits[length..] {
        [] => Ok(byte),
        rest => Err(invalid(format!("; trailing characters {} not recognised.", rest.escape_ascii()))),
    }
}

impl<'a> Settings<'a> {
    fn parse(run: &mut Run<'a>) -> Result<(Self, Operands<'a>)> {
        let mut settings = Settings {
            batch: Batch::Full,
            delimiter: None,
            end: b"",
            file: b"-",
            size: LINE_SIZE,
            parallel: 1,
            slot_variable: None,
            must_fit: false,
            runs_if_empty: true,
            verbose: false,
        };
        let environment_size =
            |run: &Run| run.process.env().iter().map(|(name, value)| name.len() + value.len() + 2).sum::<usize>();
        let mut shows_limits = false;
        let operands = run.options(|run, option| {
            match option.key {
                "--null" => settings.delimiter = Some(0),
                "--arg-file" => settings.file = option.value,
                "--delimiter" => settings.delimiter = Some(delimiter(option.value)?),
                "-E" | "--eof" => settings.end = option.value,
                "-I" | "--replace" => {
                    let mark = if option.has_value { option.value } else { b"{}" };
                    settings.choose(run, Batch::Replace(mark), "--replace/-I/-i")
                }
                "-L" => settings.choose(run, Batch::Lines(number(option, 'L', 1)?), "-L"),
                "--max-lines" => {
                    let lines = if option.has_value { number(option, 'l', 1)? } else { 1 };
                    settings.choose(run, Batch::Lines(lines), "--max-lines/-l")
                }
                "--max-args" => match number(option, 'n', 1)? {
                    1 if matches!(settings.batch, Batch::Replace(_)) => {}
                    count => settings.choose(run, Batch::Items(count), "--max-args/-n"),
                },
                "--max-procs" => settings.parallel = usize::try_from(number(option, 'P', 0)?).unwrap_or(usize::MAX),
                "--process-slot-var" if option.value.contains(&b'=') => {
                    return Err(Error::message(
                        "option --process-slot-var may not be set to a value which includes `='",
                    ));
                }
                "--process-slot-var" => settings.slot_variable = Some(option.value),
                "--no-run-if-empty" => settings.runs_if_empty = false,
                "--max-chars" => {
                    let (size, most) = (number(option, 's', 1)?, SYSTEM_SIZE.saturating_sub(environment_size(run)));
                    if size > most as u64 {
                        run.warn(format!("value {size} for -s option should be <= {most}"));
                    }
                    settings.size = size.min(most as u64) as usize;
                }
                "--show-limits" => shows_limits = true,
                "--verbose" => settings.verbose = true,
                "--exit" => settings.must_fit = true,
                _ => return Err(option.into()),
            }
            Ok(())
        })?;
        if settings.delimiter.is_some() && !settings.end.is_empty() {
            run.warn("warning: the -E option has no effect if -0 or -d is used.\n");
        }
        // A sandbox has few tasks, and to ask for more would end the whole call.
        let most = run.process.limits().tasks.map_or(usize::MAX, |tasks| (tasks / 4).max(1));
        settings.parallel = if settings.parallel == 0 { most } else { settings.parallel.min(most) };
        if shows_limits {
            let (taken, size) = (environment_size(run), settings.size);
            run.write_error(format!(
                "Your environment variables take up {taken} bytes\n\
                 POSIX upper limit on argument length (this system): {}\n\
                 POSIX smallest allowable upper limit on argument length (all systems): 4096\n\
                 Maximum length of command we could actually use: {}\n\
                 Size of command buffer we are actually using: {size}\n\
                 Maximum parallelism (--max-procs must be no greater): {most}\n",
                SYSTEM_SIZE.saturating_sub(taken),
                SYSTEM_SIZE.saturating_sub(2 * taken),
            ));
        }
        Ok((settings, operands))
    }

    fn choose(&mut self, run: &mut Run, batch: Batch<'a>, name: &str) {
        let old = match std::mem::replace(&mut self.batch, batch) {
            Batch::Full => return,
            old if std::mem::discriminant(&old) == std::mem::discriminant(&batch) => return,
            Batch::Items(_) => "--max-args",
            Batch::Lines(_) => "--max-lines",
            Batch::Replace(_) => "--replace",
        };
        run.warn(format!("warning: options {old} and {name} are mutually exclusive, ignoring previous {old} value"));
    }
}

/// Splits the input into items.
struct Items<'a> {
    settings: &'a Settings<'a>,
    reader: Reader<'a>,
    item: Buffer,
    /// The most bytes that an item may have.
    room: usize,
    /// Whether the last item ended a line that does not go on.
    ends_line: bool,
    has_ended: bool,
    has_warned: bool,
}

impl Items<'_> {
    #[inline]
    fn byte(&mut self) -> Result<Option<u8>> {
        let byte = self.reader.fill().context(|| "error reading input")?.first().copied();
        self.reader.consume(1);
        self.has_ended = byte.is_none();
        Ok(byte)
    }

    #[inline]
    fn push(&mut self, run: &mut Run, byte: u8) -> Result {
        if byte == 0 && !std::mem::replace(&mut self.has_warned, true) {
            run.warn(
                "WARNING: a NUL character occurred in the input.  It cannot be passed through in the argument list.  \
                 Did you mean to use the --null option?",
            );
        }
        if self.item.len() >= self.room {
            return Err(Error::message("argument line too long"));
        }
        Ok(self.item.push(byte)?)
    }

    /// Reads the next item. False at the end.
    fn advance(&mut self, run: &mut Run) -> Result<bool> {
        self.item.clear();
        if self.has_ended {
            return Ok(false);
        }
        let Some(delimiter) = self.settings.delimiter else {
            return Ok(self.word(run)? && (self.settings.end.is_empty() || *self.item != *self.settings.end));
        };
        while let Some(byte) = self.byte()?.filter(|&byte| byte != delimiter) {
            self.push(run, byte)?;
        }
        Ok(!self.has_ended || !self.item.is_empty())
    }

    fn word(&mut self, run: &mut Run) -> Result<bool> {
        let whole_lines = matches!(self.settings.batch, Batch::Replace(_));
        let (mut has_begun, mut previous) = (false, 0);
        while let Some(byte) = self.byte()? {
            match byte {
                b' ' | 9..=13 if !has_begun => continue,
                b'\n' => {
                    self.ends_line = !matches!(previous, b' ' | b'\t');
                    return Ok(true);
                }
                b' ' | b'\t' if !whole_lines => {
                    self.ends_line = false;
                    return Ok(true);
                }
                b'\\' => {
                    previous = self.byte()?.map_or(Ok(0), |next| self.push(run, next).map(|()| next))?;
                    has_begun = true;
                    continue;
                }
                b'\'' | b'"' => self.quoted(run, byte)?,
                _ => self.push(run, byte)?,
            }
            (has_begun, previous) = (true, byte);
        }
        Ok(!self.item.is_empty())
    }

    fn quoted(&mut self, run: &mut Run, quote: u8) -> Result {
        loop {
            match self.byte()? {
                Some(byte) if byte == quote => return Ok(()),
                None if self.item.is_empty() => return Ok(()),
                None | Some(b'\n') => {
                    let kind = if quote == b'"' { "double" } else { "single" };
                    return Err(Error::message(format!(
                        "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
                    )));
                }
                Some(byte) => self.push(run, byte)?,
            }
        }
    }
}

/// Starts the runs and judges their statuses.
struct Runner<'a> {
    settings: &'a Settings<'a>,
    name: &'a [u8],
    /// Each run that is going, with its slot.
    running: Vec<(Pid, usize)>,
    has_run: bool,
    /// The errno of a run in parallel that did not start.
    failure: std::rc::Rc<std::cell::Cell<Option<Errno>>>,
}

impl Runner<'_> {
    fn start(&mut self, run: &mut Run, line: &CommandLine) -> Result {
        self.has_run = true;
        self.wait_until(run, self.settings.parallel - 1)?;
        if self.settings.verbose {
            let mut shown = Vec::new();
            for argument in line.arguments() {
                quote::gnu(argument, Style::ShellEscape, run.utf8, &mut shown);
                shown.push(b' ');
            }
            shown.pop();
            shown.push(b'\n');
            _ = run.process.write(STDERR, &shown);
        }
        let child = run.process.fork()?;
        if self.settings.file == b"-" {
            detach_input(&child)?;
        }
        let slot = (0..).find(|slot| self.running.iter().all(|running| running.1 != *slot)).unwrap_or(0);
        if let Some(name) = self.settings.slot_variable {
            let mut environment = child.env();
            environment.set(name, slot.to_string().as_bytes());
            child.set_env(environment);
        }
        if self.settings.parallel == 1 {
            return self.judge(run, line.run(child));
        }
        let (line, failure) = (line.clone(), self.failure.clone());
        let body = move |child: &Process| {
            child.execute_command(&line.arguments()).inspect_err(|errno| failure.set(Some(*errno))).unwrap_or(127)
        };
        self.running.push((child.spawn(body)?, slot));
        Ok(())
    }

    /// Waits until no more than `most` runs are going.
    fn wait_until(&mut self, run: &mut Run, most: usize) -> Result {
        while self.running.len() > most {
            let (pid, status) = run.process.wait_any(&self.running.iter().map(|it| it.0).collect::<Vec<_>>())?;
            self.running.retain(|running| running.0 != pid);
            self.judge(run, self.failure.take().map_or(Ok(status), Err))?;
        }
        Ok(())
    }

    fn judge(&self, run: &mut Run, outcome: Result<ExitStatus, Errno>) -> Result {
        let (problem, status) = match outcome {
            Ok(ExitStatus::Exited(0)) => return Ok(()),
            Ok(ExitStatus::Exited(255)) => ("exited with status 255; aborting".to_owned(), 124),
            Ok(ExitStatus::Exited(_)) => {
                run.status = 123;
                return Ok(());
            }
            Ok(ExitStatus::Signaled(signal)) => (format!("terminated by signal {}", signal.number()), 125),
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            Err(errno) => (errno.to_string(), if errno == Errno::ENOENT { 127 } else { 126 }),
        };
        run.warn([self.name, b": ", problem.as_bytes()].concat());
        Err(Error::Exit(status))
    }

    fn replace_each(&mut self, run: &mut Run, items: &mut Items, command: &[&[u8]], mark: &[u8]) -> Result {
        let mut line = CommandLine::of(&command[..1])?;
        while items.advance(run)? {
            line.truncate(command[0].len() + 1);
            for template in &command[1..] {
                let start = line.size();
                line.push_replacing(template, mark, &items.item)?;
                if mark.is_empty() || line.size() - start > self.settings.size {
                    return Err(Error::message("command too long"));
                }
            }
            if line.size() > self.settings.size {
                return Err(Error::message("argument list too long"));
            }
            self.start(run, &line)?;
        }
        Ok(())
    }

    fn gather(&mut self, run: &mut Run, items: &mut Items, command: &[&[u8]]) -> Result {
        let settings = self.settings;
        let mut line = CommandLine::of(command)?;
        let (initial, mut count) = (line.size(), 0);
        if initial > settings.size {
            return Err(Error::message("cannot fit single argument within argument list size limit"));
        }
        items.room = (settings.size - initial).saturating_sub(1);
        let ended = loop {
            match items.advance(run) {
                Ok(true) => {}
                ended => break ended,
            }
            if line.size() + items.item.len() >= settings.size {
                if matches!((settings.batch, settings.must_fit), (Batch::Lines(_), _) | (Batch::Items(_), true)) {
                    return Err(Error::message("argument list too long"));
                }
                self.start(run, &line)?;
                line.truncate(initial);
                count = 0;
            }
            line.push(&items.item)?;
            count += u64::from(items.ends_line || !matches!(settings.batch, Batch::Lines(_)));
            if matches!(settings.batch, Batch::Items(most) | Batch::Lines(most) if count == most) {
                self.start(run, &line)?;
                line.truncate(initial);
                count = 0;
            }
        };
        if line.size() > initial || ended.is_ok() && settings.runs_if_empty && !self.has_run {
            self.start(run, &line)?;
        }
        ended.map(drop)
    }
}

fn main(run: &mut Run) -> Result {
    let (settings, mut command) = Settings::parse(run)?;
    if command.is_empty() {
        command.push(b"echo");
    }
    let reader = match settings.file {
        b"-" => Reader::new(run.process, STDIN),
        name => Reader::open(run.process, name).context(|| format!("Cannot open input file {}", run.quote(name)))?,
    };
    let (item, room) = (Buffer::new(), settings.size - 1);
    let mut items =
        Items { settings: &settings, reader, item, room, ends_line: true, has_ended: false, has_warned: false };
    let mut runner = Runner {
        settings: &settings,
        name: command[0],
        running: Vec::new(),
        has_run: false,
        failure: Default::default(),
    };
    let mut result = match settings.batch {
        Batch::Replace(mark) => runner.replace_each(run, &mut items, &command, mark),
        _ => runner.gather(run, &mut items, &command),
    };
    // Whatever went wrong, the runs that have started are waited for.
    while !runner.running.is_empty() && !run.process.is_stopped() {
        result = result.and(runner.wait_until(run, runner.running.len() - 1));
    }
    result
}
