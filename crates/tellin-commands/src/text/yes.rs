use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const YES: Command = Command {
    declaration: Declaration::new("yes", "Print a line of the arguments, or y, until stopped.")
        .usage(&["[STRING]..."])
        .examples(&[example("yes no | head -n 2", "no\nno\n")]),
    main,
};

const LARGEST_BLOCK: usize = 64 << 10;

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    let mut block = Buffer::from_vec(if operands.is_empty() { b"y".to_vec() } else { operands.join(&b' ') });
    block.push(b'\n')?;
    loop {
        run.process.write(tellin_kernel::STDOUT, &block).context(|| "standard output")?;
        let length = block.len();
        if length * 2 <= LARGEST_BLOCK {
            block.resize(length * 2, 0)?;
            block.copy_within(..length, length);
            // Most readers want a few lines: let them finish before the block is large.
            run.process.yield_now()?;
        }
    }
}
