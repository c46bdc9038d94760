//! Times messages and attaching through the daemon, and weighs 100 idle shells.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::TELLIN;
use crate::prompt::screen::Screen;

const ROUNDS: usize = 1000;
const SHELLS: usize = 100;

/// A home with a daemon of its own.
struct Home(TempDir);

impl Home {
    fn tellin(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(TELLIN);
        command.args(arguments).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.0.path());
        command.env("XDG_RUNTIME_DIR", self.0.path().join("runtime_dir")).current_dir(&self.0);
        command
    }

    fn status(&self, field: &str) -> Option<u32> {
        let status = String::from_utf8(self.tellin(&["daemon", "status"]).output().unwrap().stdout).unwrap();
        status.lines().find_map(|line| line.strip_prefix(field)?.parse().ok())
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        _ = self.tellin(&["daemon", "stop"]).status();
    }
}

/// A shell that runs each line that it is given. Both of its streams come to one pipe.
struct Shell {
    child: Child,
    input: ChildStdin,
    output: BufReader<std::io::PipeReader>,
}

impl Shell {
    fn new(home: &Home) -> Shell {
        let ((output, end), script) = (std::io::pipe().unwrap(), "while read -r line; do eval \"$line\"; done");
        let mut command = home.tellin(&["--host", "-c", script]);
        let mut child = command.stdin(Stdio::piped()).stdout(end.try_clone().unwrap()).stderr(end).spawn().unwrap();
        Shell { input: child.stdin.take().unwrap(), child, output: BufReader::new(output) }
    }

    fn give(&mut self, line: &str) -> &mut Shell {
        self.input.write_all(format!("{line}\n").as_bytes()).unwrap();
        self
    }

    fn expect(&mut self, wanted: &str) {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), wanted);
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// In milliseconds.
fn median(mut round: impl FnMut() -> Duration) -> f64 {
    let mut times = Vec::from_iter((0..ROUNDS).map(|_| round()));
    times.sort();
    times[ROUNDS / 2].as_secs_f64() * 1000.0
}

/// Each time runs from giving a shell the line until the text has come out, so it holds that of an `echo`.
fn latency() {
    let home = Home(tempfile::tempdir().unwrap());
    let (mut sender, mut receiver) = (Shell::new(&home), Shell::new(&home));
    sender.give("zid").expect("1");
    receiver.give("zid").expect("2");
    let echo = median(|| timed(|| sender.give("echo hello").expect("hello")));
    let report = |name, time: f64| println!("{name:20} {time:.3} ms at the median; {:.1}x an echo", time / echo);
    let mut send = || {
        sender.give("zsend 2 hello");
        receiver.expect("[shell:1] hello");
    };
    report("daemon-zsend", median(|| timed(&mut send)));
    sender.give("zjob submit 'echo hello; sleep 600'").expect("1");
    let attach = || {
        let time = timed(|| sender.give("zjob attach 1 &").expect("hello"));
        sender.give("kill $!; wait $! 2> /dev/null; echo left").expect("left");
        time
    };
    report("daemon-attach", median(attach));
    sender.give("zjob kill 1; zjob attach 1").expect("hello");
    report("daemon-attach-ended", median(|| timed(|| sender.give("zjob attach 1").expect("hello"))));
    for Shell { mut child, input, .. } in [sender, receiver] {
        drop(input);
        child.wait().unwrap();
    }
}

/// In KiB.
fn private_memory(pid: u32) -> u64 {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let sizes = rollup.lines().filter(|line| line.starts_with("Private_")).map(|line| line.split_whitespace().nth(1));
    sizes.map(|size| size.unwrap().parse::<u64>().unwrap()).sum()
}

fn memory() {
    let home = Home(tempfile::tempdir().unwrap());
    let mut shells = Vec::from_iter((0..SHELLS).map(|_| Screen::start(TELLIN, &["--host"], home.0.path())));
    std::thread::scope(|scope| shells.iter_mut().for_each(|shell| _ = scope.spawn(|| shell.after(""))));
    let started = Instant::now();
    while home.status("shells: ") != Some(SHELLS as u32) {
        assert!(started.elapsed() < Duration::from_secs(60), "not all shells have joined one daemon");
    }
    let mut sizes = Vec::from_iter(shells.iter().map(|shell| private_memory(shell.child.id())));
    sizes.sort();
    let (median, most, daemon) = (sizes[SHELLS / 2], sizes[SHELLS - 1], private_memory(home.status("pid: ").unwrap()));
    println!(
        "{:20} {median} KiB private at the median, {most} at most; their one daemon {daemon}",
        "daemon-100-shells"
    );
}

pub fn run() {
    latency();
    memory();
}
