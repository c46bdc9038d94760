use super::selection::{has_the_user, numbers, program, words};
use crate::frame::*;
use crate::records::source::Cell;
use tellin_kernel::{ProcessInfo, USER_NAME};

pub const PS: Command = Command {
    declaration: Declaration::new("ps", "List the processes of the sandbox.")
        .usage(&["[OPTION]... [PID]...", "[auxw]"])
        .options(&[
            option("-e, -A", "list all, which is the default"),
            option("-a, -x", "the same"),
            option("-p, -q, --pid=PIDS", "list these"),
            option("--ppid=PIDS", "list the children of these"),
            option("-C NAMES", "list those with these names"),
            option("-u, -U, --user=USERS", "list those of these users"),
            option("-f", "print the owner, parent and command line"),
            option("-o, --format=FIELDS", "print these fields; FIELD=HEADING renames one"),
            option("--no-headers, --no-heading, --no-header", "print no headings"),
            option("-w", "cut no line short, as ps never does"),
            option("--json", "print records: pid, ppid, pgid, user, state, name and command"),
            missing("--sort=KEYS"),
            missing("-H, --forest"),
            missing("-l"),
            missing("-j"),
            missing("-F"),
            missing("-L, -T"),
            missing("-g, -G, --group=GROUPS"),
            missing("-t, --tty=TERMINALS"),
        ])
        .notes(
            "FIELDS are pid, ppid, pgid, user, uid, stat, state, tty, comm and args. Time and memory are not measured \
             for each process, so time, stime, c, %cpu, %mem, vsz and rss print a dash.",
        )
        .examples(&[example("sleep 5 & ps -o comm= -p $!; kill $!", "sleep\n")]),
    main,
};

/// Each field's names, heading and width. A negative width aligns it to the left.
#[rustfmt::skip]
const FIELDS: [(&str, &str, i8); 20] = [
    ("pid", "PID", 7), ("ppid", "PPID", 7), ("pgid pgrp", "PGID", 7), ("user ruser euser", "USER", -8),
    ("uid ruid euid", "UID", 5), ("stat", "STAT", -4), ("state s", "S", -1), ("tty tt", "TT", -8), ("tname", "TTY", -8),
    ("comm ucomm", "COMMAND", -15), ("args command", "COMMAND", -27), ("cmd", "CMD", -27), ("time cputime", "TIME", 8),
    ("bsdtime", "TIME", 6), ("stime", "STIME", -5), ("c", "C", 2), ("%cpu pcpu", "%CPU", 4), ("%mem pmem", "%MEM", 4),
    ("vsz", "VSZ", 6), ("rss", "RSS", 5),
];

struct Column<'a> {
    field: &'static str,
    heading: &'a [u8],
    width: i8,
}

fn read_columns<'a>(list: &'a [u8], columns: &mut Vec<Column<'a>>) -> Result {
    for word in words(list) {
        let mut parts = word.splitn(2, |&byte| byte == b'=');
        let name = parts.next().unwrap_or_default();
        let known = FIELDS.iter().find(|field| words(field.0.as_bytes()).any(|other| other == name));
        let &(field, heading, width) = known.ok_or_else(|| Error::unsupported([b"the field ", name].concat()))?;
        let field = field.split(' ').next().unwrap_or(field);
        columns.push(Column { field, heading: parts.next().unwrap_or(heading.as_bytes()), width });
    }
    Ok(())
}

