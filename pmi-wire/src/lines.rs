//! Cuts a byte stream into lines of bounded length.

use crate::WireError;

/// Collects bytes as they arrive and hands out whole lines. Each byte is scanned once.
#[derive(Debug)]
pub struct LineBuffer {
    bytes: Vec<u8>,
    /// Where the first line not yet handed out starts.
    start: usize,
    /// There is no newline in `start..scanned`.
    scanned: usize,
    limit: usize,
}

impl LineBuffer {
    /// A buffer for lines of at most `limit` bytes before the newline.
    pub fn new(limit: usize) -> Self {
        Self {
            bytes: Vec::new(),
            start: 0,
            scanned: 0,
            limit,
        }
    }

    /// Appends what was received.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.drain(..self.start);
        self.scanned -= self.start;
        self.start = 0;
        self.bytes.extend_from_slice(bytes);
    }

    /// The next whole line, without its ending. A line is refused as soon as it passes the limit.
    pub fn next_line(&mut self) -> Result<Option<&str>, WireError> {
        let newline = self.bytes[self.scanned..]
            .iter()
            .position(|&byte| byte == b'\n');
        let end = newline.map_or(self.bytes.len(), |offset| self.scanned + offset);
        if end - self.start > self.limit {
            return Err(WireError::Oversized { limit: self.limit });
        }
        if newline.is_none() {
            self.scanned = end;
            return Ok(None);
        }
        let line = &self.bytes[self.start..end];
        self.start = end + 1;
        self.scanned = self.start;
        match str::from_utf8(line.strip_suffix(b"\r").unwrap_or(line)) {
            Ok(text) if !text.contains('\0') => Ok(Some(text)),
            _ => Err(WireError::malformed(
                &String::from_utf8_lossy(line),
                "it is not text",
            )),
        }
    }
}
