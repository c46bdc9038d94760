use crate::frame::*;
use tellin_kernel::Timestamp;
use tellin_text::time::{self, Zone};

pub const DATE: Command = Command {
    declaration: Declaration::new("date", "Print the time, in the zone that TZ names.")
        .usage(&["[OPTION]... [+FORMAT]"])
        .options(&[
            option("-d, --date=PHRASE", "print this time, not now"),
            option("-f, --file=FILE", "print the time of each line of FILE"),
            option("-I[PRECISION], --iso-8601[=PRECISION]", "as ISO 8601, to the date, hours, minutes, seconds or ns"),
            option("--resolution", "print the smallest step of the clock"),
            option("-R, --rfc-email, --rfc-822, --rfc-2822", "as in a mail's header"),
            option("--rfc-3339=PRECISION", "as RFC 3339, to the date, seconds or ns"),
            option("-r, --reference=FILE", "print when FILE was last modified"),
            option("-s, --set=PHRASE", "try to set the clock, which the user may not"),
            option("-u, --utc, --universal", "use UTC"),
            missing("--debug"),
        ])
        .notes(
            "FORMAT is as for strftime, with %N for nanoseconds, %q for the quarter and %:z for a zone with a colon. \
             A PHRASE is like '2024-03-01 14:00 +0100', '@1700000000', 'next friday' or '3 days ago'.",
        )
        .examples(&[example("TZ=Asia/Tokyo date -d '2024-02-28 20:00 UTC + 1 day' '+%F %R'", "2024-03-01 05:00\n")]),
    main,
};

#[rustfmt::skip]
const ISO_8601: [(&str, &str); 5] = [
    ("hours", "%Y-%m-%dT%H%:z"), ("minutes", "%Y-%m-%dT%H:%M%:z"), ("date", "%Y-%m-%d"),
    ("seconds", "%Y-%m-%dT%H:%M:%S%:z"), ("ns", "%Y-%m-%dT%H:%M:%S,%N%:z"),
];
const RFC_3339: [(&str, &str); 3] =
    [("date", "%Y-%m-%d"), ("seconds", "%Y-%m-%d %H:%M:%S%:z"), ("ns", "%Y-%m-%d %H:%M:%S.%N%:z")];

fn main(run: &mut Run) -> Result {
    let (mut format, mut source, mut utc) = (None, None::<Found>, false);
    let mut set_format =
        |new| format.replace(new).map_or(Ok(()), |_| Err(Error::message("multiple output formats specified")));
    let operands = run.options(|run, option| {
        match option.key {
            "--iso-8601" if !option.has_value => set_format(b"%Y-%m-%d".as_slice())?,
            "--iso-8601" => set_format(run.choose(option, &ISO_8601)?.as_bytes())?,
            "--rfc-3339" => set_format(run.choose(option, &RFC_3339)?.as_bytes())?,
            "--rfc-email" => set_format(b"%a, %d %b %Y %H:%M:%S %z")?,
            "--utc" => utc = true,
            "--date" | "--file" | "--reference" | "--resolution" | "--set" => match source.replace(option) {
                Some(other) if other.key == option.key => {}
                Some(other) if [other.key, option.key].contains(&"--set") => {
                    return Err(Error::usage("the options to print and set the time may not be used together"));
                }
                Some(_) => {
                    return Err(Error::usage("the options to specify dates for printing are mutually exclusive"));
                }
                None => {}
            },
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    run.expect_operands(&operands, 0, 1)?;
    let mut source = source.map(|option| (option.key, option.value));
    match operands.first() {
        Some([b'+', text @ ..]) => set_format(text)?,
        Some(text) if source.is_some() => {
            return Err(Error::usage(format!(
                "the argument {} lacks a leading '+';\nwhen using an option to specify date(s), any non-option\n\
                 argument must be a format string beginning with '+'",
                run.quote(text)
            )));
        }
        Some(stamp) => source = Some(("stamp", stamp)),
        None => {}
    }
    let (zone, now) = (if utc { Zone::UTC } else { run.zone() }, run.process.now());
    let (key, value) = source.unwrap_or_default();
    let format = format.unwrap_or(if key == "--resolution" { b"%s.%N" } else { b"%a %b %e %H:%M:%S %Z %Y" });
    let print = |run: &mut Run, time: Timestamp| -> Result {
        let seconds = time.div_euclid(SECOND);
        if !zone.has_c_year(seconds) {
            return Err(Error::message(format!("time {} is out of range", run.quote(seconds.to_string().as_bytes()))));
        }
        time::format(format, time, &zone, time::Flavour::Gnu, &mut run.output)?;
        Ok(run.output.push(b'\n')?)
    };
    let parse = |run: &Run, text: &[u8]| {
        let time =
            if key == "stamp" { time::parse_stamp(text, true, now, &zone) } else { time::parse(text, now, &zone) };
        time.ok_or_else(|| Error::message(format!("invalid date {}", run.quote(text))))
    };
    let time = match key {
        "" => now,
        "--resolution" => 1,
        "--reference" => run.process.stat(value).context(|| run.quote_before_colon(value))?.modified,
        "--file" => {
            return run.for_each_input(&[value], |run, input| {
                while let Some(line) = input.line(b'\n')? {
                    run.process.tick(64)?;
                    let result = parse(run, line.strip_suffix(b"\n").unwrap_or(line)).and_then(|time| print(run, time));
                    run.attempt(result)?;
                }
                Ok(())
            });
        }
        _ => parse(run, value)?,
    };
    if matches!(key, "--set" | "stamp") {
        run.fail(format!("cannot set date: {}", Errno::EPERM));
    }
    print(run, time)
}
