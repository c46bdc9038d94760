use tellin_syntax::tree::Bytes;
use tellin_syntax::{Context, Options, Parser};

use crate::{bytes, parse_with, printed, string};

#[derive(Default)]
pub struct Shell {
    pub aliases: Vec<(String, String)>,
    /// Last first.
    pub lines: Vec<Bytes>,
    pub warnings: Vec<String>,
    pub charged: usize,
    /// The lowest stack address at which `charge` has run, and the most that it fell by at once.
    pub stack: Option<(usize, usize)>,
}

impl Shell {
    pub const BUDGET: usize = 64 << 20;

    pub fn with_aliases(aliases: &[(&str, &str)]) -> Self {
        Self { aliases: aliases.iter().map(|&(name, value)| (name.into(), value.into())).collect(), ..Self::default() }
    }

    pub fn with_input(text: &str) -> Self {
        Self { lines: text.split_inclusive('\n').rev().map(bytes).collect(), ..Self::default() }
    }
}

impl Context for Shell {
    fn alias(&self, name: &[u8]) -> Option<Bytes> {
        self.aliases.iter().find(|(alias, _)| alias.as_bytes() == name).map(|(_, value)| bytes(value))
    }

    fn read_line(&mut self) -> Option<Bytes> {
        self.lines.pop()
    }

    fn charge(&mut self, bytes: usize) -> bool {
        let here = (&raw const bytes).addr();
        let (lowest, step) = self.stack.unwrap_or((here, 0));
        self.stack = Some((lowest.min(here), step.max(lowest.saturating_sub(here))));
        self.charged += bytes;
        self.charged < Self::BUDGET
    }

    fn warn(&mut self, line: u32, message: &[u8]) {
        self.warnings.push(format!("{line}: {}", string(message)));
    }
}

pub const ALIASES: &[(&str, &str)] = &[
    ("ls", "ls -F"),
    ("run", "command "),
    ("a", "b 1"),
    ("b", "a 2"),
    ("open", "{"),
    ("two", "x\ny"),
    ("say", "echo \""),
    ("number", "echo 2"),
    ("nothing", ""),
];

#[test]
fn aliases_expand_as_text() {
    for (source, expected) in [
        ("ls ls; \\ls; x=1 ls", "ls -F ls; \\ls; x=1 ls -F"),
        ("run run ls ls", "command command ls -F ls"),
        ("a; b", "a 2 1; b 1 2"),
        ("open ls; }", "{ ls -F; }"),
        ("two z\nls", "x; y z; ls -F"),
        ("say a b\"", "echo \" a b\""),
        ("number>f", "echo 2 > f"),
        ("nothing\nnothing ls", "ls -F"),
        ("echo \"$(ls)\" $(run a)", "echo \"$(ls -F)\" $(command a 2 1)"),
        ("case ls in ls) ls; esac", "case ls in \n    ls)\n        ls -F\n    ;;\nesac"),
    ] {
        let lists = parse_with(source, Options::default(), &mut Shell::with_aliases(ALIASES)).unwrap();
        assert_eq!(printed(&lists), expected);
    }
}

#[test]
fn aliases_show_neither_in_lines_nor_in_consumed_text() {
    let mut shell = Shell::with_aliases(ALIASES);
    let mut parser = Parser::new(bytes("# one\ntwo z\nls\n # four"), 1);
    let mut seen = Vec::new();
    while let Some(list) = parser.next_command(Options::default(), &mut shell).unwrap() {
        seen.push((list.items[0].first.stages[0].line, string(&parser.consumed()), parser.at_end()));
    }
    assert_eq!(seen, [(2, "# one\ntwo".into(), false), (2, " z\n".into(), false), (3, "ls\n".into(), true)]);
}

#[test]
fn no_line_is_read_before_it_is_needed() {
    let commands = ["a\n", "if b\nthen c; fi\n", "cat <<E\nx\nE\n", "d 'e\nf' \\\ng &&\n\nh\n", "i() { j; }\n", "k"];
    let mut shell = Shell::with_input(&commands.concat());
    let mut parser = Parser::new(Bytes::new(), 1);
    for command in commands {
        let before = shell.lines.len();
        assert!(parser.next_command(Options::default(), &mut shell).unwrap().is_some());
        assert_eq!((before - shell.lines.len(), &*string(&parser.consumed())), (command.lines().count(), command));
    }
    assert!(parser.next_command(Options::default(), &mut shell).unwrap().is_none());
}

#[test]
fn reading_goes_on_after_a_fault_in_an_array() {
    let mut parser = Parser::new(bytes("a=(1 ; 2); lost\nkept"), 1);
    assert!(parser.next_command(Options::default(), &mut ()).unwrap_err().recoverable);
    parser.skip_line();
    assert_eq!(parser.line(), 2);
    assert_eq!(printed(&[parser.next_command(Options::default(), &mut ()).unwrap().unwrap()]), "kept");
}

#[test]
fn an_unfinished_document_is_a_warning() {
    let mut shell = Shell::default();
    let lists = parse_with("cat <<E\na\nb", Options::default(), &mut shell).unwrap();
    assert_eq!(printed(&lists), "cat <<E\na\nb\nE\n");
    assert_eq!(shell.warnings, ["3: warning: here-document at line 1 delimited by end-of-file (wanted `E')"]);
}
