//! `umask`, `ulimit` and `times`.

use tellin_kernel::DESCRIPTOR_LIMIT;
use tellin_text::mode;

use super::Outcome;
use crate::machine::{Shell, minutes_and_seconds};
use crate::options::Flag;
use crate::value::{Value, decimal};

pub fn umask(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(words, "Sp")?;
    if let Some(word) = flags.operands.first() {
        let mask = if word.first().is_some_and(u8::is_ascii_digit) {
            mode::octal(word).ok_or_else(|| shell.failure(text!(word, ": octal number out of range")))?
        } else {
            !symbolic(word, !shell.process.umask()).map_err(|message| shell.failure(message))?
        };
        shell.process.set_umask(mask & 0o777);
        if !flags.has(b'S') {
            return Ok(0);
        }
    }
    let (mask, reusable) = (shell.process.umask(), flags.has(b'p') && flags.operands.is_empty());
    let mut line = text!(if reusable { "umask " } else { "" }, if reusable && flags.has(b'S') { "-S " } else { "" });
    if flags.has(b'S') {
        for (who, allowed) in ["u=", ",g=", ",o="].into_iter().zip(mode::render(!mask & 0o777).chunks(3)) {
            line.extend(who.bytes().chain(allowed.iter().copied().filter(|&letter| letter != b'-')));
        }
    } else {
        let width = if shell.is_zsh() && mask < 0o100 { 3 } else { 4 };
        line.extend(format!("{mask:0width$o}").bytes());
    }
    shell.print(&text!(line, "\n")).map(|()| 0)
}

/// Bash takes less than chmod does: one operator a clause, and only `r`, `w` and `x`.
fn symbolic(text: &[u8], mut allowed: u32) -> Result<u32, Vec<u8>> {
    for clause in text.split(|&byte| byte == b',') {
        let bits = |letters: &[u8], bits: &[u32], letter: &u8| {
            letters.iter().position(|known| known == letter).map(|at| bits[at])
        };
        let who: Vec<u32> =
            clause.iter().map_while(|letter| bits(b"ugoa", &[0o700, 0o070, 0o007, 0o777], letter)).collect();
        let (operator, letters) =
            clause[who.len()..].split_first().map_or((0, &[][..]), |(first, rest)| (*first, rest));
        if !b"+-=".contains(&operator) {
            return Err(text!("`", [operator], "': invalid symbolic mode operator"));
        }
        let who = who.into_iter().reduce(|left, right| left | right).unwrap_or(0o777);
        let mut named = 0;
        for letter in letters {
            named |= who
                & bits(b"rwx", &[0o444, 0o222, 0o111], letter)
                    .ok_or_else(|| text!("`", [*letter], "': invalid symbolic mode character"))?;
        }
        allowed = match operator {
            b'+' => allowed | named,
            b'-' => allowed & !named,
            _ => allowed & !who | named,
        };
    }
    Ok(allowed)
}

const RESOURCES: [(u8, &str, &str); 17] = [
    (b'R', "real-time non-blocking time", "microseconds, "),
    (b'c', "core file size", "blocks, "),
    (b'd', "data seg size", "kbytes, "),
    (b'e', "scheduling priority", ""),
    (b'f', "file size", "blocks, "),
    (b'i', "pending signals", ""),
    (b'l', "max locked memory", "kbytes, "),
    (b'm', "max memory size", "kbytes, "),
    (b'n', "open files", ""),
    (b'p', "pipe size", "512 bytes, "),
    (b'q', "POSIX message queues", "bytes, "),
    (b'r', "real-time priority", ""),
    (b's', "stack size", "kbytes, "),
    (b't', "cpu time", "seconds, "),
    (b'u', "max user processes", ""),
    (b'v', "virtual memory", "kbytes, "),
    (b'x', "file locks", ""),
];

