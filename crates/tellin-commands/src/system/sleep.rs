use crate::frame::*;
use std::time::Duration;
use tellin_text::printf::{Float, Spec};

pub const SLEEP: Command = Command {
    declaration: Declaration::new("sleep", "Wait for the sum of the given times.")
        .usage(&["NUMBER[SUFFIX]..."])
        .notes("NUMBER may have a fraction. SUFFIX is s for seconds, which is the default, or m, h or d.")
        .examples(&[example("sleep 0.01 && echo awake", "awake\n")]),
    main,
};

/// Stands for any longer time, so that adding to a clock cannot overflow.
const FOREVER: Duration = Duration::from_secs(1 << 32);

/// Reads a time such as `1.5`, `2m` or `inf`.
pub fn duration(text: &[u8]) -> Option<Duration> {
    let (number, length, _) = Float::parse(text);
    let unit = match text[length..] {
        _ if length == 0 => return None,
        [] | [b's'] => 1.0,
        [b'm'] => 60.0,
        [b'h'] => 3600.0,
        [b'd'] => 86_400.0,
        _ => return None,
    };
    let mut decimal = Vec::new();
    Spec::parse(&mut &b".17"[..]).float(number, b'e', &mut decimal).ok()?;
    let seconds = str::from_utf8(&decimal).ok()?.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)? * unit;
    let least = Duration::from_nanos(u64::from(seconds > 0.0));
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(FOREVER).clamp(least, FOREVER))
}

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    run.expect_operands(&operands, 1, usize::MAX)?;
    let mut total = Duration::ZERO;
    for text in operands {
        match duration(text) {
            Some(time) => total = FOREVER.min(total + time),
            None => run.fail(format!("invalid time interval {}", run.quote(text))),
        }
    }
    if run.status != 0 { Err(Error::usage("")) } else { Ok(run.process.sleep(total)?) }
}
