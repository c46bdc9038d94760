//! The real shells and their tools, as the reference.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

const ENVIRONMENT: [(&str, &str); 5] = [
    ("USER", "user"),
    ("SHELL", "/bin/bash"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("TZ", "UTC"),
    ("LC_ALL", "C.UTF-8"),
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub status: u8,
}

impl From<tellin::Outcome> for Printed {
    fn from(outcome: tellin::Outcome) -> Printed {
        Printed { stdout: outcome.stdout, stderr: outcome.stderr, status: outcome.exit_code }
    }
}

/// A program with an empty environment, and with no signal ignored, as one is where the tests run in the background.
fn pristine(program: &str) -> Command {
    let mut command = Command::new("/usr/bin/env");
    command.env_clear().args(["--default-signal", program]);
    command
}

fn finish(command: &mut Command) -> Printed {
    let output = command.envs(ENVIRONMENT).stdin(Stdio::null()).output().expect("the reference must be installed");
    let status = output.status.code().or(output.status.signal().map(|signal| 128 + signal)).unwrap() as u8;
    Printed { stdout: output.stdout, stderr: output.stderr, status }
}

/// Runs a script of any length in a temporary directory. It is not confined, so it must keep to that directory.
pub fn in_temporary_directory(script: &[u8]) -> Printed {
    let (directory, mut file) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    file.write_all(script).unwrap();
    let mut command = pristine("/bin/bash");
    finish(command.env("HOME", directory.path()).current_dir(&directory).arg(file.path()))
}

/// Runs a script in the real zsh, in a temporary directory that it must keep to. Messages are given tellin's prefix.
pub fn zsh(script: &str) -> Printed {
    let directory = tempfile::tempdir().unwrap();
    let mut command = pristine("zsh");
    let printed = finish(command.env("HOME", directory.path()).current_dir(&directory).args(["-fc", script]));
    let rewrite = |line: &str| {
        let (place, message) = line.strip_prefix("zsh:")?.split_once(": ")?;
        let (builtin, number) =
            place.split_once(':').map_or((String::new(), place), |(name, number)| (format!("{name}: "), number));
        number.parse::<u32>().is_ok().then(|| format!("tellin: {builtin}{message}"))
    };
    let stderr = String::from_utf8_lossy(&printed.stderr);
    let stderr: String = stderr.split_inclusive('\n').map(|line| rewrite(line).unwrap_or(line.to_owned())).collect();
    Printed { stderr: stderr.into_bytes(), ..printed }
}

/// Runs a script under bubblewrap, in a likeness of a new sandbox. Bash's messages are given tellin's prefix.
pub fn confined(script: &str) -> Printed {
    under_bubblewrap(&["bash", "-c", script, "tellin"].map(OsStr::new))
}

/// The same for a script of any length, with limits on its memory and its files too.
pub fn confined_with_limits(script: &[u8]) -> Printed {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(script).unwrap();
    let command = "/mnt/script prlimit --as=1000000000 --fsize=100000000 --core=0 bash /mnt/script";
    let words = [OsStr::new("--ro-bind"), file.path().as_os_str()].into_iter();
    under_bubblewrap(&Vec::from_iter(words.chain(command.split(' ').map(OsStr::new))))
}

fn under_bubblewrap(arguments: &[&OsStr]) -> Printed {
    let mut accounts = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    accounts[0].write_all(b"root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/home/user:/bin/bash\n").unwrap();
    accounts[1].write_all(b"root:x:0:\nuser:x:1000:\n").unwrap();
    let layout = "30 bwrap --unshare-all --die-with-parent --uid 1000 --gid 1000 --hostname tellin --ro-bind /usr /usr \
        --tmpfs /usr/local --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
        --ro-bind /etc/alternatives /etc/alternatives --dev /dev --proc /proc --perms 1777 --dir /tmp --dir /app \
        --dir /mnt --dir /home/user --chdir /home/user";
    let mut command = pristine("timeout");
    command.env("HOME", "/home/user").args(layout.split_whitespace());
    command.arg("--ro-bind").arg(accounts[0].path()).arg("/etc/passwd");
    command.arg("--ro-bind").arg(accounts[1].path()).arg("/etc/group");
    let printed = finish(command.args(arguments));
    Printed { stdout: with_plain_prefix(&printed.stdout), stderr: with_plain_prefix(&printed.stderr), ..printed }
}

/// Turns `tellin: line 3: ` into `tellin: `, also where bash blames `environment` for a function of the script.
fn with_plain_prefix(text: &[u8]) -> Vec<u8> {
    let rewrite = |line: &[u8]| {
        let rest = line.strip_prefix(b"tellin: line ").or_else(|| line.strip_prefix(b"environment: line "))?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some([b"tellin", &rest[digits..]].concat())
    };
    text.split_inclusive(|&byte| byte == b'\n').flat_map(|line| rewrite(line).unwrap_or(line.to_vec())).collect()
}
