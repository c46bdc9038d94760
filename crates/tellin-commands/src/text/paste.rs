use crate::frame::*;

pub const PASTE: Command = Command {
    declaration: Declaration::new("paste", "Print the lines of the FILEs side by side, with tabs between them.")
        .usage(&["[OPTION]... [FILE]..."])
        .options(&[
            option("-d, --delimiters=LIST", r"use the bytes of LIST in turn instead of tab; \0 is none"),
            option("-s, --serial", "join all the lines of one file, then those of the next"),
            option("-z, --zero-terminated", "lines end with NUL"),
        ])
        .examples(&[example("seq 3 | paste -sd,", "1,2,3\n"), example("seq 4 | paste - -", "1\t2\n3\t4\n")]),
    main,
};

fn parse_delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let (mut rest, mut delimiters) = (list, Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        delimiters.push(match (byte == b'\\').then(|| rest.split_off_first()) {
            None => Some(byte),
            Some(Some(b'0')) => None,
            Some(Some(&letter)) if b"bfnrtv".contains(&letter) => tellin_text::escape::control(letter),
            Some(Some(&other)) => Some(other),
            Some(None) => {
                return Err(Error::message([b"delimiter list ends with an unescaped backslash: ", list].concat()));
            }
        });
    }
    Ok(if delimiters.is_empty() { vec![None] } else { delimiters })
}

fn main(run: &mut Run) -> Result {
    let (mut list, mut serial, mut terminator) = (&b"\t"[..], false, b'\n');
    let mut operands = run.options(|_, option| {
        match option.key {
            "--delimiters" => list = option.value,
            "--serial" => serial = true,
            "--zero-terminated" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let delimiters = parse_delimiters(list)?;
    if serial {
        return run.for_each_input(&operands, |run, input| {
            let mut before = [None].iter().chain(delimiters.iter().cycle());
            let joined = input.for_each_line(terminator, &mut run.output, |line, output| {
                output.write(before.next().map_or(b"", Option::as_slice))?;
                Ok(output.write(line)?)
            });
            run.output.push(terminator)?;
            joined
        });
    } else if operands.is_empty() {
        operands.push(b"-");
    }
    // Each column names its input, because every `-` reads from the same one.
    let (mut inputs, mut columns) = (Vec::<Input>::new(), Vec::new());
    for name in operands {
        let shared = inputs.iter().position(|input| input.is_standard() && name == b"-");
        columns.push(Some(shared.unwrap_or(inputs.len())));
        if shared.is_none() {
            inputs.push(run.open(name).context(|| run.quote_before_colon(name))?);
        }
    }
    loop {
        run.process.tick(columns.len())?;
        let (mut gaps, mut written) = (delimiters.iter().cycle(), None);
        for (index, column) in columns.iter_mut().enumerate() {
            let Some(input) = column.map(|index| &mut inputs[index]) else { continue };
            let name = input.name;
            let read = input.line(terminator).context(|| run.quote_before_colon(name));
            let Some(line) = run.attempt(read)?.flatten() else {
                *column = None;
                continue;
            };
            let mut before = gaps.by_ref().take(index - written.replace(index).unwrap_or(0));
            before.try_for_each(|gap| run.output.write(gap.as_slice()))?;
            run.output.write(chomp(line, terminator))?;
        }
        let Some(written) = written else { return Ok(()) };
        gaps.take(columns.len() - 1 - written).try_for_each(|gap| run.output.write(gap.as_slice()))?;
        run.output.push(terminator)?;
    }
}
