//! Inputs to start from. Most are cut out of the behaviour tests, so they keep up with the product.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{languages, prepared};

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn cases(is_wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let areas = entries(&project_file("crates/tellin/tests/cases"));
    let files =
        areas.filter(|area| is_wanted(&area.file_name().unwrap().to_string_lossy())).flat_map(|area| entries(&area));
    let script = |case: &str| Some(case.split_once('\n')?.1.split("\n--- ").next()?.to_owned());
    files
        .flat_map(|file| Vec::from_iter(fs::read_to_string(file).unwrap().split("### ").skip(1).filter_map(script)))
        .collect()
}

fn bytes(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Vec<Vec<u8>> {
    texts.into_iter().map(Into::into).collect()
}

/// The guests take too long to start.
pub fn scripts(is_wanted: fn(&str) -> bool) -> Vec<Vec<u8>> {
    bytes(cases(|area| is_wanted(area) && !matches!(area, "guests" | "python")))
}

/// The texts from an `opening` to the next `closing`, in the cases that hold `sign`.
pub fn between(sign: &str, opening: &str, closing: &str) -> Vec<Vec<u8>> {
    let cases = cases(|_| true);
    let pieces = cases.iter().filter(|case| case.contains(sign)).flat_map(|case| case.split(opening).skip(1));
    bytes(BTreeSet::from_iter(pieces.filter_map(|piece| Some(piece.split_once(closing)?.0))))
}

/// The first text in single quotes after each use of a command.
pub fn quoted(command: &str) -> Vec<Vec<u8>> {
    let cases = cases(|_| true);
    let uses = cases.iter().flat_map(|case| case.split(command).skip(1));
    bytes(BTreeSet::from_iter(uses.filter_map(|rest| rest.split('\'').nth(1))))
}

pub fn globs() -> Vec<Vec<u8>> {
    let patterns = "* a/**/*.txt [!a-c[:digit:]]? +(a|b)!(c)@(é|*.) \\**([[=a=][.-.]]) (#i)(a|B)##<1-20>~*x (#b)(?)(#c1,3)^a \
        (#a1)abc **/*(.Lk-1om[1,2]N:t) *(-/e:true:)";
    bytes(patterns.split(' ').map(|pattern| format!("{pattern}\0abé.txt")))
}

pub fn formats() -> Vec<Vec<u8>> {
    let formats = [quoted("printf "), quoted("date "), quoted("stat "), quoted("print -P")].concat();
    formats.into_iter().map(|format| [&format[..], b"\x0012\0-0.5e3\0a\\tb"].concat()).collect()
}

pub fn ilo() -> Vec<Vec<u8>> {
    let text = fs::read_to_string(project_file("crates/tellin/tests/suite/ilo/programs.txt")).unwrap();
    let programs = text.lines().filter_map(|line| Some(line.split_once(" => ")?.0));
    bytes(programs.map(|program| program.replace('⏎', "\n").replace(" @@ ", "\0")))
}

pub fn patches() -> Vec<Vec<u8>> {
    let edits =
        "sed -i '3d; 15s/$/x/' a/one.txt; echo z >> a/b/é; printf '\\0\\1' > a/new; chmod +x a/new; rm link; mv two* 2";
    let mut sandbox = prepared(&format!("{}; cp -r a old; git init -q; {edits}; git add .", languages::FILES));
    let start = "git -c user.name=Tester -c user.email=tester@example.test commit -qm edits; ";
    let ways = ["diff old/one.txt a/one.txt", "diff -rc old a", "diff -ruN old a", "diff -e old/one.txt a/one.txt"];
    let mut patches = Vec::from_iter(ways.map(|way| sandbox.run(way).stdout));
    let undone = format!(
        "{start}rm -r a; mv old a; mv 2 'two 2'; ln -s a link; git add .; git diff --cached --binary -R -- a link 2 two*"
    );
    patches.push(sandbox.run(undone).stdout);
    assert!(patches.iter().all(|patch| !patch.is_empty()));
    patches
}
