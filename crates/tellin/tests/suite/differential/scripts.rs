//! Whole valid scripts, from a grammar. Each ends, keeps to its directory, and has no race.
//!
//! `STRESS=SEED,ROUNDS` runs that many batches of other scripts, with the real bash under bubblewrap.

use fastrand::Rng;

use super::{compare_with, pick};
use crate::real;

const BATCH: usize = 200;
const START: &str = r#"a='one two' b= c='x*.y' n=3 l=(p 'q r' '' s); declare -A m=([k]=v); declare -i i=1; declare -n r=a
echo 'a b:c' > f; set -- 1 'two 2'; show() { printf '<%s>' "$@"; echo; }"#;
const END: &str = r#"show $? "${a-}" "${b-}" "${c-}" "${n-}" "${i-}" "${l[@]}" "${m[k]-}" "$@"; cat f"#;
const REPRINT: &str = r#"if grep -qs tellin /proc/version; then eval "$(declare -f all)"; fi; :"#;

/// Each rule is text with `‹name›` for what another rule makes. The first third of a list are those that soon end.
const GRAMMAR: &[(&str, &str)] = &[
    ("name", "a¦b¦c¦r¦u"),
    ("parameter", "‹name›¦‹name›¦‹name›¦n¦1¦2¦l¦l[1]¦l[-1]¦l[@]¦l[*]¦m[k]¦m[z]¦@¦*¦l[n-2]"),
    ("pattern", "*¦x?*¦*o*¦*[a-p]¦[!x]¦\\*¦' '¦\"$b\"¦$c¦two"),
    (
        "number",
        "0¦1¦n¦i¦-2¦${#l[@]}¦$#¦$?¦n++¦i+=2¦l[0]¦(‹number›)¦‹number› + ‹number›¦‹number› % 3¦‹number› < ‹number›¦\
        ‹number› && ‹number›¦‹number› ? ‹number› : (‹number›)¦7 / (‹number›)",
    ),
    (
        "expansion",
        "$‹name›¦${‹parameter›}¦${‹parameter›}¦${#‹parameter›}¦$?¦$#¦${!l[@]}¦${‹parameter›^^}¦\
        ${‹parameter›:-‹word›}¦${‹parameter›+‹word›}¦${‹parameter›:+‹word›}¦${‹name›:=‹word›}¦${‹name›?}¦\
        ${‹parameter›#‹pattern›}¦${‹parameter›%%‹pattern›}¦${‹parameter›/‹pattern›/‹word›}¦${‹parameter›//‹pattern›}¦\
        ${‹name›:1:2}¦${l[@]: -2}¦${‹parameter›@Q}¦$((‹number›))¦$( ‹list›\n)¦`echo $‹name›`¦${PIPESTATUS[*]}¦${FUNCNAME-}",
    ),
    (
        "word",
        "x¦'y z'¦7¦a:b¦$'\\t'¦‹expansion›¦‹expansion›¦\"‹expansion›\"¦\"‹expansion›\"¦\"-‹expansion› \"¦‹word›‹word›¦é",
    ),
    ("words", "‹word›¦‹word› ‹word›¦‹word› {1..2}x ‹word›¦''‹word›"),
    (
        "test",
        "-z ‹word›¦-v ‹name›¦‹word› == ‹pattern›¦‹word› < ‹word›¦‹word› =~ (o|t)(.)¦n -gt 2¦-s f¦! ( ‹test› )¦\
        ‹test› && ‹test›¦‹test› || ‹test›",
    ),
    (
        "simple",
        "show ‹words›¦show ‹words›¦show ‹words›¦true¦false¦echo $?¦‹name›=‹word›¦‹name›+=‹word›¦l+=(‹words›)¦\
        l[‹number›]=‹word›¦m[k]=‹word›¦l=(‹words›)¦unset ‹name›¦unset 'l[1]'¦shift¦set -- ‹words›¦local ‹name›=‹word›¦\
        declare ‹attribute› ‹name›¦export ‹name›=‹word›¦((‹number›))¦let n--¦[[ ‹test› ]]¦[ ‹word› = x ]¦\
        read -r a b <<< ‹word›¦IFS=: read -a l < f¦mapfile -t l < f¦printf -v ‹name› %s- ‹words›¦echo ‹word› >> f¦\
        set ‹option›¦IFS=‹separators›¦trap 'echo trap $?' ‹trap›¦‹jump›¦‹jump›¦‹jump›¦return 3¦exit 4¦missing¦\
        a=‹word› eval 'show $a'¦b=‹word› printenv b¦declare -p ‹name›¦getopts ab: c -b ‹word›¦cat < none¦‹call›¦‹call›",
    ),
    ("attribute", "-u¦-l¦-x¦-r¦-a¦-g¦+x"),
    ("option", "-e¦-e¦+e¦-u¦-f¦-E¦-a¦-o pipefail"),
    ("separators", ":¦''¦' :'¦o"),
    ("trap", "EXIT¦ERR¦RETURN"),
    (
        "command",
        "‹simple›¦‹simple›¦‹simple›¦‹simple›¦‹simple›¦‹simple›¦‹simple›¦‹simple›¦\
        { ‹list›\n}¦( ‹list›\n)¦{ ‹list›\n} > /dev/null¦{ ‹list›\n} < <(echo 1 2)¦\
        if ‹list›\nthen ‹list›\nfi¦if ‹list›\nthen ‹list›\nelse ‹list›\nfi¦\
        for ‹name› in 1 'b c'; do ‹list›\ndone¦for ((‹counter› = 0; ‹counter› < 2; ‹counter›++)) do ‹list›\ndone¦\
        ‹counter›=0; until ((‹counter›++ > 1)) || { ‹list›\n} do ‹list›\ndone¦\
        ‹counter›=0; while ((‹counter›++ < 2)) && { ‹list›\n} do ‹list›\ndone¦\
        { w=‹word›; case $w in ‹pattern›) ‹list›\n‹ending› ‹pattern›|x) ‹list›\n;; esac; }¦\
        { ‹list›\n} | { b=$(cat); ‹list›\n}¦‹document›¦{ { ‹list›\n} & wait $!; }",
    ),
    ("document", "{ cat <<END\n$a ${l[*]} \\$ $((n + 1))\nEND\n}"),
    ("ending", ";;¦;&¦;;&"),
    (
        "list",
        "‹command›¦‹command›¦‹command›; ‹command›¦‹command›\n‹command›¦‹command› && ‹command›¦\
        ‹command› || ‹command›¦! ‹simple›; echo $?¦! { ‹jump›; }",
    ),
];

