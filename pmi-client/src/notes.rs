//! What a rank tells Muster's launcher about itself: its report, and notes on what it waits for.

use muster_pmi_wire::Request;

use crate::handshake::Dialect;
use crate::{Client, Error, Result};

/// How much of a report goes on one line.
const REPORT_PIECE_BYTES: usize = 8 << 10;

impl Client {
    /// Hands Muster's launcher one line of text about this rank, in place of any earlier one. It
    /// travels with the next request. Other launchers are sent nothing.
    pub fn report(&self, mut text: &str) -> Result<()> {
        if text.contains(['\n', '\r', '\0']) {
            return Err(Error::InvalidArgument(
                "a report must be a single line".into(),
            ));
        }
        let mut turn = self.link.turn();
        while self.job.dialect == Dialect::Muster && !text.is_empty() {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(REPORT_PIECE_BYTES));
            turn.queue(&Request::Report {
                is_last: text.is_empty(),
                piece,
            })?;
        }
        Ok(())
    }

    /// Keeps a line about what this rank waits for, to travel with the next request. It is only for
    /// Muster's launcher, and counts as no request.
    #[doc(hidden)]
    pub fn queue_note(&self, text: &str) -> Result<()> {
        self.link.turn().queue_uncounted(&Request::Note { text })
    }

    /// Like [`Client::queue_note`], but sends it at once.
    #[doc(hidden)]
    pub fn send_note(&self, text: &str) -> Result<()> {
        self.queue_note(text).and_then(|()| self.flush())
    }

    /// The most bytes in a note.
    #[doc(hidden)]
    pub fn longest_note(&self) -> usize {
        muster_pmi_wire::limits::line(self.size()).min(64 << 10) - "cmd=note text=\n".len()
    }

    /// Whether a note, and then a short one, could be sent even if the launcher read nothing.
    #[doc(hidden)]
    pub fn has_room_for_note(&self) -> bool {
        self.link.has_room()
    }
}
