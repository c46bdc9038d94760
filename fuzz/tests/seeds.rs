//! The quick part of fuzzing: every target holds on a sample of its seeds.

const SAMPLE: usize = 40;

fn main() {
    for target in tellin_fuzz::TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{} has no seeds", target.name);
        seeds.iter().step_by(seeds.len().div_ceil(SAMPLE)).for_each(|seed| (target.run)(seed));
    }
}
