use tellin::{Call, ErrorClass, MountMode, Policy, Sandbox};

use super::{EVERYTHING, INSPECTION, mounted, printed, project};

const WRECK: &str =
    "cd /; rm -rf ~/* /repo/*; unset list table; unset -f greet; unalias -a; shopt -u nullglob; umask 0";

#[test]
fn a_restore_brings_back_files_overlays_and_the_shell_any_number_of_times() {
    let project = project();
    let mut sandbox = mounted(project.path(), MountMode::Overlay);
    printed(&mut sandbox, EVERYTHING);
    let snapshot = sandbox.snapshot();
    let (patch, expected) = (sandbox.diff().unwrap().patch().unwrap(), printed(&mut sandbox, INSPECTION));
    for _ in 0..2 {
        printed(&mut sandbox, WRECK);
        sandbox.restore(&snapshot).unwrap();
        assert_eq!(sandbox.diff().unwrap().patch().unwrap(), patch);
        assert_eq!(printed(&mut sandbox, INSPECTION), expected);
    }
    assert_eq!(sandbox.history().last().unwrap().index, 6);
    assert_eq!(printed(&mut sandbox, "head -c 2 /dev/zero | wc -c; wc -l < /proc/uptime"), "2\n1\n");
}

#[test]
fn forks_go_their_own_ways_on_other_threads() {
    let project = project();
    let policy = Policy::new().mount(project.path(), "/repo", MountMode::Overlay);
    let mut sandbox = Sandbox::builder().policy(policy).command("own", |_| Ok(7)).cwd("/repo").build().unwrap();
    printed(&mut sandbox, "seq 50000 > ~/big; list=(start)");
    let threads = Vec::from_iter((0..5).map(|number| {
        let mut fork = sandbox.fork();
        std::thread::spawn(move || {
            printed(&mut fork, &format!("echo {number} | tee -a kept >> ~/big; list+=({number})"));
            printed(&mut fork, "cat kept; tail -n 2 ~/big; own; echo $? ${list[@]}")
        })
    }));
    printed(&mut sandbox, "rm kept");
    for (number, thread) in threads.into_iter().enumerate() {
        assert_eq!(thread.join().unwrap(), format!("kept\n{number}\n50000\n{number}\n7 start {number}\n"));
    }
    assert_eq!(printed(&mut sandbox, "tail -n 1 ~/big; echo ${list[@]}"), "50000\nstart\n");
}

#[test]
fn a_snapshot_does_not_carry_its_mounts_to_another_sandbox() {
    let project = project();
    let with_mount = mounted(project.path(), MountMode::ReadWrite);
    assert_eq!(Sandbox::new().restore(&with_mount.snapshot()).unwrap_err().code(), "EXDEV");
    assert_eq!(
        mounted(project.path(), MountMode::ReadOnly).restore(&with_mount.snapshot()).unwrap_err().code(),
        "EXDEV"
    );
    with_mount.fork().restore(&with_mount.snapshot()).unwrap();
}

#[test]
fn an_atomic_call_is_undone_by_a_failure_or_a_limit() {
    let (overlay, through) = (project(), project());
    let policy = Policy::new().mount(overlay.path(), "/repo", MountMode::Overlay).disk(1 << 20);
    let mut sandbox =
        Sandbox::builder().policy(policy.mount(through.path(), "/rw", MountMode::ReadWrite)).build().unwrap();
    for (ending, class) in [("false", None), ("yes > big", Some(ErrorClass::LimitExceeded))] {
        let script = format!("echo said; x=1; cd /tmp; touch new /rw/kept; rm /repo/gone; {ending}");
        let outcome = sandbox.run_with(Call::new(script).atomic()).unwrap();
        assert_eq!(
            (outcome.rolled_back, outcome.error_class, &*outcome.stdout, outcome.usage.disk),
            (true, class, &b"said\n"[..], 0)
        );
        assert_eq!(Vec::from_iter(outcome.changes.iter().map(|change| &*change.path)), [b"/rw/kept"]);
        assert_eq!(printed(&mut sandbox, "echo $x $PWD; ls /tmp /repo/gone"), "/home/user\n/repo/gone\n\n/tmp:\n");
    }
    assert!(!sandbox.run_with(Call::new("x=2").atomic()).unwrap().rolled_back);
    assert_eq!((sandbox.env("x").unwrap(), sandbox.history().len()), (b"2".to_vec(), 5));
}

#[test]
fn memory_that_a_snapshot_held_is_given_back() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().memory(16 << 20)).build().unwrap();
    for round in 0..30 {
        let outcome = sandbox.run_with(Call::new("printf -v big '%2000000s' $RANDOM").atomic()).unwrap();
        assert!(outcome.success(), "{round}: {:?}", outcome.error);
    }
    // What really stays is still counted.
    let mut hoard =
        |round| sandbox.run_with(Call::new(format!("printf -v big{round} '%2000000s' a")).atomic()).unwrap();
    assert!((0..9).any(|round| hoard(round).error_class == Some(ErrorClass::LimitExceeded)));
}
