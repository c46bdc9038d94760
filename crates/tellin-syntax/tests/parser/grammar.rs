use tellin_syntax::tree::{Argument, CommandKind, Part};
use tellin_syntax::{Options, print};

use crate::{first_command, parse, parse_with, printed, string};

fn declared(source: &str) -> String {
    let CommandKind::Function(function) = first_command(source).kind else { panic!("no function in {source}") };
    string(&print::function(&function.name, &function))
}

#[test]
fn commands_print_as_bash_shows_them() {
    for (source, expected) in [
        ("a  |& b&&! time -p c", "a 2>&1 | b && time -p ! c"),
        ("a | time b", "a | time b"),
        (">f a 1>g <&- {v}<>h >&2 &>>i", "a > f > g 0>&- {v}<> h 1>&2 &>> i"),
        ("a=( 1 # one\n [2 + 1]=x ) b", "a=(1 [2 + 1]=x) b"),
        ("ec\\\nho $'a\\'b' $\"c\"", "echo 'a'\\''b' \"c\""),
        ("echo $(a;b\nc) $( (d) )", "echo $(a; b\nc) $( ( d ))"),
        ("((a) ; (b))", "( ( a ); ( b ) )"),
        ("((a + (b)))", "((a + (b)))"),
        ("[[ ! a && (b == @(c|d) ||\n e =~ ^(f g)|h$) ]]", "[[ ! -n a && ( b == @(c|d) || e =~ ^(f g)|h$ ) ]]"),
        ("{ { a; } }", "{ { a; }; }"),
        ("for in in in; { do=1; }", "for in in in;\ndo\n    do=1;\ndone"),
    ] {
        assert_eq!(printed(&parse(source).unwrap()), expected);
    }
}

#[test]
fn functions_print_in_bash_layout_and_parse_back() {
    let source =
        "f() { if a; then b & elif c; then cat <<-'E' | d\n\t$x\n\tE\nfi; case x in (a|b) ;& esac; g() (h); } >o";
    let expected = "f () \n{ \n    if a; then\n        b &\n    else\n        if c; then\n            cat <<-'E' |\n\
        $x\nE\n  d;\n        fi;\n    fi\n    case x in \n        a | b)\n\n        ;&\n    esac;\n    \
        function g () \n    { \n        ( h )\n    }\n} > o";
    assert_eq!(declared(source), expected);
    assert_eq!(declared(expected), expected);
}

#[test]
fn exported_functions_have_no_indentation() {
    let CommandKind::Function(function) = first_command("f() { a; if b; then c; fi; }").kind else { panic!() };
    assert_eq!(string(&print::exported_function(&function)), "() {  a;\n if b; then\n c;\n fi\n}");
}

#[test]
fn errors_have_the_line_message_and_status_of_bash() {
    for (source, line, messages, status) in [
        ("a\nb )", 2, "syntax error near unexpected token `)'|`b )'", 2),
        ("echo >", 1, "syntax error near unexpected token `newline'|`echo >'", 2),
        ("echo a=(1)", 1, "syntax error near unexpected token `('|`echo a=(1)'", 2),
        ("echo $(if)", 1, "syntax error near unexpected token `)'|`echo $(if)'", 127),
        ("a=(1 ; 2)", 1, "syntax error near unexpected token `;'|`a=(1 ; 2)'", 1),
        ("if a", 2, "syntax error: unexpected end of file", 2),
        ("echo \"a\nb", 1, "unexpected EOF while looking for matching `\"'", 2),
        ("echo $(a", 2, "unexpected EOF while looking for matching `)'", 2),
        ("[[ a b ]]", 1, "conditional binary operator expected", 0),
        ("[[ -f ]]", 1, "unexpected argument `]]' to conditional unary operator", 0),
        ("[[ a == b", 1, "unexpected EOF while looking for `]]'", 2),
        ("for ((a;b)) { :; }", 1, "syntax error: arithmetic expression required|syntax error: `((a;b))'", 2),
    ] {
        let error = parse(source).unwrap_err();
        assert_eq!((error.line, &*string(&error.messages.join(&b'|')), error.status), (line, messages, status));
    }
}

#[test]
fn extended_globs_need_their_option() {
    assert!(parse("echo @(a|b c)").is_err());
    let lists = parse_with("echo @(a|b c)", Options { extglob: true, ..Options::default() }, &mut ()).unwrap();
    assert_eq!(printed(&lists), "echo @(a|b c)");
}

#[test]
fn a_document_in_a_substitution_may_hold_anything() {
    let source = "echo \"$(cat <<'EOF'\n1) first \" `\nEOF\n)\"";
    assert_eq!(printed(&parse(source).unwrap()), source);
}

#[test]
fn lines_follow_lineno() {
    assert_eq!(first_command("\necho a \\\n b").line, 2);
    assert_eq!(first_command("echo '\n' b").line, 2);
    assert_eq!(first_command("a='\n\n' b").line, 3);
    let command = first_command("\necho a $(\n\nb\n\nif c; then d; fi; e\n)");
    let CommandKind::Simple { arguments, .. } = &command.kind else { panic!() };
    let Argument::Word(word) = &arguments[2] else { panic!() };
    let Part::Substitution(substitution) = &word.parts[0] else { panic!() };
    let lines: Vec<_> = substitution.body.items.iter().map(|item| item.first.stages[0].line).collect();
    assert_eq!(lines, [2, 3, 5]);
}
