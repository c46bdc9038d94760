//! Archives pass between tellin and the real tools in both directions, and hostile ones are contained.

use std::fs;

use tellin::{ErrorClass, MountMode, Outcome, Policy, Sandbox};

use crate::real;

/// A tree with odd names, links, and a file that is larger than any buffer.
const TREE: &str = r#"umask 022; long=$(printf 'n%.0s' {1..70}); mkdir -p t/empty t/$long; cd t
seq 200000 > big; : > none; printf 'a\0b\r\n\377' > 'sp ace'; echo deep > $long/$long; echo e > é; echo d > ./-dash
echo raw > $'\xe9'; echo run > run; chmod 755 run; ln -s ../run $long/link; ln big hard
find . -exec touch -h -d '2021-02-03 04:05:06' {} +; cd .."#;

const DESCRIBE: &str =
    "find t -printf '%p %y %m %l\\n' -type f -printf '%p %T@\\n' | sort; find t -type f -exec cksum {} + | sort";

/// Runs a script on the files in `directory`, in tellin or in the real bash.
fn run(in_tellin: bool, directory: &std::path::Path, script: &str) -> Vec<u8> {
    let script = format!("set -e -o pipefail\n{script}");
    let printed = if in_tellin {
        let policy = Policy::new().mount(directory, "/mnt/shared", MountMode::ReadWrite).timeout(None);
        Sandbox::builder().policy(policy).build().unwrap().run(format!("A=/mnt/shared/a; {script}")).into()
    } else {
        real::in_temporary_directory(format!("A='{}/a'; {script}", directory.display()).as_bytes())
    };
    assert!(printed.status == 0, "in tellin: {in_tellin}\n{script}\n{}", String::from_utf8_lossy(&printed.stderr));
    printed.stdout
}

#[test]
fn each_side_unpacks_what_the_other_packed() {
    let pairs = [
        ("tar -cf $A t", "tar -xf $A"),
        ("tar -H pax -czf $A t", "tar -xf $A"),
        ("tar -H ustar -cjf $A t", "tar -xf $A"),
        ("tar -I 'xz -1' -cf $A t", "tar -xf $A"),
        ("tar -c t | lzma -0 > $A", "unlzma < $A | tar -x"),
        ("tar --zstd -cf $A t", "tar -xf $A"),
        ("tar -c t > b; gzip b; mv b.gz $A", "cp $A c.gz; gunzip -N c.gz; tar -xf b"),
        ("zip -qry $A.zip t", "unzip -q $A.zip"),
        ("rm t/*/link; zip -qr - t | cat > $A.zip", "unzip -q $A.zip"),
        ("zip -qry0X $A.zip t", "unzip -q $A.zip"),
    ];
    for (pack, unpack) in pairs {
        for packs_in_tellin in [true, false] {
            let directory = tempfile::tempdir().unwrap();
            let before = run(packs_in_tellin, directory.path(), &format!("{TREE}\n{pack}\n{DESCRIBE}"));
            let after = run(!packs_in_tellin, directory.path(), &format!("umask 022; {unpack}\n{DESCRIBE}"));
            assert_eq!(before.escape_ascii().to_string(), after.escape_ascii().to_string(), "{pack}");
        }
    }
}

#[test]
fn a_reproducible_tar_archive_is_the_same_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let script =
        format!("{TREE}\nfor H in gnu ustar; do tar -H $H --sort=name --owner=a:7 --group=b:8 -c t | cksum; done");
    assert_eq!(run(true, directory.path(), &script), run(false, directory.path(), &script));
}

#[test]
fn zip64_and_bzip2_members_are_read() {
    let directory = tempfile::tempdir().unwrap();
    run(false, directory.path(), "seq 999 > n; seq 99 > m; zip -q -fz $A.zip n; zip -q -fz -Z bzip2 $A.zip m");
    assert_eq!(run(true, directory.path(), "unzip -p $A.zip | wc -l"), b"1098\n");
    assert!(fs::read(directory.path().join("a.zip")).unwrap().windows(4).any(|bytes| bytes == b"PK\x06\x06"));
}

