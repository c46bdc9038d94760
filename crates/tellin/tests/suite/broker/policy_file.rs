use std::fs;

use tellin::{Error, Policy, Sandbox};

use super::project;

fn load(text: impl AsRef<[u8]>) -> (tempfile::TempDir, Result<Policy, Error>) {
    let project = project();
    let path = project.path().join("config/policy");
    fs::write(&path, text).unwrap();
    (project, Policy::new().load(path))
}

#[test]
fn a_file_gives_the_same_policy_however_it_was_saved() {
    let clean = "mount = '..:/repo' # café\ncwd = '/repo'\nhide = ['.env', 'config']\nonly = ['ls, cat']\n\
        run_network = false\nfiles = 1_000\ntimeout = 9.5\n[env]\nCI = true\n";
    for text in [clean.to_owned(), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}"), clean.trim_end().to_owned()]
    {
        let (_project, policy) = load(&text);
        let outcome = Sandbox::builder().policy(policy.unwrap()).build().unwrap().run("echo $CI; ls -A; wc notes");
        assert_eq!((&*outcome.stdout_text(), outcome.exit_code), ("true\n.git\nnotes\nvendor\n", 126), "{text:?}");
    }
    let wide = Vec::from_iter(format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes));
    assert!(load(wide).1.unwrap_err().to_string().ends_with("it is not UTF-8, which TOML must be saved as"));
}

#[test]
fn an_empty_allowlist_denies_every_command() {
    let mut sandbox = Sandbox::builder().policy(load("only = []").1.unwrap()).build().unwrap();
    assert_eq!(sandbox.run("ls").exit_code, 126);
}

#[test]
fn a_mistake_is_an_error_with_its_line_and_never_a_looser_policy() {
    for (text, cause) in [
        ("\n\nhidden = ['.env']", "unknown key `hidden'"),
        ("\n\n[limits]\ntimeout = 1", "unknown key `limits'"),
        ("\n\nhide = .env", "not valid TOML"),
        ("hide = 'a'\n\nhide = 'b'", "not valid TOML"),
        ("deny-net = 'a.test'\n\ndeny_net = 'b.test'", "deny-net is given twice"),
        ("hide = [\n'a',\n'./b']", "invalid value './b' for hide"),
        ("\n\nhide = '.env,.git'", "invalid value '.env,.git' for hide: give each pattern by itself"),
        ("\n\nhide = true", "hide takes a string, or a list of them"),
        ("\n\nprotect = [['a']]", "protect takes a string, or a list of them"),
        ("[env]\nCI = '1'\nhide = '.env'", "hide stands under [env]"),
        ("\n\nenv = ['1=2']", "cannot set `1'"),
        ("\n\ndeny-net = 'a.test:x'", "invalid network rule"),
        ("\n\ndeny-run = 'perl, ruby'", "cannot deny the program"),
        ("\n\nallow-run = 'no-such-program'", "cannot allow the program"),
        ("\n\nsecret = 'https://a.test K: hunter2'", "invalid secret"),
        ("\n\nmount = 'missing:/a'", "cannot mount "),
        ("\n\nmount = '.:/a:readonly'", "invalid value '.:/a:readonly' for mount: the mode must be"),
        ("\n\nmemory = ['1M']", "memory takes one value"),
        ("\n\ntimeout = -1", "invalid value '-1' for timeout"),
        ("\n\ntimeout = nan", "invalid value 'nan' for timeout"),
        ("\n\nrequire-confinement = 'yes'", "invalid value 'yes' for require-confinement: expected true or false"),
        ("\n\napply = true", "only the tellin command takes apply"),
    ] {
        let error = load(text).1.unwrap_err().to_string();
        assert!(error.contains(&format!("policy: line 3: {cause}")) && !error.contains("hunter2"), "{text}: {error}");
    }
}
