use tellin_syntax::tree::{
    Argument, AssignedValue, Assignment, CommandKind, Element, Name, Operation, Parameter, Part, RedirectKind,
    Subscript, Word,
};
use tellin_syntax::{Options, parse_elements, parse_quoted_text, parse_word, subscript_end};

use crate::{bytes, first_command, printed, string};

fn joined(parts: &[Part]) -> String {
    parts.iter().map(part).collect::<Vec<_>>().join("+")
}

fn part(part: &Part) -> String {
    match part {
        Part::Literal(text) => string(text),
        Part::Quoted(text) => format!("quoted({})", string(text)),
        Part::DoubleQuoted(parts) => format!("double({})", joined(parts)),
        Part::Tilde(user) => format!("tilde({})", string(user)),
        Part::Parameter(inner) => parameter(inner),
        Part::Substitution(inner) => format!("run({})", printed(std::slice::from_ref(&inner.body))),
        Part::Backquoted(text) => format!("later({})", string(text)),
        Part::Arithmetic(word) => format!("arithmetic({})", joined(&word.parts)),
        Part::Process { writes, body } => format!("process({writes} {})", string(&body.text)),
        Part::Invalid(message) => format!("invalid({})", string(message)),
        Part::Expansion(_) | Part::File(_) | Part::Escaped(_) => panic!("only zsh has {part:?}"),
    }
}

fn parameter(parameter: &Parameter) -> String {
    let name = match &parameter.name {
        Name::Variable(name) => string(name),
        Name::Positional(number) => number.to_string(),
        Name::Special(byte) => string(&[*byte]),
    };
    let subscript = match &parameter.subscript {
        Some(Subscript::Index(index)) => format!("[{}]", joined(&index.parts)),
        Some(other) => format!("[{other:?}]"),
        None => String::new(),
    };
    let optional = |word: &Option<Word>| word.as_ref().map_or("none".into(), |word| joined(&word.parts));
    let operation = match &parameter.operation {
        Operation::Value => String::new(),
        Operation::Test { kind, colon, word } => format!(" {kind:?} {colon} {}", joined(&word.parts)),
        Operation::Strip { suffix, longest, pattern } => {
            format!(" strip {suffix} {longest} {}", joined(&pattern.parts))
        }
        Operation::Replace { anchor, pattern, replacement } => {
            format!(" {anchor:?} {} {}", joined(&pattern.parts), optional(replacement))
        }
        Operation::Slice { offset, length } => format!(" slice {} {}", joined(&offset.parts), optional(length)),
        other => format!(" {other:?}"),
    };
    format!("<{}{name}{subscript}{operation}>", if parameter.indirect { "indirect " } else { "" })
}

fn element(element: &Element) -> String {
    match element {
        Element::Word(word) => joined(&word.parts),
        Element::Keyed { subscript, value, .. } => format!("{}:{}", joined(&subscript.parts), joined(&value.parts)),
    }
}

fn assignment(assignment: &Assignment) -> String {
    match &assignment.value {
        AssignedValue::Scalar(word) => format!("scalar {}", joined(&word.parts)),
        AssignedValue::Array(elements) => format!("array {}", Vec::from_iter(elements.iter().map(element)).join(",")),
    }
}

fn last_word(source: &str) -> String {
    let CommandKind::Simple { assignments, arguments } = first_command(source).kind else { panic!("{source}") };
    match arguments.last() {
        Some(Argument::Word(word)) => joined(&word.parts),
        Some(Argument::Assignment(last)) => assignment(last),
        None => assignment(assignments.last().unwrap()),
    }
}

fn check(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(last_word(source), *expected, "{source}");
    }
}

