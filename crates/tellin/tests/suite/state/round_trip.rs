use std::fs;
use std::path::Path;

use tellin::{MountMode, Policy, Sandbox};

use super::{EVERYTHING, INSPECTION, mounted, printed, project};
use crate::case_file;

fn reloaded(sandbox: &Sandbox, mut fresh: Sandbox) -> Sandbox {
    fresh.import_state(sandbox.export_state().unwrap()).unwrap();
    fresh
}

fn reloaded_after_zsh(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.run_with(tellin::Call::new(script).dialect(tellin::Dialect::Zsh)).unwrap();
    reloaded(&sandbox, Sandbox::new())
}

#[test]
fn everything_comes_back_and_is_stored_the_same_again() {
    let project = project();
    let mut first = mounted(project.path(), MountMode::Overlay);
    printed(&mut first, EVERYTHING);
    let mut second = reloaded(&first, mounted(project.path(), MountMode::Overlay));
    assert!(first.export_state().unwrap() == second.export_state().unwrap());
    assert_eq!(first.history(), second.history());
    assert_eq!(first.diff().unwrap().patch().unwrap(), second.diff().unwrap().patch().unwrap());
    let times = "find ~ /tmp /repo/{kept,tool,moved} -printf '%p %T@ %C@ %A@\n' -name moved -prune; df /";
    for script in [times, INSPECTION, "echo new >> ~/work/twin; cat ~/work/file"] {
        assert_eq!(printed(&mut second, script), printed(&mut first, script));
    }
    assert_eq!(second.run("true").usage.disk, first.run("true").usage.disk);
}

#[test]
fn every_function_of_the_behaviour_tests_reads_back_the_same() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/shell");
    let mut count = 0;
    for entry in fs::read_dir(folder).unwrap() {
        for case in case_file::parse(&fs::read_to_string(entry.unwrap().path()).unwrap()).1 {
            let mut first = Sandbox::new();
            if first.run(format!("shopt -s extglob\nwhole() {{\n{}\n}}", case.script)).success() {
                let mut second = reloaded(&first, Sandbox::new());
                assert_eq!(printed(&mut second, "declare -f"), printed(&mut first, "declare -f"), "{}", case.name);
                count += 1;
            }
        }
    }
    assert!(count > 100, "{count}");
}

#[test]
fn long_chains_and_deep_trees_come_back() {
    let mut first = Sandbox::new();
    let chain = String::from_iter((1..900).map(|number| format!("elif (($1 == {number})); then echo {number}; ")));
    printed(&mut first, &format!("pick() {{ if false; then :; {chain} fi; }}"));
    printed(&mut first, &format!("nest() {} echo deep {}", "( ".repeat(190), " )".repeat(190)));
    printed(&mut first, "(for i in {1..3000}; do mkdir d; cd d; done; echo bottom > f)");
    let script = "pick 899; nest; for i in {1..3000}; do cd d; done; cat f";
    assert_eq!(printed(&mut reloaded(&first, Sandbox::new()), script), "899\ndeep\nbottom\n");
}

#[test]
fn a_value_that_many_variables_share_is_stored_once() {
    let mut sandbox = Sandbox::new();
    printed(&mut sandbox, "big=$(seq 100000); for i in {1..1000}; do list[i]=$big; done");
    assert!(sandbox.export_state().unwrap().len() < 1 << 20);
    assert_eq!(printed(&mut reloaded(&sandbox, Sandbox::new()), "echo ${#list[777]}"), "588894\n");
}

#[test]
fn a_sandbox_at_its_limits_can_be_loaded_under_them() {
    let project = project();
    let policy = Policy::new().mount(project.path(), "/far/below/repo", MountMode::Overlay).files(20).disk(5000);
    let builder = Sandbox::builder().policy(policy);
    let mut sandbox = builder.build().unwrap();
    assert_eq!(sandbox.run("mv /app /other; rmdir /mnt; yes > full").exit_code, 125);
    assert_eq!(sandbox.run("touch {1..99}").exit_code, 125);
    let mut again = reloaded(&sandbox, builder.build().unwrap());
    assert_eq!(printed(&mut again, "ls"), printed(&mut sandbox, "ls"));
    assert_eq!(again.run("touch more").exit_code, 125);
}

#[test]
fn a_state_holds_no_grant_and_nothing_of_other_mounts() {
    let project = project();
    let policy = Policy::new().mount(project.path(), "/repo", MountMode::ReadWrite).pass_env("CARGO_PKG_NAME");
    let mut sandbox = Sandbox::builder().policy(policy).cwd("/repo").build().unwrap();
    assert_eq!(printed(&mut sandbox, "rev <<< cificeps > new; printenv CARGO_PKG_NAME"), "tellin\n");
    let state = String::from_utf8_lossy(&sandbox.export_state().unwrap()).into_owned();
    assert!(
        !state.contains("specific") && !state.contains(project.path().to_str().unwrap()) && !state.contains("urandom")
    );
    let script =
        "pwd; ls /repo 2>&1; echo ${CARGO_PKG_NAME-unset}; head -c 3 /dev/zero | wc -c; cat /proc/version | wc -l";
    assert_eq!(
        printed(&mut reloaded(&sandbox, Sandbox::new()), script),
        "/home/user\nls: cannot access '/repo': No such file or directory\nunset\n3\n1\n"
    );
}

