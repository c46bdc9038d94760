//! Replaces exact text throughout a directory, and returns the diff.

use bstr::ByteSlice;
use exports::tellin::plugin::tools::{Failure, Guest, Tool};
use serde::Deserialize;
use tellin::plugin::shell::{self, Limits, Request};

wit_bindgen::generate!({ path: "../wit" });

const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "search": {"type": "string", "description": "The exact text. It may span lines."},
    "replace": {"type": "string"},
    "path": {"type": "string", "description": "The directory. By default, the current one."},
    "glob": {"type": "string", "description": "Only files that match, such as *.rs."},
    "dryRun": {"type": "boolean", "description": "Return the diff, and change nothing."}
  },
  "required": ["search", "replace"],
  "additionalProperties": false
}"#;
// `rg` exits 1 if it finds nothing, and `diff` if it finds something. A type, unlike a glob, leaves ignore files in force.
const FIND: &str = r#"rg --files-with-matches --null --sort path --multiline --fixed-strings --encoding none \
    ${2+--type-add "chosen:$2" --type chosen} --regexp "$1" . || [[ $? == 1 ]]"#;
const READ: &str = r#"cat -- "./$1""#;
const COMPARE: &str = r#"diff --text -u --label "a/$1" --label "b/$1" -- "./$1" - || [[ $? == 1 ]]"#;
const WRITE: &str = r#"cat > "./$1""#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Input {
    search: String,
    replace: String,
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

struct Replace;

export!(Replace);

impl Guest for Replace {
    fn list() -> Vec<Tool> {
        let description = "Replace exact text in every text file that is not hidden or ignored, and return the diff.";
        vec![Tool { name: "replace".into(), description: description.into(), input_schema: SCHEMA.into() }]
    }

    fn call(_name: String, input: String) -> Result<String, Failure> {
        let input: Input = serde_json::from_str(&input).map_err(|error| Failure::InvalidInput(error.to_string()))?;
        if input.search.is_empty() {
            return Err(Failure::InvalidInput("search is empty".into()));
        } else if input.glob.as_ref().is_some_and(|glob| glob.contains(['/', ':'])) {
            return Err(Failure::InvalidInput("glob matches a file's name; give its directory as path".into()));
        }
        let words = Vec::from_iter([&input.search].into_iter().chain(&input.glob).map(String::as_str));
        let listing = String::from_utf8(input.run(FIND, &words, &[])?);
        let listing = listing.map_err(|_| Failure::Failed("the name of a file with that text is not UTF-8".into()))?;

        // Nothing is written until all has been read.
        let (mut diff, mut edits) = (Vec::new(), Vec::new());
        for path in listing.split_terminator('\0').map(|path| path.strip_prefix("./").unwrap_or(path)) {
            let edited = input.run(READ, &[path], &[])?.replace(&input.search, &input.replace);
            diff.extend(input.run(COMPARE, &[path], &edited)?);
            edits.push((path, edited));
        }
        if edits.is_empty() {
            return Err(Failure::Failed("no file has that text".into()));
        }
        for (path, edited) in edits.iter().filter(|_| !input.dry_run) {
            input.run(WRITE, &[path], edited)?;
        }
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }
}

impl Input {
    /// Gives what the script printed, if it succeeds.
    fn run(&self, script: &str, args: &[&str], stdin: &[u8]) -> Result<Vec<u8>, Failure> {
        let request = Request {
            script: script.into(),
            args: args.iter().map(|&word| word.into()).collect(),
            cwd: self.path.clone(),
            env: Vec::new(),
            stdin: stdin.into(),
            limits: Limits { timeout_ms: None, output_bytes: Some(64 << 20) },
        };
        match shell::run(&request) {
            Ok(output) if output.stdout.truncated => Err(Failure::Failed(format!("{} is over 64 MiB", args[0]))),
            Ok(output) if output.status == 0 => Ok(output.stdout.bytes),
            Ok(output) => Err(Failure::Failed(String::from_utf8_lossy(&output.stderr.bytes).into_owned())),
            Err(shell::Failure::Invalid(cause)) => Err(Failure::InvalidInput(cause)),
            Err(shell::Failure::Denied(cause)) => Err(Failure::Failed(cause)),
            Err(shell::Failure::TimedOut(_)) => Err(Failure::Failed("it took too long".into())),
        }
    }
}
