mod set;

use crate::frame::*;
use set::{Item, Set};
use tellin_kernel::memory::{Buffer, Charge};

pub const TR: Command = Command {
    declaration: Declaration::new("tr", "Replace, delete or squeeze bytes of standard input.")
        .usage(&["[OPTION]... STRING1 [STRING2]"])
        .options(&[
            option("-c, -C, --complement", "use every byte that is not in STRING1"),
            option("-d, --delete", "delete the bytes of STRING1"),
            option("-s, --squeeze-repeats", "print one byte for each run of a byte of the last STRING"),
            option("-t, --truncate-set1", "cut STRING1 to the length of STRING2"),
        ])
        .notes(concat!(
            r"A STRING may hold ranges (a-z), classes ([:alpha:]), [=c=], [c*COUNT], and \\ \a \b \f \n \r \t \v \NNN.",
            "\nSTRING2 is made as long as STRING1 by [c*], or else by repeating its last byte.",
        ))
        .examples(&[example("echo hello | tr a-z A-Z", "HELLO\n")])
        .stop_at_operand(),
    main,
};

#[derive(Default)]
struct Settings {
    complement: bool,
    delete: bool,
    squeeze: bool,
    truncate: bool,
}

impl Settings {
    fn check_operands(&self, run: &Run, operands: &[&[u8]]) -> Result {
        let (least, most) =
            (1 + usize::from(self.delete == self.squeeze), 2 - usize::from(self.delete && !self.squeeze));
        let hint = match operands.len() {
            1 if self.squeeze => "\nTwo strings must be given when both deleting and squeezing repeats.",
            1 => "\nTwo strings must be given when translating.",
            2 => "\nOnly one string may be given when deleting without squeezing repeats.",
            _ => "",
        };
        run.expect_operands(operands, least, most).map_err(|error| match error {
            Error::Usage(message) => Error::usage([&message, hint.as_bytes()].concat()),
            error => error,
        })
    }

    /// Makes `to` as long as `from`, and checks that the two can be paired.
    fn align(&self, from: &Set, had_class: bool, to: &mut Set) -> Result {
        let refuse = |problem: &str| Err(Error::message(problem));
        if to.0.iter().any(|item| matches!(item, Item::Equivalent(_))) {
            return refuse("[=c=] expressions may not appear in string2 when translating");
        } else if to.0.iter().any(|item| matches!(item, Item::Class(_)) && !item.is_case_class()) {
            return refuse(
                "when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'",
            );
        }
        let length = from.length()?;
        let mut lacking = length.saturating_sub(to.length()?);
        for item in &mut to.0 {
            if let Item::Repeat(_, count @ 0) = item {
                *count = std::mem::take(&mut lacking);
            }
        }
        let mut starts = from.case_classes();
        if !self.complement && to.case_classes().any(|start| start <= length && !starts.any(|other| other == start)) {
            return refuse("misaligned [:upper:] and/or [:lower:] construct");
        }
        if lacking > 0 && !self.truncate {
            let last = match to.0.last() {
                None => return refuse("when not truncating set1, string2 must be non-empty"),
                Some(&(Item::Range(_, last) | Item::Repeat(last, _))) => last,
                Some(_) => {
                    return refuse(
                        "when translating with string1 longer than string2,\nthe latter string must not end with a character class",
                    );
                }
            };
            to.0.push(Item::Repeat(last, lacking));
        }
        let is_uniform = || to.runs().all(|run| Some(run.0) == to.runs().next().map(|first| first.0));
        if self.complement && had_class && !(to.length()? == length && is_uniform()) {
            return refuse(
                "when translating with complemented character classes,\nstring2 must map all characters in the domain to one",
            );
        }
        Ok(())
    }
}

/// What each byte becomes. Of two mentions in `from`, the later wins.
fn pair(from: &Set, to: &Set) -> [u8; 256] {
    let mut table = std::array::from_fn(|byte| byte as u8);
    let (mut targets, mut target, mut left) = (to.runs(), 0, 0);
    for (byte, mut count) in from.runs() {
        while count > 0 {
            if left == 0 {
                let Some(next) = targets.next() else { return table };
                (target, left) = next;
            }
            table[usize::from(byte)] = target;
            (count, left) = (count.saturating_sub(left), left.saturating_sub(count));
        }
    }
    table
}

/// Drops the bytes that `keep` refuses, without branching on them.
#[inline]
fn retain(block: &mut Buffer, mut keep: impl FnMut(u8) -> bool) {
    let (bytes, mut kept) = (&mut block[..], 0);
    for index in 0..bytes.len() {
        let byte = bytes[index];
        bytes[kept] = byte;
        kept += usize::from(keep(byte));
    }
    block.truncate(kept);
}

fn main(run: &mut Run) -> Result {
    let mut settings = Settings::default();
    let operands = run.options(|_, option| {
        match option.key {
            "--complement" => settings.complement = true,
            "--delete" => settings.delete = true,
            "--squeeze-repeats" => settings.squeeze = true,
            "--truncate-set1" => settings.truncate = true,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    settings.check_operands(run, &operands)?;
    let _charge = Charge::new(operands.iter().map(|text| text.len()).sum::<usize>() * 2 * size_of::<Item>())?;
    let mut first = Set::parse(run, operands[0])?;
    let mut second = operands.get(1).map(|text| Set::parse(run, text)).transpose()?;
    if first.open_repeats() > 0 {
        return Err(Error::message("the [c*] repeat construct may not appear in string1"));
    }
    let had_class = first.0.iter().any(|item| matches!(item, Item::Class(_)));
    if settings.complement {
        first = first.complement();
    }
    let mut table = None;
    match &mut second {
        Some(second) if second.open_repeats() > 1 => {
            return Err(Error::message("only one [c*] repeat construct may appear in string2"));
        }
        Some(second) if !settings.delete => {
            settings.align(&first, had_class, second)?;
            table = Some(pair(&first, second));
        }
        Some(second) if second.open_repeats() > 0 => {
            return Err(Error::message("the [c*] construct may appear in string2 only when translating"));
        }
        _ => {}
    }
    let deleted = settings.delete.then(|| first.members());
    let squeezed = settings.squeeze.then(|| second.as_ref().unwrap_or(&first).members());
    let (mut input, mut block, mut previous) = (run.open(b"-")?, Buffer::new(), u16::MAX);
    while let Some(chunk) = input.chunk().context(|| "read error")? {
        block.clear();
        block.extend(chunk)?;
        if let Some(table) = &table {
            block.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
        }
        if let Some(deleted) = &deleted {
            retain(&mut block, |byte| !deleted[usize::from(byte)]);
        }
        if let Some(squeezed) = &squeezed {
            let mut repeats = |byte: u8| std::mem::replace(&mut previous, byte.into()) == u16::from(byte);
            retain(&mut block, |byte| !(repeats(byte) & squeezed[usize::from(byte)]));
        }
        run.process.write(tellin_kernel::STDOUT, &block).context(|| "write error")?;
    }
    Ok(())
}
