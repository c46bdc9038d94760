//! The shell between calls, as plain data.

mod footprint;
mod stored;

use std::rc::Rc;

use tellin_kernel::memory::Counted;
use tellin_kernel::{Environment, Process};
use tellin_syntax::is_name;
use triomphe::Arc;

use crate::History;
use crate::interrupt::Run;
use crate::machine::{Definitions, Inheritance, Script, Shared, Shell, Startup};
use crate::options::{Flag, Options};
use crate::value::Value;
use crate::variables::{Attributes, Content, Names, ScopeKind, Slot, Variable, Variables};

/// The options that end with the call, since they would break or silence the next one.
const PASSING: [Flag; 9] = [
    Flag::Zsh,
    Flag::ErrReturn,
    Flag::ErrExit,
    Flag::NoUnset,
    Flag::Trace,
    Flag::PipeFail,
    Flag::NoExec,
    Flag::Verbose,
    Flag::OneCmd,
];

/// What lasts from call to call. A clone shares everything large.
#[derive(Clone)]
pub struct State {
    names: Arc<Names>,
    variables: Variables,
    options: Options,
    definitions: Definitions,
    pub history: History,
}

#[derive(Debug, Clone, Default)]
pub enum Source {
    Command(Vec<u8>),
    File {
        name: Vec<u8>,
        text: Vec<u8>,
    },
    #[default]
    StandardInput,
    Terminal(std::sync::Arc<dyn crate::terminal::Terminal>),
}

#[derive(Debug, Clone, Default)]
pub struct Invocation {
    pub source: Source,
    /// `$0`
    pub name: Option<Vec<u8>>,
    pub arguments: Vec<Vec<u8>>,
    /// Words as `set` takes them.
    pub options: Vec<Vec<u8>>,
    /// Exported for this call only.
    pub environment: Vec<(Vec<u8>, Vec<u8>)>,
    pub posix: bool,
    pub zsh: bool,
}

impl State {
    /// If the environment does not fit the memory limit, the meter ends the first call.
    pub fn new(environment: &Environment) -> State {
        let mut names = Names::default();
        let variables = Variables::starting(&mut names, environment).unwrap_or_default();
        State {
            names: Arc::new(names),
            variables,
            options: Options::default(),
            definitions: Definitions::default(),
            history: History::default(),
        }
    }

    /// The value of a variable, or of an array's element 0.
    pub fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.variables.get(self.names.find(name)?).content.scalar().map(|value| value.to_vec())
    }

    /// Whether there is a function or an alias with this name.
    pub fn defines(&self, name: &[u8]) -> bool {
        self.definitions.function(name).is_some() || self.definitions.alias(name).is_some()
    }

    pub fn has_extended_globs(&self) -> bool {
        self.options.has(Flag::ExtGlob)
    }

    /// Sets a variable to exactly this text, and exports it.
    pub fn export(&mut self, name: &[u8], value: &[u8]) -> Result<(), String> {
        let refused = |reason: &str| format!("{}: {reason}", bstr::BStr::new(name));
        if !is_name(name) {
            return Err(refused("not a valid identifier"));
        }
        if value.contains(&0) {
            return Err(refused("a value cannot hold a NUL byte"));
        }
        let too_large = |_| refused("the memory limit is exceeded");
        let slot =
            self.names.find(name).map_or_else(|| Arc::make_mut(&mut self.names).add(name), Ok).map_err(too_large)?;
        if self.variables.get(slot).is(Attributes::READONLY) {
            return Err(refused("readonly variable"));
        }
        *self.variables.get_mut(slot).map_err(too_large)? = exported(value, 0);
        self.variables.environment = None;
        self.definitions.hashed.take_if(|_| slot == Slot::PATH);
        Ok(())
    }

    /// The embedder may unset even a read-only variable.
    pub fn unset(&mut self, name: &[u8]) {
        if let Some(slot) = self.names.find(name) {
            self.variables.unbind(slot);
            self.definitions.hashed.take_if(|_| slot == Slot::PATH);
        }
    }

    pub fn exported(&self) -> Environment {
        let variables =
            self.variables.exported().filter_map(|(slot, content)| Some((self.names.name(slot), content.scalar()?)));
        variables.chain(self.definitions.environment_entries()).collect()
    }

    /// Makes a shell of this state. The state is empty until it gets the shell back.
    pub(crate) fn lend<'p>(&mut self, process: &'p Process) -> Shell<'p> {
        let inheritance = Inheritance {
            shared: Rc::new(Shared::new(std::mem::take(&mut self.names), std::mem::take(&mut self.history))),
            variables: std::mem::take(&mut self.variables),
            options: self.options,
            definitions: std::mem::take(&mut self.definitions),
            context: Default::default(),
            traps: Default::default(),
            jobs: Default::default(),
        };
        Shell::new(process, inheritance)
    }

    /// Runs a script in `process`, and gives its status.
    pub fn run(&mut self, process: &Process, invocation: Invocation) -> u8 {
        let mut loan = Loan { shell: self.lend(process), state: self };
        match prepare(&mut loan.shell, invocation) {
            Ok(startup) => loan.shell.start(startup),
            Err(_) => 1,
        }
    }
}

