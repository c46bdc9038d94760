//! The character sets that `iconv` knows.

use encoding_rs::Encoding;

pub const NAMES: &str = "ASCII UTF-8 UTF-16 UTF-16BE UTF-16LE UTF-32 UTF-32BE UTF-32LE UCS-2 UCS-2BE UCS-2LE UCS-4 UCS-4BE \
    UCS-4LE ISO-8859-1 ISO-8859-2 ISO-8859-3 ISO-8859-4 ISO-8859-5 ISO-8859-6 ISO-8859-7 ISO-8859-8 ISO-8859-10 ISO-8859-13 \
    ISO-8859-14 ISO-8859-15 ISO-8859-16 KOI8-R CP866 WINDOWS-1250 WINDOWS-1251 WINDOWS-1252 WINDOWS-1253 WINDOWS-1254 \
    WINDOWS-1256 WINDOWS-1257";

pub enum Charset {
    /// ASCII, and what each higher byte stands for.
    Bytes(Box<[Option<char>; 128]>),
    Utf8,
    Wide {
        size: usize,
        big_endian: bool,
        /// Whether a byte-order mark is still to be read or written.
        wants_mark: bool,
        has_surrogates: bool,
    },
}

pub enum Decoded {
    Character(char, usize),
    /// A byte-order mark of this length.
    Mark(usize),
    Invalid(usize),
    Incomplete,
}

impl Charset {
    pub fn named(name: &str) -> Option<Charset> {
        let bare = |name: &str| name.to_ascii_uppercase().replace(['-', '_'], "").replace("CP125", "WINDOWS125");
        let name = match bare(name).as_str() {
            "USASCII" | "ANSIX3.41968" => "ASCII",
            "LATIN1" | "L1" => "ISO-8859-1",
            "LATIN2" | "L2" => "ISO-8859-2",
            "LATIN9" => "ISO-8859-15",
            wanted => NAMES.split(' ').find(|known| bare(known) == wanted)?,
        };
        let table = |high: &dyn Fn(u8) -> Option<char>| {
            Charset::Bytes(Box::new(std::array::from_fn(|low| high(128 + low as u8))))
        };
        Some(match name {
            "UTF-8" => Charset::Utf8,
            "ASCII" => table(&|_| None),
            "ISO-8859-1" => table(&|byte| Some(byte.into())),
            _ if name.starts_with('U') => Charset::Wide {
                size: if name.contains("32") || name.contains('4') { 4 } else { 2 },
                big_endian: name.ends_with("BE") || name == "UCS-4",
                wants_mark: matches!(name, "UTF-16" | "UTF-32"),
                has_surrogates: name.starts_with("UTF-16"),
            },
            _ => {
                let encoding = Encoding::for_label(name.as_bytes())?;
                // The web's tables fill the holes of Windows' code pages with control characters.
                let is_assigned = |character: &char| !name.starts_with('W') || !character.is_control();
                table(&|byte| {
                    encoding
                        .decode_without_bom_handling_and_without_replacement(&[byte])?
                        .chars()
                        .next()
                        .filter(is_assigned)
                })
            }
        })
    }

    /// Reads the first character. `text` must not be empty.
    #[inline]
    pub fn decode(&mut self, text: &[u8]) -> Decoded {
        match self {
            Charset::Bytes(_) | Charset::Utf8 if text[0] < 128 => Decoded::Character(text[0].into(), 1),
            Charset::Bytes(high) => {
                high[usize::from(text[0] - 128)].map_or(Decoded::Invalid(1), |found| Decoded::Character(found, 1))
            }
            Charset::Utf8 => match tellin_text::characters::decode(text, true) {
                (code, length) if let Some(character) = char::from_u32(code) => Decoded::Character(character, length),
                _ if text.len() < 4 && str::from_utf8(text).is_err_and(|error| error.error_len().is_none()) => {
                    Decoded::Incomplete
                }
                _ => Decoded::Invalid(1),
            },
            Charset::Wide { size, big_endian, wants_mark, has_surrogates } => {
                let (size, is_big) = (*size, *big_endian);
                let unit = |index: usize| {
                    let (bytes, join) = (text.get(index * size..(index + 1) * size)?, |code: u32, &byte: &u8| {
                        code << 8 | u32::from(byte)
                    });
                    Some(if is_big { bytes.iter().fold(0, join) } else { bytes.iter().rfold(0, join) })
                };
                let Some(first) = unit(0) else { return Decoded::Incomplete };
                if std::mem::take(wants_mark) && (first == 0xfeff || first == 0xfffe << (8 * (size - 2))) {
                    *big_endian = first != 0xfeff;
                    return Decoded::Mark(size);
                }
                let (code, length) = match (*has_surrogates && (0xd800..0xdc00).contains(&first)).then(|| unit(1)) {
                    Some(None) => return Decoded::Incomplete,
                    Some(Some(low @ 0xdc00..0xe000)) => (0x10000 + ((first - 0xd800) << 10) + low - 0xdc00, 4),
                    _ => (first, size),
                };
                char::from_u32(code).map_or(Decoded::Invalid(size), |character| Decoded::Character(character, length))
            }
        }
    }

    /// Appends a character, or gives false if the set lacks it.
    #[inline]
    pub fn encode(&mut self, character: char, output: &mut Vec<u8>) -> bool {
        match self {
            Charset::Bytes(_) | Charset::Utf8 if character.is_ascii() => output.push(character as u8),
            Charset::Bytes(high) => match high.iter().position(|&known| known == Some(character)) {
                Some(low) => output.push(128 + low as u8),
                None => return false,
            },
            Charset::Utf8 => output.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
            Charset::Wide { size: 2, has_surrogates: false, .. } if character.len_utf16() > 1 => return false,
            Charset::Wide { size, big_endian, wants_mark, .. } => {
                let mut put = |unit: u32| {
                    output.extend(
                        if *big_endian { unit << (32 - 8 * *size) } else { unit.swap_bytes() }
                            .to_be_bytes()
                            .iter()
                            .take(*size),
                    );
                };
                if std::mem::take(wants_mark) {
                    put(0xfeff);
                }
                match size {
                    2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| put(unit.into())),
                    _ => put(character.into()),
                }
            }
        }
        true
    }
}
