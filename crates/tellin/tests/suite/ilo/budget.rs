use std::time::Duration;

use tellin::{ErrorClass, Policy, Sandbox};

use super::{run, said};

#[track_caller]
fn assert_stopped(policy: Policy, class: ErrorClass, cause: &str, programs: &[&str]) {
    for program in programs {
        let mut sandbox = Sandbox::builder().policy(policy.clone()).build().unwrap();
        let outcome = run(&mut sandbox, program);
        assert_eq!(outcome.error_class, Some(class), "{program:.80}: {}", outcome.stderr_text());
        assert!(outcome.error.as_ref().unwrap().contains(cause), "{program:.80}: {:?}", outcome.error);
        assert_eq!(said(&mut sandbox, "+1 1"), "2");
    }
}

const DOUBLED: &str = "a=[1];b=[1];@i 0..80{a=[a,a];b=[b,b]};";

#[test]
fn no_loop_outlives_the_timeout() {
    let programs = [
        "wh true{}",
        "wh true{cnt}",
        "@i 0..1e18{}",
        "f n:n>n;<n 1 1;a=f -n 1;b=f -n 1;+a b\nf 90",
        "par{wh true{};wh true{}}",
        &format!("{DOUBLED}=a b"),
    ];
    assert_stopped(Policy::new().timeout(Duration::from_millis(200)), ErrorClass::Timeout, "timeout", &programs);
}

#[test]
fn every_way_to_grow_meets_the_memory_limit() {
    let programs = [
        r#"s="a";wh true{s=+s s}"#,
        "xs=[1];wh true{xs=+xs xs}",
        "xs=[];wh true{xs=[xs]}",
        "r=~1;wh true{r=~r}",
        "m=mmap;@i 0..1e9{m=mset m (str i) i}",
        r#"s="ab";wh true{s=cat (spl s "") s}"#,
        r#"sh "yes""#,
        r#"rd "/dev/zero""#,
        &format!("{DOUBLED}a"),
        &format!("{DOUBLED}jdmp a"),
        &"1;".repeat(100_000),
    ];
    assert_stopped(Policy::new().memory(4 << 20), ErrorClass::LimitExceeded, "memory", &programs);
}

#[test]
fn recursion_and_nesting_meet_the_depth_limit() {
    let nested = |open: &str, close: &str| format!("x=1;{}x{}", open.repeat(5000), close.repeat(5000));
    let aliases = String::from_iter((0..60).map(|level| format!("alias a{level} R a{0} a{0}\n", level + 1)));
    let programs = [
        "f>n;f()",
        "f x:n>n;hd (map f [x])\nf 1",
        "f g:a>a;g g\nf f",
        &nested("(", ")"),
        &nested("[", "]"),
        &nested("!", ""),
        &nested("+1 ", ""),
        &nested("", " + 1"),
        &nested("", ".a"),
        &nested("", ">>abs"),
        &nested("x{", "}"),
        &nested(">x 0 ", ""),
        &nested("?x{_:", "}"),
        &format!("f x:{}n>n;1", "L ".repeat(5000)),
        &format!("{aliases}alias a60 n"),
        "xs=[];@i 0..200000{xs=[xs]};xs",
        "xs=[];@i 0..200000{xs=[xs]};=xs xs",
        "xs=[];@i 0..200000{xs=[xs]};jdmp xs",
    ];
    assert_stopped(Policy::new(), ErrorClass::LimitExceeded, "depth", &programs);
    assert_stopped(Policy::new(), ErrorClass::LimitExceeded, "tasks", &["f>L ?;par{f();f()}"]);
    assert_stopped(Policy::new().script(1000), ErrorClass::LimitExceeded, "script", &["/dev/zero"]);
}

#[test]
fn deep_and_large_work_within_the_limits_is_done_and_its_memory_is_given_back() {
    let mut sandbox = Sandbox::builder().policy(Policy::new().depth(None).memory(128 << 20)).build().unwrap();
    for (program, wanted) in [
        ("f n:n>n;<n 1 0;r=f -n 1;+r 1\nf 100000", "100000"),
        (r#"x=[];@i 0..100000{x=[~(mset mmap "k" x)]};len x"#, "1"),
        (&format!("{}1{}", "(".repeat(190), ")".repeat(190)), "1"),
        (&format!("a=1;{}len [a]", "a=?1{1:~a;_:^a};".repeat(500)), "1"),
        // Were any of these a copy each time, it would take far past the timeout.
        (
            r#"xs=[];m=mmap;s="";@i 0..200000{xs=+=xs i;k=str i;m=mset m k i;s=s + k + ","};[len xs,len m,len s]"#,
            "[200000, 200000, 1288890]",
        ),
        ("add xs:L n x:n>L n;+=xs x\nxs=[];@i 0..200000{xs=add xs i};len (fld add xs [])", "200000"),
    ] {
        assert_eq!(said(&mut sandbox, program), wanted, "{program:.80}");
    }
    assert!(run(&mut sandbox, "1").usage.peak_memory < 1 << 20);
}
