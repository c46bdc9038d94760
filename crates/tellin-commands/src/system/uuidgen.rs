use crate::frame::*;

pub const UUIDGEN: Command = Command {
    declaration: Declaration::new("uuidgen", "Print a new UUID.")
        .usage(&["[OPTION]"])
        .options(&[
            option("-r, --random", "make it of random bits, which is the default"),
            option("-t, --time", "make it of the time, with a random node"),
            missing("-n, --namespace=UUID"),
            missing("-N, --name=NAME"),
            missing("-m, --md5"),
            missing("-s, --sha1"),
            missing("-x, --hex"),
        ])
        .examples(&[example("uuidgen | cut -c 15", "4\n")]),
    main,
};

/// From 15 October 1582 to 1970, in steps of 100 nanoseconds.
const GREGORIAN_STEPS: i128 = 0x01b2_1dd2_1381_4000;

fn main(run: &mut Run) -> Result {
    let mut timed = false;
    run.options(|_, option| {
        timed = option.key == "--time";
        Ok(())
    })?;
    let mut bytes = [0; 16];
    run.process.random_bytes(&mut bytes)?;
    if timed {
        let steps = ((run.process.now() / 100 + GREGORIAN_STEPS) as u64).to_be_bytes();
        bytes[..8].copy_from_slice(&[&steps[4..], &steps[2..4], &steps[..2]].concat());
        // The multicast bit marks a node that is no real address.
        bytes[10] |= 1;
    }
    bytes[6] = bytes[6] & 0x0f | if timed { 0x10 } else { 0x40 };
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    Ok(writeln!(run.output, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])?)
}