fn exported(value: &[u8], scope: u32) -> Variable {
    Variable { content: Content::Text(Value::new(value)), attributes: Attributes::EXPORTED, scope }
}

fn prepare(shell: &mut Shell<'_>, invocation: Invocation) -> Run<Startup> {
    shell.context.plain_messages = true;
    let text = match &invocation.source {
        Source::Command(text) | Source::File { text, .. } => &text[..],
        Source::StandardInput | Source::Terminal(_) => &[],
    };
    shell.shared.history.borrow_mut().begin(text, shell.process.now());
    if !shell.variables.get(Slot::UID).exists() {
        shell.introduce()?;
    }
    if shell.process.is_on_host() {
        shell.inherit(&shell.process.env())?;
    }
    if invocation.zsh {
        shell.enter_zsh()?;
    }
    if !invocation.environment.is_empty() {
        shell.variables.open_scope(ScopeKind::Command)?;
    }
    for (name, value) in &invocation.environment {
        let slot = shell.shared.slot(name)?;
        shell.variables.bind(slot, exported(value, 1))?;
        shell.react(slot);
    }
    let (script, name) = match invocation.source {
        Source::Command(text) => (Script::Command(text.into()), "tellin".into()),
        Source::File { name, text } => (Script::File { name: Value::new(&name), text: text.into() }, name.into()),
        Source::Terminal(terminal) => (Script::Terminal(terminal), "tellin".into()),
        Source::StandardInput => (Script::StandardInput, "tellin".into()),
    };
    let posix = ["-o", "posix"].into_iter().filter(|_| invocation.posix).map(Value::from);
    Ok(Startup {
        script,
        name: invocation.name.map_or(name, Value::from),
        arguments: Counted::collect(invocation.arguments.into_iter().map(Value::from))?,
        options: posix.chain(invocation.options.into_iter().map(Value::from)).collect(),
    })
}

/// Gives the state back however the call ends, a panic included.
struct Loan<'a, 'p> {
    shell: Shell<'p>,
    state: &'a mut State,
}

impl Drop for Loan<'_, '_> {
    fn drop(&mut self) {
        let Loan { shell, state } = self;
        shell.mark_origin();
        while shell.variables.depth() > 0 {
            shell.close_scope();
        }
        PASSING.into_iter().for_each(|flag| shell.options.set(flag, false));
        state.names = shell.shared.names();
        state.history = shell.shared.history.take();
        state.history.finish();
        state.variables = std::mem::take(&mut shell.variables);
        state.definitions = std::mem::take(&mut shell.definitions);
        state.options = shell.options;
    }
}
