//! What can be said of a builtin's arguments without running it.

use crate::options::{self, Flag};

/// What the builtin `name` would refuse as unsupported, if anything.
pub fn lacking(name: &[u8], arguments: &[&[u8]], is_zsh: bool) -> Option<String> {
    if is_zsh {
        return lacking_in_zsh(name, arguments);
    }
    let refused = |flag: Option<Flag>, on: bool, shown: &[u8]| {
        flag.filter(|flag| flag.is_unsupported(on)).map(|_| format!("option {}", String::from_utf8_lossy(shown)))
    };
    match name {
        b"bind" | b"fc" | b"suspend" => Some("a builtin for the terminal".to_owned()),
        b"shopt" => {
            let on = match arguments.first()? {
                [b'-', letters @ ..] if letters.contains(&b's') => true,
                [b'-', letters @ ..] if letters.contains(&b'u') => false,
                _ => return None,
            };
            let flag = |name| options::shopt_by_name(name).or_else(|| options::set_by_name(name));
            arguments.iter().find_map(|name| refused(flag(name), on, name))
        }
        b"set" => {
            let mut rest = arguments;
            while let Some([sign @ (b'-' | b'+'), letters @ ..]) = rest.split_off_first().filter(|word| **word != b"--")
            {
                let lack = letters.iter().find_map(|&letter| match letter {
                    b'r' => Some("the restricted shell".to_owned()),
                    b'o' => {
                        rest.split_off_first().and_then(|name| refused(options::set_by_name(name), *sign == b'-', name))
                    }
                    _ => refused(options::by_letter(letter), *sign == b'-', &[*sign, letter]),
                });
                if lack.is_some() {
                    return lack;
                }
            }
            None
        }
        _ => None,
    }
}

pub fn is_builtin(name: &[u8], is_zsh: bool) -> bool {
    crate::builtins::BuiltinId::find_in(name, is_zsh).is_some()
}

fn lacking_in_zsh(name: &[u8], arguments: &[&[u8]]) -> Option<String> {
    let is_lacking = |word: &&&[u8]| {
        options::zsh::ZshOption::find(word)
            .is_some_and(|(option, on)| options::Options::default().lacks(option, on == (name == b"setopt")))
    };
    match name {
        b"setopt" | b"unsetopt" => {
            arguments.iter().find(is_lacking).map(|word| format!("option {}", word.escape_ascii()))
        }
        b"bindkey" | b"zle" => Some("this builtin".to_owned()),
        _ => crate::builtins::BuiltinId::find_in(name, true)
            .filter(|builtin| builtin.is_refused())
            .map(|_| "this builtin".to_owned()),
    }
}
