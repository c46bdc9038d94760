//! `--policy`.

use std::fs;

use crate::place::Place;

const POLICY: &str = r#"
mount = ["../project:/repo"]
cwd = "/repo"
hide = ".env"
memory = "1K"
state = "state"
dialect = "posix"
json = false

[env]
CI = 1
"#;

#[test]
fn a_file_is_the_flags_and_flags_add_to_it_or_win() {
    let place = Place::new("touch .env a b; mkdir ../settings");
    fs::write(place.path().join("settings/policy.toml"), POLICY).unwrap();
    let with = |arguments: &[&str]| place.tellin(&[arguments, &["--policy", "settings/policy.toml"]].concat());
    let run =
        |flags: &[&str], script| place.tellin(&[&["--policy=settings/policy.toml"], flags, &["-c", script]].concat());
    assert_eq!(run(&[], "true").0, 125);
    let printed = run(&["--memory", "64M", "--hide", "a"], "echo $CI $POSIXLY_CORRECT; ls -A; echo new > c");
    assert_eq!(printed, (0, "1 y\nb\n".into(), String::new()));
    assert!(with(&["diff", "--memory", "64M"]).1.ends_with("+new\n"));
    assert_eq!(place.bash("ls project settings"), "project:\na\nb\n\nsettings:\npolicy.toml\nstate\n");
    assert_eq!(
        run(&["--policy", "other"], "true"),
        (2, String::new(), "tellin: --policy may be given only once\n".into())
    );
}

#[test]
fn a_bad_file_runs_nothing() {
    let place = Place::new("");
    for (text, cause) in [("\nhidden = '.env'", "unknown key `hidden'"), ("\nseed = -1", "invalid value '-1' for seed")]
    {
        fs::write(place.path().join("p"), text).unwrap();
        let (status, output, errors) = place.tellin(&["--policy", "p", "-c", "echo ran"]);
        assert!(
            status == 2 && output.is_empty() && errors.starts_with(&format!("tellin: p: line 2: {cause}")),
            "{errors}"
        );
    }
}

#[test]
fn every_key_is_a_flag_and_is_in_the_manual() {
    let (help, page) = (crate::run(&["--help"]).1, tellin::docs(Some("policy")).unwrap());
    for key in tellin::Policy::keys() {
        assert!(help.contains(&format!(" --{key} ")) || help.contains(&format!(" --{key}\n")), "{key}");
        assert!(page.contains(&format!("`{key}`")), "{key}");
    }
}
