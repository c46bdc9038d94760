use tellin::{ChangeKind, FileKind, MountMode, Policy, Sandbox};

use super::{Project, changed, entries, run};

fn patch(sandbox: &mut Sandbox) -> String {
    String::from_utf8(sandbox.diff().unwrap().patch().unwrap()).unwrap()
}

#[test]
fn the_patch_and_the_summary_are_those_of_git() {
    let setup = r#"{ echo 'int main() {'; seq -f '  %g' 30; echo "f$(printf é%.0s {1..50})"; seq -f '  %g' 31 50; } > code.c
        printf 'a\r\nb\r\n' > crlf; printf last > bare; : > empty; : > filled; echo gone > gone; echo m > mode
        echo both > both; ln -s old link; echo t > to-link; ln -s z to-file; echo 1 > 'a b'; echo 2 > é; echo 3 > $'q"\t'
        mkdir dir; echo in > dir/in; echo file > to-dir; mkdir moved; seq 100 110 > moved/x; seq 200 210 > copied"#;
    let script = r#"sed -i 's/ 10$/ ten/; s/ 20$/ twenty/; s/ 45$/ more/' code.c; printf 'a\r\nc\r\n' > crlf; echo >> bare
        rm empty gone; echo now > filled; chmod +x mode both; echo more >> both; ln -sfn new link; rm to-link to-file to-dir
        ln -s elsewhere to-link; echo plain > to-file; echo 4 >> 'a b'; echo 5 >> é; echo 6 >> $'q"\t'; rm -r dir
        echo was-dir > dir; mkdir to-dir; echo inner > to-dir/inner; mv moved there; cat copied > pasted; rm copied
        printf fresh > 'new file'"#;
    let project = Project::new(setup);
    let mut sandbox = project.after(script);
    let diff = sandbox.diff().unwrap();
    let git = "git --git-dir=../store --work-tree=. -c core.abbrev=7";
    project.bash(&format!("{git} init -q; {git} add -A; {git} write-tree > ../tree; {script}; {git} add -A"));
    let real = |options: &str| project.bash(&format!("{git} diff --cached -M100% {options} $(< ../tree)"));
    assert_eq!(String::from_utf8(diff.patch().unwrap()).unwrap(), real("--binary"));
    assert_eq!(diff.stat(false), real("--stat=200").replace("{moved => there}/x", "moved/x => there/x"));
}

#[test]
fn a_binary_patch_applies_in_both_directions() {
    let project = Project::new("seq 3000 | gzip -n > data; cp data gone; printf x >> gone");
    let before = project.listing();
    let mut sandbox = project.after("seq 5000 | gzip -n > data; rm gone; head -c 70000 /dev/zero > zeros");
    assert_eq!(entries(&mut sandbox, |entry| entry.binary && entry.lines_added == 0), "data gone zeros");
    let patch = patch(&mut sandbox);
    project.feed("git apply", patch.as_bytes());
    assert_eq!(changed(&mut sandbox), "");
    project.feed("git apply -R", patch.as_bytes());
    assert_eq!(project.listing(), before);
}

#[test]
fn what_ends_as_it_began_is_no_change_whatever_the_host_did_since() {
    let project = Project::new("mkdir d; echo 1 | tee a b c e d/f; ln -s a l");
    let mut sandbox = project.after(
        "echo 2 > a; echo 1 > a; touch b; mv c t; mv t c; chmod 700 e; chmod 644 e; rm -r d l; mkdir d; echo 1 > d/f
        ln -s a l; echo x > new; rm new",
    );
    assert_eq!(patch(&mut sandbox), "");
    project.bash("echo host | tee a b; rm -r c d l");
    assert_eq!(patch(&mut sandbox), "");
    sandbox.apply().unwrap();
    assert_eq!(run(&mut sandbox, "ls; cat a"), "a\nb\ne\nhost\n");
}

