//! The machines that host programs meet: as this one is, and with less, for this user and for an ordinary one.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    AsItIs,
    WithoutNamespaces,
    /// Without Landlock too.
    Bare,
}

/// A directory with `project` to mount, `tmp` for the stages and a copy of tellin that any user can run.
pub struct Machine {
    pub kernel: Kernel,
    user: Option<u32>,
    directory: TempDir,
}

/// Makes a system call fail on this thread and in what it starts, as a container's filter does.
fn forbid(call: i64, rules: Vec<SeccompRule>, errno: i32) {
    let (action, machine) = (SeccompAction::Errno(errno as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new([(call, rules)].into(), SeccompAction::Allow, action, machine).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

pub fn on(kernel: Kernel, user: Option<u32>, test: &(impl Fn(&Machine) + Sync)) {
    let body = || {
        if kernel != Kernel::AsItIs {
            let flag = libc::CLONE_NEWUSER as u64;
            let has_flag =
                SeccompCondition::new(0, SeccompCmpArgLen::Qword, SeccompCmpOp::MaskedEq(flag), flag).unwrap();
            forbid(libc::SYS_clone, vec![SeccompRule::new(vec![has_flag]).unwrap()], libc::EPERM);
        }
        if kernel == Kernel::Bare {
            forbid(libc::SYS_landlock_create_ruleset, Vec::new(), libc::ENOSYS);
        }
        let machine = Machine { kernel, user, directory: tempfile::tempdir().unwrap() };
        fs::set_permissions(machine.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        ["project", "tmp"].iter().for_each(|name| machine.make_directory(&machine.path(name)));
        if user.is_some() && fs::hard_link(env!("CARGO_BIN_EXE_tellin"), machine.path("tellin")).is_err() {
            // Copied by another process, so that no child of ours holds the copy open for writing.
            Command::new("cp").arg(env!("CARGO_BIN_EXE_tellin")).arg(machine.path("tellin")).status().unwrap();
        }
        test(&machine);
        assert_eq!(fs::read_dir(machine.path("tmp")).unwrap().count(), 0, "a stage was left behind");
    };
    let thread = std::thread::Builder::new().name(format!("{kernel:?} as {user:?}"));
    std::thread::scope(|scope| thread.spawn_scoped(scope, body).unwrap().join().unwrap());
}

pub fn everywhere(test: impl Fn(&Machine) + Sync) {
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    for kernel in [Kernel::AsItIs, Kernel::WithoutNamespaces, Kernel::Bare] {
        on(kernel, None, &test);
        if is_root {
            on(kernel, Some(NOBODY), &test);
        }
    }
}

impl Machine {
    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    fn make_directory(&self, path: &Path) {
        if !path.exists() {
            self.make_directory(path.parent().unwrap());
            fs::create_dir(path).and_then(|()| lchown(path, self.user, self.user)).unwrap();
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        self.make_directory(path.parent().unwrap());
        fs::write(&path, content).and_then(|()| lchown(path, self.user, self.user)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every path in the project, with its mode, size and time of last change.
    pub fn project(&self) -> String {
        let listing = Command::new("find").arg(self.path("project")).args(["-printf", "%P %m %s %C@\n"]).output();
        String::from_utf8(listing.unwrap().stdout).unwrap()
    }

    fn as_user(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        if let Some(user) = self.user {
            command.uid(user).gid(user).env("PATH", "/usr/bin:/bin").env("HOME", self.path("home"));
        }
        command.current_dir(self.path("")).env("TMPDIR", self.path("tmp")).stdin(Stdio::null());
        command
    }

    /// By the system's own word for it, not tellin's.
    pub fn has_namespaces(&self) -> bool {
        let probe = || self.as_user("unshare").args(["-Urmpnf", "--mount-proc", "true"]).output();
        self.kernel == Kernel::AsItIs && probe().is_ok_and(|probe| probe.status.success())
    }

    pub fn landlock_version(&self) -> i32 {
        let probe = format!("print syscall({}, 0, 0, 1)", libc::SYS_landlock_create_ruleset);
        String::from_utf8(self.as_user("perl").args(["-e", &probe]).output().unwrap().stdout).unwrap().parse().unwrap()
    }

    pub fn has_landlock(&self) -> bool {
        self.landlock_version() > 0
    }

    /// tellin with `project` at `/repo`, and the host's `dash`, which the sandbox has nothing like.
    pub fn tellin(&self, flags: &[&str], script: &str) -> Command {
        let program = if self.user.is_some() { self.path("tellin") } else { env!("CARGO_BIN_EXE_tellin").into() };
        let mut command = self.as_user(program);
        command.env("HOST_SECRET", "leaked").args(["--timeout", "120", "--allow-run", "dash", "--cwd", "/repo"]);
        command.arg("--mount").arg(self.text("project:/repo")).args(flags).args(["-c", script]);
        command
    }

    /// The status, and both streams less the word about Landlock.
    pub fn run(&self, flags: &[&str], script: &str) -> (i32, String, String) {
        let output = self.tellin(flags, script).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let stderr = stderr.split_inclusive('\n').filter(|line| !line.contains("not confined")).collect();
        (output.status.code().unwrap(), stdout, stderr)
    }

    #[track_caller]
    pub fn expect(&self, flags: &[&str], script: &str, stdout: &str) {
        assert_eq!(self.run(flags, script), (0, stdout.to_owned(), String::new()), "{script}");
    }

    pub fn outcome(&self, flags: &[&str], script: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&[&["--json"], flags].concat(), script).1).unwrap()
    }
}
