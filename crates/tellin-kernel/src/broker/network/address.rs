//! Which addresses belong to the public internet.

use std::net::{IpAddr, Ipv4Addr};

/// IPv4 networks for private use, this machine, links, protocols, documentation, benchmarks, multicast and the future.
const SPECIAL: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Azure serves its own platform, to each of its machines, at an address that looks public.
const PLATFORM: Ipv4Addr = Ipv4Addr::new(168, 63, 129, 16);

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to, or else the address itself.
pub(super) fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(long) = address else { return address };
    match long.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

pub(super) fn is_public(address: IpAddr) -> bool {
    match destination(address) {
        IpAddr::V4(address) => {
            let is_in = |&(network, bits): &([u8; 4], u32)| {
                (address.to_bits() ^ u32::from_be_bytes(network)) >> (32 - bits) == 0
            };
            address != PLATFORM && !SPECIAL.iter().any(is_in)
        }
        // Global unicast, less the blocks for protocols such as Teredo, and for documentation.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}
