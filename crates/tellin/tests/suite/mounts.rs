//! Host directories in a sandbox. Each test makes its own, with a file beside it that must stay out of reach.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tellin::{ErrorClass, MountMode, Policy, Sandbox};
use tempfile::TempDir;

const MODES: [MountMode; 3] = [MountMode::Overlay, MountMode::ReadOnly, MountMode::ReadWrite];

struct Host(TempDir);

impl Host {
    fn new() -> Host {
        let host = Host(tempfile::tempdir().unwrap());
        fs::create_dir_all(host.path("src/deep")).unwrap();
        for (name, text) in [("top", "top\n"), ("src/a", "a\n"), ("src/deep/b", "b\n"), ("../outside", "outside\n")] {
            fs::write(host.path(name), text).unwrap();
        }
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    fn sandbox(&self, mode: MountMode) -> Sandbox {
        self.sandbox_with(Policy::new(), mode)
    }

    fn sandbox_with(&self, policy: Policy, mode: MountMode) -> Sandbox {
        Sandbox::builder().policy(policy.mount(self.path(""), "/repo", mode)).cwd("/repo").build().unwrap()
    }

    /// Every entry, inside the mount and beside it, with its mode and content.
    fn listing(&self) -> Vec<String> {
        fn add(path: &Path, name: &str, lines: &mut Vec<String>) {
            let metadata = fs::symlink_metadata(path).unwrap();
            let text = if metadata.is_file() { fs::read_to_string(path).unwrap() } else { String::new() };
            lines.push(format!("{name} {:o} {text}", metadata.permissions().mode()));
            for entry in metadata.is_dir().then(|| fs::read_dir(path).unwrap()).into_iter().flatten().flatten() {
                add(&entry.path(), &format!("{name}/{}", entry.file_name().display()), lines);
            }
        }
        let mut lines = Vec::new();
        add(self.0.path(), "", &mut lines);
        lines.sort();
        lines
    }
}

#[track_caller]
fn check(sandbox: &mut Sandbox, script: &str, expected: &str) {
    assert_eq!(sandbox.run(format!("exec 2>&1; {script}")).stdout_text(), expected, "{script}");
}

#[test]
fn an_overlay_keeps_every_change_from_the_host() {
    let host = Host::new();
    let (before, mut sandbox) = (host.listing(), host.sandbox(MountMode::Overlay));
    check(&mut sandbox, "echo more >> top; chmod 700 top; mv src lib; rm lib/a; mkdir src; ln -s top link", "");
    check(
        &mut sandbox,
        "cat link lib/deep/b; ls . lib src",
        "top\nmore\nb\n.:\nlib\nlink\nsrc\ntop\n\nlib:\ndeep\n\nsrc:\n",
    );
    check(&mut sandbox, "rm -r *; ls -A", "");
    assert_eq!(host.listing(), before);
}

#[test]
fn a_read_only_mount_refuses_every_change() {
    let host = Host::new();
    let (before, mut sandbox) = (host.listing(), host.sandbox(MountMode::ReadOnly));
    let changes = "echo x > top|echo x >> top|: > new|touch top|mkdir d|rm top|rmdir src/deep|mv top t|ln top t|\
        ln -s top t|chmod 0 top|truncate -s 0 top|mkfifo p|cp top src/a|: 1<> top|exec 3< top; chmod 0 /dev/fd/3|\
        exec 3< top; echo x > /dev/fd/3";
    for script in changes.split('|') {
        let outcome = sandbox.run(script);
        assert!(outcome.stderr_text().ends_with("Read-only file system\n"), "{script}: {}", outcome.stderr_text());
    }
    check(&mut sandbox, "test -w top || cat top", "top\n");
    assert_eq!(host.listing(), before);
}

#[test]
fn a_writable_mount_writes_through() {
    let host = Host::new();
    let script = "echo more >> top; mv src lib; rm lib/a; mkdir -p x/y; cp top x/y; ln -s top link; chmod 600 top";
    check(&mut host.sandbox(MountMode::ReadWrite), script, "");
    assert_eq!(fs::read_to_string(host.path("x/y/top")).unwrap(), "top\nmore\n");
    assert_eq!(fs::read_link(host.path("link")).unwrap(), Path::new("top"));
    assert_eq!(fs::metadata(host.path("top")).unwrap().permissions().mode() & 0o7777, 0o600);
    assert!(host.path("lib/deep/b").exists() && !host.path("lib/a").exists() && !host.path("src").exists());
}

#[test]
fn writable_mounts_behave_as_memory_does() {
    let scripts = [
        "mv src/a src/deep/b; cat src/deep/b; rmdir src; mv top src/deep/; ls -R",
        "ln top twin; echo x >> twin; cat top; stat -c %h top; rm top; stat -c %h twin",
        "exec 3< top; rm top; echo new > top; cat - top <&3",
        "exec 3< top; echo more >> top; cat <&3",
        "exec 3< top; echo more >> top; rm top; cat <&3",
        "cd src/deep; touch ../new; mkdir d; cd d; ls ../..; rm -r ../../deep; touch x; cd ../..; ls",
        "cd src/deep; mv ../../src ../../lib; cat b ../a; env pwd",
        "rm -r src; mkdir -p src/deep; ls -R src; rmdir src/deep src",
        "mv src /tmp; mv /tmp/src lib; cp -a lib copy; cat copy/deep/b; ls /tmp",
        "chmod 0 src; cat src/a; chmod 500 src; rm src/a; chmod 700 src; touch -d @5 src/a; stat -c %Y src/a",
        "truncate -s 2 top; echo X 1<> src/a; cat top src/a; : > top; wc -c top",
        "mv src/deep top; mv src src/deep; mkdir e; mv -T src e; ls e",
    ];
    for script in scripts.map(|script| format!("exec 2>&1; {script}")) {
        let mut memory = Sandbox::new();
        memory.run("mkdir -p /repo/src/deep; cd /repo; echo top > top; echo a > src/a; echo b > src/deep/b");
        let expected = memory.run(&script);
        for mode in [MountMode::Overlay, MountMode::ReadWrite] {
            let host = Host::new();
            assert_eq!(host.sandbox(mode).run(&script).stdout_text(), expected.stdout_text(), "{mode:?}: {script}");
        }
    }
}

#[test]
fn host_files_are_read_when_they_are_needed() {
    for mode in MODES {
        let host = Host::new();
        fs::File::create(host.path("huge")).unwrap().set_len(1 << 32).unwrap();
        let mut sandbox = host.sandbox_with(Policy::new().disk(1 << 10).memory(8 << 20), mode);
        check(&mut sandbox, "cat src/a; tail -c 5 huge | wc -c", "a\n5\n");
        fs::write(host.path("src/a"), "changed\n").unwrap();
        fs::write(host.path("src/late"), "late\n").unwrap();
        fs::remove_dir_all(host.path("src/deep")).unwrap();
        check(&mut sandbox, "cat src/*", "changed\nlate\n");
    }
}

#[test]
fn an_overlay_copies_a_file_only_to_change_its_bytes() {
    let host = Host::new();
    fs::write(host.path("big"), vec![b'x'; 1 << 16]).unwrap();
    let mut sandbox = host.sandbox_with(Policy::new().disk(1 << 10), MountMode::Overlay);
    check(&mut sandbox, "touch big; chmod +x big; mv big large; wc -c large", "65536 large\n");
    assert_eq!(sandbox.run("echo x >> large").error_class, Some(ErrorClass::LimitExceeded));
    check(&mut sandbox, "wc -c large; echo x > large; wc -c large", "65536 large\n2 large\n");
}

#[test]
fn neither_dots_nor_links_lead_out() {
    for mode in MODES {
        let host = Host::new();
        symlink("../outside", host.path("relative")).unwrap();
        symlink(host.0.path().join("outside"), host.path("absolute")).unwrap();
        symlink(host.0.path(), host.path("above")).unwrap();
        symlink("../..", host.path("src/up")).unwrap();
        let (before, mut sandbox) = (host.listing(), host.sandbox(mode));
        for path in ["../outside", "src/../../outside", "relative", "absolute", "above/outside", "src/up/outside"] {
            check(&mut sandbox, &format!("cat {path}"), &format!("cat: {path}: No such file or directory\n"));
            sandbox.run(format!("echo x >> {path}; chmod 0 {path}; rm -f /outside"));
        }
        check(&mut sandbox, "realpath src/up relative; echo inside > /outside; cat relative", "/\n/outside\ninside\n");
        assert_eq!(host.listing(), before, "{mode:?}");
    }
}

#[test]
fn a_directory_that_becomes_a_link_does_not_lead_out() {
    for mode in MODES {
        let host = Host::new();
        let mut sandbox = host.sandbox(mode);
        check(&mut sandbox, "cd src; cat a", "a\n");
        fs::remove_dir_all(host.path("src")).unwrap();
        symlink("..", host.path("src")).unwrap();
        let before = host.listing();
        assert_eq!(sandbox.run("cat outside; echo x > outside; ls").stdout_text(), "", "{mode:?}");
        assert_eq!(host.listing(), before, "{mode:?}");
    }
}

#[test]
fn a_mount_point_stays_and_links_do_not_cross_it() {
    let host = Host::new();
    let expected = "rmdir: failed to remove '/repo': Device or resource busy\n\
        mv: cannot move '/repo' to '/other': Device or resource busy\n\
        ln: failed to create hard link '/tmp/top' => 'top': Invalid cross-device link\n";
    for mode in MODES {
        check(&mut host.sandbox(mode), "rmdir /repo; mv /repo /other; ln top /tmp", expected);
    }
}

#[test]
fn the_host_gets_no_special_files_and_lends_none() {
    let host = Host::new();
    let _listener = std::os::unix::net::UnixListener::bind(host.path("socket")).unwrap();
    let expected = "chmod: changing permissions of 'top': Operation not permitted\n\
        mkfifo: cannot create fifo 'p': Operation not permitted\ncat: socket: Permission denied\n";
    check(&mut host.sandbox(MountMode::ReadWrite), "chmod u+s top; mkfifo p; cat socket", expected);
}

#[test]
fn a_program_that_is_changed_no_longer_runs_as_its_owner() {
    let host = Host::new();
    for (script, expected) in [("touch top", 0o6755), ("echo x >> top", 0o755), ("truncate -s 1 top", 0o755)] {
        fs::set_permissions(host.path("top"), fs::Permissions::from_mode(0o6755)).unwrap();
        check(&mut host.sandbox(MountMode::ReadWrite), script, "");
        assert_eq!(fs::metadata(host.path("top")).unwrap().permissions().mode() & 0o7777, expected, "{script}");
    }
}

#[test]
fn a_file_that_does_not_fit_leaves_the_hosts_as_it_was() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let host = Host::new();
        fs::write(host.path("top"), vec![b'a'; 100_000]).unwrap();
        let mut sandbox = host.sandbox_with(Policy::new().disk(100_000), mode);
        let contents = vec![b'b'; 60_000];
        check(&mut sandbox, "touch /tmp/used; ln -s used /tmp/link", "");
        // What the sandbox's own file takes is free for its replacement.
        sandbox.write_file("/tmp/used", &contents).unwrap();
        sandbox.write_file("/tmp/link", &contents).unwrap();
        assert_eq!(sandbox.write_file("top", &contents).unwrap_err().code(), "EDQUOT", "{mode:?}");
        assert_eq!(sandbox.metadata("top").unwrap().size, 100_000, "{mode:?}");
    }
}

