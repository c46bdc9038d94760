//! `xxd -r`: turning a dump back into bytes.

use crate::frame::*;
use std::io::SeekFrom;
use tellin_kernel::STDOUT;

/// Moves the output from `from` to `to`, by seeking or else by writing zeros.
fn move_output(run: &mut Run, from: i64, to: i64) -> Result {
    let distance = to.saturating_sub(from);
    run.output.flush()?;
    if run.process.fstat(STDOUT)?.is_file() && run.process.seek(STDOUT, SeekFrom::Current(distance)).is_ok() {
        return Ok(());
    }
    let Ok(distance) = usize::try_from(distance) else {
        return Err(run.give_up(5, "Sorry, cannot seek backwards."));
    };
    Ok(run.output.repeat(0, distance)?)
}

/// Two bytes in a row that are no digits end the data of a line, and so does its last column.
pub fn revert(run: &mut Run, input: &mut Input, columns: usize, is_plain: bool, base: i64) -> Result {
    let (mut written_to, mut offset, mut column, mut in_address) = (0i64, 0i64, 0, !is_plain);
    let (mut recent, mut at_start, mut skips_line) = ([Some(0), Some(0), None], true, false);
    while let Some(chunk) = input.chunk()? {
        for &byte in chunk {
            if !skips_line && byte != b'\r' && !(is_plain && matches!(byte, b' ' | b'\t' | b'\n')) {
                let digit = char::from(byte).to_digit(16).map(|digit| digit as u8);
                recent = [recent[1], recent[2], digit];
                if digit.is_none() && at_start {
                    continue;
                }
                at_start = false;
                if in_address {
                    offset = digit.map_or(offset, |digit| offset << 4 | i64::from(digit));
                    (in_address, column) = (digit.is_some(), 0);
                    continue;
                }
                if written_to != base.saturating_add(offset) {
                    move_output(run, written_to, base.saturating_add(offset))?;
                    written_to = base.saturating_add(offset);
                }
                if let [_, Some(high), Some(low)] = recent {
                    run.output.push(high << 4 | low)?;
                    (written_to, offset, column) = (written_to.saturating_add(1), offset.saturating_add(1), column + 1);
                    (recent[2], skips_line) = (None, !is_plain && column >= columns);
                } else {
                    skips_line = recent == [None; 3];
                }
            }
            if byte == b'\n' && (skips_line || !is_plain) {
                (offset, in_address, at_start, skips_line) =
                    (if is_plain { offset } else { 0 }, !is_plain, true, false);
            }
        }
    }
    Ok(())
}
