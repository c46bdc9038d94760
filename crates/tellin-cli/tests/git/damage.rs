//! Repositories that are damaged, hostile or of a kind that we lack, and commands that a limit stops.

use super::{inside, repository};

/// Checks that the command fails with this in its message, and changes nothing but `ORIG_HEAD`.
fn refused(setup: &str, command: &str, named: &str) {
    let place = repository(setup);
    let (status, _, errors) = inside(&place, &[], command);
    assert!(status != 0 && errors.contains(named), "{setup}: {status} {errors}");
    let patch = place.stored(&["diff"]).1;
    assert!(patch.lines().all(|line| !line.starts_with("diff ") || line.ends_with("/ORIG_HEAD")), "{setup}: {patch}");
}

#[test]
fn damage_is_named_and_nothing_is_written() {
    let spoil = |file: &str, at: usize| {
        format!("chmod u+w {file}; echo spoiled | dd of=$(echo {file}) bs=1 seek={at} conv=notrunc")
    };
    refused(&spoil(".git/index", 70), "echo x | git add -A", "index");
    refused(": > .git/index", "git commit -am x", "index");
    refused(&format!("git gc -q; {}", spoil(".git/objects/pack/*.pack", 20)), "git checkout topic", ".pack");
    refused("git gc -q; chmod u+w .git/objects/pack/*; truncate -s 99 .git/objects/pack/*.idx", "git log", ".idx");
    let id = repository("").bash("git -C project/work rev-parse topic:a.txt");
    let (folder, name) = id.trim().split_at(2);
    refused(&spoil(&format!(".git/objects/{folder}/{name}"), 9), "git checkout topic", name);
}

#[test]
fn a_tree_that_leaves_the_work_tree_is_never_checked_out() {
    for name in ["..", ".git", ".GIT"] {
        let tree = format!("printf '040000 tree %s\\t{name}\\n' $(git rev-parse HEAD:src) | git mktree");
        for command in
            ["git checkout hostile", "git reset --hard hostile", "git merge hostile", "git checkout hostile -- ."]
        {
            refused(&format!("git branch hostile $(git commit-tree -p HEAD -m x $({tree}))"), command, name);
        }
    }
}

#[test]
fn an_extension_that_we_lack_is_refused_by_name() {
    for (setting, named) in [
        ("objectFormat sha256", "sha256"),
        ("refStorage reftable", "reftable"),
        ("partialClone origin", "partial clone"),
    ] {
        refused(
            &format!("git config core.repositoryFormatVersion 1; git config extensions.{setting}"),
            "git status",
            named,
        );
    }
}

#[test]
fn an_index_that_we_cannot_read_is_refused_by_name() {
    refused("git update-index --split-index", "git add .", "a split index");
    refused("git sparse-checkout set --cone --sparse-index none", "git add .", "sparse");
}

#[test]
fn the_locks_of_real_git_are_respected() {
    refused("touch .git/index.lock", "git rm --cached a.txt", "index.lock");
    refused("touch .git/refs/heads/topic.lock", "git branch -f topic main", "topic.lock");
}

#[test]
fn a_revision_that_nests_without_end_meets_the_depth_limit() {
    let (status, _, errors) = inside(&repository(""), &[], "git rev-parse $(printf '@{u}%.0s' {1..30000})");
    assert!(status == 125 && errors.contains("depth limit"), "{status} {errors}");
}

#[test]
fn a_command_that_a_limit_stops_leaves_a_sound_repository() {
    let script = "for i in {1..999}; do echo $i > f$i; git add .; git commit -qm $i; git switch -qc b$i; done";
    for limit in 100..120 {
        let place = repository("");
        assert_eq!(inside(&place, &["--files", &limit.to_string()], script).0, 125);
        assert_eq!(place.stored(&["apply"]).0, 0);
        assert_eq!(place.bash("cd project/work; git fsck --strict --no-dangling 2>&1; find .git -name '*.lock'"), "");
    }
}
