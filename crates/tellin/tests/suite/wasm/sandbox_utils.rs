//! One table of cases, for `sandbox_utils` in both languages.

use serde_json::Value;
use tellin::Sandbox;

const FILES: &str = r#"mkdir -p tree/{a/deep,b} locked; printf 'one\ntwo é\nthree' > text; echo 1 | tee tree/{top.md,a/x.txt,a/deep/y.txt} secret > /dev/null
    printf '\xef\xbb\xbf{"a": [1, null]}\r\n' > marked.json; echo '{"a": ' > broken.json; printf 'caf\xe9\n' > latin; printf 'a\r\nb\r\n' > dos
    printf '\xef\xbb\xbfid;name\r\n007;"a;""b""\r\nc"\r\n\r\n;\r\n' > saved.csv; printf 'a,b\n1\n' > ragged.csv; printf 'one\n2\nthree' > other
    ln -s a tree/link; chmod 0 secret locked"#;

/// A call as Python spells it, with JSON for arguments, then ` => ` and its result as JSON or the start of its error's
/// message. What follows ` || ` is JavaScript's spelling of the arguments. They run in order, on the same files.
const CASES: &str = r#"
read_text("text") => "one\ntwo é\nthree"
read_text("dos") => "a\r\nb\r\n"
read_text("missing") => read_text: missing: No such file or directory
read_text("secret") => read_text: secret: Permission denied
read_text("tree") => read_text: tree: Is a directory
read_text("latin") => read_text: latin: not UTF-8 text
read_lines("dos") => ["a", "b"]
read_json("marked.json") => {"a": [1, null]}
read_json("broken.json") => read_json: broken.json: invalid JSON
read_json("missing") => read_json: missing: No such file or directory
write_json("new", {"é": [1]}) => null
read_text("new") => "{\n  \"é\": [\n    1\n  ]\n}\n"
write_text("new", "a") => null
append_text("new", "\u0000b") => null
read_text("new") => "a\u0000b"
write_text("/etc/new", "a") => write_text: /etc/new: Permission denied
write_text("new", 1) => write_text: new: expected a string
append_text("missing/new", "a") => append_text: missing/new: No such file or directory
write_lines("new", ["a", 2]) => null
read_text("new") => "a\n2\n"
write_lines("new", "ab") => write_lines: new: expected a list of lines
file_exists("tree") => true
file_exists("missing") => false
file_size("text") => 16
file_size("missing") => file_size: missing: No such file or directory
copy_file("latin", "new") => null
file_size("new") => 5
copy_file("new", "./new") => copy_file: new: cannot be copied onto itself
copy_file("missing", "new") => copy_file: missing: No such file or directory
remove_file("new") => null
remove_file("new") => remove_file: new: No such file or directory
remove_file("tree/b") => remove_file: tree/b: Is a directory
list_files("tree") => ["link", "top.md"]
list_files("tree", True || "tree", {recursive: true}) => ["a/deep/y.txt", "a/x.txt", "link", "top.md"]
list_files("locked") => list_files: locked: Permission denied
find("*.txt", "tree") => ["tree/a/deep/y.txt", "tree/a/x.txt"]
find("a/[!y].*", "tree") => ["tree/a/x.txt"]
find("*", "missing") => find: missing: No such file or directory
walk("tree/a") => ["tree/a/deep", "tree/a/deep/y.txt", "tree/a/x.txt"]
tree("tree/a") => "tree/a\n├── deep/\n│   └── y.txt\n└── x.txt"
copy_tree("tree", "made/copy") => null
tree("made/copy", 1) => "made/copy\n├── a/\n├── b/\n├── link\n└── top.md"
remove_tree("made/copy/link") => remove_tree: made/copy/link: is a link
remove_tree("made/.") => remove_tree: made/.: ends in . or ..
group_by([["a", 1], ["a", 2]], 0) => {"a": [["a", 1], ["a", 2]]}
remove_tree("made") => null
remove_tree("made") => remove_tree: made: No such file or directory
grep("^t.*e$", ["text", "other"]) => [["text", 3, "three"], ["other", 3, "three"]]
grep("(", "text") => grep: (: invalid pattern
grep("a", "missing") => grep: missing: No such file or directory
sed("^(.)o", "\\1\\1", "do\ngo go") => "dd\ngg go"
head("text", 1) => "one\n"
tail("text", 2) => "two é\nthree"
tail("text", 0) => ""
head("text", -1) => head: expected a whole number
wc("text") => {"lines": 3, "words": 4, "chars": 15, "bytes": 16}
diff("text", "other", 0) => "--- text\n+++ other\n@@ -2 +2 @@\n-two é\n+2\n"
diff("text", "text") => ""
diff("text", "missing") => diff: missing: No such file or directory
group_by([{"k": "a"}, {"k": "b"}, {"k": "a"}], "k") => {"a": [{"k": "a"}, {"k": "a"}], "b": [{"k": "b"}]}
unique([2, "2", [1], 2, [1], {"a": 1, "b": 2}, {"b": 2, "a": 1}]) => [2, "2", [1], {"a": 1, "b": 2}]
chunk([1, 2, 3], 2) => [[1, 2], [3]]
chunk([1], 0) => chunk: expected a whole number
csv_to_json("saved.csv") => "[\n  {\n    \"id\": \"007\",\n    \"name\": \"a;\\\"b\\\"\\r\\nc\"\n  }\n]\n"
csv_to_json("ragged.csv") => csv_to_json: ragged.csv: line 2: it has 1 fields
json_to_csv([{"a": "=1+1", "b": "x,y"}, {"a": -1, "c": [1]}]) => "a,b,c\n'=1+1,\"x,y\",\n-1,,[1]\n"
json_to_csv("marked.json") => json_to_csv: marked.json: expected a list of objects
"#;

const PYTHON: &str = "import json\nfrom sandbox_utils import *\ndef show(call):\n try: print(json.dumps(call()))\n except Exception as error: print(error)\n";
const JAVASCRIPT: &str = "const utils = requireVendor('sandbox_utils');
    function show(call) { try { print(JSON.stringify(call() ?? null)); } catch (error) { print(error.message); } }\n";

fn camel(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |text, word| text + &word[..1].to_uppercase() + &word[1..])
}

