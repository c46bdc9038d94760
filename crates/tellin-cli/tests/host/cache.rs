//! The bytecode cache, and `zcache`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use super::{Home, TELLIN};

const BASH: &str = r#"
shopt -s expand_aliases extglob
alias say='echo said' twice=$'echo one\necho two'
declare -A table=([a b]=1); list=({x,y}{1..2})
show() {
    local n; for ((n = 0; n < 2; n++)); do say "$n ${list[n]^} $((n * table[a b]))"; done
    case $1 in +(a|b)) cat <<END ;;
$LINENO ${1//a/[&]} $(echo "${FUNCNAME[0]}")
END
    esac
    inner() { [[ $1 =~ ^(.)$ ]] && echo "${BASH_REMATCH[1]}"; }
}
twice
show ab; inner z; declare -f show; echo "$LINENO"
"#;

const ZSH: &str = r#"
alias -g UP='| tr a-z A-Z'
list=(b/c.x a/d.y); typeset -A table=(k v)
show() { print -r -- ${(j:,:)${(o)list:t:r}} ${(l:4::0:)1} ${list[(r)a*]:s/d/e/} $(( [#16] 2.5 * 102 )) ${(k)table} UP }
() { show $1 } 7
{ repeat 2 print -n x } always { print $LINENO }
functions show
"#;

impl Home {
    fn entries(&self) -> Vec<PathBuf> {
        fs::read_dir(self.0.path().join(".cache/tellin/bytecode")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// An entry is replaced whenever it is written.
    fn stamp(&self) -> Vec<(u64, i64)> {
        self.entries().iter().map(|path| path.metadata().unwrap()).map(|file| (file.ino(), file.mtime_nsec())).collect()
    }
}

#[test]
fn a_file_acts_the_same_from_the_cache_and_is_not_written_again() {
    for (dialect, text) in [("bash", BASH), ("zsh", ZSH)] {
        let home = Home::new();
        home.write("file", text);
        let expected = home.run(dialect, &["-c", ". ./file"]).1;
        assert_eq!(home.prints(dialect, ". ./file"), expected);
        let stamp = home.stamp();
        // Other names first, so that the file's own get other slots.
        assert_eq!(home.prints(dialect, "p=1 q=2 list=3; . ./file"), expected);
        assert_eq!((stamp.len(), home.stamp()), (1, stamp));
    }
}

#[test]
fn autoloaded_functions_are_cached() {
    let home = Home::new();
    home.write("greet", "hello ${(U)1}");
    let script = "fpath=(.); hello() print plain $1; autoload greet; greet a";
    assert_eq!(home.prints("zsh", script), "plain A\n");
    let stamp = home.stamp();
    assert_eq!((&*home.prints("zsh", script), stamp.len(), home.stamp()), ("plain A\n", 1, stamp));
    assert_eq!(home.prints("zsh", "alias hello='print alias'; fpath=(.); autoload greet; greet a"), "alias A\n");
}

#[test]
fn other_aliases_options_or_paths_through_the_file_are_followed() {
    let home = Home::new();
    home.write("file", "echo first\n[[ $STOP ]] && return\nword\ncase a in @(a)) echo matched; esac\n");
    for _ in 0..2 {
        for (before, printed) in [
            ("STOP=1", "first\n"),
            ("word() { echo function; }; shopt -s extglob", "first\nfunction\nmatched\n"),
            ("shopt -s extglob expand_aliases; alias word='echo one'", "first\none\nmatched\n"),
            ("shopt -s extglob expand_aliases; alias word='echo two'", "first\ntwo\nmatched\n"),
            ("word() { :; }", "first\n"),
            (
                "word() { :; }; shopt -s extglob; set -v",
                "echo first\nfirst\n[[ $STOP ]] && return\nword\ncase a in @(a)) echo matched; esac\nmatched\n",
            ),
        ] {
            let script = format!("{before}; . ./file 2>&1 | grep -v 'line 4'");
            assert_eq!(home.prints("bash", &script), printed, "{before}");
        }
    }
}

#[test]
fn errors_and_warnings_are_told_each_time() {
    for text in ["echo a\nif then\necho b\n", "echo a\ncat <<END\nb\n", "# nothing\n", "a=(1 (\necho b\n"] {
        let home = Home::new();
        home.write("file", text);
        let [first, second] = [(); 2].map(|()| home.run(TELLIN, &["--host", "-c", "false; . ./file"]));
        let real = home.run("bash", &["-c", "false; . ./file"]);
        assert_eq!((first.0, &first.1, first.2.lines().count()), (real.0, &real.1, real.2.lines().count()), "{text}");
        assert_eq!(first, second);
    }
}

#[test]
fn an_entry_that_is_stale_damaged_or_open_to_others_is_compiled_again_in_silence() {
    let home = Home::new();
    home.write("file", "f() { echo old; }; f");
    assert_eq!(
        home.prints("bash", ". ./file; touch -r file then; sed -i s/old/new/ file; touch -r then file; . ./file"),
        "old\nnew\n"
    );
    let entry = home.entries().remove(0);
    let (whole, mut random) = (fs::read(&entry).unwrap(), fastrand::Rng::with_seed(1));
    for round in 0..24 {
        let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
        if round % 2 == 0 {
            bytes[at] ^= 1 << random.u8(..8)
        } else {
            bytes.truncate(at)
        }
        fs::write(&entry, bytes).unwrap();
        assert_eq!((&*home.prints("bash", ". ./file"), &fs::read(&entry).unwrap()), ("new\n", &whole));
    }
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!((&*home.prints("bash", ". ./file"), entry.metadata().unwrap().mode() & 0o777), ("new\n", 0o600));
}

#[test]
fn a_cache_that_cannot_be_written_costs_nothing_but_time() {
    let home = Home::new();
    home.write("file", "echo ran");
    assert_eq!(
        home.prints("bash", "XDG_CACHE_HOME=$PWD/file . ./file; (ulimit -f 0; . ./file); . ./file"),
        "ran\nran\nran\n"
    );
    let (entry, stamp) = (home.entries().remove(0), home.stamp());
    home.write("file", "echo changed");
    let script = format!("exec 9> {0}.new; flock 9; . ./file; rm {0}.new", entry.display());
    assert_eq!((&*home.prints("bash", &script), home.stamp()), ("changed\n", stamp));
}

#[test]
fn many_shells_at_once_leave_one_whole_entry() {
    let home = Home::new();
    home.write("file", &(0..200).map(|number| format!("f{number}() {{ echo {number}; }}\n")).collect::<String>());
    let script = "for i in {1..16}; do $TELLIN --host -c '. ./file; f199' & done | uniq; zcache verify";
    assert_eq!(home.prints("bash", script), "199\n");
    assert_eq!(home.entries().iter().filter(|path| path.extension().unwrap() == "code").count(), 1);
}

#[test]
fn zcache_tells_of_entries_and_mends_them() {
    let home = Home::new();
    let script = r#"for name in kept changed gone; do echo "echo $name" > $name; . ./$name; done > /dev/null
        zcache info | sed -n "s|$HOME||; 1,2p"; zcache verify; echo $?
        echo 'echo ran' > changed; rm gone; echo junk > .cache/tellin/bytecode/junk.code
        zcache verify | sed "s|.*/||" | sort; echo "${PIPESTATUS[0]}"
        zcache rebuild; zcache verify; echo $?; zcache info | grep entries"#;
    let printed = "directory: /.cache/tellin/bytecode\nentries: 3\n0\nchanged: stale\ngone: its source cannot be read\n\
        junk.code: damaged\n1\n0\nentries: 2\n";
    assert_eq!(home.prints("bash", script), printed);
    let stamp = home.stamp();
    assert_eq!((&*home.prints("bash", ". ./changed"), home.stamp()), ("ran\n", stamp));
    let other_build =
        r#"cp "$TELLIN" other; ./other --host -c 'zcache verify | cut -d: -f2; . ./kept; zcache verify | wc -l'"#;
    assert_eq!(home.prints("bash", other_build), " from another version\n from another version\nkept\n1\n");
    assert_eq!(home.prints("bash", "zcache clean; zcache info | tail -n 2"), "entries: 0\nbytes: 0\n");
    assert_eq!(home.run(TELLIN, &["--host", "-c", "zcache"]).0, 2);
}
