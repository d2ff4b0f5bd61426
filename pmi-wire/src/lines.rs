//! Cuts a byte stream into lines, or PMI-2 messages, of bounded length.

use crate::pmi2::HEADER_BYTES;
use crate::{WireError, limits};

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
        as_text(line.strip_suffix(b"\r").unwrap_or(line)).map(Some)
    }

    /// The next whole PMI-2 message, without the length before it.
    pub fn next_pmi2_message(&mut self) -> Result<Option<&str>, WireError> {
        let Some((header, rest)) = self.bytes[self.start..].split_at_checked(HEADER_BYTES) else {
            return Ok(None);
        };
        let header = as_text(header)?;
        let length = header.trim_matches(' ').parse::<usize>();
        let length = length.map_err(|_| WireError::malformed(header, "it is no PMI-2 length"))?;
        if length > self.limit {
            return Err(WireError::Oversized { limit: self.limit });
        }
        let Some(message) = rest.get(..length) else {
            return Ok(None);
        };
        self.start += HEADER_BYTES + length;
        self.scanned = self.start;
        as_text(message).map(Some)
    }

    /// Frees the room that a long line took, if all has been handed out.
    pub fn shrink(&mut self) {
        if self.unread() == 0 && self.bytes.capacity() > limits::line(0) {
            *self = Self::new(self.limit);
        }
    }

    /// How many bytes have not been handed out.
    pub fn unread(&self) -> usize {
        self.bytes.len() - self.start
    }
}

fn as_text(bytes: &[u8]) -> Result<&str, WireError> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => Err(WireError::malformed(
            &String::from_utf8_lossy(bytes),
            "it is not text",
        )),
    }
}
