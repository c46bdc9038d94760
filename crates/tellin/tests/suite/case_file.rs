//! The format of `.cases` files, which CONTRIBUTING.md describes.

use std::fmt::Write;

const NO_NEWLINE: &str = "\n\\ no newline\n";

#[derive(Debug, Default)]
pub struct Case {
    pub name: String,
    pub script: String,
    pub stdout: String,
    /// Compared only if present.
    pub stderr: Option<String>,
    pub status: u8,
    pub sandbox_only: bool,
}

/// The text before the first case, and the cases.
pub fn parse(text: &str) -> (String, Vec<Case>) {
    let (mut preface, mut cases, mut section) = (String::new(), Vec::<Case>::new(), "");
    for line in text.split_inclusive('\n') {
        if let Some(name) = line.strip_prefix("### ") {
            cases.push(Case { name: name.trim().to_owned(), ..Case::default() });
            section = "";
            continue;
        }
        let Some(case) = cases.last_mut() else {
            preface += line;
            continue;
        };
        match line.trim_end_matches('\n') {
            "--- stdout" => section = "stdout",
            "--- stderr" => (section, case.stderr) = ("stderr", Some(String::new())),
            "--- sandbox-only" => (section, case.sandbox_only) = ("end", true),
            marker if let Some(status) = marker.strip_prefix("--- status ") => {
                (section, case.status) = ("end", status.parse().expect("a status from 0 to 255"));
            }
            _ if section == "stdout" => case.stdout += line,
            _ if section == "stderr" => *case.stderr.get_or_insert_default() += line,
            _ if section.is_empty() => case.script += line,
            stray => assert!(stray.is_empty(), "{}: a line outside any section: {stray}", case.name),
        }
    }
    for stream in cases.iter_mut().flat_map(|case| [Some(&mut case.stdout), case.stderr.as_mut()]).flatten() {
        stream.truncate(stream.strip_suffix(NO_NEWLINE).unwrap_or(stream).len());
    }
    (preface, cases)
}

pub fn render(preface: &str, cases: &[Case]) -> String {
    let mut text = preface.to_owned();
    for case in cases {
        writeln!(text, "### {}\n{}", case.name, case.script.trim_end_matches('\n')).unwrap();
        let stdout = Some(&case.stdout).filter(|stdout| !stdout.is_empty());
        for (name, stream) in [("stdout", stdout), ("stderr", case.stderr.as_ref())] {
            if let Some(stream) = stream {
                let ending = if stream.is_empty() || stream.ends_with('\n') { "" } else { NO_NEWLINE };
                write!(text, "--- {name}\n{stream}{ending}").unwrap();
            }
        }
        if case.status != 0 {
            writeln!(text, "--- status {}", case.status).unwrap();
        }
        if case.sandbox_only {
            text += "--- sandbox-only\n";
        }
    }
    text
}
