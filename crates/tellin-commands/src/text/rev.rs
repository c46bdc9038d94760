use crate::frame::*;
use tellin_kernel::memory::Buffer;

pub const REV: Command = Command {
    declaration: Declaration::new("rev", "Print each line of each FILE, or of standard input, backward.")
        .usage(&["[FILE]..."])
        .options(&[option("-h, --help", "show this help"), option("-V, --version", "show the version")])
        .examples(&[example("echo abc | rev", "cba\n")]),
    main,
};

fn main(run: &mut Run) -> Result {
    let (operands, mut reversed) = (run.operands()?, Buffer::new());
    let cannot_open = |_: &Run, name: &[u8]| format!("cannot open {}", String::from_utf8_lossy(name));
    run.for_each_input_worded(&operands, cannot_open, |run, input| {
        let name = input.name_or("stdin");
        for number in 0u64.. {
            let place = || [name, format!(": {number}").as_bytes()].concat();
            let Some(whole) = input.line(b'\n').context(place)? else { break };
            let line = chomp(whole, b'\n');
            reversed.clear();
            reversed.extend(line)?;
            if !line.is_ascii() {
                if !run.utf8 || str::from_utf8(line).is_err() {
                    return Err(Error::message(
                        [&place()[..], b": Invalid or incomplete multibyte or wide character"].concat(),
                    ));
                }
                reversed.chunk_by_mut(|_, next| next & 0xc0 == 0x80).for_each(<[u8]>::reverse);
            }
            reversed.reverse();
            run.output.write(&reversed)?;
            run.output.write(&whole[line.len()..])?;
        }
        Ok(())
    })
}
