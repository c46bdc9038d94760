use crate::real::{Comparison, pick, rounds};
use fastrand::Rng;
use tellin_text::time::{Flavour, Zone, format};

#[test]
fn formats_agree_with_date_and_bash() {
    let (random, mut comparison) = (&mut Rng::with_seed(1), Comparison::default());
    let zones =
        ["UTC", "America/New_York", "Asia/Kolkata", "EST5EDT", "JST-9", "<+0330>-3:30", "Nowhere/Land", "UTC+3"];
    for round in 0..rounds(1500) {
        let (zone, gnu) = (pick(random, &zones), round % 4 == 0);
        let seconds = if random.u8(..20) == 0 { random.i64(0..1 << 42) } else { random.i64(0..2_000_000_000) };
        let mut letters: Vec<_> =
            "a A b B c C d D e F g G h H I j k l m M n p P r R s S t T u U V w W x X y Y Z".split(' ').collect();
        letters.extend(if gnu { &["N", "q", "z", ":z", "::z", ":::z", "J"][..] } else { &["N"] });
        let flags = pick(random, &["", "", "-", "_", "0", "^", "#", "3", "12", "_12", "012"]);
        let text = format!("%{flags}{}|%z%%", pick(random, &letters));
        let mut ours = Vec::new();
        let nanoseconds = i128::from(seconds) * 1_000_000_000 + 12_300_000;
        let flavour = if gnu { Flavour::Gnu } else { Flavour::C };
        format(text.as_bytes(), nanoseconds, &Zone::new(zone.as_bytes()), flavour, &mut ours).unwrap();
        ours.push(b'\n');
        let command = if gnu {
            format!("date -d @{seconds}.0123 '+{text}'")
        } else {
            format!("printf '%({text})T\\n' {seconds}")
        };
        comparison.add(format!("export TZ='{zone}'; {command}"), ours);
    }
    comparison.check();
}
