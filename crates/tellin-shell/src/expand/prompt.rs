//! Prompt strings: `PS4` and `${name@P}`.

use bstr::ByteSlice;

use crate::interrupt::Run;
use crate::machine::Shell;
use crate::options::Flag;
use crate::value::Value;
use crate::variables::Slot;

fn base_name(path: &[u8]) -> &[u8] {
    if path == b"/" { path } else { path.rsplit(|&byte| byte == b'/').next().unwrap_or(path) }
}

impl Shell<'_> {
    pub fn expand_prompt(&mut self, prompt: &[u8]) -> Run<Value> {
        if self.is_zsh() {
            return self.zsh_prompt(&Value::new(prompt), true);
        }
        let expands = self.options.has(Flag::PromptVars) || self.options.has(Flag::Posix);
        let (mut rest, mut decoded) = (prompt, tellin_kernel::memory::Buffer::new());
        while let Some((before, after)) = rest.split_once_str(b"\\") {
            decoded.extend(before)?;
            rest = after;
            let Some(fact) = self.prompt_fact(&mut rest)? else {
                decoded.extend(&prompt_character(&mut rest))?;
                continue;
            };
            // A directory's name must stay text in the expansion that follows.
            for byte in fact {
                decoded.extend(if expands && b"$`\\".contains(&byte) { b"\\" } else { b"" })?;
                decoded.push(byte)?;
            }
        }
        decoded.extend(rest)?;
        if !expands || !decoded.iter().any(|byte| b"$`\\".contains(byte)) {
            return Ok(Value::new(&decoded));
        }
        let kept = (self.context.status, self.stacks.substitution_status);
        let expanded = self.expand_quoted(&decoded);
        (self.context.status, self.stacks.substitution_status) = kept;
        expanded
    }

    /// Reads an escape that stands for something about the shell.
    fn prompt_fact(&self, rest: &mut &[u8]) -> Run<Option<Vec<u8>>> {
        let time = |format: &[u8]| self.format_time(format, None);
        let Some((&letter, mut after)) = rest.split_first() else { return Ok(None) };
        let fact = match letter {
            b'd' => time(b"%a %b %d")?,
            b't' => time(b"%H:%M:%S")?,
            b'T' => time(b"%I:%M:%S")?,
            b'@' => time(b"%I:%M %p")?,
            b'A' => time(b"%H:%M")?,
            b'D' if let Some(inside) = after.strip_prefix(b"{") => {
                let format;
                (format, after) = inside.split_once_str(b"}").unwrap_or((inside, b""));
                time(if format.is_empty() { b"%X" } else { format })?
            }
            b'h' | b'H' => self.host_name().to_vec(),
            b'u' => self.user_name().to_vec(),
            b's' => base_name(&self.context.name).to_vec(),
            b'j' => Value::number(self.jobs.len()).to_vec(),
            b'l' => b"tty".to_vec(),
            b'v' => b"5.2".to_vec(),
            b'V' => b"5.2.15".to_vec(),
            b'!' | b'#' if self.terminal().is_some() => self.shared.history.borrow().next_index().to_string().into(),
            b'!' | b'#' => b"1".to_vec(),
            b'$' => if self.process.uid() == 0 { b"#" } else { b"$" }.to_vec(),
            b'w' | b'W' => {
                let path =
                    self.with_tilde(&self.setting(Slot::PWD).unwrap_or_else(|| self.definitions.directory.clone()));
                if letter == b'w' { path } else { base_name(&path).to_vec() }
            }
            _ => return Ok(None),
        };
        *rest = after;
        Ok(Some(fact))
    }
}

/// Reads an escape that stands for a character. An unknown one keeps its backslash.
fn prompt_character(rest: &mut &[u8]) -> Vec<u8> {
    let (text, length) = match **rest {
        [b'a', ..] => (vec![7], 1),
        [b'e', ..] => (vec![27], 1),
        [b'n', ..] => (vec![b'\n'], 1),
        [b'r', ..] => (vec![b'\r'], 1),
        [b'\\', ..] => (vec![b'\\'], 1),
        [b'[' | b']', ..] => (Vec::new(), 1),
        [high @ b'0'..=b'7', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
            let byte = (high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0');
            (Vec::from_iter((byte != 0).then_some(byte)), 3)
        }
        _ => (vec![b'\\'], 0),
    };
    *rest = &rest[length..];
    text
}