#[test]
fn the_limits_cover_memory_and_mounts_alike() {
    for (directory, mode) in [("/tmp", MountMode::ReadOnly), (".", MountMode::Overlay), (".", MountMode::ReadWrite)] {
        for script in ["head -c 1M /dev/zero > f", "touch {1..99}", "head -c 60K /dev/zero > f; cp f g"] {
            let host = Host::new();
            let mut sandbox = host.sandbox_with(Policy::new().disk(100 << 10).files(20), mode);
            let outcome = sandbox.run(format!("cd {directory}; {script}; echo after"));
            assert_eq!(
                (outcome.error_class, &outcome.stdout[..]),
                (Some(ErrorClass::LimitExceeded), &b""[..]),
                "{script}"
            );
            let churn = "rm -f [fg0-9]*; for i in {1..40}; do head -c 60K /dev/zero > f; rm f; done; echo room";
            check(&mut sandbox, churn, "room\n");
        }
    }
}

#[test]
fn changes_name_the_paths_in_the_sandbox() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let host = Host::new();
        let outcome = host.sandbox(mode).run("echo x >> top; mv src/a new; touch brief; rm brief; cat src/deep/b");
        let changes =
            outcome.changes.iter().map(|change| format!("{} {}", change.kind.as_str(), change.path.escape_ascii()));
        assert_eq!(changes.collect::<Vec<_>>(), ["created /repo/new", "deleted /repo/src/a", "modified /repo/top"]);
    }
}

