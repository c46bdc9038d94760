use super::mounts::{self, Space};
use super::sizes::Unit;
use crate::frame::*;
use tellin_kernel::{MountMode, MountPoint};

pub const DF: Command = Command {
    declaration: Declaration::new("df", "Print the room in the filesystem of each FILE, or in all of them.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-a, --all", "list /dev, /proc and /usr/bin too"),
            option("-B, --block-size=SIZE", "count in units of SIZE"),
            option("-h, --human-readable", "print sizes like 1.5K, in powers of 1024"),
            option("-H, --si", "the same, in powers of 1000"),
            option("-i, --inodes", "count files, not space"),
            option("-k", "the same as -B 1K"),
            option("-m", "the same as -B 1M"),
            option("-l, --local", "list only local filesystems, which all are"),
            option(
                "--output[=FIELDS]",
                "print these, or all: source,fstype,itotal,iused,iavail,ipcent,size,used,avail,pcent,file,target",
            ),
            option("-P, --portability", "use POSIX's headings"),
            option("-t, --type=TYPE", "list only filesystems of this type"),
            option("-T, --print-type", "print the type"),
            option("-x, --exclude-type=TYPE", "leave out filesystems of this type"),
            missing("--total"),
            missing("--sync"),
            missing("--no-sync"),
        ])
        .notes("All mounts draw on the sandbox's disk and files limits, so all show the same figures.")
        .examples(&[example("df --output=size -h .", " Size\n 1.0G\n")]),
    main,
};

/// Each field's name, heading and least width.
#[rustfmt::skip]
const FIELDS: [(&str, &str, usize); 12] = [
    ("source", "Filesystem", 14), ("fstype", "Type", 4), ("itotal", "Inodes", 5), ("iused", "IUsed", 5),
    ("iavail", "IFree", 5), ("ipcent", "IUse%", 4), ("size", "Size", 5), ("used", "Used", 5), ("avail", "Avail", 5),
    ("pcent", "Use%", 4), ("file", "File", 0), ("target", "Mounted on", 0),
];

fn main(run: &mut Run) -> Result {
    let (mut unit, mut chosen) = (Unit::standard(run, "DF_BLOCK_SIZE"), None);
    let (mut all, mut inodes, mut portable, mut typed) = (false, false, false, false);
    let (mut is_included, mut is_excluded) = (None, false);
    let operands = run.options(|run, option| {
        let is_ours = option.value == mounts::TYPE.as_bytes();
        match option.key {
            "--all" => all = true,
            "--block-size" => unit = Unit::from_option(run, option)?,
            "--human-readable" => unit = Unit::Human(1024),
            "--si" => unit = Unit::Human(1000),
            "--inodes" => inodes = true,
            "-k" => unit = Unit::KIBIBYTE,
            "-m" => unit = Unit::Block(1 << 20, "", ""),
            "--local" => {}
            "--output" => chosen = Some(option),
            "--portability" => portable = true,
            "--type" => is_included = is_included.max(Some(is_ours)),
            "--print-type" => typed = true,
            "--exclude-type" => is_excluded |= is_ours,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let fields = match chosen {
        Some(option) if option.has_value => read_fields(run, option.value)?,
        Some(_) => FIELDS.to_vec(),
        None => {
            let figures = if inodes { &FIELDS[2..6] } else { &FIELDS[6..10] };
            [&FIELDS[..1 + usize::from(typed)], figures, &FIELDS[11..]].concat()
        }
    };
    let mut rows: Vec<(MountPoint, &[u8])> = Vec::new();
    for &path in &operands {
        let mount = run.process.stat(path).and_then(|_| mounts::containing(run.process, path));
        rows.extend(run.attempt(mount.context(|| run.quote_before_colon(path)))?.map(|mount| (mount, path)));
    }
    let listed =
        run.process.mount_points().into_iter().filter(|mount| all || mount.mode.is_some() || mount.path == b"/");
    rows.extend(listed.filter(|_| operands.is_empty()).map(|mount| (mount, &b"-"[..])));
    if rows.is_empty() {
        return Ok(());
    } else if is_excluded || is_included == Some(false) {
        return Err(Error::message("no file systems processed"));
    }
    let heading = |(name, heading, _): (&str, &str, usize)| match (name, unit) {
        ("size", Unit::Block(size, ..)) if portable => format!("{size}-blocks"),
        ("size", Unit::Block(size, ..)) if size % 1000 == 0 && size % 1024 != 0 => {
            format!("{}B-blocks", Unit::Human(1000).show(size).replace(".0", ""))
        }
        ("size", Unit::Block(size @ ..1024, ..)) => format!("{size}B-blocks"),
        ("size", Unit::Block(size, ..)) => format!("{}-blocks", Unit::Human(1024).show(size).replace(".0", "")),
        ("avail", Unit::Block(..)) if chosen.is_none() => "Available".to_owned(),
        ("pcent", Unit::Block(..)) if portable => "Capacity".to_owned(),
        _ => heading.to_owned(),
    };
    let mut table = vec![fields.iter().map(|field| heading(*field).into_bytes()).collect::<Vec<_>>()];
    table.extend(rows.iter().map(|row| fields.iter().map(|field| cell(run, field.0, row, unit)).collect()));
    let widest = |column: usize| table.iter().map(|row| row[column].len()).fold(fields[column].2, usize::max);
    let widths: Vec<usize> = (0..fields.len()).map(widest).collect();
    for row in &table {
        for (column, text) in row.iter().enumerate() {
            let (padding, is_last) = (vec![b' '; widths[column] - text.len()], column + 1 == row.len());
            let cell = match fields[column].0 {
                "source" | "fstype" | "file" | "target" => {
                    [&text[..], if is_last { &[][..] } else { &padding }].concat()
                }
                _ => [&padding[..], text].concat(),
            };
            run.output.line(&cell, if is_last { b'\n' } else { b' ' })?;
        }
    }
    Ok(())
}

fn read_fields(run: &Run, list: &[u8]) -> Result<Vec<(&'static str, &'static str, usize)>> {
    let mut fields = Vec::new();
    for name in list.split(|&byte| byte == b',') {
        let problem = |problem| Error::usage(format!("option --output: field {} {problem}", run.quote(name)));
        match FIELDS.into_iter().find(|field| field.0.as_bytes() == name) {
            None => return Err(problem("unknown")),
            Some(field) if fields.contains(&field) => return Err(problem("used more than once")),
            Some(field) => fields.push(field),
        }
    }
    Ok(fields)
}

fn cell(run: &Run, field: &str, (mount, file): &(MountPoint, &[u8]), unit: Unit) -> Vec<u8> {
    let (bytes, files) = Space::of(run.process);
    let (space, unit) = match (field.starts_with('i'), unit) {
        (true, Unit::Block(..)) => (files, Unit::BYTE),
        (true, _) => (files, unit),
        _ => (bytes, unit),
    };
    match field {
        "source" => match mount.mode {
            None => "tellin",
            Some(MountMode::Overlay) => "overlay",
            Some(MountMode::ReadOnly) => "ro",
            Some(MountMode::ReadWrite) => "rw",
        }
        .into(),
        "fstype" => mounts::TYPE.into(),
        "itotal" | "size" => unit.show(space.total).into(),
        "iused" | "used" => unit.show(space.used).into(),
        "iavail" | "avail" => unit.show(space.free()).into(),
        "file" => file.to_vec(),
        "target" => mount.path.clone(),
        _ => format!("{}%", (u128::from(space.used) * 100).div_ceil(space.total.max(1).into())).into(),
    }
}
