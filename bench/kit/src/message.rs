//! What ranks tell the front, as lines of their standard output.
//!
//! A line is a mark and hexadecimal digits. Other text may come before the mark, as `mpiexec -l`
//! makes it. Lines are short, so that neither a pipe nor the launcher cuts them.

use std::io::{self, Write};
use std::process;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MARK: &str = "@muster-bench-1:";

/// Twice this, and a label, are within the 4,096 bytes that a pipe writes at once.
const PIECE_BYTES: usize = 1500;

/// How long a rank that has failed waits for the front to end the job.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Message {
    Progress {
        done: usize,
        total: usize,
        step: String,
    },
    /// The next bytes of the answer.
    Piece(Vec<u8>),
    Failure(Error),
}

impl Message {
    pub(crate) fn pieces(answer: &[u8]) -> impl Iterator<Item = Self> {
        (answer.chunks(PIECE_BYTES)).map(|piece| Self::Piece(piece.into()))
    }

    fn line(&self) -> String {
        let bytes = encode(self).expect("it holds only text and numbers");
        format!("{MARK}{}\n", to_hex(&bytes))
    }

    pub(crate) fn send(&self) {
        // If the front has gone, the launcher is about to end this rank.
        let _ = io::stdout().write_all(self.line().as_bytes());
    }

    /// `None` if the line is some other output.
    pub(crate) fn read(line: &str) -> Option<Self> {
        let (_, digits) = line.split_once(MARK)?;
        decode(&from_hex(digits.trim_end())?).ok()
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let bytes = postcard::to_allocvec(value);
    bytes.map_err(|_| Error::Input("a file's name is not UTF-8\nhelp: rename it".into()))
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| {
        Error::Failure(
            "the parts of the benchmark do not understand each other\n\
             help: install the same Muster on every node"
                .into(),
        )
    })
}

pub(crate) fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Has the front end the job. If this rank ended it, the launcher might drop the message.
pub(crate) fn fail(error: Error) -> ! {
    Message::Failure(error).send();
    std::thread::sleep(PATIENCE);
    process::exit(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_behind_a_label_and_other_lines_are_not() {
        let message = Message::Failure(Error::Input("two\nlines é".into()));
        let line = format!("[3] {}", message.line());
        assert_eq!(line.lines().count(), 1);
        assert_eq!(Message::read(&line), Some(message));
        assert_eq!(Message::read("mpiexec: a notice"), None);
        assert_eq!(Message::read(&line[..line.len() - 2]), None);
    }

    #[test]
    fn fuzz_lines() {
        let sample = Message::Failure(Error::Input("é".into())).line();
        fuzz::Fuzzer::new([sample])
            .words(["00", "01", "ff"])
            .text(|line| {
                let message = Message::read(line)?;
                assert_eq!(Message::read(&message.line()), Some(message));
                Some(())
            });
    }
}
