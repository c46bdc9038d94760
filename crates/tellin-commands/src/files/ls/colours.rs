//! The colours of names, from the built-in table and `LS_COLORS`.

use crate::frame::*;
use tellin_kernel::{Environment, FileKind, Metadata};

const BUILT_IN: &[u8] = b"di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:su=37;41:sg=30;43:st=37;44:\
    ow=34;42:tw=30;42:";
const TERMINALS: [&str; 8] = ["ansi", "konsole", "linux", "rxvt", "screen", "tmux", "vt100", "xterm"];

/// Settings such as `di=01;34`, with colons between them. The last one wins.
pub struct Colours(Vec<u8>);

impl Colours {
    /// Nothing is coloured unless the environment shows that colours are understood.
    pub fn new(environment: &Environment) -> Result<Option<Colours>> {
        let variable = |name: &str| environment.get(name.as_bytes()).unwrap_or_default();
        let (own, terminal) = (variable("LS_COLORS"), String::from_utf8_lossy(variable("TERM")));
        let is_known = terminal.contains("color") || TERMINALS.iter().any(|name| terminal.starts_with(name));
        if own.is_empty() && variable("COLORTERM").is_empty() && !is_known {
            return Ok(None);
        }
        let colours = Colours([BUILT_IN, own].concat());
        let is_plain = |code: &[u8]| code.iter().all(|byte| byte.is_ascii_digit() || *byte == b';');
        if own.len() > 1 << 16 || !colours.entries().all(|(_, code)| is_plain(code)) {
            return Err(Error::unsupported("LS_COLORS with anything but numbers for values"));
        }
        Ok(Some(colours))
    }

    fn entries(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let entries = self.0.rsplit(|&byte| byte == b':');
        entries.filter_map(|entry| memchr::memchr(b'=', entry).map(|end| (&entry[..end], &entry[end + 1..])))
    }

    fn get(&self, key: &str) -> Option<&[u8]> {
        let code = self.entries().find(|entry| entry.0 == key.as_bytes())?.1;
        (!matches!(code, b"" | b"0" | b"00")).then_some(code)
    }

    /// The code for a file, or with no metadata for the missing end of a link.
    pub fn code(&self, name: &[u8], metadata: Option<&Metadata>, dangles: bool) -> Option<&[u8]> {
        let Some(metadata) = metadata else { return self.get("mi").or_else(|| self.get("or")) };
        let by_mode = |rules: &[(u32, &str)]| {
            rules.iter().filter(|rule| metadata.mode & rule.0 == rule.0).find_map(|rule| self.get(rule.1))
        };
        let by_ending = || {
            let ends_name = |key: &[u8]| {
                let start = key.strip_prefix(b"*").and_then(|ending| name.len().checked_sub(ending.len()));
                start.is_some_and(|start| name[start..].eq_ignore_ascii_case(&key[1..]))
            };
            self.entries().find(|entry| ends_name(entry.0)).map(|entry| entry.1)
        };
        match metadata.kind {
            FileKind::File => by_mode(&[(0o4000, "su"), (0o2000, "sg"), (0o100, "ex"), (0o10, "ex"), (0o1, "ex")])
                .or_else(|| self.get("mh").filter(|_| metadata.links > 1))
                .or_else(by_ending)
                .or_else(|| self.get("fi")),
            FileKind::Directory => by_mode(&[(0o1002, "tw"), (0o2, "ow"), (0o1000, "st"), (0, "di")]),
            FileKind::Symlink => self.get("or").filter(|_| dangles).or_else(|| self.get("ln")),
            FileKind::Fifo => self.get("pi"),
            FileKind::Socket => self.get("so"),
            FileKind::BlockDevice => self.get("bd"),
            FileKind::CharacterDevice => self.get("cd"),
        }
    }
}
