//! The files of a repository. The first byte chooses which of them the rest of the input is.

use std::cell::LazyCell;
use std::io::Write;
use std::process::Command;

use data_encoding::HEXLOWER;
use flate2::{Compression, write::ZlibEncoder};
use sha1::{Digest, Sha1};
use tellin::{Call, MountMode, Sandbox};

/// The real git makes the repository, since it packs with deltas.
const HISTORY: &str = r#"
    git init -q -b main; git config user.name Tester; git config user.email tester@example.test
    mkdir d; seq 50 > a; echo b > d/b; ln -s a c; git add .; git commit -qm first; git tag -am one v1
    echo 51 >> a; git commit -qam second; git -c pack.compression=0 gc -q
    for part in pack idx; do mv .git/objects/pack/*.$part .git/objects/pack/pack-1.$part; done
    rm -rf .git/hooks .git/objects/pack/*.rev; chmod -R u+w .; echo 52 >> a; echo e > e
    git config remote.origin.url /nowhere; git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
    printf '* text=auto\n[attr]x -diff\nd/** x eol=crlf\n' > .gitattributes; printf '/d/*\n!b\n' > .gitignore
    echo 'Other <other@example.test> <tester@example.test>' > .mailmap
    git cat-file tree HEAD > .git/tree; git cat-file commit HEAD > .git/commit
    git cat-file tag v1 > .git/tag; printf '\x04\x06\x91\x01\x03\x03new' > .git/delta
    printf '%s\0' 'v1^{}~0:d/b' 'HEAD@{1}...main^@' ':/fir' '--format=%h%<(9,trunc)%s%C(auto)%ad%(trailers)' > .git/words
"#;
const LOOK: &str = "git status; git log -p --all; git add .; git commit -m x; git checkout v1";

enum Kind {
    Plain,
    /// It ends in a hash of the rest, which is put right.
    Hashed,
    Object,
    Delta,
    Arguments,
}

const FILES: [(&str, Kind, &str); 15] = [
    (".git/index", Kind::Hashed, "git status; git ls-files -s; git add e; git commit -m x"),
    (".git/objects/pack/pack-1.pack", Kind::Plain, "git log -p"),
    (".git/objects/pack/pack-1.idx", Kind::Plain, "git log -p; git rev-parse 0000 ffff"),
    (".git/config", Kind::Plain, "git config -l; git config a.b c; git status; git log -1; git fetch"),
    (".git/packed-refs", Kind::Plain, "git for-each-ref; git describe; git tag -d v1"),
    (".git/HEAD", Kind::Plain, "git status; git commit -am x"),
    (".git/logs/HEAD", Kind::Plain, "git reflog; git rev-parse @{-1} HEAD@{1} HEAD@{now}"),
    (".gitattributes", Kind::Plain, "git diff; git add ."),
    (".gitignore", Kind::Plain, "git status --ignored"),
    (".mailmap", Kind::Plain, "git shortlog -e HEAD"),
    (".git/commit", Kind::Object, "git show $1; git log --graph $1; git blame $1 -- a; git cherry-pick $1"),
    (".git/tree", Kind::Object, "git ls-tree -r $1; git diff $1; git merge $(git commit-tree -p HEAD -m x $1)"),
    (".git/tag", Kind::Object, "git tag v2 $1; git show v2; git describe; git tag -n"),
    (".git/delta", Kind::Delta, "git cat-file -p $1"),
    (".git/words", Kind::Arguments, r#"git log "$@"; git rev-parse "$@"; git for-each-ref "$@"; git diff "$@""#),
];

thread_local! {
    static REPOSITORY: LazyCell<Sandbox> = const { LazyCell::new(repository) };
}

fn repository() -> Sandbox {
    let place = tempfile::tempdir().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-ec", HISTORY]).current_dir(&place).env("HOME", place.path()).env("GIT_CONFIG_NOSYSTEM", "1");
    // With fixed times the ids stay the same, and so a corpus stays good.
    bash.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "1700000000 +0100")));
    assert!(bash.status().unwrap().success());
    let policy = crate::policy().mount(place.path(), "/mnt", MountMode::ReadOnly);
    let mut sandbox = Sandbox::builder().policy(policy).seed(1).build().unwrap();
    assert!(sandbox.run("cp -r /mnt/. .").success() && sandbox.fork().run(LOOK).success());
    sandbox
}

fn hashed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &Sha1::digest(bytes)].concat()
}

fn deflated(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// Adds a pack of a blob and a delta on it, whose index has only the delta. Gives the id that it is listed under.
fn add_delta(sandbox: &mut Sandbox, delta: &[u8]) -> String {
    let (id, base) = ([7; 20], [&[0x34], &deflated(b"base")[..]].concat());
    let size = [0xe0 | (delta.len() & 15) as u8, 0x80 | (delta.len() >> 4) as u8, (delta.len() >> 11) as u8];
    let entry = [&size[..], &[base.len() as u8], &deflated(delta)].concat();
    let pack = hashed(&[&b"PACK\0\0\0\x02\0\0\0\x02"[..], &base, &entry].concat());
    let fanout = Vec::from_iter((0..=255).flat_map(|first| u32::from(first >= id[0]).to_be_bytes()));
    let [check, offset] = [crc32fast::hash(&entry), 12 + base.len() as u32].map(u32::to_be_bytes);
    let index = [&b"\xfftOc\0\0\0\x02"[..], &fanout, &id, &check, &offset, &pack[pack.len() - 20..]].concat();
    sandbox.write_file(".git/objects/pack/pack-2.pack", pack).unwrap();
    sandbox.write_file(".git/objects/pack/pack-2.idx", hashed(&index)).unwrap();
    HEXLOWER.encode(&id)
}

pub fn run(input: &[u8]) {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let (path, kind, script) = &FILES[usize::from(choice) % FILES.len()];
    let (mut sandbox, mut call) = (REPOSITORY.with(|sandbox| sandbox.fork()), Call::new(script));
    match kind {
        Kind::Plain => sandbox.write_file(path, bytes).unwrap(),
        Kind::Hashed => sandbox.write_file(path, hashed(&bytes[..bytes.len().saturating_sub(20)])).unwrap(),
        Kind::Object => {
            let object = [format!("{} {}\0", &path[".git/".len()..], bytes.len()).as_bytes(), bytes].concat();
            let id = HEXLOWER.encode(&Sha1::digest(&object));
            sandbox.write_file(format!(".git/objects/{}/{}", &id[..2], &id[2..]), deflated(&object)).unwrap();
            call = call.arg(id);
        }
        Kind::Delta => call = call.arg(add_delta(&mut sandbox, bytes)),
        Kind::Arguments => call = bytes.split(|&byte| byte == 0).fold(call, Call::arg),
    }
    crate::run(&mut sandbox, call);
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut sandbox = REPOSITORY.with(|sandbox| sandbox.fork());
    let mut seeds = Vec::new();
    for (choice, (path, kind, _)) in (0..).zip(&FILES) {
        let file = sandbox.read_file(path).unwrap();
        let inputs = match kind {
            Kind::Arguments => Vec::from_iter(file.split(|&byte| byte == 0)),
            _ => vec![&file[..]],
        };
        seeds.extend(inputs.into_iter().map(|input| [&[choice], input].concat()));
    }
    let id = add_delta(&mut sandbox, b"\x04\x06\x91\x01\x03\x03new");
    assert_eq!(sandbox.run(format!("git cat-file -p {id}")).stdout_text(), "asenew");
    seeds
}