#[test]
fn an_overlay_with_changes_must_be_mounted_again() {
    let project = project();
    let mut sandbox = mounted(project.path(), MountMode::Overlay);
    printed(&mut sandbox, "cat /repo/kept; cd /repo/folder");
    assert_eq!(printed(&mut reloaded(&sandbox, Sandbox::new()), "pwd"), "/home/user\n");
    printed(&mut sandbox, "rm inner");
    for mut other in [Sandbox::new(), mounted(project.path(), MountMode::ReadWrite)] {
        let error = other.import_state(sandbox.export_state().unwrap()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "cannot import the state: it holds changes to an overlay at /repo: mount that again"
        );
    }
    assert!(project.path().join("folder/inner").exists());
}

#[test]
fn a_new_mount_may_not_hide_stored_files() {
    let (project, mut sandbox) = (project(), Sandbox::new());
    printed(&mut sandbox, "mkdir -p /repo/empty");
    assert_eq!(
        printed(&mut reloaded(&sandbox, mounted(project.path(), MountMode::Overlay)), "cat /repo/kept"),
        "kept\n"
    );
    printed(&mut sandbox, "touch /repo/empty/work");
    let error = mounted(project.path(), MountMode::Overlay).import_state(sandbox.export_state().unwrap()).unwrap_err();
    assert!(error.to_string().ends_with("it holds files under /repo, which the mount there would hide"), "{error}");
}

#[test]
fn nested_and_moved_mounts_keep_their_changes_in_any_order() {
    let projects = [project(), project(), project()];
    let mounts =
        [("/a/outer", MountMode::ReadOnly), ("/a/outer/folder/in", MountMode::Overlay), ("/b/c", MountMode::Overlay)];
    let build = |order: [usize; 3]| {
        let add = |policy: Policy, index: usize| policy.mount(projects[index].path(), mounts[index].0, mounts[index].1);
        Sandbox::builder().policy(order.into_iter().fold(Policy::new(), add)).build().unwrap()
    };
    let mut first = build([0, 1, 2]);
    printed(&mut first, "echo 1 > /a/outer/folder/in/kept; echo 2 > /b/c/kept; mv /b /d");
    let mut second = reloaded(&reloaded(&first, build([2, 1, 0])), build([1, 2, 0]));
    assert_eq!(printed(&mut second, "cat /a/outer/{,folder/in/}kept /d/c/kept; [[ ! -e /b ]]"), "kept\n1\n2\n");
}

#[test]
fn what_the_embedder_wrote_to_system_directories_comes_back() {
    let mut first = Sandbox::new();
    first.write_file("/usr/bin/hello", "#!/bin/sh\necho hello").unwrap();
    first.set_mode("/usr/bin/hello", 0o755).unwrap();
    first.remove("/etc/hostname").unwrap();
    let mut second = reloaded(&first, Sandbox::new());
    assert_eq!(printed(&mut second, "hello; ls /etc; [[ ! -w /usr/bin/hello ]]"), "hello\ngroup\npasswd\n");
}

#[test]
fn a_stored_move_does_not_bring_a_hidden_file_into_view() {
    let project = project();
    let mut before = mounted(project.path(), MountMode::Overlay);
    printed(&mut before, "cd /repo; mv kept public; mv folder elsewhere");
    let policy =
        Policy::new().mount(project.path(), "/repo", MountMode::Overlay).hide("kept").hide("/repo/folder/inner");
    let outcome = reloaded(&before, Sandbox::builder().policy(policy).build().unwrap())
        .run("ls elsewhere; cat public elsewhere/inner");
    assert_eq!((outcome.exit_code, &*outcome.stdout_text(), outcome.notices.len()), (126, "", 2));
}

#[test]
fn a_zsh_function_that_defines_a_name_with_a_brace_is_kept() {
    let mut reopened = reloaded_after_zsh("f() { a}() print kept; 'a}' }");
    assert_eq!(printed(&mut reopened, "f"), "kept\n");
}

#[test]
fn a_command_with_the_name_of_a_reserved_word_is_kept() {
    let mut sandbox = Sandbox::new();
    printed(&mut sandbox, "f() { 2>&1 ! true; <<END 2>&1 if x; echo $?; }\ntext\nEND");
    let mut reopened = reloaded(&sandbox, Sandbox::new());
    assert_eq!(reopened.run("f").stdout_text(), "tellin: !: command not found\ntellin: if: command not found\n127\n");
}

#[test]
fn the_redirections_of_a_zsh_function_are_kept() {
    let script = "f() { print a 3>>&g 6>&!h; cat <<--end\n\tb\n\t-end\n}";
    let mut reopened = reloaded_after_zsh(script);
    assert_eq!(printed(&mut reopened, "f; ls"), "a\nb\ng\nh\n");
}

#[test]
fn a_zsh_word_that_ends_in_a_brace_is_kept() {
    let script = "f() { { print {a,b} ${PWD:+c} \"{\"d}}; { : >e}}; { alias x=g}}; { () { print $1 } h}}; y=i}; }";
    let mut reopened = reloaded_after_zsh(script);
    assert_eq!(printed(&mut reopened, "f; ls; alias x; echo $y"), "a b c {d}\nh}\ne}\nalias x='g}'\ni}\n");
}
