//! `setopt`, `unsetopt`, `set` and `emulate`.

use tellin_kernel::memory::Counted;

use crate::builtins::{BuiltinId, Early, Outcome};
use crate::interrupt::{Jump, Run};
use crate::machine::{Origin, Positional, Shell};
use crate::options::Flag;
use crate::options::zsh::{Emulation, ZshOption};
use crate::value::Value;

impl Shell<'_> {
    fn switch(&mut self, option: ZshOption, on: bool) -> u8 {
        if self.options.lacks(option, on) {
            return self.unsupported(text!(if on { "" } else { "no" }, option.name()));
        }
        self.localize();
        self.options.put(option, on);
        0
    }

    /// Gives the status.
    pub fn switch_named(&mut self, name: &[u8], on: bool) -> Run<u8> {
        self.process.tick(1)?;
        Ok(match ZshOption::find(name) {
            Some((option, is_plain)) => self.switch(option, on == is_plain),
            None => self.failed(text!("no such option: ", name)),
        })
    }

    /// `emulate zsh` in a script of bash's. Text that has been read as bash cannot run as zsh, so it must stand alone.
    pub fn emulate_from_bash(&mut self, words: &[Value]) -> Run<u8> {
        let is_last = self.context.site.as_ref().is_some_and(|(code, site)| *site as usize + 1 == code.sites.len());
        let has_script = words.iter().any(|word| word == "-c");
        let Some(builtin) = BuiltinId::find_in(b"emulate", true)
            .filter(|_| has_script || (is_last && self.stacks.blocks.is_empty() && !self.is_in_function()))
        else {
            return Ok(self.unsupported("emulate zsh inside a command of bash's"));
        };
        self.enter_zsh()?;
        let status = self.run_builtin(builtin, words);
        self.options.set(Flag::Zsh, !has_script);
        status
    }
}

/// Acts on the leading words that are options, and leaves the rest. `own` sees each letter first, with its sign, and
/// says whether it has taken it. Gives whether `--` or `-` ended them.
fn read_options<'a>(
    shell: &mut Shell<'_>,
    words: &mut &'a [Value],
    turns_on: bool,
    mut own: impl FnMut(&mut Shell<'_>, u8, bool, &mut &'a [Value]) -> Outcome<bool>,
) -> Outcome<bool> {
    while let Some(&[sign @ (b'-' | b'+'), ref letters @ ..]) = words.first().map(|word| &**word) {
        *words = &words[1..];
        if matches!(letters, b"" | b"-") {
            return Ok(true);
        }
        let on = (sign == b'-') == turns_on;
        for (index, &letter) in letters.iter().enumerate() {
            let status = match ZshOption::by_letter(letter) {
                _ if own(shell, letter, sign == b'-', words)? => 0,
                _ if letter == b'o' => {
                    let attached = Some(&letters[index + 1..]).filter(|name| !name.is_empty());
                    match attached.or_else(|| words.split_off_first().map(|name| &**name)) {
                        Some(name) => shell.switch_named(name, on)?,
                        None => list_all(shell, sign == b'+')?,
                    }
                }
                _ if letter == b'f' && shell.options.emulation() != Emulation::Zsh => {
                    shell.switch_named(b"noglob", on)?
                }
                Some((option, is_plain)) => shell.switch(option, on == is_plain),
                None => shell.failed(text!("bad option: ", [sign, letter])),
            };
            if status != 0 {
                return Err(Early::Status(status));
            }
            if letter == b'o' {
                break;
            }
        }
    }
    Ok(false)
}

/// An option by the name that turns it away from its default, and whether it is so turned.
fn deviation(shell: &Shell<'_>, option: ZshOption) -> (String, bool) {
    let default = option.default_in(shell.options.emulation());
    (format!("{}{}", if default { "no" } else { "" }, option.name()), shell.options.get(option) != default)
}

fn list_all(shell: &Shell<'_>, as_commands: bool) -> Outcome {
    let lines = ZshOption::all().map(|option| match deviation(shell, option) {
        (name, is_on) if as_commands => format!("set {}o {name}\n", if is_on { '-' } else { '+' }),
        (name, is_on) => format!("{name:21} {}\n", if is_on { "on" } else { "off" }),
    });
    shell.print(lines.collect::<String>().as_bytes()).map(|()| 0)
}

pub fn setopt(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    switch_all(shell, words, true)
}

pub fn unsetopt(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    switch_all(shell, words, false)
}

