//! A file's lines, with any line ending, and whether or not it is compressed.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::read::MultiGzDecoder;

/// The format itself allows 1,024.
const MAX_LINE_BYTES: usize = 1 << 16;

const GZIP: &[u8] = b"\x1f\x8b";

/// Files that are mistaken for a matrix: where they have which bytes, what they are, and what to do.
const OTHER_KINDS: [(usize, &[u8], &str, &str); 7] = [
    (
        257,
        b"ustar",
        "a tar archive",
        "unpack it with `tar xf`, and name the .mtx file inside",
    ),
    (
        0,
        b"PK\x03\x04",
        "a zip archive",
        "unpack it with `unzip`, and name the .mtx file inside",
    ),
    (
        0,
        b"BZh",
        "compressed with bzip2",
        "unpack it with `bunzip2`",
    ),
    (
        0,
        b"\xfd7zXZ",
        "compressed with xz",
        "unpack it with `unxz`",
    ),
    (
        0,
        b"\x28\xb5\x2f\xfd",
        "compressed with zstd",
        "unpack it with `unzstd`",
    ),
    (0, b"\xff\xfe", "in UTF-16", "save it as UTF-8"),
    (0, b"\xfe\xff", "in UTF-16", "save it as UTF-8"),
];

pub(super) struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    number: usize,
    /// A line feed that comes next is part of the last line's ending.
    is_after_return: bool,
    line: String,
}

impl<'a> Lines<'a> {
    pub(super) fn new(input: impl Read + 'a) -> Result<Self, String> {
        let (mut head, mut input) = peek(input)?;
        if head.starts_with(GZIP) {
            (head, input) = peek(MultiGzDecoder::new(input))?;
        }
        for (offset, bytes, kind, help) in OTHER_KINDS {
            if head.get(offset..offset + bytes.len()) == Some(bytes) {
                return Err(format!("the file is {kind}\nhelp: {help}"));
            }
        }
        Ok(Self {
            input: BufReader::new(input),
            number: 0,
            is_after_return: false,
            line: String::new(),
        })
    }

    /// Of the last line that was read, from 1.
    pub(super) fn number(&self) -> usize {
        self.number
    }

    pub(super) fn next(&mut self) -> Result<Option<&str>, String> {
        let is_there = self.advance()?;
        Ok(is_there.then(|| self.line.trim_start_matches('\u{feff}').trim()))
    }

    /// The next line that has more than a comment, without that.
    pub(super) fn next_data(&mut self) -> Result<Option<&str>, String> {
        while self.advance()? {
            self.line
                .truncate(self.line.find('%').unwrap_or(self.line.len()));
            if !self.line.trim().is_empty() {
                return Ok(Some(self.line.trim()));
            }
        }
        Ok(None)
    }

    fn advance(&mut self) -> Result<bool, String> {
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        self.number += 1;
        loop {
            let buffer = self.input.fill_buf().map_err(unreadable)?;
            if buffer.is_empty() && bytes.is_empty() {
                self.number -= 1;
                return Ok(false);
            }
            if std::mem::take(&mut self.is_after_return) && buffer.starts_with(b"\n") {
                self.input.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| b"\r\n".contains(byte));
            let length = end.unwrap_or(buffer.len());
            let is_whole = end.is_some() || buffer.is_empty();
            bytes.extend(&buffer[..length]);
            self.is_after_return = buffer.get(length) == Some(&b'\r');
            self.input.consume(length + usize::from(end.is_some()));
            if bytes.len() > MAX_LINE_BYTES {
                return Err(format!(
                    "the line is longer than {MAX_LINE_BYTES} bytes\nhelp: a Matrix Market file is text, with an entry on each line"
                ));
            }
            if is_whole {
                // Comments may be in any encoding.
                self.line = String::from_utf8(bytes)
                    .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
                return Ok(true);
            }
        }
    }
}

/// Gives the first bytes, and the input with them still in it.
fn peek<'a>(mut input: impl Read + 'a) -> Result<(Vec<u8>, Box<dyn Read + 'a>), String> {
    let mut head = Vec::new();
    (input.by_ref().take(512).read_to_end(&mut head)).map_err(unreadable)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

fn unreadable(cause: io::Error) -> String {
    format!("cannot read it: {cause}")
}
