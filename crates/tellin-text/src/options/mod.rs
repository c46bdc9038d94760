//! A command's declaration, and the two things made from it: GNU option parsing and `--help`.
//!
//! ```text
//! const HEAD: Declaration = Declaration::new("head", "Print the start of each file.")
//!     .usage(&["[OPTION]... [FILE]..."])
//!     .options(&[
//!         option("-n, --lines=NUM", "print NUM lines"),
//!         option("-q, --quiet, --silent", "print no file names"),
//!         missing("--sparse"),
//!     ])
//!     .examples(&[example("seq 9 | head -n 2", "1\n2\n")]);
//! ```

mod help;
mod parser;
mod values;

pub use parser::{Error, Found, Parser};
pub use values::{SizeError, choose, size};

/// Everything that is said about a command, once.
#[derive(Debug, Clone, Copy)]
pub struct Declaration {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// What may follow the name, one form a line.
    pub usage: &'static [&'static str],
    pub options: &'static [Entry],
    /// Paragraphs shown after the options.
    pub notes: &'static str,
    pub examples: &'static [Example],
    /// The first operand ends the options, as for `env` and `xargs`.
    pub stops_at_operand: bool,
    /// An argument like `-5` is an operand, as for `seq`.
    pub negative_operands: bool,
    /// The status for a mistake in the arguments.
    pub usage_status: u8,
    /// The status for any other failure.
    pub failure_status: u8,
}

impl Declaration {
    pub const fn new(name: &'static str, summary: &'static str) -> Self {
        Declaration {
            name,
            summary,
            usage: &[""],
            options: &[],
            notes: "",
            examples: &[],
            stops_at_operand: false,
            negative_operands: false,
            usage_status: 1,
            failure_status: 1,
        }
    }

    pub const fn usage(self, usage: &'static [&'static str]) -> Self {
        Declaration { usage, ..self }
    }

    pub const fn options(self, options: &'static [Entry]) -> Self {
        Declaration { options, ..self }
    }

    pub const fn notes(self, notes: &'static str) -> Self {
        Declaration { notes, ..self }
    }

    pub const fn examples(self, examples: &'static [Example]) -> Self {
        Declaration { examples, ..self }
    }

    pub const fn stop_at_operand(self) -> Self {
        Declaration { stops_at_operand: true, ..self }
    }

    pub const fn allow_negative_operands(self) -> Self {
        Declaration { negative_operands: true, ..self }
    }

    /// Sets the statuses, which are otherwise 1, for a mistake in the arguments and for any other failure.
    pub const fn statuses(self, usage_status: u8, failure_status: u8) -> Self {
        Declaration { usage_status, failure_status, ..self }
    }

    /// The same command under another name.
    pub const fn renamed(self, name: &'static str, summary: &'static str) -> Self {
        Declaration { name, summary, ..self }
    }
}

/// A script for a new sandbox, and what it prints.
#[derive(Debug, Clone, Copy)]
pub struct Example {
    pub script: &'static str,
    pub output: &'static str,
}

pub const fn example(script: &'static str, output: &'static str) -> Example {
    Example { script, output }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    None,
    Required,
    /// Only when attached, as in `--color=auto` and `-i.bak`.
    Optional,
}

/// One option, under all its names.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub synopsis: &'static str,
    /// `None` if the real tool has the option and we lack it.
    pub help: Option<&'static str>,
    /// Names are spans of the synopsis: the loader must fix up every pointer here, at each start of the program.
    key: Span,
    /// Each short name with its kind of argument. Unused places hold 0.
    shorts: [(u8, Argument); 3],
    /// Unused places are empty.
    longs: [Span; 3],
    argument: Argument,
}

type Span = (u8, u8);

impl Entry {
    #[inline]
    fn name(&self, (start, end): Span) -> &'static str {
        &self.synopsis[start.into()..end.into()]
    }

    /// What the parser calls it: its first long name, or else its short one, with the dashes.
    #[inline]
    pub fn key(&self) -> &'static str {
        self.name(self.key)
    }
}

/// Declares an option by its synopsis: up to three short and three long names, with `, ` between them.
///
/// | Synopsis | Meaning |
/// |---|---|
/// | `-a, --all` | no argument |
/// | `-n, --lines=NUM`, `-e SCRIPT` | every name needs an argument |
/// | `-F, --classify[=WHEN]` | the long name may have one, and the short one has none |
/// | `-i[SUFFIX], --in-place[=SUFFIX]` | both may have one |
/// | `-p DIR, --tmpdir[=DIR]` | the short name needs one, and the long one may have one |
/// | `-NUM` | digits in place of letters, as in `grep -3`; the value is the digits |
pub const fn option(synopsis: &'static str, help: &'static str) -> Entry {
    Entry { help: Some(help), ..missing(synopsis) }
}

/// Declares an option that the real tool has and we lack, so that using it is refused as unsupported.
pub const fn missing(synopsis: &'static str) -> Entry {
    let mut entry = Entry {
        synopsis,
        help: None,
        key: (0, 0),
        shorts: [(0, Argument::None); 3],
        longs: [(0, 0); 3],
        argument: Argument::None,
    };
    let (mut rest, mut shorts, mut longs) = (synopsis, 0, 0);
    loop {
        let bytes = rest.as_bytes();
        assert!(bytes.len() >= 2 && bytes[0] == b'-', "an option's name starts with a dash");
        let mut end = 2;
        while end < bytes.len() && !matches!(bytes[end], b',' | b'=' | b'[' | b' ') {
            end += 1;
        }
        assert!(synopsis.len() <= u8::MAX as usize, "a synopsis is short");
        let (name, start) = (rest.split_at(end).0, synopsis.len() - rest.len());
        let span = (start as u8, (start + end) as u8);
        let argument = match if end < bytes.len() { bytes[end] } else { b',' } {
            b',' => Argument::None,
            b'[' => Argument::Optional,
            _ => Argument::Required,
        };
        if start == 0 || bytes[1] == b'-' && longs == 0 {
            entry.key = span;
        }
        if bytes[1] == b'-' {
            entry.longs[longs] = span;
            longs += 1;
        } else if end == 2 {
            entry.shorts[shorts] = (bytes[1], argument);
            shorts += 1;
        } else {
            assert!(matches!(name.as_bytes(), b"-NUM"), "a short name is one character");
        }
        if matches!(argument, Argument::Required) || bytes[1] == b'-' && matches!(argument, Argument::Optional) {
            entry.argument = argument;
        }
        while end + 2 < bytes.len() && !(bytes[end] == b',' && bytes[end + 1] == b' ') {
            end += 1;
        }
        if end + 2 >= bytes.len() {
            return entry;
        }
        rest = rest.split_at(end + 2).1;
    }
}

/// The options that every command has, unless it declares them itself.
const STANDARD: &[Entry] = &[option("--help", "show this help"), option("--version", "show the version")];

impl Declaration {
    fn entries(&self) -> impl Iterator<Item = &'static Entry> + use<> {
        let options = self.options;
        options
            .iter()
            .chain(STANDARD.iter().filter(move |standard| options.iter().all(|own| own.key() != standard.key())))
    }
}
