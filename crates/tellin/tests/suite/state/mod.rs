//! Snapshots, stored state, persistence and history.

mod damage;
mod history;
mod persistence;
mod round_trip;
mod snapshots;
mod wasmsand;

use std::fs;
use std::path::Path;

use tellin::{MountMode, Policy, Sandbox};
use tempfile::TempDir;

/// Leaves some of everything that a state holds, given a mount of [`project`] at /repo.
const EVERYTHING: &str = r#"
    mkdir -p work/deep/er; cd work; echo text > file; ln file twin; ln -s deep/er link; mkfifo fifo; chmod 4751 file
    printf '\xff\x00\n' > $'odd \xff\nname'; truncate -s 1T sparse; echo middle | dd of=sparse bs=1M seek=9 conv=notrunc status=none
    touch -d '1969-07-20 20:17:40.123456789' deep; rmdir /app; mv /mnt /media
    (cd /repo; echo more >> kept; rm gone; mv folder moved; mv plain renamed; chmod +x tool; ln -s kept link; cat read)
    long=$(seq 100); again=$long; declare -i count=6*7; declare -r fixed=1; declare -n pointer=count; declare -u loud=a
    export shown='a b'; declare unvalued; declare -a bare; list=(a '' c); list[70]=far; unset SECONDS PS4
    declare -A table=([one]=1 [two]=2 [three]=3 ['*']=star); table[one]+=1
    greet() { if [[ $1 == @(a|b) ]]; then cat <<END; elif (($1)); then echo number; else echo other; fi; }
letter $1
END
    export -f greet; alias ll='ls -l' zz=true; shopt -s nullglob expand_aliases; set -o noclobber; enable -n help
    pushd /tmp; pushd ~/work/link; hash -p /bin/cat dog; umask 027
"#;

/// Prints all that [`EVERYTHING`] has left.
const INSPECTION: &str = r#"
    pwd; pwd -P; dirs; umask; cd ~/work; find . -printf '%p %y %m %n %s %l\n'; cat twin; od -c odd*; date -r deep +%s.%N
    dd if=sparse bs=1M skip=9 count=1 status=none | head -n 1; ls -d /app /mnt /media 2>&1; find /repo -mindepth 1 -printf '%p %y %m\n'; cat /repo/{link,renamed,moved/*}
    declare -p count fixed pointer loud shown unvalued bare list table; echo ${#long} ${#again} ${SECONDS-no} ${PS4-no}
    greet a; greet 1; bash -c 'greet 0'; alias; shopt nullglob; echo $-; enable -n; echo woof | dog
"#;

fn project() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let script = "mkdir folder; for name in kept gone plain tool read folder/inner; do echo $name > $name; done";
    let policy = Policy::new().mount(directory.path(), "/p", MountMode::ReadWrite);
    printed(&mut Sandbox::builder().policy(policy).cwd("/p").build().unwrap(), script);
    // Whatever the umask of the tests is.
    printed(&mut mounted(directory.path(), MountMode::ReadWrite), "chmod -R u=rwX,go=rX /repo");
    directory
}

fn mounted(directory: &Path, mode: MountMode) -> Sandbox {
    Sandbox::builder().policy(Policy::new().mount(directory, "/repo", mode)).build().unwrap()
}

#[track_caller]
fn printed(sandbox: &mut Sandbox, script: &str) -> String {
    let outcome = sandbox.run(script);
    assert!(outcome.success() && outcome.stderr.is_empty(), "{script}\n{}{:?}", outcome.stderr_text(), outcome.error);
    outcome.stdout_text().into_owned()
}

/// A file that a release wrote. These are never written again: every later release must open them.
pub fn released(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

#[test]
fn the_released_version_3_file_opens_whole() {
    let project = project();
    let mut sandbox = mounted(project.path(), MountMode::Overlay);
    sandbox.import_state(fs::read(released("state-3.wsnd")).unwrap()).unwrap();
    let history = sandbox.history();
    assert_eq!((history.len(), history[0].index), (1, 1));
    assert!(history[0].command_text().contains("umask 027"));
    assert_eq!(printed(&mut sandbox, INSPECTION), String::from_utf8_lossy(&fs::read(released("state-3.txt")).unwrap()));

    // The fingerprints came too: this copy of the tree has the same contents, until it is edited.
    let conflicts =
        |sandbox: &mut Sandbox| sandbox.diff().unwrap().entries.iter().filter(|entry| entry.conflict.is_some()).count();
    assert_eq!(conflicts(&mut sandbox), 0);
    fs::write(project.path().join("kept"), "KEPT\n").unwrap();
    assert_eq!(conflicts(&mut sandbox), 1);
}
