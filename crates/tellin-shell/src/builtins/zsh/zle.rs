//! `zle` and `bindkey`.

use crate::builtins::bind::{keys, notation};
use crate::builtins::{Early, Outcome, help};
use crate::machine::Shell;
use crate::options::zsh::ZshOption;
use crate::terminal::{ActionKind, Draft};
use crate::value::Value;

pub fn bindkey(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if shell.terminal().is_none() {
        return help::terminal_only(shell, words);
    }
    let flags = shell.flags(words, "aelrsvM:ADLNRdmp")?;
    shell.refuse_any(&flags, b"ADLNRdmp")?;
    if flags.has(b'l') {
        return shell.print(b"emacs\nmain\nvicmd\nviins\n").map(|()| 0);
    }
    if let Some(mode) = flags.last_of(b"ev") {
        for (option, letter) in [("emacs", b'e'), ("vi", b'v')] {
            ZshOption::find(option.as_bytes())
                .into_iter()
                .for_each(|(option, _)| shell.options.put(option, letter == mode));
        }
        if flags.operands.is_empty() {
            return Ok(0);
        }
    }
    let name = if flags.has(b'a') { Some(&b"vicmd"[..]) } else { flags.value(b'M') };
    let keymap =
        shell.keymap(name).ok_or_else(|| shell.failure(text!("no such keymap `", name.unwrap_or_default(), "'")))?;
    if flags.has(b'r') {
        return shell
            .for_each(flags.operands, |shell, key| shell.bind_keys(keymap, keys(key, true), ActionKind::Macro, b""));
    }
    if flags.operands.len() < 2 {
        let wanted = flags.operands.first().map(|key| keys(key, true));
        for ((own, keys), (kind, text)) in &shell.editing().bindings {
            if *own == keymap && wanted.as_ref().is_none_or(|wanted| **wanted == **keys) {
                let action = if *kind == ActionKind::Macro { notation(text, true) } else { text.to_vec() };
                shell.print(&text!(notation(keys, true), " ", action, "\n"))?;
            }
        }
        return Ok(0);
    }
    let (pairs, []) = flags.operands.as_chunks() else {
        return Err(shell.failure("even number of arguments required"));
    };
    for [key, target] in pairs {
        match flags.has(b's') {
            true => shell.bind_keys(keymap, keys(key, true), ActionKind::Macro, &keys(target, true))?,
            // The widget may be defined later. The editor names one that is still missing when its key is pressed.
            false => shell.bind_keys(keymap, keys(key, true), ActionKind::Named, target)?,
        };
    }
    Ok(0)
}

pub fn zle(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    if shell.terminal().is_none() {
        return help::terminal_only(shell, words);
    }
    let flags = shell.flags(words, "DIlMNRACFKLTUaf")?;
    shell.refuse_any(&flags, b"ACFKLTUaf")?;
    let editing = shell.editing();
    match (flags.last_of(b"DIlMNR"), flags.operands) {
        (Some(b'N'), [name, function @ ..]) if function.len() < 2 => {
            let function = function.first().unwrap_or(name).clone();
            Ok(shell.edit(|editing| editing.widgets.insert(name.clone(), function)).map(|_| 0)?)
        }
        (Some(b'N'), _) => Err(shell.failure("-N takes a widget, and perhaps its function")),
        (Some(b'D'), names) => shell.for_each(names, |shell, name| {
            let removed = shell.edit(|editing| editing.widgets.remove(name))?;
            removed.map(|_| 0).ok_or_else(|| shell.failure(text!("no such widget `", name, "'")))
        }),
        (Some(b'l'), []) => {
            for (name, function) in &editing.widgets {
                shell.print(&if name == function { text!(name, "\n") } else { text!(name, " (", function, ")\n") })?;
            }
            Ok(0)
        }
        (Some(b'l'), names) => Ok(u8::from(!names.iter().all(|name| editing.widgets.contains_key(name)))),
        (None | Some(b'I' | b'R'), []) => Ok(u8::from(editing.widget.is_none())),
        _ if editing.widget.is_none() => Err(shell.failure("widgets can only be called when ZLE is active")),
        (Some(_), words) => shell.print(&text!(bstr::join(" ", words), "\n")).map(|()| 0),
        (None, [name, arguments @ ..]) => call(shell, name, arguments),
    }
}

fn call(shell: &mut Shell<'_>, name: &Value, arguments: &[Value]) -> Outcome {
    if let Some(function) = shell.editing().widgets.get(name).cloned() {
        shell.call_function(&function, arguments.strip_prefix(&["--".into()]).unwrap_or(arguments))?;
        return Ok(shell.context.status);
    }
    let mut widget = shell.editing().widget.clone().unwrap_or_default();
    let Draft { text, cursor } = &mut widget.draft;
    let (left, right) = text.split_at(*cursor);
    match name.strip_prefix(b".").unwrap_or(name) {
        b"accept-line" => widget.is_accepted = true,
        b"reset-prompt" => widget.resets_prompt = true,
        b"redisplay" => {}
        b"beginning-of-line" => *cursor = left.rfind('\n').map_or(0, |end| end + 1),
        b"end-of-line" => *cursor += right.find('\n').unwrap_or(right.len()),
        b"backward-char" => *cursor -= left.chars().next_back().map_or(0, char::len_utf8),
        b"forward-char" => *cursor += right.chars().next().map_or(0, char::len_utf8),
        b"kill-buffer" => widget.draft = Draft::default(),
        _ => return Err(Early::Status(shell.unsupported(text!("calling `", name, "' from a widget")))),
    }
    shell.show_draft(widget.draft.clone())?;
    Ok(shell.edit(|editing| editing.widget = Some(widget)).map(|()| 0)?)
}
