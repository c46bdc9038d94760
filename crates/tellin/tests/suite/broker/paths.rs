use std::fs;

use tellin::{MountMode, Policy, Sandbox};

use super::{assert_untouched, in_project, project};

#[test]
fn what_is_hidden_is_in_no_listing_and_disturbs_nothing() {
    let project = project();
    let policy = Policy::new().hide(".env").hide("/repo/config/keys/").hide("**/lib/.git");
    let mut sandbox = in_project(&project, MountMode::Overlay, policy).build().unwrap();
    let outcome = sandbox
        .run("echo .[a-z]* config/*; grep -rl . . | xargs; tar c . | tar t | grep -c 'env\\|keys'; rg -uu nothing");
    assert_eq!(outcome.stdout_text(), ".git config/open\n./.git/config ./config/open ./notes\n0\n");
    assert_eq!((outcome.exit_code, &*outcome.stderr_text()), (1, ""));
    assert_eq!(sandbox.run("[ -f .env ]; echo $?; [[ -e .env ]]; false; echo $?").stdout_text(), "1\n1\n");
    assert_eq!(sandbox.read_file(".env").unwrap(), b".env\n");
}

#[test]
fn what_is_protected_can_be_read_and_the_rest_changed() {
    let project = project();
    let mut sandbox = in_project(&project, MountMode::Overlay, Policy::new().protect(".git")).build().unwrap();
    let script =
        "cat .git/config; [ -w .git/config ] || echo kept; mkdir -p .git; mv config settings; echo x > .gitignore";
    let outcome = sandbox.run(format!("set -e; {script}"));
    assert_eq!((outcome.exit_code, &*outcome.stdout_text(), outcome.notices.len()), (0, ".git/config\nkept\n", 0));
}

#[test]
fn rules_bind_the_sandboxs_own_files_too() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().hide("*.pem").protect("/app/*/main")).build().unwrap();
    sandbox.write_file("/tmp/odd\nname.pem", "key").unwrap();
    sandbox.write_file("/app/one/main", "code").unwrap();
    sandbox.write_file("/tmp/draft/main", "other").unwrap();
    for script in ["cat /tmp/odd$'\\n'name.pem", "echo > /dev/stdin", "mv /tmp/draft /app/two", "mv /app/one /tmp/out"]
    {
        assert_eq!(sandbox.run(format!("{{ {script}; }} < /app/one/main")).exit_code, 126, "{script}");
    }
}

#[test]
fn a_rule_that_could_never_match_is_an_error() {
    for pattern in ["", "/", "./.env", "../x", "a//b", "~/.ssh", "!keep", ".env ", "[a", "{a,b"] {
        let error = Sandbox::builder().policy(Policy::new().hide(pattern)).build().unwrap_err();
        assert!(error.to_string().starts_with(&format!("bad path rule `{pattern}': ")), "{error}");
    }
}

#[test]
fn a_copy_of_a_denied_command_is_denied_and_builtins_stay() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().only(["cp"])).build().unwrap();
    let outcome = sandbox.run("cp /bin/ls cp; ./cp; printf '%s ' $?; npm; echo $?");
    assert_eq!(outcome.stdout_text(), "126 127\n");
}

#[test]
fn only_the_named_host_variables_come_in() {
    let policy = Policy::new().pass_env("CARGO_PKG_NAME").pass_env("NOT_SET_ON_THE_HOST");
    let outcome = Sandbox::builder().policy(policy).build().unwrap().run("env | grep 'CARGO\\|NOT_SET'");
    assert_eq!(outcome.stdout_text(), "CARGO_PKG_NAME=tellin\n");
    assert_eq!(Sandbox::builder().policy(Policy::new().pass_env("A=B")).build().unwrap_err().code(), "EINVAL");
}

#[test]
fn a_link_in_the_place_of_what_is_held_open_does_not_lead_past_a_rule() {
    let project = project();
    let mode = || fs::metadata(project.path().join(".git")).unwrap().permissions();
    let before = mode();
    let policy = Policy::new().hide("/repo/config/keys").protect(".git");
    let mut sandbox = in_project(&project, MountMode::ReadWrite, policy).build().unwrap();
    let stale = |target| format!("mkdir a; (cd a; rmdir /repo/a; ln -s {target} /repo/a");
    for script in [
        format!("{}; ls; cat config id); rm a", stale("config/keys")),
        format!("{}; echo x > config; mkdir hooks; chmod 700 .); rm a", stale(".git")),
        "mkdir -p a/keys; (cd a/keys; rmdir /repo/a/keys /repo/a; ln -s config /repo/a; ls); rm a".to_owned(),
        "echo > f; exec 3< f; rm f; ln -s .git f; chmod 700 /dev/fd/3; rm f".to_owned(),
    ] {
        let outcome = sandbox.run(&script);
        assert_eq!((outcome.exit_code, &*outcome.stdout_text()), (0, ""), "{script}");
    }
    assert_untouched(&project);
    assert_eq!((mode(), project.path().join(".git/hooks").exists()), (before, false));
}
