//! Splits a config file into lines of words.
//!
//! `#` at the start of a word begins a comment, and `\` at the end of a line joins the next to it.
//! A quote at the start of a word, or after `=`, keeps all up to its partner in one word. Nothing is
//! expanded, and any other backslash or quote is an ordinary character. What only looks like a quote
//! or a space is refused, since it would silently give a program other arguments.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use memchr::memchr;

#[derive(Debug)]
pub(super) struct Word {
    pub text: OsString,
    /// 0 on the command line.
    pub line: usize,
    pub is_quoted: bool,
}

/// The number of a bad line, and what is wrong with it.
type Fault = (usize, &'static str);

/// The lines that hold any word.
pub(super) fn split(text: &[u8]) -> impl Iterator<Item = Result<Vec<Word>, Fault>> {
    let mut lines = (1..).zip(text.split(|&byte| byte == b'\n'));
    std::iter::from_fn(move || {
        let mut words = Vec::new();
        for (line, text) in &mut lines {
            match split_line(text, line, &mut words) {
                Err(why) => return Some(Err((line, why))),
                Ok(false) if !words.is_empty() => break,
                Ok(_) => {}
            }
        }
        (!words.is_empty()).then_some(Ok(words))
    })
}

/// Says whether the next line belongs to this one.
fn split_line(text: &[u8], line: usize, words: &mut Vec<Word>) -> Result<bool, &'static str> {
    let mut rest = skip_blanks(text);
    // Commenting out one of several joined lines leaves the others joined.
    if rest.starts_with(b"#") {
        return Ok(true);
    }
    while !rest.is_empty() && !rest.starts_with(b"#") {
        if is_continuation(rest) {
            return Ok(true);
        }
        let (mut text, mut is_quoted) = (Vec::new(), false);
        while let [byte, after @ ..] = rest
            && blank_length(rest) == 0
            && !is_continuation(rest)
        {
            let may_open_a_quote = matches!(text.last(), None | Some(b'='));
            if may_open_a_quote && starts_with_typographic_quote(rest) {
                return Err("a word starts with a typographic quote; type \" or '");
            }
            rest = after;
            if may_open_a_quote && matches!(byte, b'"' | b'\'') {
                let end = memchr(*byte, after).ok_or("a quote is not closed on its line")?;
                text.extend(&after[..end]);
                (rest, is_quoted) = (&after[end + 1..], true);
            } else {
                text.push(*byte);
            }
        }
        if !is_quoted && text.utf8_chunks().any(|it| it.invalid().contains(&0xa0)) {
            return Err("a word holds a no-break space of Latin-1; type a plain space");
        }
        let text = OsString::from_vec(text);
        words.push(Word {
            text,
            line,
            is_quoted,
        });
        rest = skip_blanks(rest);
    }
    Ok(false)
}

/// In UTF-8, or in Windows-1252.
fn starts_with_typographic_quote(text: &[u8]) -> bool {
    matches!(text, [0xe2, 0x80, 0x98..=0x9f, ..] | [0x91..=0x94, ..])
}

fn is_continuation(text: &[u8]) -> bool {
    let Some(after) = text.strip_prefix(b"\\") else {
        return false;
    };
    let next = skip_blanks(after);
    next.is_empty() || (next.starts_with(b"#") && next.len() < after.len())
}

fn blank_length(text: &[u8]) -> usize {
    match text {
        [byte, ..] if byte.is_ascii_whitespace() => 1,
        // A no-break space, as pasted from a web page.
        [0xc2, 0xa0, ..] => 2,
        // The narrow and wide spaces of typography, and that of East Asian keyboards.
        [0xe2, 0x80, 0x80..=0x8a | 0xaf, ..] | [0xe3, 0x80, 0x80, ..] => 3,
        _ => 0,
    }
}

fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let length @ 1.. = blank_length(text) {
        text = &text[length..];
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<Vec<String>> {
        let text_of = |word: Word| word.text.into_string().unwrap();
        let lines = split(text.as_bytes()).map(Result::unwrap);
        lines
            .map(|line| line.into_iter().map(text_of).collect())
            .collect()
    }

    #[test]
    fn comments_and_blank_lines_are_skipped() {
        let text = "# it's a job\n\n\t-n\u{a0}2  a#b # why\n# between\nc";
        assert_eq!(words(text), [vec!["-n", "2", "a#b"], vec!["c"]]);
    }

    #[test]
    fn a_backslash_joins_lines() {
        let text = "a \\\n b\\  \n# c \\\n d \\ # why\n e\\f\ng \\";
        assert_eq!(words(text), [vec!["a", "b", "d", "e\\f"], vec!["g"]]);
    }

    #[test]
    fn quotes_keep_a_word_together() {
        let text = r##"a "b c" '' K='x "y"' it's "#" "\""##;
        assert_eq!(
            words(text),
            [["a", "b c", "", "K=x \"y\"", "it's", "#", "\\"]]
        );
        assert_eq!(split(b"a\nb 'c\nd'").find_map(Result::err).unwrap().0, 2);
    }

    #[test]
    fn what_a_word_processor_puts_in_is_understood_or_refused() {
        assert_eq!(
            words("a\u{202f}b\u{3000}c '“d”' e’s à"),
            [["a", "b", "c", "“d”", "e’s", "à"]]
        );
        for (text, complaint) in [
            ("a “b c”".as_bytes(), "typographic quote"),
            ("a K=‘b c’".as_bytes(), "typographic quote"),
            (b"a \x93b c\x94", "typographic quote"),
            (b"a b\xa0c", "no-break space"),
        ] {
            let (_, problem) = split(text).find_map(Result::err).unwrap();
            assert!(problem.contains(complaint), "{problem}");
        }
    }
}
