use super::names;
use crate::frame::*;

pub const DIRNAME: Command = Command {
    declaration: Declaration::new("dirname", "Print each path without its last component.")
        .usage(&["[OPTION] NAME..."])
        .options(&[option("-z, --zero", "end each line with NUL")])
        .examples(&[example("dirname src/main.rs main.rs", "src\n.\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut terminator = b'\n';
    let operands = run.options(|_, option| {
        match option.key {
            "--zero" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    operands.iter().try_for_each(|path| Ok(run.output.line(names::directory(path), terminator)?))
}
