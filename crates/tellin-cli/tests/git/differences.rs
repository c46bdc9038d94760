//! What the guide says differs from real git.

use super::{START, inside, repository};
use crate::place::Place;

#[test]
fn what_we_lack_is_refused_by_name() {
    let fork = "git checkout -q topic; echo x >> a.txt; git commit -qam x";
    let mark = |attribute: &str| format!("echo '*.txt {attribute}' > .gitattributes");
    for (script, named) in [
        ("git diff --color=always HEAD~1", "colour"),
        ("git commit -S --allow-empty -m x", "-S"),
        ("git clone ssh://localhost/r.git", "transport"),
        ("git diff --patience HEAD~1", "--patience"),
        (&format!("{fork}; git checkout -q other; git commit -q --allow-empty -m o; git merge topic main"), "than two"),
        (&format!("{fork}; {}; git -c merge.x.driver=true merge main", mark("merge=x")), "merge driver"),
        (&format!("{}; echo x > n.txt; git -c filter.x.process=cat add n.txt", mark("filter=x")), "filter process"),
        (&format!("{}; echo x > n.txt; git add n.txt", mark("ident")), "ident"),
        (&format!("{}; echo x > n.txt; git add n.txt", mark("working-tree-encoding=UTF-16")), "encoding"),
        (&format!("{}; git -c diff.x.textconv=tac diff HEAD~1", mark("diff=x")), "textconv"),
        ("git -c diff.external=echo diff HEAD~1", "diff.external"),
        ("git rev-parse HEAD > revisions; git -c blame.ignoreRevsFile=revisions blame a.txt", "blame.ignoreRevsFile"),
        (&format!("{fork}; git branch below; git -c rebase.updateRefs=true rebase main"), "rebase.updateRefs"),
        (&format!("{fork}; git pull --rebase --signoff . main"), "signoff"),
        ("git show -g", "--walk-reflogs"),
        ("git show --skip=1 HEAD", "--skip"),
        ("git log -g 'main@{2023-11-14 23:15:00 +0100}'", "walking a log"),
        ("git grep --no-recursive fn", "--no-recursive"),
        ("git log | git shortlog -c", "-c"),
    ] {
        let (status, _, errors) = Place::new("").tellin(&["-c", &format!("{START}{script}")]);
        let refusal = errors.split_once("git: not supported: ");
        assert!(status != 0 && refusal.is_some_and(|parts| parts.1.contains(named)), "{script}: {status} {errors}");
    }
}

#[test]
fn looking_writes_nothing() {
    let place = repository("touch -d 2001-01-01 a.txt; echo more >> b.txt");
    assert_eq!(inside(&place, &[], "git status -s; git diff --name-only").1, " M b.txt\nb.txt\n");
    assert_eq!(place.stored(&["diff"]).1, "");
}

#[test]
fn an_editor_runs_only_if_one_is_named() {
    let script =
        "git commit --allow-empty; echo $?; EDITOR='echo x >' git commit -q --allow-empty; git log --format=%s";
    assert_eq!(inside(&repository(""), &[], script).1, "1\nx\nsecond\nfirst\n");
}

#[test]
fn shortlog_reads_head_unless_it_is_given_input() {
    let script = "git shortlog -s; git log -1 | git shortlog -s";
    assert_eq!(inside(&repository(""), &[], script).1, "     2\tTester\n     1\tTester\n");
}

#[test]
fn colour_settings_replacements_and_languages_have_no_effect() {
    let plain = "printf '%s\\n' 'def f():' x {1..8} > f.py; git add f.py; sed -i s/8/9/ f.py";
    let look = "git log --oneline; git diff f.py";
    let set = "git config color.ui always; git replace HEAD HEAD~1; echo '*.py diff=python' > .gitattributes";
    let expected = repository(plain).bash(&format!("cd project/work; {look}"));
    assert_eq!(inside(&repository(&format!("{plain}; {set}")), &[], look).1, expected);
}
