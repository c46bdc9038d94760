//! The languages that scripts are written in. A NUL divides a program from the data that it gets.

use std::cell::LazyCell;

use tellin::{Call, Dialect, Outcome, Sandbox};

use crate::{halves, prepared, run, sandbox, survives};

const LINES: &[u8] = "one 1 a,b\nTwo 22 é\n\n  three -3.5e2\tx\nlast".as_bytes();
const VALUES: &[u8] = br#"{"a":[1,2.5,{"b":null}],"name":"x y","id":1e3} [3,"1",[true]] "text" 7"#;
pub const FILES: &str = "mkdir -p a/b .c; seq 20 > a/one.txt; printf 'x\\r\\ny' > a/b/é; ln -s a link; : > 'two 2'";

thread_local! {
    static WITH_FILES: LazyCell<Sandbox> = const { LazyCell::new(|| prepared(FILES)) };
}

fn with_files() -> Sandbox {
    WITH_FILES.with(|sandbox| sandbox.fork())
}

/// Functions are stored as source, so this also sends the script through the printer and the parser again.
fn shell(script: &[u8], dialect: Dialect) {
    let mut sandbox = sandbox();
    drop(sandbox.check(&Call::new(script).dialect(dialect)));
    run(&mut sandbox, Call::new([b"stored() {\n", script, b"\n}"].concat()).dialect(dialect));
    run(&mut sandbox, Call::new(script).dialect(dialect));
    survives(&mut sandbox);
}

pub fn bash(input: &[u8]) {
    shell(input, Dialect::Bash);
}

pub fn zsh(input: &[u8]) {
    shell(input, Dialect::Zsh);
}

/// Runs `script` with each part of the input as an argument.
fn with_arguments(script: &str, dialect: Dialect, input: &[u8]) -> Outcome {
    run(&mut with_files(), input.split(|&byte| byte == 0).fold(Call::new(script).dialect(dialect), Call::arg))
}

/// The text is compiled in place, and again at run time. Where nothing in it is expanded, the two must agree.
pub fn arithmetic(input: &[u8]) {
    let start = "x=5 y=-3 e='x + 1' a=(4 9); declare -A m=([k]=2)\n";
    let ending = " )) $x $y ${a[*]}\"";
    let inline = [start.as_bytes(), b"echo \"$(( ", input, ending.as_bytes()].concat();
    let is_plain = input.iter().all(|byte| byte.is_ascii_alphanumeric() || b" +-*/%<>=!~^&|?:,[]".contains(byte));
    for dialect in [Dialect::Bash, Dialect::Zsh] {
        let compiled = run(&mut with_files(), Call::new(&inline).dialect(dialect));
        let pasted = with_arguments(&format!("{start}echo \"$(( $1{ending}"), dialect, input);
        if is_plain && compiled.success() && pasted.success() {
            assert_eq!(compiled.stdout_text(), pasted.stdout_text(), "{dialect:?}");
        }
    }
}

/// A pattern that matches the whole text must also strip all of it, from either end.
pub fn glob(input: &[u8]) {
    let bash = r#"shopt -s extglob globstar
        [[ $2 == $1 ]] && printf %s "${2##$1}" "${2%%$1}"
        : "${2#$1}" "${2%$1}" "${2//$1/&}" $1; shopt -s nocasematch; case $2 in $1) esac
        find . -name "$1" -o -ipath "$1" > /dev/null"#;
    assert_eq!(with_arguments(bash, Dialect::Bash, input).stdout_text(), "");
    let zsh = r#"setopt extendedglob; [[ $2 == ${~1} ]]; : ${2#${~1}} ${(S)2%%${~1}} ${2//${~1}/x}; : ${~1}"#;
    with_arguments(zsh, Dialect::Zsh, input);
}

/// The formats of every command that has a `%`.
pub fn printf(input: &[u8]) {
    let bash = r#"printf -- "$@"; env printf -- "$@"; echo -e "$1"; date -d @1e9 "+$1"; seq -f "$1" 2
        awk 'BEGIN { printf ARGV[1], ARGV[2], ARGV[3] + 0, -1.5 }' "$@"; find link -printf "$1"; stat --printf "$1" a"#;
    with_arguments(bash, Dialect::Bash, input);
    with_arguments(r#"printf -- "$@"; print -P -- $1"#, Dialect::Zsh, input);
}

fn filter(script: &str, input: &[u8], usual_data: &[u8]) {
    let (program, data) = halves(input);
    run(&mut with_files(), Call::new(script).arg(program).stdin(data.unwrap_or(usual_data)));
}

pub fn awk(input: &[u8]) {
    filter(r#"awk -- "$1""#, input, LINES);
}

pub fn sed(input: &[u8]) {
    filter(r#"cat > data; sed -e "$1" data; sed -nE -e "$1" data a/b/é"#, input, LINES);
}

pub fn jq(input: &[u8]) {
    filter(r#"jq -c " $1""#, input, VALUES);
}

pub fn ilo(input: &[u8]) {
    let mut words = input.split(|&byte| byte == 0);
    let mut sandbox = with_files();
    sandbox.write_file("program.ilo", words.next().unwrap_or_default()).unwrap();
    run(&mut sandbox, words.fold(Call::new(r#"ilo program.ilo "$@""#), Call::arg));
}

pub fn patch(input: &[u8]) {
    for script in ["patch -tp1", "patch -fRlp0 --merge a/one.txt", "git apply --stat --summary --apply"] {
        run(&mut with_files(), Call::new(script).stdin(input));
    }
}