fn main(run: &mut Run) -> Result {
    // Jobs that have just been started get to name themselves, as they would have on Linux.
    run.process.yield_now()?;
    let table = run.process.processes();
    let (mut columns, mut has_headings, mut standard) = (Vec::new(), true, "pid,tname,time,comm=CMD");
    let (with_owner, with_state) =
        ("user,pid,%cpu,%mem,vsz,rss,tname,stat,stime=START,bsdtime,args", "pid,tname,stat,bsdtime,args");
    let (mut chosen, mut all, mut as_json) = (None::<Vec<_>>, false, false);
    let mut add = |test: &dyn Fn(&ProcessInfo) -> bool| {
        chosen.get_or_insert_default().extend(table.iter().filter(|info| test(info)).map(|info| info.pid));
    };
    let ids = |list| numbers(list).ok_or_else(|| Error::usage("process ID list syntax error"));
    if let [letters, rest @ ..] = run.arguments
        && (*letters == b"-aux" || letters.iter().all(|letter| b"auxw".contains(letter)))
    {
        (standard, run.arguments) = (if letters.contains(&b'u') { with_owner } else { with_state }, rest);
    }
    let operands = run.options(|run, option| {
        match option.key {
            "-e" | "-a" => all = true,
            "--pid" => ids(option.value).map(|ids| add(&|info| ids.contains(&info.pid)))?,
            "--ppid" => ids(option.value).map(|ids| add(&|info| ids.contains(&info.parent_pid)))?,
            "-C" => add(&|info| words(option.value).any(|name| name == program(info))),
            "--user" => {
                let has = has_the_user(run, option.value).ok_or_else(|| Error::usage("user name does not exist"))?;
                add(&|_| has);
            }
            "-f" => standard = "user=UID,pid,ppid,c,stime,tname,time,cmd",
            "--format" => read_columns(option.value, &mut columns)?,
            "--no-headers" => has_headings = false,
            "--json" => as_json = true,
            "-w" => {}
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    for operand in operands {
        let ids = numbers(operand).ok_or_else(|| Error::unsupported([b"the BSD options ", operand].concat()))?;
        add(&|info| ids.contains(&info.pid));
        standard = with_state;
    }
    if columns.is_empty() {
        read_columns(standard.as_bytes(), &mut columns)?;
    }
    if as_json {
        run.refuse_with_json("--format --no-headers")?;
    } else if has_headings && columns.iter().any(|column| !column.heading.is_empty()) {
        print_row(run, &columns, |column| column.heading.to_vec())?;
    }
    run.status = 1;
    let own = run.process.pid();
    for info in table.iter().filter(|info| all || chosen.as_ref().is_none_or(|chosen| chosen.contains(&info.pid))) {
        run.status = 0;
        let state = if info.is_paused {
            "T"
        } else if info.pid == own {
            "R"
        } else {
            "S"
        };
        if as_json {
            print_record(run, info, state)?;
            continue;
        }
        print_row(run, &columns, |column| match column.field {
            "pid" => info.pid.to_string().into(),
            "ppid" => info.parent_pid.to_string().into(),
            "pgid" => info.group.to_string().into(),
            "user" => USER_NAME.into(),
            "uid" => tellin_kernel::USER_ID.to_string().into(),
            "stat" | "state" => state.into(),
            "tty" | "tname" => "?".into(),
            "comm" => program(info).to_vec(),
            "args" | "cmd" => info.command_line.iter().map(|&byte| byte.max(b' ')).collect(),
            _ => "-".into(),
        })?;
    }
    Ok(())
}

fn print_record(run: &mut Run, info: &ProcessInfo, state: &str) -> Result {
    let id = |pid: i32| Cell::Number(pid.unsigned_abs().into());
    // A long command line is cut short, perhaps within a character.
    let (name, command) = (String::from_utf8_lossy(program(info)), String::from_utf8_lossy(&info.command_line));
    run.print_record(&[
        ("pid", id(info.pid)),
        ("ppid", id(info.parent_pid)),
        ("pgid", id(info.group)),
        ("user", Cell::Text(USER_NAME.as_bytes())),
        ("state", Cell::Text(state.as_bytes())),
        ("name", Cell::Text(name.as_bytes())),
        ("command", Cell::Text(command.as_bytes())),
    ])
}

fn print_row(run: &mut Run, columns: &[Column], cell: impl Fn(&Column) -> Vec<u8>) -> Result {
    for (index, column) in columns.iter().enumerate() {
        let (text, is_last) = (cell(column), index + 1 == columns.len());
        let width = column.heading.len().max(column.width.unsigned_abs().into());
        let padding = vec![b' '; if is_last && column.width < 0 { 0 } else { width.saturating_sub(text.len()) }];
        let parts = if column.width < 0 { [text, padding] } else { [padding, text] };
        run.output.line(&parts.concat(), if is_last { b'\n' } else { b' ' })?;
    }
    Ok(())
}
