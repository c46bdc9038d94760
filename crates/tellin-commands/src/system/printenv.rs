use super::env::print_environment;
use crate::frame::*;

pub const PRINTENV: Command = Command {
    declaration: Declaration::new("printenv", "Print the value of each VARIABLE, or the whole environment.")
        .usage(&["[OPTION]... [VARIABLE]..."])
        .options(&[option("-0, --null", "end each line with NUL")])
        .stop_at_operand()
        .statuses(2, 2)
        .examples(&[example("printenv HOME", "/home/user\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let mut terminator = b'\n';
    let operands = run.options(|_, option| {
        match option.key {
            "--null" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if operands.is_empty() {
        return print_environment(run, terminator);
    }
    let environment = run.process.env();
    for name in operands {
        run.process.tick(environment.iter().len())?;
        match environment.get(name) {
            Some(value) => run.output.line(value, terminator)?,
            None => run.status = 1,
        }
    }
    Ok(())
}
