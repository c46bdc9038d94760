//! The loop of prompts and commands, with its hooks.

use std::sync::Arc;

use bstr::ByteSlice;
use tellin_kernel::{Disposition, Errno, STDERR, Signal, on_callers_stack};

use super::{Action, ActionKind, Event, Prompt, Request, Terminal, lossy};
use crate::interrupt::{Interrupt, Jump, Run};
use crate::machine::{Input, Origin, Shell};
use crate::options::Flag;
use crate::options::zsh::ZshOption;
use crate::value::{Value, decimal};

/// What a terminal turns on. A stored sandbox must not keep them.
const INTERACTIVE: [Flag; 5] = [Flag::Monitor, Flag::History, Flag::HistExpand, Flag::ExpandAliases, Flag::Emacs];
const ZSH_INTERACTIVE: [&str; 2] = ["interactive", "zle"];
/// Stands before the prompt while an overlay has changes.
const PENDING_MARK: &str = "* ";
/// The two names of each of zsh's prompts.
const ZSH_PROMPTS: [[&str; 2]; 3] = [["PS1", "PROMPT"], ["PS2", "PROMPT2"], ["RPS1", "RPROMPT"]];

struct Conversation {
    terminal: Arc<dyn Terminal>,
    /// The values of zsh's prompts when they were last shown.
    prompts: [Option<Value>; 3],
    directory: Value,
    /// How often in a row leaving has been refused.
    refusals: i64,
    /// Why the jobs were ended while a line was being typed.
    untold: Option<String>,
}

