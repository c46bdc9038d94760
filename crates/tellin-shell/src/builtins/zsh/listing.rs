//! Variables as `typeset` lists them.

use tellin_kernel::memory::Buffer;

use super::typeset::Change;
use crate::builtins::Outcome;
use crate::builtins::arguments::Flags;
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::{Attributes, Content, Slot};

/// `name=value`, or the name alone if its value is hidden.
fn spelled(shell: &mut Shell<'_>, slot: Slot) -> Outcome<Buffer> {
    let (attributes, mut text) = (shell.variables.get(slot).attributes, Buffer::from_slice(&shell.shared.name(slot))?);
    if attributes.contains(Attributes::SILENT) || !shell.variables.get(slot).is_set() {
        return Ok(text);
    }
    match shell.content(slot)? {
        Content::Indexed(array) => {
            let mut words = array.iter_from(0).map(|(_, value)| shell.readable(value));
            text.extend(&text!("=( ", words.next().unwrap_or_default()))?;
            words.try_for_each(|word| text.extend(&text!(" ", word)))?;
            text.extend(b" )")?;
        }
        Content::Keyed(table) => {
            let mut entries: Vec<_> = table.iter().collect();
            entries.sort_unstable();
            text.extend(b"=( ")?;
            entries.iter().try_for_each(|(key, value)| {
                text.extend(&text!("[", shell.readable(key), "]=", shell.readable(value), " "))
            })?;
            text.push(b')')?;
        }
        scalar => {
            let value = shell.with_precision(scalar.scalar().unwrap_or_default(), attributes - Attributes::INTEGER);
            text.extend(&text!("=", shell.readable(&value)))?;
        }
    }
    shell.process.tick(text.len() / 16)?;
    Ok(text)
}

pub fn assignment(shell: &mut Shell<'_>, slot: Slot) -> Outcome<()> {
    spelled(shell, slot).and_then(|text| shell.print(&text!(text, "\n")))
}

/// The command that would declare it here.
fn declaration(shell: &mut Shell<'_>, slot: Slot) -> Outcome<()> {
    let variable = shell.variables.get(slot).clone();
    let (is_keyed, is_array) = (shell.is_keyed(slot)?, shell.is_keyed(slot)? || shell.content(slot)?.is_array());
    let is_export = variable.is(Attributes::EXPORTED) && !is_array && variable.scope == 0;
    let mut line = text!(
        if is_export { "export" } else { "typeset" },
        if !is_export && variable.scope < shell.variables.function_scope() { " -g" } else { "" }
    );
    let letters = [
        (is_array && !is_keyed, b'a'),
        (is_keyed, b'A'),
        (variable.is(Attributes::INTEGER), b'i'),
        (variable.is(Attributes::SCIENTIFIC), b'E'),
        (variable.is(Attributes::FIXED), b'F'),
        (variable.is(Attributes::LEFT), b'L'),
        (variable.is(Attributes::RIGHT), b'R'),
        (variable.is(Attributes::ZEROED), b'Z'),
        (variable.is(Attributes::LOWER), b'l'),
        (variable.is(Attributes::UPPER), b'u'),
        (variable.is(Attributes::READONLY), b'r'),
        (variable.is(Attributes::TRACED), b't'),
        (variable.is(Attributes::EXPORTED) && !is_export, b'x'),
        (variable.is(Attributes::UNIQUE), b'U'),
        (variable.is(Attributes::TIED), b'T'),
    ];
    let numbered: &[u8] = if variable.is(Attributes::PADDED) { b"LRZ" } else { b"i" };
    let mut is_open = false;
    for (_, letter) in letters.into_iter().filter(|each| each.0) {
        line.extend(text!(if std::mem::replace(&mut is_open, true) { "" } else { " -" }, [letter]));
        if numbered.contains(&letter) && variable.attributes.number() > 0 {
            line.extend(Value::number(variable.attributes.number()).iter());
            is_open = false;
        }
    }
    let array = if is_array { Some(slot) } else { shell.tied_array(slot) };
    let line = match array.and_then(|array| Some((array, shell.tie(array)?))) {
        Some((array, (scalar, separator))) => {
            let separator = if separator == b':' { Vec::new() } else { text!(" ", shell.readable(&[separator])) };
            text!(line, " ", shell.shared.name(scalar), " ", spelled(shell, array)?, separator)
        }
        None => text!(line, " ", spelled(shell, slot)?),
    };
    shell.print(&text!(line, "\n"))
}

/// The words that `typeset` with no option puts before a name.
fn kind(shell: &mut Shell<'_>, slot: Slot) -> Outcome<String> {
    let (described, number) =
        (shell.describe_type(slot)?.unwrap_or_default(), shell.variables.get(slot).attributes.number());
    let mut text = String::new();
    for word in described.split(|&byte| byte == b'-') {
        text += &match word {
            b"integer" if number > 0 => format!("integer {number} "),
            b"array" | b"association" | b"integer" | b"float" | b"local" | b"readonly" | b"unique" => {
                format!("{} ", word.escape_ascii())
            }
            b"left" => format!("left justified {number} "),
            b"right_blanks" => format!("right justified {number} "),
            b"right_zeros" => format!("zero filled {number} "),
            b"lower" | b"upper" => format!("{}case ", word.escape_ascii()),
            b"tag" => "tagged ".to_owned(),
            b"export" if !described.starts_with(b"scalar") => "exported ".to_owned(),
            _ => String::new(),
        };
    }
    Ok(text)
}

pub fn variables(shell: &mut Shell<'_>, flags: &Flags<'_>, change: &Change) -> Outcome {
    let all = |shell: &Shell<'_>| Ok(shell.sorted_variables()?.into_iter().map(|each| each.0).collect());
    let is_plus = flags.operands == [Value::from("+")] || flags.removes(b'm');
    let is_named = !flags.operands.is_empty() && flags.operands != [Value::from("+")];
    let names = if is_named { shell.chosen(flags, all)? } else { all(shell)? };
    let removed = Attributes::LETTERS
        .iter()
        .chain(&Attributes::ZSH_LETTERS)
        .filter(|each| flags.removes(each.0))
        .map(|each| each.1);
    let wanted = removed.fold(change.on, Attributes::union);
    let (indexed, keyed) = (change.indexed || flags.removes(b'a'), change.keyed || flags.removes(b'A'));
    let (is_filtered, has_values) = (
        !wanted.is_empty() || indexed || keyed,
        !is_plus && wanted == change.on && indexed == change.indexed && keyed == change.keyed,
    );
    shell.for_each(&names, |shell, name| {
        let slot = shell
            .identifier(name)
            .ok()
            .filter(|&slot| shell.variables.get(slot).is_set() || shell.variables.get(slot).is(Attributes::UNASSIGNED));
        let Some(slot) = slot else {
            return Ok(if is_named { shell.failed(text!("no such variable: ", name)) } else { 0 });
        };
        let is_keyed = shell.is_keyed(slot)?;
        let fits = shell.variables.get(slot).is(wanted)
            || (keyed && is_keyed)
            || (indexed && !is_keyed && shell.content(slot)?.is_array());
        match () {
            () if is_filtered && !is_named && !fits => {}
            () if flags.has(b'p') => declaration(shell, slot)?,
            () => {
                let kind = if is_filtered || flags.has(b'm') { String::new() } else { kind(shell, slot)? };
                let shown = if has_values { spelled(shell, slot)?.to_vec() } else { name.to_vec() };
                shell.print(&text!(kind, shown, "\n"))?;
            }
        }
        Ok(0)
    })
}
