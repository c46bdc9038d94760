use crate::frame::*;

pub const FOLD: Command = Command {
    declaration: Declaration::new("fold", "Break the long lines of each FILE, or of standard input.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-b, --bytes", "count tabs, backspaces and returns as one column too"),
            option("-s, --spaces", "break after a blank where there is one"),
            option("-w, --width=WIDTH", "break at WIDTH columns instead of 80"),
            option("-NUM", "the same as -w NUM"),
        ])
        .examples(&[example("echo abcde | fold -w 3", "abc\nde\n")]),
    main,
};

/// How much of `line` fits in `width`, which is one byte at least.
fn fitting(line: &[u8], width: usize, bytes: bool) -> usize {
    let mut column = 0usize;
    let overflows = |&byte: &u8| {
        column = match byte {
            b'\x08' if !bytes => column.saturating_sub(1),
            b'\r' if !bytes => 0,
            b'\t' if !bytes => column / 8 * 8 + 8,
            _ => column + 1,
        };
        column > width
    };
    match line.iter().map(overflows).enumerate().find(|&(index, overflows)| overflows && index > 0) {
        Some((index, _)) => index,
        None => line.len(),
    }
}

fn main(run: &mut Run) -> Result {
    let (mut bytes, mut spaces, mut width) = (false, false, 80);
    let operands = run.options(|run, option| {
        match option.key {
            "--bytes" => bytes = true,
            "--spaces" => spaces = true,
            "--width" | "-NUM" => {
                width = run.count(option.value, 1..=u64::MAX - 9, "invalid number of columns")? as usize
            }
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.for_each_input(&operands, |run, input| {
        while let Some(whole) = input.line(b'\n')? {
            let mut line = chomp(whole, b'\n');
            let end = &whole[line.len()..];
            while let length = fitting(line, width, bytes)
                && length < line.len()
            {
                let blank = spaces.then(|| memchr::memrchr2(b' ', b'\t', &line[..length])).flatten();
                let (piece, rest) = line.split_at(blank.map_or(length, |blank| blank + 1));
                run.process.tick(length / 16)?;
                run.output.line(piece, b'\n')?;
                line = rest;
            }
            run.output.write(line)?;
            run.output.write(end)?;
        }
        Ok(())
    })
}