struct Writer<'a> {
    random: &'a mut Rng,
    text: String,
    /// Those that the text being written may call. None calls itself or a later one.
    functions: usize,
    counters: usize,
    /// After an error inside a loop bash miscounts them, so a jump is written only where it has somewhere to go.
    loops: usize,
    /// Inside `$( … )`, bash 5.2.15 loses the `;` after a command with a here-document.
    substitutions: usize,
}

impl Writer<'_> {
    fn write(&mut self, rule: &str, depth: u32) {
        self.counters += 1;
        let (counter, outer) = (self.counters, (self.loops, self.substitutions));
        self.substitutions += usize::from(rule.starts_with("$( "));
        self.loops += usize::from(rule.ends_with("done"));
        for (index, part) in rule.split(['‹', '›']).enumerate() {
            match part {
                _ if index % 2 == 0 => self.text += part,
                "counter" => self.text += &format!("k{counter}"),
                "jump" if self.loops == 0 => self.text += ":",
                "jump" => {
                    let word = pick(self.random, &["break", "continue"]);
                    self.text += &format!("{word} {}", self.random.usize(1..=self.loops));
                }
                "document" if self.substitutions > 0 => self.text += ":",
                "call" if self.functions == 0 => self.text += ":",
                "call" => {
                    let call = format!("f{} ‹words›", self.random.usize(..self.functions));
                    self.write(&call, depth);
                }
                name => {
                    let choices = Vec::from_iter(GRAMMAR.iter().find(|rule| rule.0 == name).unwrap().1.split('¦'));
                    let reach = if depth == 0 { choices.len().div_ceil(3) } else { choices.len() };
                    let choice = pick(self.random, &choices[..reach]);
                    self.write(choice, depth.saturating_sub(1));
                }
            }
        }
        (self.loops, self.substitutions) = outer;
    }
}

fn script(random: &mut Rng) -> String {
    let mut writer = Writer { random, text: String::new(), functions: 0, counters: 0, loops: 0, substitutions: 0 };
    for index in 0..writer.random.usize(..3) {
        writer.write(&format!("f{index}() {{ ‹list›\n}}\n"), 6);
        writer.functions += 1;
    }
    for _ in 0..writer.random.usize(1..4) {
        let depth = writer.random.u32(4..9);
        writer.write("‹list›\n", depth);
    }
    // Half of them go through our printer, as stored functions do.
    let printed = format!("all() {{\n{}}}\n{REPRINT}; all \"$@\"\n", writer.text);
    let text = if writer.random.bool() { writer.text } else { printed };
    format!("bash -c \"$START\"'\n{}'\"$END\" 2> /dev/null < /dev/null", text.replace('\'', r"'\''"))
}

#[test]
fn generated_scripts_agree() {
    let setup = format!("START={} END={}", super::quoted(START), super::quoted(END));
    let Some((seed, rounds)) = crate::stress::setting() else {
        return compare_with(real::in_temporary_directory, 1, 2 * BATCH, &setup, script);
    };
    (seed..seed + rounds).for_each(|seed| compare_with(real::confined_with_limits, seed, BATCH, &setup, script));
}
