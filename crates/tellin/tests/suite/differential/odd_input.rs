//! Every reader of files, on the files that people really have.

use super::{compare, quoted};

const CONTENTS: [&[u8]; 8] = [
    b"b 2\r\na 10\r\n\r\n",
    b"\xef\xbb\xbfb,2\na,1\n",
    b"b\0c 2\na\0\n",
    b"b \xff\xfe 2\ncaf\xe9 1\n",
    b"b 2\na 1",
    "\u{65e5}\u{672c} e\u{301}\t2\n".as_bytes(),
    b"\n\n",
    b"",
];
const NAMES: [&str; 4] = ["plain", "two words", "line\nbreak", "-n"];
const READERS: [&str; 44] = [
    "cat -A",
    "cat -n",
    "head -n 1",
    "head -c -2",
    "tail -n 1",
    "tail -n +2",
    "tac",
    "wc",
    "wc -mL",
    "sort",
    "sort -k2n",
    "uniq -c",
    "cut -d' ' -f2",
    "cut -c2-4",
    "grep a",
    "grep -c ''",
    "grep -Hn '2$'",
    "grep -ao '[^ ]*'",
    "rg -N --no-config a",
    "sed 's/$/!/'",
    "sed -n '$p;l'",
    "sed 's/./x/g'",
    "gawk '{ print $NF, NF, $1 }'",
    "nl",
    "paste -s",
    "fold -w 3",
    "fmt -w 4",
    "expand",
    "unexpand -a",
    "od -c",
    "xxd",
    "hexdump -C",
    "base64",
    "base32",
    "md5sum",
    "sha256sum",
    "b2sum",
    "cksum",
    "sum",
    "strings -n 2",
    "ls -b",
    "stat -c '%N %s'",
    "basename",
    "cmp /dev/null",
];

#[test]
fn readers_agree_on_odd_contents_and_names() {
    let pairs = READERS.iter().flat_map(|reader| CONTENTS.map(|contents| (reader, contents)));
    let mut scripts = pairs.map(|(reader, contents)| {
        let format: String = contents.iter().map(|byte| format!("\\{byte:03o}")).collect();
        // awk takes `--` only before its program.
        let guard = if reader.starts_with("gawk") { "./" } else { "-- " };
        move |name: &str| format!("printf '{format}' > {name}; {reader} {guard}{name} 2>&1")
    });
    compare(12, READERS.len() * CONTENTS.len(), "", |random| {
        scripts.next().unwrap()(&quoted(NAMES[random.usize(..NAMES.len())]))
    });
}