#[test]
fn both_languages_give_the_same_results_and_errors() {
    for is_python in [true, false] {
        let (mut program, mut expected) = (if is_python { PYTHON } else { JAVASCRIPT }.to_owned(), Vec::new());
        for (call, result) in CASES.trim().lines().map(|line| line.split_once(") => ").unwrap()) {
            let (name, arguments) = call.split_once('(').unwrap();
            let (python, javascript) = arguments.split_once(" || ").unwrap_or((arguments, arguments));
            let (line, result) = match is_python {
                true => (format!("show(lambda: {name}({python}))\n"), result.to_owned()),
                false if result.starts_with(name) => (
                    format!("show(() => utils.{}({javascript}));\n", camel(name)),
                    result.replacen(name, &camel(name), 1),
                ),
                false => (format!("show(() => utils.{}({javascript}));\n", camel(name)), result.to_owned()),
            };
            program += &line;
            expected.push((line, result));
        }
        let mut sandbox = Sandbox::new();
        sandbox.write_file("/tmp/cases", program).unwrap();
        let outcome = sandbox.run(format!("{FILES}; {} /tmp/cases", if is_python { "python3" } else { "js" }));
        let printed = outcome.stdout_text();
        assert_eq!(printed.lines().count(), expected.len(), "{printed}{}", outcome.stderr_text());
        for (printed, (line, result)) in printed.lines().zip(expected) {
            match serde_json::from_str::<Value>(&result) {
                Ok(value) => assert_eq!(serde_json::from_str(printed).ok(), Some(value), "{line}{printed}"),
                Err(_) => assert!(printed.starts_with(&result), "{line}{printed}"),
            }
        }
    }
}
