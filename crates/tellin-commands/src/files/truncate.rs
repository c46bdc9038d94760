use crate::frame::*;
use tellin_kernel::{Fd, OpenFlags};
use tellin_text::options::{SizeError, size};
use tellin_text::skip_space;

pub const TRUNCATE: Command = Command {
    declaration: Declaration::new("truncate", "Cut or extend each FILE to a size. What is added is a hole.")
        .usage(&["OPTION... FILE..."])
        .options(&[
            option("-c, --no-create", "create nothing"),
            option("-o, --io-blocks", "count SIZE in blocks of 4096 bytes"),
            option("-r, --reference=FILE", "start from the size of FILE"),
            option("-s, --size=SIZE", "the new size, or the change"),
        ])
        .notes("SIZE may start with + or - to add or take, < or > for a bound, or / or % to round down or up.")
        .examples(&[example("truncate -s 1M f && stat -c %s f", "1048576\n")]),
    main,
};

fn read_size(run: &Run, text: &[u8]) -> Result<(Option<u8>, i128)> {
    let text = skip_space(text);
    let operator = text.first().copied().filter(|byte| b"<>/%+-".contains(byte));
    let (digits, is_signed) = (&text[usize::from(operator.is_some())..], matches!(operator, Some(b'+' | b'-')));
    if !is_signed && matches!(skip_space(digits).first(), Some(b'+' | b'-')) {
        return Err(Error::usage("multiple relative modifiers specified"));
    }
    let problem = || format!("Invalid number: {}", run.quote(if is_signed { text } else { digits }));
    match size(digits, "EgGkKmMPtTYZ") {
        Ok(0) if matches!(operator, Some(b'/' | b'%')) => Err(Error::message("division by zero")),
        Ok(amount) if i64::try_from(amount).is_ok() => Ok((operator, amount.into())),
        Ok(_) | Err(SizeError::Overflow) => Err(Errno::EOVERFLOW).context(problem),
        Err(_) => Err(Error::message(problem())),
    }
}

fn main(run: &mut Run) -> Result {
    let process = run.process;
    let (mut flags, mut block) = (OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::NONBLOCK, 1);
    let (mut reference, mut size) = (None, None);
    let operands = run.options(|run, option| {
        match option.key {
            "--no-create" => flags -= OpenFlags::CREATE,
            "--io-blocks" => block = 4096,
            "--reference" => reference = Some(option.value),
            "--size" => size = Some(read_size(run, option.value)?),
            _ => return Err(option.into()),
        }
        Ok(())
    })?;
    let [size_option, reference_option] = [&b"--size"[..], b"--reference"].map(|name| run.quote(name));
    match (size, reference) {
        (None, None) => Err(format!("you must specify either {size_option} or {reference_option}")),
        (Some((None, _)), Some(_)) => Err(format!("you must specify a relative {size_option} with {reference_option}")),
        (None, _) if block > 1 => Err(format!("{} was specified but {size_option} was not", run.quote(b"--io-blocks"))),
        _ if operands.is_empty() => Err("missing file operand".to_owned()),
        _ => Ok(()),
    }
    .map_err(Error::usage)?;
    let reference =
        reference.map(|path| process.stat(path).context(|| format!("cannot stat {}", run.quote_file(path))));
    let (reference, (operator, amount)) = (reference.transpose()?, size.unwrap_or((Some(b'+'), 0)));
    let resize = |run: &Run, path: &[u8], fd: Fd| {
        let (old, amount) = (i128::from(reference.map_or_else(|| process.fstat(fd), Ok)?.size), amount * block);
        let new = match operator {
            None => amount,
            Some(b'+') => old + amount,
            Some(b'-') => (old - amount).max(0),
            Some(b'<') => old.min(amount),
            Some(b'>') => old.max(amount),
            Some(b'/') => old / amount * amount,
            Some(_) => (old + amount - 1) / amount * amount,
        };
        let overflow = |_| Error::message(format!("overflow extending size of file {}", run.quote_file(path)));
        let result = process.ftruncate(fd, i64::try_from(new).map_err(overflow)? as u64);
        result.context(|| format!("failed to truncate {} at {new} bytes", run.quote_file(path)))
    };
    for path in operands {
        let opened = process.open(path, flags, 0o666);
        if opened != Err(Errno::ENOENT) || flags.contains(OpenFlags::CREATE) {
            let result = opened.context(|| format!("cannot open {} for writing", run.quote_file(path)));
            run.attempt(result.and_then(|fd| resize(run, path, fd)))?;
        }
        if let Ok(fd) = opened {
            process.install(fd, None);
        }
    }
    Ok(())
}