impl Shell<'_> {
    /// Runs until the person leaves.
    pub(crate) fn converse(&mut self, terminal: Arc<dyn Terminal>) -> Run {
        let source = terminal.clone();
        let bell = self.process.attend(Box::new(move || source.signal()));
        self.process.take_terminal();
        on_callers_stack(|| terminal.open(bell));
        self.shared.terminal.get_or_init(|| terminal.clone());
        self.shared.history.borrow_mut().withdraw();
        self.context.input = Input::Terminal;
        for signal in Signal::all().filter(|signal| Self::is_guarded(*signal)) {
            self.process.set_disposition(signal, Disposition::Catch);
        }
        let before = self.options;
        INTERACTIVE.into_iter().for_each(|flag| self.options.set(flag, flag != Flag::Emacs || !before.has(Flag::Vi)));
        self.set_zsh_interactive(self.is_zsh());
        let defaults: &[(&str, &str)] = match self.is_zsh() {
            true => &[("PS1", "%~%# "), ("PS2", "> ")],
            false if self.options.has(Flag::Posix) => &[("PS1", "$ "), ("PS2", "> ")],
            false => &[("PS1", "\\w\\$ "), ("PS2", "> "), ("COMP_WORDBREAKS", super::complete::WORD_BREAKS)],
        };
        for (name, value) in defaults {
            if self.text_of(name.as_bytes())?.is_none() {
                self.assign_named(name.as_bytes(), (*value).into())?;
            }
        }
        let directory = self.definitions.directory.clone();
        let mut talk = Conversation { terminal, prompts: Default::default(), directory, refusals: 0, untold: None };
        let outcome = self.take_turns(&mut talk);
        self.process.set_timed(true);
        self.hang_up_jobs(false);
        INTERACTIVE.into_iter().for_each(|flag| self.options.set(flag, before.has(flag)));
        self.set_zsh_interactive(false);
        for (name, value) in defaults {
            if self.text_of(name.as_bytes())?.is_some_and(|text| text == **value) {
                self.slot(name.as_bytes()).and_then(|slot| self.unset(slot))?;
            }
        }
        outcome
    }

    /// The signals that would end the shell without its putting the terminal back.
    pub(crate) fn is_guarded(signal: Signal) -> bool {
        [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::ALRM, Signal::USR1, Signal::USR2]
            .contains(&signal)
    }

    /// What such a signal does to the prompting shell when it has no trap.
    pub(crate) fn take_guarded(&mut self, signal: Signal) -> Run {
        match signal {
            Signal::INT => Err(self.interrupted()),
            Signal::QUIT | Signal::TERM => Ok(()),
            _ => {
                self.finish(128 + signal.number());
                self.hang_up_jobs(true);
                Err(Jump::Exit.into())
            }
        }
    }

    pub(crate) fn interrupted(&mut self) -> Interrupt {
        self.finish(128 + Signal::INT.number());
        Jump::Interrupt.into()
    }

    fn set_zsh_interactive(&mut self, on: bool) {
        let options = ZSH_INTERACTIVE.into_iter().filter_map(|name| ZshOption::find(name.as_bytes()));
        options.for_each(|(option, _)| self.options.put(option, on));
    }

    pub(crate) fn has_zsh_option(&self, name: &str) -> bool {
        ZshOption::find(name.as_bytes()).is_some_and(|(option, on)| self.options.get(option) == on)
    }

    fn take_turns(&mut self, talk: &mut Conversation) -> Run {
        if let Some(path) = talk.terminal.startup_file().filter(|_| !self.options.has(Flag::Posix)) {
            self.attempt(|shell| match shell.process.stat(&path) {
                Err(Errno::ENOENT | Errno::ENOTDIR) => Ok(()),
                _ => shell.call_by_name(b"builtin source", &[path.into()]),
            })?;
        }
        loop {
            self.options.set(Flag::NoExec, false);
            talk.untold.take().into_iter().for_each(|message| self.say(message));
            self.aside(Self::announce_jobs)?;
            self.aside(|shell| shell.run_prompt_hooks(talk))?;
            let prompt = self.prompt(talk)?;
            self.process.set_timed(false);
            let directory = self.process.cwd().unwrap_or_default();
            on_callers_stack(|| talk.terminal.before_prompt(&directory));
            let line = match self.read_line(talk, prompt)? {
                Event::Line(line) => Value::from(line.into_bytes()),
                Event::Abandoned => {
                    self.finish(128 + Signal::INT.number());
                    continue;
                }
                Event::Lost => return self.take_guarded(Signal::HUP),
                Event::End if self.refuses_end(talk)? || self.refuses_exit(talk) => continue,
                _ => return Ok(()),
            };
            if line.trim_ascii().is_empty() {
                continue;
            }
            on_callers_stack(|| talk.terminal.before_command(&line));
            self.aside(|shell| shell.run_command_hooks(&line))?;
            match self.attempt(|shell| shell.run_line(&line)) {
                Err(Interrupt::Jump(Jump::Exit)) if self.was_asked_to_exit() && self.refuses_exit(talk) => {}
                Err(interrupt) => return Err(interrupt),
                Ok(_) => talk.refusals = 0,
            }
        }
    }

    fn run_line(&mut self, line: &Value) -> Run {
        self.process
            .audit(|| tellin_kernel::Event::new("command.start").text("command", lossy(line)).number("line", 1))?;
        self.shared.history.borrow_mut().begin(line, self.process.now());
        self.shared.history.borrow_mut().finish();
        self.evaluate_source(line, Origin::Script)?;
        self.run_signal_traps()
    }

    fn say(&self, message: impl AsRef<[u8]>) {
        self.process.write(STDERR, &text!("tellin: ", message, "\n")).ok();
    }

    /// Runs `body` under a budget of its own. Gives `None` if it was cut short, and an error only to end the shell.
    fn attempt<T>(&mut self, body: impl FnOnce(&mut Self) -> Run<T>) -> Run<Option<T>> {
        self.process.set_timed(true);
        let result = body(self);
        self.process.regain_terminal(false);
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(Interrupt::Stopped) => self.revive()?.into_iter().for_each(|message| self.say(message)),
            Err(exit @ Interrupt::Jump(Jump::Exit)) => return Err(exit),
            Err(Interrupt::Jump(Jump::Interrupt)) => _ = self.process.write(STDERR, b"\n"),
            Err(_) => {}
        }
        Ok(None)
    }

    /// The same for what is not the person's command, and so leaves `$?`, `PIPESTATUS` and `$_` alone.
    pub(super) fn aside<T>(&mut self, body: impl FnOnce(&mut Self) -> Run<T>) -> Run<Option<T>> {
        let context = &self.context;
        let kept = (context.status, context.stage_statuses.clone(), context.last_argument.clone());
        let result = self.attempt(body)?;
        (self.context.status, self.context.stage_statuses, self.context.last_argument) = kept;
        Ok(result)
    }

    /// Goes on after a limit or a second Ctrl-C. Gives the cause, if it was a limit.
    fn revive(&mut self) -> Run<Option<String>> {
        let stop = self.process.revive()?;
        while self.process.peek_pending_signal() == Some(Signal::INT) {
            self.process.take_pending_signal();
        }
        self.finish(match stop.as_ref().map(|stop| stop.kind) {
            None => 128 + Signal::INT.number(),
            Some(tellin_kernel::StopKind::Timeout) => 124,
            Some(_) => 125,
        });
        Ok(stop.map(|stop| stop.message))
    }

    /// Whether zsh's hooks run. bash-preexec calls functions of the same names itself.
    fn has_hooks(&mut self) -> Run<bool> {
        Ok(self.is_zsh() || (!self.options.has(Flag::Posix) && self.text_of(b"bash_preexec_imported")?.is_none()))
    }

    fn run_prompt_hooks(&mut self, talk: &mut Conversation) -> Run {
        // zsh's `cd` calls `chpwd` itself.
        let has_moved = std::mem::replace(&mut talk.directory, self.definitions.directory.clone()) != talk.directory;
        if self.has_hooks()? {
            if has_moved && !self.is_zsh() {
                self.run_hooks("chpwd", &[])?;
            }
            self.run_hooks("precmd", &[])?;
        }
        if !self.is_zsh() {
            let (status, slot) = (self.context.status, self.slot(b"PROMPT_COMMAND")?);
            for command in self.list_of(slot)?.iter() {
                self.context.status = status;
                self.evaluate_source(command, Origin::Eval)?;
            }
        }
        Ok(())
    }

    fn run_command_hooks(&mut self, line: &Value) -> Run {
        if let Some(prompt) = self.text_of(b"PS0")?.filter(|_| !self.is_zsh()) {
            let text = self.expand_prompt(&prompt)?;
            self.process.write(STDERR, &text).ok();
        }
        if self.has_hooks()? { self.run_hooks("preexec", &[line.clone(), line.clone(), line.clone()]) } else { Ok(()) }
    }

    /// The text of the prompt at this place of [`ZSH_PROMPTS`]. In zsh, the name that was last assigned counts.
    fn prompt_text(&mut self, talk: &mut Conversation, place: usize) -> Run<String> {
        let [name, twin] = ZSH_PROMPTS[place].map(str::as_bytes);
        let mut text = self.text_of(name)?.filter(|_| self.is_zsh() || place < 2);
        if self.is_zsh() {
            text = self.text_of(twin)?.filter(|other| Some(other) != talk.prompts[place].as_ref()).or(text);
            if let Some(text) = &text {
                [name, twin].into_iter().try_for_each(|name| self.set_text(name, text.clone()))?;
            }
            talk.prompts[place] = text.clone();
        }
        Ok(lossy(&self.expand_prompt(&text.unwrap_or_default())?).replace(['\x01', '\x02'], ""))
    }

    fn prompt(&mut self, talk: &mut Conversation) -> Run<Prompt> {
        let is_pending = self.aside(|shell| {
            for overlay in shell.process.overlays() {
                match overlay.survey() {
                    Ok(survey) if survey.changes.is_empty() => {}
                    Err(Errno::Stopped) => return Err(Interrupt::Stopped),
                    _ => return Ok(true),
                }
            }
            Ok(false)
        })?;
        let mark = if is_pending == Some(false) { "" } else { PENDING_MARK };
        let mut text = |place, plain: &str| -> Run<String> {
            Ok(self.aside(|shell| shell.prompt_text(talk, place))?.unwrap_or_else(|| plain.to_owned()))
        };
        let (mut left, continuation, right) = (text(0, "$ ")?, text(1, "> ")?, text(2, "")?);
        left.insert_str(left.rfind('\n').map_or(0, |end| end + 1), mark);
        Ok(self.with_settings(Prompt { left, continuation, right, ..Prompt::default() }))
    }

    fn with_settings(&self, prompt: Prompt) -> Prompt {
        let (editing, is_zsh) = (self.editing(), self.is_zsh());
        let bindings = editing.bindings.iter().map(|((keymap, keys), (kind, text))| {
            let action = match kind {
                ActionKind::Named if editing.widgets.contains_key(text) => Action::Widget(lossy(text)),
                ActionKind::Named => Action::Function(lossy(text)),
                ActionKind::Macro => Action::Macro(text.to_vec()),
                ActionKind::Command => Action::Command(text.to_vec()),
            };
            (*keymap, keys.to_vec(), action)
        });
        let control = self.shared.find(b"HISTCONTROL").and_then(|slot| self.setting(slot)).unwrap_or_default();
        Prompt {
            was_interrupted: self.context.status > 128,
            is_vi: self.is_vi(),
            syntax: self.syntax_options(),
            bindings: bindings.collect(),
            abbreviations: editing.abbreviations.iter().map(|(name, text)| (lossy(name), lossy(text))).collect(),
            keeps_history: self.options.has(Flag::History),
            expands_history: if is_zsh { self.has_zsh_option("banghist") } else { self.options.has(Flag::HistExpand) },
            ignores_space: match is_zsh {
                true => self.has_zsh_option("histignorespace"),
                false => control.split_str(":").any(|word| word == b"ignorespace" || word == b"ignoreboth"),
            },
            ..prompt
        }
    }

    pub(crate) fn is_vi(&self) -> bool {
        if self.is_zsh() { self.has_zsh_option("vi") } else { self.options.has(Flag::Vi) }
    }

    /// Serves the editor until it gives something other than a widget or a completion.
    fn read_line(&mut self, talk: &mut Conversation, mut prompt: Prompt) -> Run<Event> {
        let mut request = Request::Edit(Box::new(prompt.clone()));
        loop {
            self.process.set_timed(false);
            talk.terminal.send(request);
            request = match self.next_event(talk)? {
                Event::Complete(draft) => {
                    Request::Offer(self.aside(|shell| shell.completions(&draft))?.unwrap_or_default())
                }
                Event::Widget(action, draft) => {
                    let widget = self.run_widget(&action, draft)?;
                    prompt = if widget.resets_prompt { self.prompt(talk)? } else { self.with_settings(prompt) };
                    let (draft, is_accepted) = (Some(widget.draft), widget.is_accepted);
                    Request::Edit(Box::new(Prompt { draft, is_accepted, ..prompt.clone() }))
                }
                event => return Ok(event),
            };
        }
    }

    fn next_event(&mut self, talk: &mut Conversation) -> Run<Event> {
        loop {
            if let Some(event) = talk.terminal.receive() {
                return Ok(event);
            }
            match self.process.await_bell() {
                Err(Errno::Stopped) => talk.untold = self.revive()?.or(talk.untold.take()),
                Err(_) => {
                    self.aside(Self::run_signal_traps)?;
                    self.process.set_timed(false);
                }
                Ok(()) => {}
            }
        }
    }

    /// `ignoreeof`
    fn refuses_end(&mut self, talk: &mut Conversation) -> Run<bool> {
        let most = match self.is_zsh() {
            true => 10 * i64::from(self.has_zsh_option("ignoreeof")),
            false => self.text_of(b"IGNOREEOF")?.map_or(0, |count| decimal(&count).unwrap_or(10)),
        };
        if talk.refusals >= most {
            return Ok(false);
        }
        talk.refusals += 1;
        self.process.write(STDERR, b"Use \"exit\" to leave the shell.\n").ok();
        Ok(true)
    }

    /// Whether it was `exit` that ended the line, and not `exec`, `set -e` or a hang-up.
    fn was_asked_to_exit(&self) -> bool {
        let command = self.command_text();
        self.context.status != 128 + Signal::HUP.number() && command.split_str(" ").next() == Some(b"exit")
    }

    fn refuses_exit(&mut self, talk: &mut Conversation) -> bool {
        let refuses = talk.refusals == 0 && self.jobs.iter().any(|job| self.is_stopped(job));
        if refuses {
            talk.refusals += 1;
            self.process.write(STDERR, b"There are stopped jobs.\n").ok();
            self.finish(1);
        }
        refuses
    }
}