#[test]
fn a_change_through_a_descriptor_is_named_too() {
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let host = Host::new();
        let mut sandbox = host.sandbox(mode);
        sandbox.run("touch /tmp/log");
        let outcome =
            sandbox.run("echo x 3< top > /dev/fd/3; chmod 600 /dev/stdin < src/a; echo x >> /tmp/log > /dev/stdout");
        let paths: Vec<_> = outcome.changes.iter().map(|change| change.path.escape_ascii().to_string()).collect();
        assert_eq!(paths, ["/repo/src/a", "/repo/top", "/tmp/log"]);
    }
}

#[test]
fn a_write_to_a_file_that_has_lost_its_name_changes_no_path() {
    for (script, wanted) in [
        (": > f; exec 3>> f; rm f; echo x >&3", ""),
        (": > f; exec 3<> f; rm f; echo x >> /dev/fd/3; chmod 600 /dev/fd/3", ""),
        (": > f; exec 3>> f; mv f g; echo x >&3", "created g"),
        (": > f; exec 3>> f; rm f; echo x >&3; : > f", "created f"),
        ("exec 3>> top; rm top; echo x >&3", "deleted top"),
        ("exec 3>> top; echo x >&3", "modified top"),
    ] {
        for mode in [MountMode::Overlay, MountMode::ReadWrite] {
            let host = Host::new();
            let changes = host.sandbox(mode).run(script).changes;
            let names = changes.iter().map(|it| format!("{} {}", it.kind.as_str(), it.path[6..].escape_ascii()));
            assert_eq!(Vec::from_iter(names).join(", "), wanted, "{script}");
        }
    }
}

#[test]
fn changes_follow_directories_that_move_or_go() {
    let script = "mkdir -p a/b a.x; touch a/b/f a.x/f; mv a c; touch c/b/g; rm -r a.x src/deep; touch src/h; mv top a";
    for mode in [MountMode::Overlay, MountMode::ReadWrite] {
        let host = Host::new();
        let changes = host.sandbox(mode).run(script).changes;
        let names: Vec<_> = changes
            .iter()
            .map(|change| format!("{:.1} {}", change.kind.as_str(), change.path[6..].escape_ascii()))
            .collect();
        assert_eq!(names, ["c a", "c c", "c c/b/g", "d src/deep", "d src/deep/b", "c src/h", "d top"]);
    }
}
