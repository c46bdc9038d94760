//! `git apply`.

use crate::commands::{Command, Needs};
use crate::diff::{Row, renamed};
use crate::patches::{self, Application, Patch, Place};
use crate::pieces::padded;
use crate::prelude::*;

pub const APPLY: Command = Command {
    name: "apply",
    summary: "Apply patches to files or the index",
    usage: "[OPTION]... [PATCH]...",
    needs: Needs::Nothing,
    options: &["--check --stat --numstat --summary --apply --index --cached -3|--3way -R|--reverse --reject -p= -C= --directory=
        --include= --exclude= --recount --unidiff-zero --ignore-space-change|--ignore-whitespace --whitespace= --allow-empty -v|--verbose"],
    run: |git, given| run(git, given),
};

fn describe(git: &Git, given: &Arguments, patches: &[Patch]) -> Result {
    let rows = Vec::from_iter(patches.iter().map(|patch| Row {
        name: git.quote(patch.path()),
        counts: patch.counts(),
        is_binary: patch.blocks.is_some(),
        is_unmerged: false,
    }));
    if given.has("--stat") {
        let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0).min(50);
        let most = rows.iter().map(|row| row.counts[0] + row.counts[1]).max().unwrap_or(0).max(1);
        let scaled = |count: usize| (count * most.min(70 - name_width) + most / 2) / most;
        for Row { name, counts: [removed, added], is_binary, .. } in &rows {
            let tail = &name[(name.len() + 3).saturating_sub(name_width).min(name.len())..];
            let name = if name.len() > name_width {
                cat!["...", &tail[tail.find_byte(b'/').unwrap_or(0)..]]
            } else {
                name.clone()
            };
            let graph = format!(
                "{:5} {}{}",
                removed + added,
                "+".repeat(scaled(*added)),
                "-".repeat(scaled(removed + added) - scaled(*added))
            );
            say!(git, " ", padded(&name, name_width), " |", if *is_binary { "  Bin" } else { &graph });
        }
        git.print_totals(&rows)?;
    }
    for Row { name, counts, is_binary, .. } in rows.iter().filter(|_| given.has("--numstat")) {
        say!(git, if *is_binary { cat!["-\t-"] } else { cat![counts[1], "\t", counts[0]] }, "\t", name);
    }
    for patch in patches.iter().filter(|_| given.has("--summary")) {
        let [old, new] = patch.modes.map(|mode| (mode != 0).then(|| format!("mode {mode:06o} ")));
        match &patch.paths {
            [None, _] => say!(git, " create ", new, patch.path()),
            [_, None] => say!(git, " delete ", old, patch.path()),
            [Some(from), Some(to)] if from != to => say!(
                git,
                if patch.is_copy { " copy " } else { " rename " },
                renamed(git, from, to),
                " (",
                patch.score,
                "%)"
            ),
            _ if old != new => {
                say!(git, format!(" mode change {:06o} => {:06o} ", patch.modes[0], patch.modes[1]), patch.path())
            }
            _ => {}
        }
    }
    Ok(())
}

/// The lines that a patch adds with blanks at their ends, as `--whitespace` says.
fn check_spacing(git: &Git, given: &Arguments, patches: &[Patch]) -> Result {
    let lines = patches.iter().flat_map(|patch| &patch.hunks).flat_map(|hunk| &hunk.lines);
    let count = lines
        .filter(|line| {
            line.0 == b'+' && line.1.lines().all(|text| text.last().is_some_and(|last| b" \t".contains(last)))
        })
        .count();
    let verdict = cat![count, if count == 1 { " line adds" } else { " lines add" }, " whitespace errors."];
    match given.value("--whitespace").or(git.config.get("apply.whitespace")).unwrap_or(b"warn") {
        b"nowarn" => {}
        b"warn" | b"error" | b"error-all" | b"fix" | b"strip" if count == 0 => {}
        b"warn" => tell!(git, "warning: ", verdict),
        b"error" | b"error-all" => return Err(Error::Fatal(verdict)),
        b"fix" | b"strip" => return Err(unsupported!["apply --whitespace=fix, for a patch that needs it"]),
        other => return Err(Error::Usage(cat!["unrecognized whitespace option '", other, "'"])),
    }
    Ok(())
}

fn run(git: &Git, given: &Arguments) -> Result {
    given.forbid("--reject", "--3way")?;
    let place = if given.has("--cached") {
        Place::Index
    } else if given.has_any("--index --3way") {
        Place::Both
    } else {
        Place::WorkTree
    };
    if place != Place::WorkTree && !git.exists() {
        return Err(fatal!["'--index' outside a repository"]);
    }
    let files = if given.operands.is_empty() { &[&b"-"[..]] } else { &given.operands[..] };
    let texts = files.iter().map(|file| git.read_user_file(file)).collect::<Result<Vec<_>>>()?;
    let mut patches = Vec::new();
    for text in &texts {
        let own = patches::read(text, given.number("-p")?.unwrap_or(1), given.has("--recount"))?;
        if own.is_empty() && !given.has("--allow-empty") {
            let is_wide = text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff");
            tell!(
                git,
                "error: No valid patches in input (allow with \"--allow-empty\")",
                when(is_wide, ": it is UTF-16; convert it with iconv")
            );
            return Err(Error::Exit(128));
        }
        // Only git's own patches have their paths from the top.
        let base = cat![
            (!text.contains_str("diff --git ")).then_some(&git.prefix),
            given.value("--directory").map(|root| cat![root.trim_end_with(|letter| letter == '/'), "/"])
        ];
        for mut patch in own {
            patch.paths.iter_mut().flatten().for_each(|path| *path = cat![base, path]);
            let rules =
                Vec::from_iter(given.found.iter().filter(|found| matches!(found.key, "--include" | "--exclude")));
            let rule = rules.iter().find(|rule| glob(rule.value.unwrap_or_default(), patch.path(), false, false));
            let is_wanted = rule.map_or(!given.has("--include"), |rule| rule.key == "--include")
                && patch.path().starts_with(&git.prefix);
            patches.extend(is_wanted.then_some(patch));
        }
    }
    if given.has("--reverse") {
        patches.reverse();
        patches.iter_mut().for_each(Patch::reverse);
    }
    let writes = given.has("--apply") || !given.has_any("--check --stat --numstat --summary");
    let mut application = Application::new(git, Index::load(git)?, place);
    (application.merges, application.rejects, application.is_verbose) =
        (given.has("--3way"), given.has("--reject"), given.has_any("--verbose --reject"));
    (application.ignores_spacing, application.has_no_context) =
        (given.has("--ignore-whitespace"), given.has("--unidiff-zero"));
    application.least_context = given.number("-C")?.unwrap_or(usize::MAX);
    if writes || given.has("--check") {
        succeed_if(application.prepare(&patches)?)?;
    }
    let is_clean = !writes || check_spacing(git, given, &patches).and_then(|()| application.write())?;
    (writes && place != Place::WorkTree).then(|| application.index.save(git)).transpose()?;
    describe(git, given, &patches).and(succeed_if(is_clean))
}
