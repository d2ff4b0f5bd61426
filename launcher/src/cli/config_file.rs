//! Splits a config file into lines of words.
//!
//! `#` at the start of a word begins a comment, and `\` at the end of a line joins the next to it.
//! A quote at the start of a word, or after `=`, keeps all up to its partner in one word. Nothing is
//! expanded, and any other backslash or quote is an ordinary character.

use std::ffi::OsString;
use std::mem;
use std::os::unix::ffi::OsStringExt;

use memchr::memchr;

#[derive(Debug)]
pub(super) struct Word {
    pub text: OsString,
    /// 0 on the command line.
    pub line: usize,
    pub is_quoted: bool,
}

/// The lines that hold any word, or the number of a bad line and what is wrong with it.
pub(super) fn split(text: &[u8]) -> Result<Vec<Vec<Word>>, (usize, &'static str)> {
    let mut lines = Vec::new();
    let mut words = Vec::new();
    for (line, text) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        let is_continued = split_line(text, line, &mut words).map_err(|why| (line, why))?;
        if !is_continued && !words.is_empty() {
            lines.push(mem::take(&mut words));
        }
    }
    lines.extend(Some(words).filter(|words| !words.is_empty()));
    Ok(lines)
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
            rest = after;
            if matches!(byte, b'"' | b'\'') && matches!(text.last(), None | Some(b'=')) {
                let end = memchr(*byte, after).ok_or("a quote is not closed on its line")?;
                text.extend(&after[..end]);
                (rest, is_quoted) = (&after[end + 1..], true);
            } else {
                text.push(*byte);
            }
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
        let lines = split(text.as_bytes()).unwrap().into_iter();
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
        assert_eq!(split(b"a\nb 'c\nd'").unwrap_err().0, 2);
    }
}