fn within(policy: Policy, script: &str) -> (Sandbox, Outcome) {
    let mut sandbox = Sandbox::builder().policy(policy).build().unwrap();
    let outcome = sandbox.run(script);
    (sandbox, outcome)
}

#[test]
fn a_bomb_meets_the_disk_limit_and_its_input_stays() {
    let scripts = ["gzip > a.gz; gunzip a.gz", "bzip2 > a.bz2; bunzip2 a.bz2", "xz -0 > a.xz; unxz a.xz"];
    let more = ["zstd > a.zst; unzstd --rm a.zst", "zip -q a.zip -; unzip a.zip"];
    for script in scripts.into_iter().chain(more) {
        let (mut sandbox, outcome) = within(Policy::new().disk(1 << 20), &format!("head -c 4M /dev/zero | {script}"));
        assert_eq!(outcome.error_class, Some(ErrorClass::LimitExceeded), "{script}");
        assert_eq!(sandbox.run("ls a.* | wc -l").stdout, b"1\n", "{script}");
    }
}

#[test]
fn the_window_that_a_header_asks_for_is_charged() {
    // Each asks for 64 MiB.
    let scripts = [
        r"printf '\x28\xb5\x2f\xfd\x00\x80\x09\x00\x00a' | unzstd",
        r"printf '\x5d\0\0\0\x04\xff\xff\xff\xff\xff\xff\xff\xff\0\x30\xc1\xfb\xff\xff\xff\xe0\0\0\0' | unlzma",
        r"{ echo a | xz | head -c 12; printf '\2\0\x21\1\x1c\0\0\0\x10\xcf\x58\xcc\1\0\0a\0'; } | unxz",
    ];
    for script in scripts {
        assert_eq!(
            within(Policy::new().memory(32 << 20), script).1.error_class,
            Some(ErrorClass::LimitExceeded),
            "{script}"
        );
        assert_eq!(within(Policy::new(), script).1.stdout, b"a", "{script}");
    }
}

#[test]
fn endless_empty_xz_blocks_are_charged() {
    let script = r"printf '\2\0\x21\1\0\0\0\0\x37\x27\x97\xd6\0\0\0\0%.0s' {1..1000} > blocks
        { xz -C none < /dev/null | head -c 12; while cat blocks; do :; done; } | unxz";
    assert_eq!(within(Policy::new().memory(2 << 20), script).1.error_class, Some(ErrorClass::LimitExceeded));
}

#[test]
fn damaged_archives_give_errors_and_no_fault() {
    let mut sandbox = Sandbox::new();
    let pack = "mkdir d; seq 300 > d/n; ln -s n d/l; tar -H pax -cf tar d; zip -qry - d > zip
        for tool in gzip bzip2 xz zstd; do $tool < d/n > $tool; done";
    assert_eq!(sandbox.run(pack).exit_code, 0);
    let mut random = fastrand::Rng::with_seed(1);
    let readers =
        [("tar", "tar -xvvf bad"), ("zip", "unzip -o bad; unzip -v bad; zipinfo -m bad; cp bad b.zip; zip b d/n")];
    let codecs = [("gzip", "gzip -t < bad"), ("bzip2", "bzip2 -t bad"), ("xz", "xz -t bad"), ("zstd", "zstd -t bad")];
    for (name, script) in readers.into_iter().chain(codecs) {
        let (whole, mut refusals) = (sandbox.read_file(name).unwrap(), 0);
        for _ in 0..150 {
            let mut bytes = whole[..whole.len().min(4096)].to_vec();
            let position = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes.truncate(position),
                1 => bytes[position] = random.u8(..),
                _ => bytes.iter_mut().skip(position).take(8).for_each(|byte| *byte = 0xff),
            }
            sandbox.write_file("bad", &bytes).unwrap();
            let outcome = sandbox.run(script);
            assert_eq!(outcome.error_class, None, "{name} at {position}: {:?}", outcome.error);
            refusals += usize::from(outcome.exit_code != 0);
        }
        assert!(refusals > 20, "{name}: {refusals}");
    }
}
