use super::names;
use crate::frame::*;

pub const BASENAME: Command = Command {
    declaration: Declaration::new("basename", "Print the last component of a path.")
        .usage(&["NAME [SUFFIX]", "OPTION... NAME..."])
        .options(&[
            option("-a, --multiple", "take every operand for a NAME"),
            option("-s, --suffix=SUFFIX", "take SUFFIX off each name; implies -a"),
            option("-z, --zero", "end each line with NUL"),
        ])
        .stop_at_operand()
        .examples(&[example("basename src/main.rs .rs", "main\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (mut multiple, mut suffix, mut terminator) = (false, &b""[..], b'\n');
    let mut operands = run.options(|_, option| {
        match option.key {
            "--multiple" => multiple = true,
            "--suffix" => (multiple, suffix) = (true, option.value),
            "--zero" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, if multiple { usize::MAX } else { 2 })?;
    if !multiple && operands.len() == 2 {
        suffix = operands.remove(1);
    }
    for name in operands.into_iter().map(names::base) {
        run.output.line(name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name), terminator)?;
    }
    Ok(())
}
