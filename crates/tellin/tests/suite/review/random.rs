//! Seeded edits of a tree, against real bash and real git.

use fastrand::Rng;
use tellin::{ApplyOptions, Change, Sandbox};

use super::{Project, changed, run};

const TREE: &str = "mkdir -p a/a b/c; seq 20 > a/a/a; seq 9 > a/b; printf 'x\\0y' > b/a; : > b/c/c; printf end > c
    chmod +x a/b; ln -s a b/b; seq 3 > a/a/c";

/// Few names, so that edits collide. No link has a `..` or an absolute target, so none leads out of the tree.
fn path(random: &mut Rng) -> String {
    let length = [1, 1, 2, 2, 2, 3][random.usize(..6)];
    Vec::from_iter((0..length).map(|_| ["a", "a", "b", "b", "c", "'d é'"][random.usize(..6)])).join("/")
}

fn edits(random: &mut Rng, count: usize) -> String {
    let edit = |_| {
        let (one, other, number) = (path(random), path(random), random.u8(..20));
        match random.u8(..20) {
            0 => format!("echo {number} > {one}"),
            1 => format!("printf 'more {number}\\r\\n{number}' >> {one}"),
            2 => format!("printf '\\0\\377{number}' > {one}"),
            3 => format!("[ -f {one} ] && sed -i '{}d' {one}", number + 1),
            4 => format!("[ -f {one} ] && chmod {} {one}", ["755", "644"][usize::from(number % 2)]),
            5 | 6 => format!("rm -rf {one}"),
            7 | 8 => format!("mkdir -p {one}"),
            9 => format!("rm -rf {one}; mkdir {one} && seq {number} > {one}/a"),
            10 => format!("rm -rf {one}; : > {one}"),
            11 => format!("rm -rf {one}; ln -s {other} {one}"),
            12 => format!("[ -f {one} ] && ln -T {one} {other}"),
            13 => format!("[ -f {one} ] && cat {one} > t && mv -T t {other}"),
            14 | 15 => format!("mv -T {one} t && mv -T {other} {one}; mv -T t {other}; rm -rf t"),
            16 => format!("touch -c {one}"),
            _ => format!("mv -T {one} {other}"),
        }
    };
    format!("{{\n{}\n}} 2> /dev/null; true", Vec::from_iter((0..count).map(edit)).join("\n"))
}

#[test]
fn the_patch_the_apply_and_real_bash_leave_the_same_tree() {
    for seed in 0..SEEDS {
        let script = edits(&mut Rng::with_seed(seed), 4 + seed as usize % 20);
        let [applied, patched, real] = [(); 3].map(|()| Project::new(TREE));
        real.bash(&script);
        let mut sandbox = applied.after(&script);
        let patch = sandbox.diff().unwrap().patch().unwrap();
        patched.feed("git apply --allow-empty --whitespace=nowarn", &patch);
        let files =
            |project: &Project| Vec::from_iter(project.listing().into_iter().filter(|line| !line.contains("/ 40")));
        assert_eq!(files(&patched), files(&real), "seed {seed}\n{script}\n{}", String::from_utf8_lossy(&patch));
        sandbox.apply().unwrap_or_else(|error| panic!("seed {seed}\n{script}\n{error}"));
        assert_eq!(applied.listing(), real.listing(), "seed {seed}\n{script}");
        assert_eq!(changed(&mut sandbox), "", "seed {seed}\n{script}");
        assert_eq!(sandbox.run("").usage.disk, 0, "seed {seed}\n{script}");
    }
}

#[test]
fn the_changes_of_an_outcome_account_for_the_diff() {
    let project = Project::new(TREE);
    for seed in 0..SEEDS * 3 {
        // A write through one name of a file is listed under that name alone.
        let script = edits(&mut Rng::with_seed(seed), 12).replace("ln -T", "cp -T");
        let mut sandbox = project.after("");
        let changes = sandbox.run(&script).changes;
        for entry in sandbox.diff().unwrap().entries {
            let is_above = |change: &Change| entry.path.starts_with(&[&change.path[..], b"/"].concat());
            let is_listed = changes
                .iter()
                .any(|change| is_above(change) || (&change.path, change.kind) == (&entry.path, entry.kind));
            assert!(is_listed, "seed {seed}: {}\n{script}", entry.path.escape_ascii());
        }
    }
}

const SEEDS: u64 = 100;
const VIEW: &str =
    "find . -mindepth 1 -printf '%P/ %y %m %l' -type f -exec sh -c 'cksum < \"$0\"' {} \\; -o -printf '\\n' | sort";

fn view(sandbox: &mut Sandbox) -> Vec<String> {
    run(sandbox, VIEW).lines().map(str::to_owned).collect()
}

#[test]
fn applying_or_discarding_one_path_leaves_the_others_as_they_were() {
    for seed in 0..SEEDS {
        let (mut random, project) = (Rng::with_seed(seed), Project::new(TREE));
        let (mut sandbox, mut story) = (project.after(""), format!("seed {seed}"));
        for _ in 0..4 {
            let script = edits(&mut random, 6);
            run(&mut sandbox, &script);
            let entries = sandbox.diff().unwrap().entries;
            story += &format!("\n{script}");
            assert!(entries.iter().all(|entry| entry.conflict.is_none()), "{story}\n{entries:?}");
            let Some(entry) = random.choice(&entries) else { continue };
            let (path, before) = (String::from_utf8(entry.relative_path.clone()).unwrap(), view(&mut sandbox));
            let is_inside = |line: &&String| line.starts_with(&format!("{path}/"));
            if random.bool() {
                story += &format!("\n# apply {path}");
                sandbox
                    .apply_with(&ApplyOptions::new().paths([&path]))
                    .unwrap_or_else(|error| panic!("{story}\n{error}"));
                assert_eq!(view(&mut sandbox), before, "{story}");
            } else {
                story += &format!("\n# discard {path}");
                if let Err(error) = sandbox.discard_paths([&path]) {
                    assert_eq!((error.code(), view(&mut sandbox)), ("ENOTDIR", before), "{story}");
                    continue;
                }
                let is_beside =
                    |line: &&String| !is_inside(line) && !path.starts_with(&line[..=line.find("/ ").unwrap()]);
                let after = view(&mut sandbox);
                assert!(
                    after.iter().filter(is_beside).eq(before.iter().filter(is_beside)),
                    "{story}\n{before:?}\n{after:?}"
                );
            }
            assert_eq!(sandbox.diff_paths([&path]).map(drop).map_err(|error| error.code()), Err("ENOENT"), "{story}");
        }
        let wanted = view(&mut sandbox);
        sandbox.apply().unwrap_or_else(|error| panic!("{story}\n{error}"));
        assert_eq!(view(&mut project.after("")), wanted, "{story}");
        assert_eq!(view(&mut sandbox), wanted, "{story}");
    }
}
