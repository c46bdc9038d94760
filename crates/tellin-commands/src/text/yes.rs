use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const YES: Command = Command {
    declaration: Declaration::new("yes", "Print a line of the arguments, or y, until stopped.")
        .usage(&["[STRING]..."])
        .examples(&[example("yes no | head -n 2", "no\nno\n")]),
    main,
};

const FIRST_BLOCK: usize = 8 << 10;
const LARGEST_BLOCK: usize = 64 << 10;

fn main(run: &mut Run) -> Result {
    let operands = run.operands()?;
    let mut block = Buffer::from_vec(if operands.is_empty() { b"y".to_vec() } else { operands.join(&b' ') });
    block.push(b'\n')?;
    // Most readers want a few lines, so the first block is small.
    let mut size = FIRST_BLOCK;
    loop {
        while let length = block.len()
            && length * 2 <= size
        {
            block.resize(length * 2, 0)?;
            block.copy_within(..length, length);
        }
        run.process.write(tellin_kernel::STDOUT, &block).context(|| "standard output")?;
        if std::mem::replace(&mut size, LARGEST_BLOCK) == FIRST_BLOCK {
            run.process.yield_now()?;
        }
    }
}