#[test]
fn what_a_patch_cannot_say_is_noted_listed_and_applied() {
    let project = Project::new("mkdir old; echo s > secret");
    let mut sandbox =
        project.after("mkdir -p new full; echo x > full/x; rmdir old; chmod 600 secret; chmod 750 .; mkfifo pipe");
    let text = patch(&mut sandbox);
    let notes = "# not in the patch: .: mode 0755 => 0750\n# not in the patch: new: new directory\n\
        # not in the patch: old: deleted directory\n# refused: pipe: it is a fifo\n\
        # not in the patch: pipe: new special file\n# not in the patch: secret: mode 0644 => 0600\n";
    assert_eq!(text.split("diff --git").next(), Some(notes));
    project.feed("git apply --check", text.as_bytes());
    let diff = sandbox.diff().unwrap();
    assert!(diff.stat(false).contains(" secret | 0 (mode 0644 => 0600)\n"));
    let old = diff.entries.iter().find(|entry| entry.path == b"/repo/old").unwrap();
    assert_eq!((old.kind, old.old_kind, old.old_mode), (ChangeKind::Deleted, Some(FileKind::Directory), Some(0o755)));
    sandbox.discard_paths(["pipe"]).unwrap();
    sandbox.apply().unwrap();
    assert_eq!(project.bash("stat -c '%n %a' . *"), ". 750\nfull 755\nnew 755\nsecret 600\n");
}

#[test]
fn nothing_in_a_name_or_a_file_can_steer_a_terminal() {
    let mut sandbox = Project::new("").after(r"printf 'a\e[2K\rb\b\302\233\u202e\377\té\n' > $'x\e[1A\n+y'");
    let diff = sandbox.diff().unwrap();
    assert!(
        diff.render(false).ends_with("+++ \"b/x\\033[1A\\n+y\"\n@@ -0,0 +1 @@\n+a^[[2K^Mb^H<U+009B><U+202E><FF>\té\n")
    );
    assert!(diff.render(true).contains("\x1b[32m+a\x1b[7m^[\x1b[m\x1b[32m[2K"));
    assert!(diff.stat(false).starts_with(" \"x\\033[1A\\n+y\" | 1 +\n"));
}

#[test]
fn a_huge_sparse_file_is_listed_and_applied_but_not_put_in_a_patch() {
    let project = Project::new("");
    let mut sandbox = project.after("echo start > huge; truncate -s 100G huge; echo end >> huge; echo x > small");
    assert_eq!(entries(&mut sandbox, |entry| entry.omitted), "huge");
    assert_eq!(sandbox.diff().unwrap().patch().unwrap_err().code(), "EFBIG");
    assert!(sandbox.diff_paths(["small"]).unwrap().patch().is_ok());
    sandbox.apply().unwrap();
    assert_eq!(project.bash("head -c 6 huge; tail -c 4 huge; (($(du -k huge | cut -f 1) < 1000))"), "start\nend\n");
}

#[test]
fn several_mounts_are_told_apart() {
    let (outer, inner) = (Project::new("echo 1 > f"), Project::new("echo 1 > f"));
    let mut sandbox = outer.sandbox_with(Policy::new().mount(inner.path(""), "/repo/deep/inner", MountMode::Overlay));
    assert_eq!(changed(&mut sandbox), "");
    run(&mut sandbox, "echo 2 | tee f deep/inner/f");
    let headers = |patch: Vec<u8>| {
        String::from_iter(String::from_utf8(patch).unwrap().lines().filter(|line| line.starts_with("+++")))
    };
    assert_eq!(headers(sandbox.diff().unwrap().patch().unwrap()), "+++ b/repo/f+++ b/repo/deep/inner/f");
    assert_eq!(headers(sandbox.diff_paths(["/repo/deep/inner"]).unwrap().patch().unwrap()), "+++ b/f");
    assert_eq!(sandbox.diff_paths(["f"]).unwrap_err().to_string(), "'f' could mean /repo/f or /repo/deep/inner/f");
    sandbox.discard_paths(["/repo/f"]).unwrap();
    sandbox.apply().unwrap();
    assert_eq!((outer.bash("ls; cat f"), inner.bash("cat f")), ("f\n1\n".into(), "2\n".into()));
    sandbox.discard().unwrap();
    assert_eq!(run(&mut sandbox, "cat deep/inner/f"), "2\n");
}