fn switch_all(shell: &mut Shell<'_>, mut words: &[Value], on: bool) -> Outcome {
    if words.is_empty() {
        if shell.options.has(Flag::KshOptionPrint) {
            return list_all(shell, false);
        }
        let names = ZshOption::all().map(|option| deviation(shell, option)).filter(|each| each.1 == on);
        return shell.print(names.map(|each| each.0 + "\n").collect::<String>().as_bytes()).map(|()| 0);
    }
    let mut by_pattern = false;
    read_options(shell, &mut words, on, |_, letter, _, _| {
        by_pattern |= letter == b'm';
        Ok(letter == b'm')
    })?;
    shell.for_each(words, |shell, word| {
        if !by_pattern {
            return Ok(shell.switch_named(word, on)?);
        }
        let pattern = Value::from(bstr::ByteSlice::replace(&word.to_ascii_lowercase()[..], "_", ""));
        ZshOption::all().try_fold(0, |status, option| {
            Ok(if shell.is_match(&pattern, option.name().as_bytes())? {
                shell.switch(option, on).max(status)
            } else {
                status
            })
        })
    })
}

pub fn set(shell: &mut Shell<'_>, mut words: &[Value]) -> Outcome {
    if words.is_empty() {
        for (_, slot) in shell.sorted_variables()? {
            if shell.variables.get(slot).is_set() {
                super::listing::assignment(shell, slot)?;
            }
        }
        return Ok(0);
    }
    let (mut array, mut order, mut elements) = (None, None, &[][..]);
    let read = read_options(shell, &mut words, true, |shell, letter, is_minus, rest| {
        match letter {
            b's' => order = Some(!is_minus),
            b'A' => {
                let name = rest.split_off_first().ok_or_else(|| Early::Status(shell.unsupported("listing arrays")))?;
                array = Some((name, is_minus));
                elements = if shell.options.has(Flag::KshArrays) { &[] } else { std::mem::take(rest) };
            }
            _ => return Ok(false),
        }
        Ok(true)
    });
    let is_ended = match read {
        Err(Early::Status(1)) => {
            shell.finish(1);
            return Err(Jump::Abort.into());
        }
        read => read?,
    };
    let mut values = Counted::collect(words.iter().chain(elements).cloned())?;
    if let Some(reverse) = order {
        shell.sort(&mut values, tellin_syntax::zsh::tree::Order { reverse, ..Default::default() })?;
    }
    match array {
        Some((name, replaces)) => {
            let slot = shell.identifier(name)?;
            if !replaces {
                values.extend(shell.list_of(slot)?.iter().skip(values.len()).cloned())?;
            }
            shell.set_array(slot, values, false)?;
        }
        None if is_ended || !values.is_empty() => shell.context.positional = Positional::new(values, 0),
        None => {}
    }
    if shell.options.has(Flag::NoExec) && shell.context.site.is_some() {
        shell.finish(0);
        return Err(Jump::Skip.into());
    }
    Ok(0)
}

pub fn emulate(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "lLR")?;

    let Some((name, mut rest)) = flags.operands.split_first() else {
        return match shell.options.emulation() {
            _ if flags.has(b'L') || flags.has(b'R') => Err(shell.failure("not enough arguments")),
            emulation => shell.print(&text!(emulation.name(), "\n")),
        }
        .map(|()| 0);
    };
    shell.refuse_any(&flags, b"l")?;
    let emulation = match name.strip_prefix(b"r").unwrap_or(name) {
        [b'c', ..] => return Ok(shell.unsupported("csh")),
        [b'k', ..] => Emulation::Ksh,
        [b's' | b'b', ..] => Emulation::Sh,
        _ => Emulation::Zsh,
    };
    shell.localize();
    let (before, mut script) = (shell.options, None);
    shell.options.emulate(emulation, flags.has(b'R'));
    if flags.has(b'L') {
        [Flag::LocalOptions, Flag::LocalTraps].into_iter().for_each(|flag| shell.options.set(flag, true));
    }
    read_options(shell, &mut rest, true, |shell, letter, _, rest| {
        if letter == b'c' {
            script = Some(rest.split_off_first().ok_or_else(|| shell.failure("string expected after -c"))?);
        }
        Ok(letter == b'c')
    })?;
    if let Some(extra) = rest.first() {
        shell.options = before;
        return Err(shell.failure(text!("unknown argument ", extra)));
    }
    let Some(script) = script else { return Ok(0) };
    let outer = shell.context.sticky.replace(std::sync::Arc::new(shell.options));
    let outcome = shell.evaluate_source(script, Origin::Eval);
    (shell.options, shell.context.sticky) = (before, outer);
    Ok(outcome.map(|()| shell.context.status)?)
}
