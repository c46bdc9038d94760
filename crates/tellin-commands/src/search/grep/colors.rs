//! The colours of `GREP_COLORS`.

use crate::frame::*;

#[derive(Clone, Copy)]
pub enum Part {
    SelectedMatch,
    ContextMatch,
    SelectedLine,
    ContextLine,
    Name,
    Number,
    Offset,
    Separator,
}

/// The name and the default of each [`Part`].
const PARTS: [(&str, &str); 8] =
    [("ms", "01;31"), ("mc", "01;31"), ("sl", ""), ("cx", ""), ("fn", "35"), ("ln", "32"), ("bn", "32"), ("se", "36")];

pub struct Colors {
    codes: [Vec<u8>; 8],
    /// `rv`: under `-v`, selected lines and context swap their colours.
    pub reversed: bool,
    erase: &'static [u8],
}

impl Colors {
    pub fn from_environment(run: &mut Run) -> Colors {
        let mut colors = Colors { codes: PARTS.map(|part| part.1.into()), reversed: false, erase: b"\x1b[K" };
        let environment = run.process.env();
        let is_code = |code: &[u8]| code.iter().all(|byte| matches!(byte, b'0'..=b'9' | b';'));
        let old = environment.get(b"GREP_COLOR").filter(|code| !code.is_empty() && is_code(code));
        let mut from_old = [old.is_some(); 2];
        old.into_iter().for_each(|code| colors.codes[..2].fill(code.to_vec()));
        for item in environment.get(b"GREP_COLORS").unwrap_or_default().split(|&byte| byte == b':') {
            match item {
                b"rv" => colors.reversed = true,
                b"ne" => colors.erase = b"",
                [_, _, b'=', code @ ..] if !is_code(code) => break,
                [_, _, b'=', code @ ..] => {
                    for (index, (name, _)) in PARTS.iter().enumerate() {
                        if item.starts_with(name.as_bytes()) || index < 2 && item.starts_with(b"mt") {
                            colors.codes[index] = code.to_vec();
                            from_old.get_mut(index).into_iter().for_each(|from_old| *from_old = false);
                        }
                    }
                }
                _ => {}
            }
        }
        if let Some(code) = old.filter(|_| from_old.contains(&true)).map(<[u8]>::escape_ascii) {
            run.warn(format!("warning: GREP_COLOR='{code}' is deprecated; use GREP_COLORS='mt={code}'"));
        }
        colors
    }

    pub fn has(&self, part: Part) -> bool {
        !self.codes[part as usize].is_empty()
    }

    pub fn start(&self, part: Part, output: &mut Output) -> Result<(), Errno> {
        let pieces = [b"\x1b[", &self.codes[part as usize][..], b"m", self.erase];
        pieces.iter().filter(|_| self.has(part)).try_for_each(|piece| output.write(piece))
    }

    pub fn end(&self, part: Part, output: &mut Output) -> Result<(), Errno> {
        [b"\x1b[m", self.erase].iter().filter(|_| self.has(part)).try_for_each(|piece| output.write(piece))
    }
}
