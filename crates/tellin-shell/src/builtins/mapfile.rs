//! `mapfile` and `readarray`.

use tellin_kernel::Errno;
use tellin_kernel::memory::{Buffer, Counted};

use super::Outcome;
use crate::machine::Shell;
use crate::value::Value;
use crate::variables::Key;

pub fn mapfile(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "d:u:n:O:tC:c:s:")?;
    let fd = shell.input_descriptor(&flags)?;
    let most = shell.count(flags.value(b'n'), "invalid line count")?.filter(|&most| most > 0).unwrap_or(usize::MAX);
    let skipped = shell.count(flags.value(b's'), "invalid line count")?.unwrap_or(0);
    let origin = shell.count(flags.value(b'O'), "invalid array origin")?;
    let quantum = match shell.count(flags.value(b'c'), "invalid callback quantum")? {
        Some(0) => return Err(shell.failure("0: invalid callback quantum")),
        quantum => quantum.unwrap_or(5000),
    };
    let delimiter = flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0));
    let slot = shell.indexed_target(flags.operands.first().map_or(b"MAPFILE", |name| name))?;
    if origin.is_none() && !shell.assign_list(slot, Counted::new())? {
        return Ok(1);
    }
    let (mut line, mut index) = (Buffer::new(), origin.unwrap_or(0) as i64);
    for number in 0..skipped.saturating_add(most) {
        line.clear();
        match shell.process.read_until(fd, delimiter, usize::MAX, &mut line) {
            Err(Errno::Stopped) => return Err(Errno::Stopped.into()),
            // Bash takes a read error for the end.
            Ok(0) | Err(_) => break,
            Ok(_) if number < skipped => continue,
            Ok(_) => {}
        }
        let text = line.strip_suffix(&[delimiter]).filter(|_| flags.has(b't')).unwrap_or(&line);
        let value = Value::new(&text[..memchr::memchr(0, text).unwrap_or(text.len())]);
        if let Some(callback) = flags.value(b'C').filter(|_| (number - skipped + 1) % quantum == 0) {
            shell.call_by_name(callback, &[Value::number(index), value.clone()])?;
        }
        if !shell.assign_element(slot, Key::Index(index), value, false)? {
            return Ok(1);
        }
        index = index.wrapping_add(1);
    }
    Ok(0)
}
