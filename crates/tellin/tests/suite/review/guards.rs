//! What apply refuses, and what it wants consent for.

use std::io::{self, Read};

use tellin::{ApplyOptions, DirEntry, FileKind, Metadata, MountMode, Provider, Sandbox};

use super::{Project, changed, entries, run};

#[test]
fn no_option_lets_a_refused_entry_through() {
    let scripts = [
        ("chmod u+s f", "f"),
        ("cp f new; chmod g+s new", "new"),
        ("chmod g+s d", "d"),
        ("mkfifo pipe", "pipe"),
        ("ln -s /repo/f l", "l"),
        ("ln -s ../beside l", "l"),
        ("ln -s ../../beside d/l", "d/l"),
        ("ln -s out/x l", "l"),
        ("ln -s .. d/up; ln -s up/.. d/l", "d/l"),
        ("ln -s d/../f l", "l"),
        ("mv d/sub sub", "sub/back"),
        (": > .tellin-apply.tmp", ".tellin-apply.tmp"),
        ("ln -s ../f d/l; ln -s l d/m; ln -s loop loop; ln -s missing n; mkdir shared/new", ""),
    ];
    for (script, refused) in scripts {
        let project =
            Project::new("mkdir -p d/sub shared; chmod g+s shared; echo x > f; ln -s .. out; ln -s ../../f d/sub/back");
        let (before, mut sandbox) = (project.listing(), project.after(&format!("{script}; echo fine > other")));
        assert_eq!(entries(&mut sandbox, |entry| entry.refused.is_some()), refused, "{script}");
        match sandbox.apply_with(&ApplyOptions::new().force(true).allow_hooks(true)) {
            Ok(_) => assert_eq!(refused, ""),
            Err(error) => {
                assert_eq!((error.code(), project.listing()), ("EPERM", before));
                assert!(error.to_string().contains(&format!("refused: /repo/{refused}: ")), "{error}");
            }
        }
    }
}

#[test]
fn a_moved_file_that_the_host_has_deleted_is_refused() {
    let project = Project::new("echo x > f");
    let mut sandbox = project.after("mv f g");
    project.bash("rm f");
    assert_eq!(entries(&mut sandbox, |entry| entry.refused.is_some()), "g");
}

#[test]
fn a_link_that_took_the_place_of_a_directory_or_a_file_is_never_written_through() {
    for place in ["../beside", "inside"] {
        let project = Project::new(&format!("mkdir d {place}; echo old | tee f d/f d/g {place}/f {place}/g"));
        let mut sandbox = project.after("echo new | tee f d/f d/new; rm d/g");
        project.bash(&format!("rm -r d f; ln -s {place} d; ln -s {place}/f f"));
        assert_eq!(sandbox.apply().unwrap_err().code(), "ESTALE");
        sandbox.apply_with(&ApplyOptions::new().force(true)).unwrap();
        assert_eq!(project.bash(&format!("cat {place}/* f d/*; find . -type l")), "old\nold\nnew\nnew\nnew\n");
    }
}

#[test]
fn what_git_would_run_needs_a_consent_that_force_does_not_give() {
    let setup = "git init -q --template= .; git init -q --template= --bare bare; mkdir -p .git/hooks .git/info .husky tools half
        git config core.hooksPath .husky/_; git config include.path ../shared.cfg; ln -s ../../tools/lint .git/hooks/pre-push
        mkdir half/{objects,refs}; git init -q --template= sub; git -C sub config core.hooksPath \"$PWD/sub/own\"";
    let flagged = ".git/hooks/pre-commit .git/config .git/config.worktree .git/commondir .git/info/attributes \
        .git/modules/m/config .git/rebase-merge/git-rebase-todo .git/objects/info/alternates tools/.git new/.GIT/Config \
        bare/config bare/hooks/update half/HEAD .husky/pre-commit shared.cfg tools/lint sub/own/pre-commit";
    let plain = ".git/index .git/HEAD .git/refs/heads/main .git/objects/ab/cd .git/info/exclude bare/refs/heads/main \
        .gitignore .github/hooks/config tools/other config";
    let project = Project::new(setup);
    let mut sandbox = project.after("");
    for path in flagged.split_whitespace().chain(plain.split_whitespace()) {
        run(&mut sandbox, &format!("mkdir -p $(dirname {path}); echo '# x' >> {path}"));
        let entry = sandbox.diff_paths([path]).unwrap().entries.pop().unwrap();
        assert_eq!(entry.runs_code.is_some(), flagged.split_whitespace().any(|other| other == path), "{path}");
        if entry.runs_code.is_some() {
            assert_eq!(sandbox.apply_with(&ApplyOptions::new().force(true)).unwrap_err().code(), "EPERM");
        }
        sandbox.discard().unwrap();
    }
    run(&mut sandbox, "echo true > .git/hooks/pre-commit");
    assert!(
        sandbox.diff().unwrap().patch().unwrap().starts_with(b"# runs code: .git/hooks/pre-commit: it is a git hook\n")
    );
    sandbox.apply_with(&ApplyOptions::new().allow_hooks(true)).unwrap();
    assert_eq!(project.bash("cat .git/hooks/pre-commit"), "true\n");
}

struct OneFile;

impl Provider for OneFile {
    fn metadata(&self, path: &[u8]) -> io::Result<Metadata> {
        match path {
            b"" => Ok(Metadata::new(FileKind::Directory, 0)),
            b"file" => Ok(Metadata::new(FileKind::File, 4)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read_dir(&self, _path: &[u8]) -> io::Result<Vec<DirEntry>> {
        Ok(vec![DirEntry::new("file", FileKind::File)])
    }

    fn read_at(&self, _path: &[u8], buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        b"old\n".get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

#[test]
fn a_provider_can_be_diffed_and_discarded_but_not_applied_to() {
    let mut sandbox = Sandbox::builder().provider("/srv", OneFile, MountMode::Overlay).build().unwrap();
    run(&mut sandbox, "echo new > /srv/file");
    assert!(sandbox.diff().unwrap().patch().unwrap().ends_with(b"-old\n+new\n"));
    assert_eq!(
        sandbox.apply().unwrap_err().to_string(),
        "nothing was applied:\n  refused: /srv/file: /srv is not a host directory"
    );
    sandbox.discard().unwrap();
    assert_eq!((changed(&mut sandbox), run(&mut sandbox, "cat /srv/file")), ("".into(), "old\n".into()));
}
