//! What a command's name leads to, and what its arguments then mean.

use tellin_commands::survey::{Use, survey};
use tellin_kernel::host_program::Standing;
use tellin_kernel::memory::Counted;
use tellin_kernel::{Capability, DEFAULT_PATH};

use super::FindingKind::*;
use super::words::COMPUTED;
use super::{Checked, Checker};

fn about(name: &[u8], text: impl AsRef<[u8]>) -> Vec<u8> {
    [name, b": ", text.as_ref()].concat()
}

fn without_options(arguments: &[Vec<u8>]) -> &[Vec<u8>] {
    &arguments[arguments.iter().take_while(|word| word.len() > 1 && word.starts_with(b"-")).count()..]
}

impl Checker<'_> {
    /// A command as the shell looks it up. `command` and `builtin` pass over functions.
    pub(super) fn shell_command(&mut self, argv: &[Vec<u8>], sees_functions: bool) -> Checked {
        self.process.check_stack()?;
        let Some((name, arguments)) = argv.split_first() else { return Ok(()) };
        if sees_functions && (self.defined.contains(name) || self.state.defines(name)) {
            return Ok(());
        }
        self.subject = sees_functions.then(|| name.clone());
        if tellin_shell::is_builtin(name, self.options.zsh.is_some()) {
            self.builtin(name, arguments)?;
        } else {
            self.program(argv)?;
        }
        self.subject = None;
        Ok(())
    }

    fn builtin(&mut self, name: &[u8], arguments: &[Vec<u8>]) -> Checked {
        let words = Counted::collect(arguments.iter().map(Vec::as_slice))?;
        if let Some(lack) = tellin_shell::lacking(name, &words, self.options.zsh.is_some()) {
            return self.tell(Unsupported, about(name, lack));
        }
        let operands = without_options(arguments);
        match (name, &words[..]) {
            (b"command", [b"-v" | b"-V", ..]) => Ok(()),
            (b"command" | b"builtin", _) => self.shell_command(operands, false),
            (b"exec", [b"-a", _, ..]) => self.program(&arguments[2..]),
            (b"exec", _) => self.program(operands),
            (b"eval", _) => {
                let text = operands.join(&b' ');
                self.is_open |= text.contains(&COMPUTED);
                self.nested(name, &text)
            }
            (b"trap", _) if operands.len() > 1 && operands.len() == arguments.len() && operands[0] != b"-" => {
                self.apart(|checker| checker.nested(name, &operands[0]))
            }
            (b"source" | b".", [path, ..]) => {
                self.is_open = true;
                self.unread(path)
            }
            (b"alias", _) => operands.iter().filter_map(|word| defined_by(word)).try_for_each(|alias| {
                self.defined.insert(alias.to_vec());
                self.tell(Unknown, about(alias, "an alias is not followed"))
            }),
            (b"shopt", [switch @ (b"-s" | b"-u"), names @ ..]) => {
                for name in names {
                    match *name {
                        b"extglob" => self.options.extglob = *switch == b"-s",
                        b"expand_aliases" => self.has_aliases = *switch == b"-s",
                        _ => {}
                    }
                }
                Ok(())
            }
            (b"cd" | b"pushd" | b"popd", _) => self.change_directory(name, operands.first()),
            _ => Ok(()),
        }
    }

    /// A file whose commands would run.
    fn unread(&mut self, path: &[u8]) -> Checked {
        self.path(Capability::Read, path)?;
        self.tell(Unknown, about(path, "this file is not read; check it by itself"))
    }

    /// A command as `execvp` looks it up.
    fn program(&mut self, argv: &[Vec<u8>]) -> Checked {
        self.process.check_stack()?;
        let Some((given, arguments)) = argv.split_first() else { return Ok(()) };
        if given.contains(&COMPUTED) {
            return self.tell(Unknown, "a command's name is computed");
        }
        let search = self.variable(b"PATH").filter(|search| !search.contains(&COMPUTED));
        let Ok(path) = self.process.find_program(given, search.as_deref().unwrap_or(DEFAULT_PATH.as_bytes())) else {
            return self.absent(given);
        };
        let listed = path.strip_prefix(b"/usr/bin/").or(path.strip_prefix(b"/bin/"));
        let Some(name) = listed else { return self.unread(&path) };
        if self.process.stat(&path).is_err() {
            return self.absent(name);
        }
        let words = Counted::collect(arguments.iter().map(Vec::as_slice))?;
        if tellin_shell::EACH_PROGRAMS.iter().any(|each| each.0.as_bytes() == name) && self.process.is_yielding(&path) {
            return self.apart(|checker| checker.shell_command(&tellin_shell::each_command(&words, COMPUTED), true));
        }
        let (grants, shown) = (self.process.grants(), String::from_utf8_lossy(name));
        if grants.only.as_ref().is_some_and(|only| !only.contains(name)) {
            self.tell_with_grant(Denied, about(name, "not on the allowlist"), Some(format!("--only {shown}")))?;
        }
        if grants.programs.names.iter().any(|own| own == name) {
            self.tell_with_grant(Granted, format!("run {shown}"), Some(format!("--allow-run {shown}")))
        } else if tellin_shell::PROGRAMS.iter().any(|program| program.0.as_bytes() == name) {
            self.apart(|checker| checker.new_shell(name, &words))
        } else if self.process.is_added_program(name) {
            Ok(())
        } else if name == b"ilo" {
            self.tell(Unknown, about(name, "its program is not read; `ilo --check` lists its effects"))
        } else {
            survey(name, &words).into_iter().try_for_each(|used| self.used(name, used))
        }
    }

    fn absent(&mut self, name: &[u8]) -> Checked {
        let launcher = self.process.grants().programs.launcher.as_ref();
        let shown = String::from_utf8_lossy(name);
        if let Some(Standing::Denied(rule)) = launcher.map(|launcher| launcher.standing(name)) {
            return self.tell(Denied, format!("run {shown}: denied by {rule}"));
        }
        let is_on_host = tellin_host::programs::find_program(shown.as_ref().as_ref()).is_ok();
        self.tell_with_grant(
            NotFound,
            about(name, "command not found"),
            is_on_host.then(|| format!("--allow-run {shown}")),
        )
    }

    fn new_shell(&mut self, name: &[u8], mut words: &[&[u8]]) -> Checked {
        let mut takes_text = false;
        while let [[b'-' | b'+', letters @ ..], rest @ ..] = words {
            let is_short = !letters.starts_with(b"-");
            takes_text |= is_short && letters.contains(&b'c');
            let takes_name = is_short && matches!(letters.last(), Some(b'o' | b'O'));
            words = rest.get(usize::from(takes_name)..).unwrap_or_default();
        }
        match words.first() {
            Some(text) if takes_text => {
                let outer = std::mem::replace(&mut self.options.zsh, (name == b"zsh").then(Default::default));
                self.nested(name, text).map(|()| self.options.zsh = outer)
            }
            Some(path) => self.unread(path),
            None => self.tell(Unknown, about(name, "it runs what its input gives")),
        }
    }

    fn used(&mut self, name: &[u8], used: Use) -> Checked {
        match used {
            Use::Unsupported(what) => self.tell(Unsupported, about(name, what)),
            Use::Invalid(complaint) => self.tell(Invalid, about(name, complaint)),
            Use::Unknown(why) => self.tell(Unknown, about(name, why)),
            Use::Command(argv) => {
                self.charge.grow(argv.iter().map(|word| 24 + word.len()).sum())?;
                self.program(&argv)
            }
            Use::Script(text) => self.apart(|checker| checker.nested(name, &text)),
            Use::Request { method, url } => self.request(name, &method, &url),
            Use::Read(path) => self.path(Capability::Read, &path),
            Use::Write(path) => self.path(Capability::Write, &path),
        }
    }
}

/// The name in `NAME=VALUE`.
fn defined_by(word: &[u8]) -> Option<&[u8]> {
    word.iter().position(|byte| *byte == b'=').map(|equals| &word[..equals])
}
