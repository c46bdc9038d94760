//! `each` and `par-each`. They run in the shell, as builtins do, so that they see its functions and variables. But bash
//! has no such builtins, so they are found on `PATH`, and any other program of their name goes first.

mod words;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use tellin_jq::records::{Fault, Raw, Record, Scanner, excerpt};
use tellin_kernel::io::Reader;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{Branches, Clash, Ending, Errno, Handle, Process, ProgramTable, STDERR, STDIN, STDOUT};
use tellin_text::options::{Declaration, Error, Parser, option};

use self::words::Words;
use super::{Inheritance, Shared, Shell};
use crate::State;
use crate::code::{Code, Definition};
use crate::interrupt::{Interrupt, Run};
use crate::value::Value;
use crate::variables::{Attributes, Content, Keyed, Variable};

/// It does not depend on the machine, so a script runs alike everywhere. Branches often wait, so it is above most
/// counts of cores.
const JOBS: usize = 8;

const EACH: Declaration = Declaration::new("each", "Run a function or a command for each record, one after another.")
    .usage(&["[-j JOBS] COMMAND [ARGUMENT]..."])
    .options(&[option("-j, --jobs=JOBS", "")])
    .notes(
        "  -j, --jobs=JOBS  how many records par-each works on at once: 8 unless given\n\n  \
         In an ARGUMENT, {FIELD} is that field's value, {} is the whole record, and {{FIELD}} is the text {FIELD}.\n  \
         The record is also standard input. A function finds the fields in ${it[FIELD]}, and if no ARGUMENT uses\n  \
         the record it gets that as one more. A record that fails is reported, and the rest still run.\n",
    )
    .stop_at_operand();

pub static EACH_DECLARATIONS: [Declaration; 2] =
    [EACH, EACH.renamed("par-each", "Run a function or a command for each record, side by side on forks.")];

/// For `timeout`, `xargs` and the like. As with `bash -c`, the only functions are the exported ones.
pub const EACH_PROGRAMS: ProgramTable = &[
    ("each", |process, argv| program(process, argv, false)),
    ("par-each", |process, argv| program(process, argv, true)),
];

fn program(process: &Process, argv: &[&[u8]], is_parallel: bool) -> u8 {
    let environment = process.env();
    let mut shell = Box::new(State::new(&environment).lend(process));
    (shell.context.plain_messages, shell.context.shell_pid) = (true, process.pid());
    let arguments = Vec::from_iter(argv[1..].iter().map(|argument| Value::new(argument)));
    let prepared = shell.introduce().and_then(|()| shell.inherit(&environment)).and_then(|()| shell.settle_directory());
    prepared.and_then(|()| shell.run_each(is_parallel, &arguments)).unwrap_or(1)
}

/// The command that `each` would run with these arguments, with `computed` in the place of each field.
pub fn each_command(arguments: &[&[u8]], computed: u8) -> Vec<Vec<u8>> {
    let mut parser = Parser::new(&EACH_DECLARATIONS[0], arguments);
    while let Ok(Some(_)) = parser.next_option() {}
    parser.operands().iter().map(|word| words::sketch(word, computed)).collect()
}

/// One run of either command.
struct Each<'p> {
    process: &'p Process,
    name: &'static str,
    input: Reader<'p>,
    scanner: Scanner,
    /// That of the first failure.
    status: u8,
}

