use tellin_text::options::{Declaration, Error, Parser, SizeError, choose, example, missing, option, size};

const TOOL: Declaration = Declaration::new("tool", "Do a thing.")
    .usage(&["[OPTION]... FILE"])
    .options(&[
        option("-a", "all"),
        option("-n, --lines=NUM", "lines"),
        option("-r, -R, --line-buffered, --live", "live"),
        option("-F, --classify[=WHEN]", "classify"),
        option("-i[SUFFIX]", "in place"),
        option("-NUM", "context"),
        missing("-s, --sparse"),
    ])
    .examples(&[example("tool x", "y\n")]);

fn parse(declaration: &Declaration, line: &str) -> String {
    let arguments: Vec<_> = line.split(' ').collect();
    let (mut parser, mut seen) = (Parser::new(declaration, &arguments), String::new());
    loop {
        match parser.next_option() {
            Ok(Some(found)) => seen += &format!("{}({}) ", found.key, found.value.escape_ascii()),
            Ok(None) => return format!("{seen}{}", parser.operands().join(&b',').escape_ascii()),
            Err(Error::Usage(message)) => return String::from_utf8(message).unwrap(),
            Err(Error::Missing(key)) => return format!("missing {key}"),
        }
    }
}

#[test]
fn arguments_are_read_as_getopt_long_reads_them() {
    for (line, expected) in [
        ("x -an5 - -n -a -- -r", "-a() --lines(5) --lines(-a) x,-,-r"),
        ("--lines 1 --lines= --liv -R", "--lines(1) --lines() --line-buffered() --line-buffered() "),
        ("-Fa --class=x --classify y -i.bak -i z", "--classify() -a() --classify(x) --classify() -i(.bak) -i() y,z"),
        ("-12a --he", "-NUM(12) -a() --help() "),
        ("-az", "invalid option -- 'z'"),
        ("-n", "option requires an argument -- 'n'"),
        ("--lines", "option '--lines' requires an argument"),
        ("--liv=1", "option '--live' doesn't allow an argument"),
        ("--lin", "option '--lin' is ambiguous; possibilities: '--lines' '--line-buffered'"),
        ("--no=1", "unrecognized option '--no=1'"),
        ("-s", "missing --sparse"),
    ] {
        assert_eq!(parse(&TOOL, line), expected);
    }
    assert_eq!(parse(&TOOL.stop_at_operand().allow_negative_operands(), "-a -5 -a"), "-a() -5,-a");
}

#[test]
fn help_shows_the_whole_declaration() {
    let help = TOOL.help();
    assert!(help.starts_with("Usage: tool [OPTION]... FILE\nDo a thing.\n\n  -a                          all\n"));
    assert!(help.ends_with("\nNot supported: -s, --sparse\n\nExamples:\n  $ tool x\n  y\n"));
}

#[test]
fn words_may_be_abbreviated() {
    let words = [("always", 1), ("yes", 1), ("auto", 2)];
    assert_eq!(choose("--color", b"al", &words, false), Ok(1));
    let message = "ambiguous argument 'a' for '--color'\nValid arguments are:\n  - 'always', 'yes'\n  - 'auto'";
    assert_eq!(choose("--color", b"a", &words, false), Err(message.into()));
}

#[test]
fn sizes_take_suffixes() {
    let size = |text: &str| size(text.as_bytes(), "bkKMGZ");
    assert_eq!(["2G", "1KiB", "1kB", "3b", "K", " +7"].map(size), [2 << 30, 1024, 1000, 1536, 1024, 7].map(Ok));
    assert_eq!(
        ["", "-1", "1x", "1Z"].map(size),
        [SizeError::Invalid, SizeError::Invalid, SizeError::InvalidSuffix, SizeError::Overflow].map(Err)
    );
}
