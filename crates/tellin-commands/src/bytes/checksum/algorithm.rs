//! The digests and the older sums.

use crate::frame::*;
use blake2::Blake2bVarCore;
use crc::{CRC_32_CKSUM, Crc, Table};
use md5::Digest;
use md5::digest::block_api::{Buffer as Blocks, UpdateCore, VariableOutputCore};

static CRC: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_CKSUM);

#[derive(Clone, Copy, PartialEq)]
pub enum Algorithm {
    Bsd,
    SystemV,
    Crc,
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    /// With the length of the digest in bytes.
    Blake2b(usize),
}

pub const LONGEST: usize = 64;

pub const NAMES: &[(&str, Algorithm)] = &[
    ("bsd", Algorithm::Bsd),
    ("sysv", Algorithm::SystemV),
    ("crc", Algorithm::Crc),
    ("md5", Algorithm::Md5),
    ("sha1", Algorithm::Sha1),
    ("sha224", Algorithm::Sha224),
    ("sha256", Algorithm::Sha256),
    ("sha384", Algorithm::Sha384),
    ("sha512", Algorithm::Sha512),
    ("blake2b", Algorithm::Blake2b(LONGEST)),
];

/// Shows `update` all of the input, and gives its size.
fn feed(input: &mut Input, mut update: impl FnMut(&[u8])) -> Result<u64, Errno> {
    let mut size = 0;
    while let Some(chunk) = input.chunk()? {
        update(chunk);
        size += chunk.len() as u64;
    }
    Ok(size)
}

fn fixed<D: Digest>(input: &mut Input) -> Result<String, Errno> {
    let mut state = D::new();
    feed(input, |chunk| state.update(chunk))?;
    Ok(data_encoding::HEXLOWER.encode(&state.finalize()))
}

impl Algorithm {
    /// The name in a tagged line, and the bytes of the digest. The older sums have neither.
    pub fn tag(self) -> Option<(&'static str, usize)> {
        Some(match self {
            Algorithm::Bsd | Algorithm::SystemV | Algorithm::Crc => return None,
            Algorithm::Md5 => ("MD5", 16),
            Algorithm::Sha1 => ("SHA1", 20),
            Algorithm::Sha224 => ("SHA224", 28),
            Algorithm::Sha256 => ("SHA256", 32),
            Algorithm::Sha384 => ("SHA384", 48),
            Algorithm::Sha512 => ("SHA512", 64),
            Algorithm::Blake2b(length) => ("BLAKE2b", length),
        })
    }

    /// The digest in hexadecimal, or for an older sum its value and the size.
    pub fn compute(self, input: &mut Input) -> Result<String, Errno> {
        match self {
            Algorithm::Bsd => {
                let (mut sum, add) = (0, |sum: u16, &byte: &u8| sum.rotate_right(1).wrapping_add(byte.into()));
                let size = feed(input, |chunk| sum = chunk.iter().fold(sum, add))?;
                Ok(format!("{sum:05} {:5}", size.div_ceil(1024)))
            }
            Algorithm::SystemV => {
                let (mut sum, add) = (0, |sum: u32, &byte: &u8| sum.wrapping_add(byte.into()));
                let size = feed(input, |chunk| sum = chunk.iter().fold(sum, add))?;
                let fold = |sum: u32| (sum & 0xffff) + (sum >> 16);
                Ok(format!("{} {}", fold(fold(sum)), size.div_ceil(512)))
            }
            Algorithm::Crc => {
                let mut state = CRC.digest();
                let size = feed(input, |chunk| state.update(chunk))?;
                state.update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
                Ok(format!("{} {size}", state.finalize()))
            }
            Algorithm::Md5 => fixed::<md5::Md5>(input),
            Algorithm::Sha1 => fixed::<sha1::Sha1>(input),
            Algorithm::Sha224 => fixed::<sha2::Sha224>(input),
            Algorithm::Sha256 => fixed::<sha2::Sha256>(input),
            Algorithm::Sha384 => fixed::<sha2::Sha384>(input),
            Algorithm::Sha512 => fixed::<sha2::Sha512>(input),
            Algorithm::Blake2b(length) => {
                let mut core = Blake2bVarCore::new(length).map_err(|_| Errno::EINVAL)?;
                let (mut pending, mut digest) = (Blocks::<Blake2bVarCore>::default(), Default::default());
                feed(input, |chunk| pending.digest_blocks(chunk, |blocks| core.update_blocks(blocks)))?;
                core.finalize_variable_core(&mut pending, &mut digest);
                Ok(data_encoding::HEXLOWER.encode(&digest[..length]))
            }
        }
    }
}