#[test]
fn quotes_and_substitutions_become_parts() {
    check(&[
        (r#": a'b'\é"c\d\$$e"$"#, r"a+quoted(b)+quoted(é)+double(c\d+quoted($)+<e>)+$"),
        (r": $'\x41\u00e9\101\cA\q\0b'", "quoted(AéA\u{1}\\q)"),
        (r#": "`a \"\$b\" \c`""#, r#"double(later(a "$b" \c))"#),
        (": $(case a in a) b;; esac)", "run(case a in \n    a)\n        b\n    ;;\nesac)"),
        (": $((1+(2)))$[a[3]]", "arithmetic(1+(2))+arithmetic(a[3])"),
        (": $((a) ; (b))", "later((a) ; (b))"),
        (": a>(b)", "a+process(true b)"),
        (": $\\\na\\\nb$12", "<ab>+<1>+2"),
        (": a\\", "a+quoted(\\)"),
    ]);
}

#[test]
fn parameters_are_split_at_their_operators() {
    check(&[
        (
            ": ${#}${##}${###}${#:-x}${#a[@]}",
            "<#>+<# Length>+<# strip false true >+<# Default true x>+<a[Each] Length>",
        ),
        (": ${!}${!a}${!a[*]}${!a*}", "<!>+<indirect a>+<a[Joined] Keys>+<a Names { joined: true }>"),
        (": ${a[b[1] + $c]%%'}'}", "<a[b[1] + +<c>] strip true true quoted(})>"),
        (r#": "${a:-'b'\}}${a#'b'}""#, "double(<a Default true 'b'+quoted(})>+<a strip false false quoted(b)>)"),
        (": ${a////b}${a/#\\//}${a/b}", "<a All / b>+<a Start quoted(/) >+<a First b none>"),
        (": ${a:b?1:2:${c:-3}}", "<a slice b?1:2 <c Default true 3>>"),
        (": a${a b}c", "a+invalid(a${a b}c: bad substitution)"),
        (": ${#a:-x}", "invalid(${#a:-x}: bad substitution)"),
        (": ${a[]}", "invalid(${a[]}: bad substitution)"),
    ]);
}

#[test]
fn tildes_stand_only_where_they_expand() {
    check(&[
        (": ~/a:~", "tilde()+/a:~"),
        (": ~'a'", "~+quoted(a)"),
        (": a=~b:~+", "a=+tilde(b)+:+tilde(+)"),
        (": --a=~", "--a=~"),
        ("a=${b:-~:~}", "scalar <b Default true tilde()+:+tilde()>"),
        (": \"${a:-~}${a/~/~}\"", "double(<a Default true ~>+<a First tilde() tilde()>)"),
        ("a=(~ b=~ [~1]=~:~)", "array tilde(),b=~,~1:tilde()+:+tilde()"),
    ]);
}

#[test]
fn only_declarations_take_assignments_as_arguments() {
    check(&[
        ("local -a a+=(1 $(b)\n)", "array 1,run(b)"),
        ("export a[$(b)]=$c", "scalar <c>"),
        ("echo a=$c", "a=+<c>"),
        ("eval a=( 1  $b )", "a=(1 +<b>+)"),
        ("a=(1  2)x", "scalar (1 2)x"),
        ("a[1 + 2]=x", "scalar x"),
    ]);
}

#[test]
fn documents_expand_unless_their_delimiter_is_quoted() {
    let command = first_command("a <<A <<-\\B\n\"$a\\\nb\\\"\nA\n\t$a\\\n\tB\n");
    let bodies = command.redirects.iter().map(|redirect| match &redirect.kind {
        RedirectKind::HereDocument(document) => joined(&document.body.get().unwrap().parts),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(bodies), ["\"+<ab>+\\\"\n", "quoted($a\\\n)"]);
}

#[test]
fn text_met_at_run_time_is_parsed_too() {
    let options = Options::default();
    assert_eq!(joined(&parse_word(bytes("~/a b$(c)"), options, &mut ()).unwrap().parts), "tilde()+/a b+run(c)");
    let broken = parse_quoted_text(bytes("'$(if)"), options, &mut ()).unwrap();
    assert_eq!(joined(&broken.parts), "'+invalid(syntax error near unexpected token `)')");
    let elements = parse_elements(bytes(" a\n[b c]=$(d) # e"), options, &mut ()).unwrap();
    assert_eq!(Vec::from_iter(elements.iter().map(element)), ["a", "b c:run(d)"]);
    assert!(parse_elements(bytes("a) ; (b"), options, &mut ()).is_err());
    assert_eq!(subscript_end(b"a[b[1]']'$(c ])]=", 1), Some(15));
    assert_eq!(subscript_end(b"a[b[1]", 1), None);
}