impl Shell<'_> {
    #[inline]
    pub(super) fn is_each(&self, name: &[u8], path: &[u8]) -> bool {
        matches!(name, b"each" | b"par-each") && path.ends_with(name) && self.process.is_yielding(path)
    }

    /// `words` start with the command's name.
    pub(super) fn each(&mut self, words: &[Value]) -> Run<u8> {
        self.process.count_command();
        let _depth = self.process.descend()?;
        let run = |child: &mut Shell<'_>| {
            child.process.set_command_line(&[&words[0]]);
            child.run_each(*words[0] == *b"par-each", &words[1..]).map(|status| child.context.status = status)
        };
        Ok(self.run_child(run)?.code())
    }

    fn run_each(&mut self, is_parallel: bool, arguments: &[Value]) -> Run<u8> {
        let (process, declaration) = (self.process, &EACH_DECLARATIONS[usize::from(is_parallel)]);
        let input = Reader::new(process, STDIN);
        let mut each = Each { process, name: declaration.name, input, scanner: Scanner::default(), status: 0 };
        let arguments = Vec::from_iter(arguments.iter().map(|argument| &**argument));
        let (mut parser, mut jobs) = (Parser::new(declaration, &arguments), JOBS);
        loop {
            let option = match parser.next_option() {
                Ok(Some(option)) => option,
                Ok(None) => break,
                Err(Error::Usage(message)) => return Ok(each.refuse(message)),
                Err(Error::Missing(key)) => return Ok(self.unsupported(key)),
            };
            let text = match (option.key, str::from_utf8(option.value).ok().and_then(|text| text.parse().ok())) {
                ("--jobs", Some(count @ 1..)) => {
                    jobs = count;
                    continue;
                }
                ("--jobs", _) => return Ok(each.refuse(text!("invalid number of jobs: ", option.value))),
                ("--help", _) => {
                    let Declaration { name, usage, summary, notes, .. } = declaration;
                    format!("Usage: {name} {}\n{summary}\n\n{notes}", usage[0])
                }
                _ => format!("{} (tellin) {}\n", each.name, env!("CARGO_PKG_VERSION")),
            };
            return Ok(process.write(STDOUT, text.as_bytes()).is_err().into());
        }
        let words = match Words::read(&parser.operands(), |name| self.definitions.function(name).is_some()) {
            Ok(words) => words,
            Err(message) => return Ok(each.refuse(message)),
        };
        if is_parallel { each.side_by_side(self, words, jobs) } else { each.in_turn(self, &words) }?;
        Ok(each.status)
    }

    /// Runs the command for one record, in a subshell.
    fn run_record(&self, words: &Words, record: Record<'_>, name: &str) -> Run<u8> {
        let run = |child: &mut Shell<'_>| {
            let arguments = match words.fill(record)? {
                Ok(arguments) => arguments,
                Err(problem) => {
                    child.process.write(STDERR, format!("{name}: line {}: {problem}\n", record.line).as_bytes()).ok();
                    child.context.status = 1;
                    return Ok(());
                }
            };
            let mut line = Buffer::from_slice(record.text)?;
            line.push(b'\n')?;
            child.process.install(STDIN, Some(Handle::from_bytes(line)));
            if words.is_function {
                child.bind_fields(record)?;
            }
            child.call_by_name(&words.command, &arguments)
        };
        Ok(self.run_child(run)?.code())
    }

    /// Copies the code of this function, and of all that it names. Each call changes the counts of references to a
    /// function, so threads that shared one would keep taking its memory from each other's caches.
    fn copy_functions(&mut self, name: &Value) -> Run {
        let (mut wanted, mut copied) = (vec![name.clone()], BTreeSet::new());
        while let Some(name) = wanted.pop() {
            let Some(function) = self.definitions.function_mut(&name).filter(|_| copied.insert(name.clone())) else {
                continue;
            };
            let Definition { tree, code, footprint, .. } = &*function.definition;
            self.process.tick(code.ops.len() / 8)?;
            let (tree, code, footprint) = ((**tree).clone(), triomphe::Arc::new(Code::clone(code)), *footprint);
            function.source = function.source.as_deref().map(Value::new);
            function.definition = Definition {
                name: function.definition.name.clone(),
                line: function.definition.line,
                tree: tree.into(),
                code: code.clone().into(),
                is_zsh: function.definition.is_zsh,
                footprint,
                _charge: Default::default(),
            }
            .into();
            wanted.extend(code.constants.iter().filter(|word| self.definitions.function(word).is_some()).cloned());
        }
        Ok(())
    }

    /// Fields are not variables of their own, since one called `PATH` or `IFS` would then decide what runs.
    fn bind_fields(&mut self, record: Record<'_>) -> Run {
        let mut fields = Keyed::default();
        for member in record.members() {
            let (name, value) = (member.name(), Raw::cell(member.value));
            // No variable can hold a NUL. The field is still in the record.
            if !name.is_empty() && !name.contains(&0) && !value.contains(&0) {
                *fields.entry(Value::new(&name))? = Value::new(&value);
            }
        }
        let variable = self.variables.get_mut(self.shared.slot(b"it")?)?;
        let content = Content::Keyed(triomphe::Arc::new(fields));
        *variable = Variable { content, attributes: Attributes::empty(), scope: variable.scope };
        self.variables.environment = None;
        Ok(())
    }
}

