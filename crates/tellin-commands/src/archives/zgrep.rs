use super::child;
use crate::frame::*;
use crate::search::grep::GREP;
use tellin_kernel::memory::Buffer;
use tellin_kernel::{ExitStatus, STDIN};

pub const ZGREP: Command = Command {
    declaration: Declaration::new("zgrep", "Run grep on each FILE, decompressing those that gzip made.")
        .usage(&["[OPTION]... [-e] PATTERNS [FILE]..."])
        .options(GREP.declaration.options)
        .notes("As in the real zgrep, the options about directories, the choice of files and NUL bytes are refused.")
        .statuses(2, 2)
        .examples(&[example("seq 20 | gzip > n.gz; zgrep -c 1 n.gz", "11\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut options, mut has_pattern, mut names_files) = (Vec::new(), false, None);
    let mut reads_patterns = false;
    let mut operands = run.options(|_, option| {
        match option.key {
            "--file" if option.value == b"-" => {
                (has_pattern, reads_patterns) = (true, true);
                return Ok(());
            }
            "--regexp" | "--file" => has_pattern = true,
            "--with-filename" => names_files = Some(true),
            "--no-filename" => names_files = Some(false),
            "--directories"
            | "--recursive"
            | "--dereference-recursive"
            | "--include"
            | "--exclude"
            | "--exclude-from"
            | "--exclude-dir"
            | "--null"
            | "--null-data" => {
                let name = option.letter.map_or(option.key.to_owned(), |letter| format!("-{}", char::from(letter)));
                return Err(Error::message(format!("{name}: option not supported")));
            }
            _ => {}
        }
        let joint: &[u8] = if option.has_value && option.key.starts_with("--") { b"=" } else { b"" };
        options.push([option.key.trim_end_matches("NUM").as_bytes(), joint, option.value].concat());
        Ok(())
    })?;
    if reads_patterns {
        // Each grep has a file's content as its input, so it cannot read them itself.
        let mut patterns = Buffer::new();
        run.open(b"-")?.read_rest(&mut patterns)?;
        options.push(if patterns.is_empty() {
            b"--file=/dev/null".to_vec()
        } else {
            [b"--regexp=", chomp(&patterns, b'\n')].concat()
        });
    }
    if !has_pattern {
        if operands.is_empty() {
            run.warn("missing pattern; try `zgrep --help' for help");
            return Err(Error::Exit(1));
        }
        options.push([b"--regexp=", operands.remove(0)].concat());
    }
    if names_files.is_none() && operands.len() > 1 {
        options.push(b"-H".to_vec());
    }
    if operands.is_empty() {
        operands.push(b"-");
    }
    let process = run.process;
    run.status = 1;
    for name in operands {
        let (reading, writing) = process.pipe_handles();
        let gzip = child::start(process, &[b"gzip", b"-cdfq", b"--", name], process.handle(STDIN), Some(writing))?;
        let label = [&b"--label="[..], if name == b"-" { b"(standard input)" } else { name }].concat();
        let argv: Vec<&[u8]> = [&b"grep"[..], &label].into_iter().chain(options.iter().map(Vec::as_slice)).collect();
        let status = process.wait(child::start(process, &argv, Some(reading), None)?)?.code();
        let status = if process.wait(gzip)? == ExitStatus::Exited(1) { 2 } else { status };
        if status > 1 || status == 0 && run.status == 1 {
            run.status = status;
        }
    }
    Ok(())
}
