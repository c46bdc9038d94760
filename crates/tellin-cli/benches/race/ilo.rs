//! The sandbox's ilo beside the binary of ilo 0.8.2, which `ILO` names: `cargo install ilo --version 0.8.2`.

use std::env;

use crate::state::median;
use crate::{RUNS, TELLIN, timed};

const PROGRAMS: [(&str, &str); 4] = [
    ("calls", "fib n:n>n;<=n 1 n;a=fib -n 1;b=fib -n 2;+a b\nf>n;fib 30"),
    ("numbers", "f>n;s=0;@i 0..3000000{x=+s *i 3;s=mod x 1000003};+s 0"),
    ("lists", "odd x:n>b;r=mod x 2;>r 0\nf>n;xs=[];@i 0..10000{xs=+=xs i};ys=flt odd xs;sum (rev ys)"),
    ("maps", "f>n;m=mmap;@i 0..20000{k=str (mod i 500);old=mget m k??0;new=+old 1;m=mset m k new};len m"),
];

pub fn run() {
    let Ok(reference) = env::var("ILO") else { return println!("ilo: skipped, since ILO does not name the reference") };
    for (name, program) in PROGRAMS {
        let rounds = Vec::from_iter((0..RUNS).map(|_| {
            let (theirs, expected) = timed(&reference, &[program, "f"]);
            let (ours, printed) = timed(TELLIN, &["-c", r#"ilo "$0" f"#, program]);
            assert!(printed == expected, "{name}: the outputs differ");
            [theirs, ours].map(|time| time.as_secs_f64() * 1000.0)
        }));
        let [theirs, ours] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
        println!("ilo-{name:16} reference {theirs:8.2} ms   tellin {ours:8.2} ms   {:.2}x", theirs / ours);
    }
}