impl Each<'_> {
    fn say(&self, message: impl AsRef<[u8]>) {
        self.process.write(STDERR, &text!(self.name, ": ", message, "\n")).ok();
    }

    fn refuse(&self, message: impl AsRef<[u8]>) -> u8 {
        self.say(text!(message, "\nTry '", self.name, " --help' for more information."));
        2
    }

    fn fail(&mut self, status: u8, message: impl AsRef<[u8]>) {
        self.say(message);
        self.status = if self.status == 0 { status } else { self.status };
    }

    /// Gives `visit` the record on the next line, if it is not blank. The inner error ends the input, and is empty at
    /// its real end.
    fn read<T>(&mut self, visit: impl FnOnce(Record<'_>) -> Run<T>) -> Run<Result<Option<T>, String>> {
        let line = match self.input.line(b'\n') {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(Err(String::new())),
            Err(Errno::Stopped) => return Err(Interrupt::Stopped),
            Err(errno) => return Ok(Err(format!("cannot read standard input: {errno}"))),
        };
        match self.scanner.scan(line, self.process) {
            Ok(record) => record.map(visit).transpose().map(Ok),
            Err(Fault::Message(message)) => Ok(Err(message)),
            Err(Fault::Stopped) => Err(Interrupt::Stopped),
        }
    }

    fn end(&mut self, problem: &str) {
        if !problem.is_empty() {
            self.fail(1, problem);
        }
    }

    fn in_turn(&mut self, shell: &Shell<'_>, words: &Words) -> Run {
        let name = self.name;
        loop {
            let run = |record: Record<'_>| {
                let status = shell.run_record(words, record, name)?;
                Ok((status != 0).then(|| (status, record.line, excerpt(record.text))))
            };
            match self.read(run)? {
                // The reader of the output has gone, which ends any other command too.
                Ok(Some(Some((status, ..)))) if self.process.readiness(STDOUT).is_some_and(|it| it.has_lost_reader) => {
                    self.status = status;
                    return Ok(());
                }
                Ok(Some(Some((status, line, item)))) => {
                    self.fail(status, format!("line {line}: status {status}: {item}"))
                }
                Ok(_) => {}
                Err(problem) => break self.end(&problem),
            }
        }
        Ok(())
    }

    fn side_by_side(&mut self, shell: &Shell<'_>, words: Words, jobs: usize) -> Run {
        let (name, names, history) = (self.name, shell.shared.names(), shell.shared.history.borrow().clone());
        let (variables, options, definitions) = (shell.variables.clone(), shell.options, shell.definitions.clone());
        let (context, traps) = (shell.context.clone(), shell.traps.clone());
        let body = move |process: &Process, item: &[u8]| {
            let inheritance = Inheritance {
                shared: Rc::new(Shared::new(names.clone(), history.clone())),
                variables: variables.clone(),
                options,
                definitions: definitions.clone(),
                context: context.clone(),
                traps: traps.clone(),
                jobs: Default::default(),
            };
            let (line, text) = split_item(item);
            let (mut shell, mut scanner) = (Shell::new(process, inheritance), Scanner::default());
            let Ok(Some(mut record)) = scanner.scan(text, process) else { return 1 };
            record.line = line;
            shell.copy_functions(&words.name).and_then(|()| shell.run_record(&words, record, name)).unwrap_or(1)
        };
        let mut branches = Branches::new(self.process, jobs, Arc::new(body));
        // The line of each branch that has been taken, for naming the other side of a clash.
        let (mut lines, mut ended) = (tellin_kernel::memory::Counted::new(), None);
        while ended.is_none() || !branches.is_empty() {
            let wants_input = ended.is_none() && !branches.is_full();
            if !wants_input || !self.input.buffered().contains(&b'\n') {
                match branches.take(wants_input.then_some(STDIN)) {
                    Ok(Some(ending)) => {
                        lines.push(split_item(&ending.item).0)?;
                        self.report(ending, &lines);
                        continue;
                    }
                    Ok(None) => {}
                    Err(Errno::Stopped) => return Err(Interrupt::Stopped),
                    Err(errno) => {
                        ended = Some(format!("write error: {errno}"));
                        break;
                    }
                }
            }
            let start = |record: Record<'_>| Ok(branches.start(&[&record.line.to_le_bytes(), record.text].concat())?);
            ended = self.read(start)?.err();
        }
        self.end(&ended.unwrap_or_default());
        Ok(())
    }

    fn report(&mut self, Ending { item, status, clash, wrote_through }: Ending, lines: &[usize]) {
        let (line, text) = split_item(&item);
        let problem = match clash {
            None if status == 0 => return,
            None if self.process.is_on_host() => {
                return self.fail(status, text!(format!("line {line}: status {status}: "), excerpt(text)));
            }
            None => text!(format!("status {status}")),
            Some(Clash { path, other: Some(other), .. }) => {
                text!(path, format!(" was also changed for line {}", lines[other - 1]))
            }
            Some(Clash { path, errno: Errno::EEXIST, .. }) => text!(path, " was changed meanwhile"),
            Some(Clash { path, errno, .. }) => text!("cannot change ", path, " any more (", errno.message(), ")"),
        };
        let but = if wrote_through { ", but for those to rw mounts" } else { "" };
        self.fail(
            status.max(1),
            text!(format!("line {line}: "), problem, ", so its changes are dropped", but, ": ", excerpt(text)),
        );
    }
}

/// A branch's item is the number of its line, and then the record.
fn split_item(item: &[u8]) -> (usize, &[u8]) {
    item.split_first_chunk().map_or((0, item), |(line, text)| (usize::from_le_bytes(*line), text))
}
