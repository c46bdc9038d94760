use crate::frame::*;
use std::collections::BTreeMap;
use tellin_kernel::memory::{Buffer, Charge};

pub const SHUF: Command = Command {
    declaration: Declaration::new("shuf", "Print the lines of FILE, or of standard input, in random order.")
        .usage(&["[OPTION]... [FILE]", "-e [OPTION]... [LINE]...", "-i LOW-HIGH [OPTION]..."])
        .options(&[
            option("-e, --echo", "the operands are the lines"),
            option("-i, --input-range=LOW-HIGH", "the numbers from LOW to HIGH are the lines"),
            option("-n, --head-count=COUNT", "print at most COUNT lines"),
            option("-o, --output=FILE", "write to FILE"),
            option("--random-source=FILE", "take the randomness from FILE"),
            option("-r, --repeat", "choose each line afresh, without end"),
            option("-z, --zero-terminated", "lines end with NUL"),
        ])
        .examples(&[example("shuf -i 1-3 | sort", "1\n2\n3\n")]),
    main,
};

/// Even choices from a stream of bytes. What one choice leaves over goes into the next.
struct Chooser<'a> {
    source: Input<'a>,
    /// A random number below `span`.
    value: u128,
    span: u128,
}

impl Chooser<'_> {
    fn below(&mut self, run: &Run, count: u64) -> Result<u64> {
        let count = u128::from(count);
        loop {
            while self.span < count {
                let name = self.source.name;
                let byte = self.source.fill().context(|| format!("{}: read error", run.quote(name)))?.first().copied();
                let byte = byte.ok_or_else(|| Error::message(format!("{}: end of file", run.quote(name))))?;
                self.source.consume(1);
                (self.value, self.span) = (self.value << 8 | u128::from(byte), self.span << 8);
            }
            let usable = self.span - self.span % count;
            if self.value < usable {
                let choice = self.value % count;
                (self.value, self.span) = (self.value / count, self.span / count);
                return Ok(choice as u64);
            }
            (self.value, self.span) = (self.value - usable, self.span - usable);
        }
    }

    /// The first `wanted` of a shuffle of the numbers below `count`.
    fn shuffle(&mut self, run: &Run, count: u64, wanted: u64) -> Result<List<u64>> {
        let mut chosen = List::default();
        if wanted >= count / 8 {
            (0..count).try_for_each(|number| run.process.tick(1).and_then(|()| chosen.push(number)))?;
            for index in 0..wanted {
                let other = index + self.below(run, count - index)?;
                chosen.swap(index as usize, other as usize);
            }
            return Ok(chosen);
        }
        let (mut moved, mut charge) = (BTreeMap::new(), Charge::default());
        for index in 0..wanted {
            charge.grow(32)?;
            let (other, own) = (index + self.below(run, count - index)?, moved.remove(&index).unwrap_or(index));
            chosen.push(if other == index { own } else { moved.insert(other, own).unwrap_or(other) })?;
        }
        Ok(chosen)
    }
}

/// The first number and the count.
fn parse_range(run: &Run, text: &[u8]) -> Result<(u64, u64)> {
    let invalid = || Error::message(format!("invalid input range: {}", run.quote(text)));
    let dash = memchr::memchr(b'-', text).ok_or_else(invalid)?;
    let [low, high] = [&text[..dash], &text[dash + 1..]].map(|end| run.size(end, "", "invalid input range"));
    let low = low?;
    Ok((low, u64::try_from(i128::from(high?) - i128::from(low) + 1).map_err(|_| invalid())?))
}

fn main(run: &mut Run) -> Result {
    let (mut echo, mut range, mut most, mut repeat, mut terminator) = (false, None, u64::MAX, false, b'\n');
    let (mut target, mut source) = (None, &b"/dev/urandom"[..]);
    let operands = run.options(|run, option| {
        match option.key {
            "--echo" => echo = true,
            "--input-range" if range.is_some() => return Err(Error::message("multiple -i options specified")),
            "--input-range" => range = Some(parse_range(run, option.value)?),
            "--head-count" => {
                let invalid = || Error::message(format!("invalid line count: {}", run.quote(option.value)));
                most = most.min(saturating_count(option.value).ok_or_else(invalid)? as u64);
            }
            "--output" if target.is_some_and(|old| old != option.value) => {
                return Err(Error::message("multiple output files specified"));
            }
            "--output" => target = Some(option.value),
            "--random-source" => source = option.value,
            "--repeat" => repeat = true,
            "--zero-terminated" => terminator = 0,
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    if echo && range.is_some() {
        return Err(Error::usage("cannot combine -e and -i options"));
    }
    run.expect_operands(&operands, 0, if echo { usize::MAX } else { usize::from(range.is_none()) })?;
    let (mut text, mut listed) = (Buffer::new(), List::default());
    if !echo && range.is_none() && most > 0 {
        let name = operands.first().copied().unwrap_or(b"-");
        run.open(name).context(|| run.quote_before_colon(name))?.read_rest(&mut text).context(|| "read error")?;
        split_lines(&text, terminator).try_for_each(|line| listed.push(line))?;
    }
    let lines = if echo { &operands[..] } else { &listed[..] };
    let count = range.map_or(lines.len() as u64, |range| range.1);
    let mut chooser =
        Chooser { source: run.open(source).context(|| run.quote_before_colon(source))?, value: 0, span: 1 };
    let wanted = if repeat { most } else { most.min(count) };
    let order = if repeat { List::default() } else { chooser.shuffle(run, count, wanted)? };
    if let Some(name) = target {
        run.redirect_output(name).context(|| run.quote_before_colon(name))?;
    }
    if repeat && count == 0 && wanted > 0 {
        return Err(Error::message("no lines to repeat"));
    }
    for index in 0..wanted {
        let choice = if repeat { chooser.below(run, count)? } else { order[index as usize] };
        match range {
            Some((low, _)) => run.output.number(low + choice, 0)?,
            None => run.output.write(lines[choice as usize])?,
        }
        run.output.push(terminator)?;
    }
    Ok(())
}
