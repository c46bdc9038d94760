//! A first look at a repository: its size, its languages, its layout and what its README says.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use exports::tellin::plugin::tools::{Failure, Guest, Tool};
use serde::Deserialize;
use tellin::plugin::shell::{self, Limits, Request};

wit_bindgen::generate!({ path: "../wit" });

const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {"path": {"type": "string", "description": "The directory. By default, the current one."}},
  "additionalProperties": false
}"#;
/// Prints each text file that is not ignored: its path, NUL, and its count of lines. `rg` exits 1 if all are empty.
const COUNT_LINES: &str = "rg --count --include-zero --null --hidden --glob '!.git' --sort path '' . || [[ $? == 1 ]]";
const MOST_ROWS: usize = 10;
const LONGEST_INTRODUCTION: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    path: Option<String>,
}

struct Summarise;

export!(Summarise);

impl Guest for Summarise {
    fn list() -> Vec<Tool> {
        let description = "Summarise a repository: its size, kinds of file, layout, largest files and README.";
        vec![Tool { name: "summarise".into(), description: description.into(), input_schema: SCHEMA.into() }]
    }

    fn call(_name: String, input: String) -> Result<String, Failure> {
        let Input { path } = serde_json::from_str(&input).map_err(|error| Failure::InvalidInput(error.to_string()))?;
        let listing = run(COUNT_LINES, &[], &path)?;
        let files = parse(&listing).ok_or_else(|| Failure::Failed("rg printed something unexpected".into()))?;

        let lines: u64 = files.iter().map(|file| file.1).sum();
        let mut summary = format!("{} text files, {lines} lines\n", files.len());
        let is_readme = |name: &&str| name.split('.').next().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"));
        if let Some(readme) = files.iter().map(|file| file.0).filter(|name| !name.contains('/')).find(is_readme) {
            _ = writeln!(summary, "\n{readme}: {}", introduction(&run(r#"head -c 8192 -- "$1""#, &[readme], &path)?));
        }
        table(&mut summary, "Kinds", &files, |path| {
            let name = path.rsplit('/').next().unwrap_or(path);
            name.rfind('.').map_or(name, |dot| &name[dot..])
        });
        table(&mut summary, "Directories", &files, |path| path.find('/').map_or("./", |slash| &path[..=slash]));
        table(&mut summary, "Largest", &files, |path| path);
        Ok(summary)
    }
}

/// Gives what the script printed, if it succeeds.
fn run(script: &str, args: &[&str], cwd: &Option<String>) -> Result<String, Failure> {
    let request = Request {
        script: script.into(),
        args: args.iter().map(|&word| word.into()).collect(),
        cwd: cwd.clone(),
        env: Vec::new(),
        stdin: Vec::new(),
        limits: Limits { timeout_ms: None, output_bytes: Some(32 << 20) },
    };
    match shell::run(&request) {
        Ok(output) if output.stdout.truncated => {
            Err(Failure::InvalidInput("too many files; name a smaller directory".into()))
        }
        Ok(output) if output.status == 0 => Ok(String::from_utf8_lossy(&output.stdout.bytes).into_owned()),
        Ok(output) => Err(Failure::Failed(String::from_utf8_lossy(&output.stderr.bytes).into_owned())),
        Err(shell::Failure::Invalid(cause)) => Err(Failure::InvalidInput(cause)),
        Err(shell::Failure::Denied(cause)) => Err(Failure::Failed(cause)),
        Err(shell::Failure::TimedOut(_)) => Err(Failure::Failed("it took too long".into())),
    }
}

/// A path may hold a line end, so the listing cannot be split into lines first.
fn parse(mut listing: &str) -> Option<Vec<(&str, u64)>> {
    let mut files = Vec::new();
    while let Some((path, rest)) = listing.split_once('\0') {
        let (count, rest) = rest.split_once('\n')?;
        files.push((path.strip_prefix("./")?, count.parse().ok()?));
        listing = rest;
    }
    Some(files)
}

/// The first paragraph that is prose.
fn introduction(readme: &str) -> String {
    let is_prose = |line: &str| line.trim_start_matches(['*', '_']).starts_with(char::is_alphanumeric);
    let lines = readme.trim_start_matches('\u{feff}').lines().skip_while(|line| !is_prose(line));
    let words = lines.take_while(|line| !line.trim().is_empty()).flat_map(str::split_whitespace);
    Vec::from_iter(words).join(" ").chars().take(LONGEST_INTRODUCTION).collect()
}

/// Adds the groups of files that have the most lines.
fn table(summary: &mut String, title: &str, files: &[(&str, u64)], group_of: fn(&str) -> &str) {
    let mut groups = BTreeMap::<&str, (u64, u64)>::new();
    for (path, lines) in files {
        let group = groups.entry(group_of(path)).or_default();
        *group = (group.0 + lines, group.1 + 1);
    }
    let mut rows = Vec::from_iter(groups);
    rows.sort_by_key(|(_, (lines, _))| Reverse(*lines));
    _ = writeln!(summary, "\n{:>8} {:>6}  {title}", "Lines", "Files");
    for (name, (lines, count)) in rows.iter().take(MOST_ROWS) {
        _ = writeln!(summary, "{lines:8} {count:6}  {}", name.replace('\n', "\\n"));
    }
    if rows.len() > MOST_ROWS {
        _ = writeln!(summary, "{:15}  and {} more", "", rows.len() - MOST_ROWS);
    }
}
