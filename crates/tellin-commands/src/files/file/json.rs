//! Whether text is JSON, without building it.

/// `file` gives up at about this depth too.
const DEPTH_LIMIT: usize = 200;

/// How many objects or arrays make up all of `text`, or 0 if it holds anything else.
pub fn documents(mut text: &[u8]) -> usize {
    let mut count = 0;
    while let Some(first) = text.trim_ascii_start().first() {
        if !matches!(first, b'{' | b'[') || value(&mut text, 0).is_none() {
            return 0;
        }
        count += 1;
    }
    count
}

fn eat(text: &mut &[u8], byte: u8) -> Option<()> {
    *text = text.trim_ascii_start().strip_prefix(&[byte])?;
    Some(())
}

fn string(text: &mut &[u8]) -> Option<()> {
    eat(text, b'"')?;
    while *text.split_off(..=memchr::memchr2(b'"', b'\\', text)?)?.last()? == b'\\' {
        text.split_off_first()?;
    }
    Some(())
}

fn value(text: &mut &[u8], depth: usize) -> Option<()> {
    *text = text.trim_ascii_start();
    match *text.first()? {
        b'"' => string(text),
        open @ (b'{' | b'[') if depth < DEPTH_LIMIT => {
            let close = if open == b'{' { b'}' } else { b']' };
            eat(text, open)?;
            if eat(text, close).is_some() {
                return Some(());
            }
            loop {
                if open == b'{' {
                    string(text)?;
                    eat(text, b':')?;
                }
                value(text, depth + 1)?;
                if eat(text, b',').is_none() {
                    return eat(text, close);
                }
            }
        }
        _ => {
            let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
            let word = str::from_utf8(text.split_off(..length)?).ok()?;
            (matches!(word, "true" | "false" | "null") || word.parse::<f64>().is_ok_and(f64::is_finite)).then_some(())
        }
    }
}
