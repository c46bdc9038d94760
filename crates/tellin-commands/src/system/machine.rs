//! What the machine is. The answers are the same on every host.

use crate::frame::*;
use tellin_kernel::{DESCRIPTOR_LIMIT, STDIN};

const ARCHITECTURE: &str = "x86_64";

pub const HOSTNAME: Command = Command {
    declaration: Declaration::new("hostname", "Print the name of the machine.")
        .usage(&["[OPTION]"])
        .options(&[
            option("-s, --short", "without its domain, of which it has none"),
            option("-f, --fqdn, --long", "with its domain"),
            missing("-a, --alias"),
            missing("-A, --all-fqdns"),
            missing("-b, --boot"),
            missing("-d, --domain"),
            missing("-F, --file=FILE"),
            missing("-i, --ip-address"),
            missing("-I, --all-ip-addresses"),
            missing("-y, --yp, --nis"),
        ])
        .statuses(255, 1)
        .examples(&[example("hostname", "tellin\n")]),
    main: |run| {
        if !run.options(|_, _| Ok(()))?.is_empty() {
            return Err(Error::message("you must be root to change the host name"));
        }
        Ok(run.output.line(run.process.host_name().as_bytes(), b'\n')?)
    },
};

pub const UNAME: Command = Command {
    declaration: Declaration::new("uname", "Print facts about the system, or only the kernel's name.")
        .usage(&["[OPTION]..."])
        .options(&[
            option("-s, --kernel-name", "the kernel that tellin behaves as"),
            option("-n, --nodename", "the machine's name"),
            option("-r, --kernel-release", "the kernel's release"),
            option("-v, --kernel-version", "the kernel's version"),
            option("-m, --machine", "the architecture that tellin behaves as"),
            option("-p, --processor", "the processor, which is unknown"),
            option("-i, --hardware-platform", "the platform, which is unknown"),
            option("-o, --operating-system", "the operating system"),
            option("-a, --all", "all that is known"),
        ])
        .examples(&[example("uname -sn", "Linux tellin\n")]),
    main: uname,
};

fn uname(run: &mut Run) -> Result {
    let version = concat!("#1 tellin ", env!("CARGO_PKG_VERSION"));
    let facts =
        ["Linux", run.process.host_name(), "6.1.0-tellin", version, ARCHITECTURE, "unknown", "unknown", "GNU/Linux"];
    let mut chosen = [false; 9];
    let operands = run.options(|run, option| {
        chosen[run.declaration.options.iter().position(|entry| entry.key() == option.key).ok_or(option)?] = true;
        Ok(())
    })?;
    run.expect_operands(&operands, 0, 0)?;
    chosen[0] |= !chosen.contains(&true);
    let shown =
        facts.into_iter().zip(chosen).filter(|&(fact, wanted)| if chosen[8] { fact != "unknown" } else { wanted });
    Ok(run.output.line(shown.map(|(fact, _)| fact).collect::<Vec<_>>().join(" ").as_bytes(), b'\n')?)
}

pub const NPROC: Command = Command {
    declaration: Declaration::new("nproc", "Print the number of processors, which is 1, or what OMP_NUM_THREADS says.")
        .usage(&["[OPTION]..."])
        .options(&[option("--all", "pay no heed to the environment"), option("--ignore=COUNT", "leave out so many")])
        .examples(&[example("nproc", "1\n")]),
    main: nproc,
};

fn nproc(run: &mut Run) -> Result {
    let (mut all, mut ignored) = (false, 0);
    let operands = run.options(|run, option| {
        match option.key {
            "--all" => all = true,
            "--ignore" => ignored = run.size(option.value, "", "invalid number")?,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 0, 0)?;
    let environment = run.process.env();
    let variable = |name: &[u8]| {
        let first = str::from_utf8(environment.get(name)?).ok()?.split(',').next()?;
        first.trim().parse::<u64>().ok().filter(|count| *count > 0 && !all)
    };
    let count = variable(b"OMP_NUM_THREADS").unwrap_or(1).min(variable(b"OMP_THREAD_LIMIT").unwrap_or(u64::MAX));
    Ok(writeln!(run.output, "{}", count.saturating_sub(ignored).max(1))?)
}

pub const TTY: Command = Command {
    declaration: Declaration::new("tty", "Name the terminal on standard input.")
        .usage(&["[OPTION]"])
        .options(&[option("-s, --silent, --quiet", "print nothing, and only set the status")])
        .statuses(2, 3)
        .examples(&[example("tty < /dev/null || true", "not a tty\n")]),
    main: |run| {
        let mut silent = false;
        let operands = run.options(|_, _| {
            silent = true;
            Ok(())
        })?;
        run.expect_operands(&operands, 0, 0)?;
        run.status = u8::from(!run.process.is_terminal(STDIN));
        let answer = if run.status == 0 { "/dev/stdin\n" } else { "not a tty\n" };
        Ok(run.output.write(if silent { "" } else { answer }.as_bytes())?)
    },
};

pub const GETCONF: Command = Command {
    declaration: Declaration::new("getconf", "Print a limit or a setting of the system.")
        .usage(&["VARIABLE [PATH]", "-a"])
        .options(&[option("-a", "print all that are known"), missing("-v SPECIFICATION")])
        .statuses(2, 2)
        .examples(&[example("getconf PATH_MAX /", "4096\n")]),
    main: getconf,
};

fn getconf(run: &mut Run) -> Result {
    let descriptors = DESCRIPTOR_LIMIT.to_string();
    #[rustfmt::skip]
    let variables = [
        ("ARG_MAX", "2097152"), ("CHAR_BIT", "8"), ("CLK_TCK", "100"), ("CS_PATH", "/bin:/usr/bin"),
        ("HOST_NAME_MAX", "64"), ("INT_MAX", "2147483647"), ("INT_MIN", "-2147483648"), ("LINE_MAX", "2048"),
        ("LONG_BIT", "64"), ("NAME_MAX", "255"), ("NPROCESSORS_CONF", "1"), ("NPROCESSORS_ONLN", "1"),
        ("OPEN_MAX", &descriptors), ("PAGESIZE", "4096"), ("PAGE_SIZE", "4096"), ("PATH", "/bin:/usr/bin"),
        ("PATH_MAX", "4096"), ("PIPE_BUF", "4096"), ("UINT_MAX", "4294967295"), ("ULONG_MAX", "18446744073709551615"),
        ("WORD_BIT", "32"), ("_NPROCESSORS_CONF", "1"), ("_NPROCESSORS_ONLN", "1"), ("_POSIX_VERSION", "200809"),
    ];
    let mut all = false;
    let operands = run.options(|_, _| {
        all = true;
        Ok(())
    })?;
    if all {
        return variables.iter().try_for_each(|(name, value)| Ok(writeln!(run.output, "{name:<35}{value}")?));
    }
    run.expect_operands(&operands, 1, 2)?;
    let unknown = || Error::unsupported([b"the variable ", operands[0]].concat());
    let (_, value) = variables.iter().find(|variable| variable.0.as_bytes() == operands[0]).ok_or_else(unknown)?;
    Ok(run.output.line(value.as_bytes(), b'\n')?)
}
