//! git's deltas.

use tellin_kernel::Process;

use crate::prelude::*;

fn size(delta: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let byte = *delta.split_off_first()?;
        size |= usize::from(byte & 127) << shift;
        if byte < 128 {
            return Some(size);
        }
    }
    None
}

fn next_piece<'a, 'd: 'a>(base: &'a [u8], delta: &mut &'d [u8]) -> Option<&'a [u8]> {
    let command = *delta.split_off_first()?;
    if command < 128 {
        return delta.split_off(..usize::from(command)).filter(|_| command > 0);
    }
    let mut fields = 0;
    for index in (0..7).filter(|index| command >> index & 1 == 1) {
        fields |= u64::from(*delta.split_off_first()?) << (8 * index);
    }
    let length = Some(fields >> 32).filter(|length| *length > 0).unwrap_or(1 << 16);
    base.get(fields as u32 as usize..)?.get(..length as usize)
}

/// `None` if the delta is damaged, or is for another base.
pub fn apply_delta(process: &Process, base: &[u8], mut delta: &[u8]) -> Result<Option<Buffer>> {
    let (Some(_), Some(length)) = (size(&mut delta).filter(|size| *size == base.len()), size(&mut delta)) else {
        return Ok(None);
    };
    let mut result = Buffer::with_capacity(length.min(base.len() + delta.len()))?;
    while !delta.is_empty() {
        let Some(piece) = next_piece(base, &mut delta).filter(|piece| result.len() + piece.len() <= length) else {
            return Ok(None);
        };
        process.tick(1 + piece.len() / 512)?;
        result.extend(piece)?;
    }
    Ok((result.len() == length).then_some(result))
}
