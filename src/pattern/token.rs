//! The words and signs of a pattern.

pub(super) const ELLIPSIS: &str = "...";

#[derive(Clone, Copy)]
pub(super) enum Token<'t> {
    /// A run of letters, digits, underscores and dots.
    Word(&'t str),
    Open,
    Close,
    Arrow,
    /// A character with no meaning.
    Stray(&'t str),
    End,
}

/// The first token of `text`, and what follows it.
///
/// Const code cannot classify characters outside ASCII, so they all count as letters. That also
/// keeps every cut on a character boundary.
pub(super) const fn next(text: &str) -> (Token<'_>, &str) {
    let text = text.trim_ascii_start();
    let bytes = text.as_bytes();
    let mut len = 0;
    while len < bytes.len()
        && (bytes[len].is_ascii_alphanumeric() || matches!(bytes[len], b'_' | b'.' | 0x80..))
    {
        len += 1;
    }
    let (token, len) = match bytes {
        _ if len > 0 => (Token::Word(text.split_at(len).0), len),
        [] => (Token::End, 0),
        [b'(', ..] => (Token::Open, 1),
        [b')', ..] => (Token::Close, 1),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        _ => (Token::Stray(text.split_at(1).0), 1),
    };
    (token, text.split_at(len).1)
}

/// [`next`], where each character of a word is a word of its own, and so is `...`.
#[cfg(feature = "matrixmultiply")]
pub(super) const fn letter(text: &str) -> (Token<'_>, &str) {
    let (Token::Word(word), _) = next(text) else { return next(text) };
    let len = match word.as_bytes() {
        [b'.', b'.', b'.', ..] => ELLIPSIS.len(),
        [first @ 0x80..=0xff, ..] => first.leading_ones() as usize,
        _ => 1,
    };
    let (letter, rest) = text.trim_ascii_start().split_at(len);
    (Token::Word(letter), rest)
}

/// `a == b`, which const code cannot write.
pub(super) const fn same(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut i = 0;
    while i < a.len() && i < b.len() && a[i] == b[i] {
        i += 1;
    }
    i == a.len() && i == b.len()
}

/// How many bytes of `word` are from `low` to `high`.
pub(super) const fn count(word: &str, low: u8, high: u8) -> usize {
    let (mut rest, mut count) = (word.as_bytes(), 0);
    while let [byte, tail @ ..] = rest {
        count += (low <= *byte && *byte <= high) as usize;
        rest = tail;
    }
    count
}