/// What holds for a process of the sandbox. The call's budget is shared by all of them, and is not shown here.
fn limit(shell: &Shell<'_>, letter: u8) -> Option<i64> {
    match letter {
        b'c' | b'e' | b'r' => Some(0),
        b'n' => Some(DESCRIPTOR_LIMIT.into()),
        b'p' => Some(8),
        b'u' => shell.process.limits().tasks.map(|tasks| tasks as i64),
        _ => None,
    }
}

/// A sandbox's limits are fixed: raising one fails as it does for any user, and lowering one is refused.
pub fn ulimit(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    let flags = shell.flags(
        words,
        if shell.is_zsh() { "SHac%d%e%f%i%l%m%n%q%r%s%t%u%v%x%" } else { "SHaR;c;d;e;f;i;l;m;n;p;q;r;s;t;u;v;x;" },
    )?;
    let resource = |letter: u8| RESOURCES.iter().find(|resource| resource.0 == letter);
    let mut chosen = Vec::from_iter(flags.iter().filter_map(|(letter, word)| Some((resource(letter)?, word))));
    if chosen.is_empty() {
        chosen.extend(resource(b'f').map(|size| (size, &b""[..])));
    }
    if let (Some((_, word @ [])), Some(operand)) = (chosen.last_mut(), flags.operands.first()) {
        *word = operand;
    }
    if flags.has(b'a') {
        chosen = RESOURCES.iter().map(|resource| (resource, &b""[..])).collect();
    }
    for &(&(letter, description, unit), word) in &chosen {
        let real = shell.process.resource_limit(letter).ok();
        let scale = if unit.starts_with("kbytes") || (unit.starts_with("blocks") && !shell.options.has(Flag::Posix)) {
            1024
        } else if unit.starts_with("blocks") {
            512
        } else {
            1
        };
        let shown =
            real.map(|both| both[usize::from(flags.has(b'H') && !flags.has(b'S'))].map(|value| (value / scale) as i64));
        let current = shown.unwrap_or_else(|| limit(shell, letter));
        if word.is_empty() {
            let unit = format!("({unit}-{}) ", letter as char);
            let label = if chosen.len() > 1 { format!("{description:20} {unit:>20}") } else { String::new() };
            shell.print(&text!(label, current.map_or("unlimited".into(), Value::number), "\n"))?;
            continue;
        }
        let wanted = match word {
            b"hard" | b"soft" => current,
            b"unlimited" => None,
            _ => Some(
                decimal(word)
                    .filter(|&wanted| wanted >= 0)
                    .ok_or_else(|| shell.failure(text!(word, ": invalid number")))?,
            ),
        };
        if let Some([soft, hard]) = real {
            let wanted = match word {
                b"soft" => soft,
                b"hard" => hard,
                _ => wanted.map(|wanted| (wanted as u64).saturating_mul(scale)),
            };
            let pick = |own, other, kept| if flags.has(other) && !flags.has(own) { kept } else { wanted };
            shell.become_real()?;
            let set = shell.process.set_resource_limit(letter, [pick(b'S', b'H', soft), pick(b'H', b'S', hard)]);
            set.map_err(|errno| shell.failure(text!(description, ": cannot modify limit: ", errno.message())))?;
            continue;
        }
        match wanted.unwrap_or(i64::MAX).cmp(&current.unwrap_or(i64::MAX)) {
            std::cmp::Ordering::Equal => {}
            std::cmp::Ordering::Less => return Ok(shell.unsupported(text!("lowering the limit on ", description))),
            std::cmp::Ordering::Greater => {
                return Err(shell.failure(text!(description, ": cannot modify limit: Operation not permitted")));
            }
        }
    }
    Ok(0)
}

/// In a sandbox all processor time counts as the shell's own, since its children share its thread.
pub fn times(shell: &mut Shell<'_>, words: &[Value]) -> Outcome {
    shell.flags(words, "")?;
    let used = shell.process.processor_times();
    let [own, children] = [used.own, used.children].map(|pair| pair.map(|time| minutes_and_seconds(time, 3)).join(" "));
    shell.print(format!("{own}\n{children}\n").as_bytes()).map(|()| 0)
}
