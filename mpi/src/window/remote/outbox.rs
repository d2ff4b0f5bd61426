//! An origin's batches for one target, from their first record to their reply.

use std::collections::VecDeque;
use std::ops::Range;

use super::post::{Kind, Letter, Post};
use super::wire::{BATCH_HEADER, LONGEST, REPLY_HEADER, Reader};
use crate::task::Outcome;
use crate::window::target::unattached;
use crate::{Error, ErrorClass, RecvBuffer, Request, Status, error};

/// What the origin has to do, or wait for, besides a batch's reply.
#[derive(Default)]
pub(super) struct Duties {
    /// Where the reply's bytes go: a buffer, and which of its packed bytes.
    pub fetches: Vec<(RecvBuffer<'static>, Range<usize>)>,
    /// The messages of long puts and gets.
    transfers: Vec<Request>,
    /// The requests that end with the batch.
    outcomes: Vec<Outcome>,
}

impl Duties {
    fn use_buffers(&self) -> bool {
        !self.fetches.is_empty() || !self.transfers.is_empty()
    }
}

struct Sent {
    /// Counts the batches of the window.
    serial: u64,
    letter: Letter,
    duties: Duties,
    is_answered: bool,
    error: Option<Error>,
}

pub(super) struct Outbox {
    rank: usize,
    /// The batch that is being filled; empty if there is none.
    open: Vec<u8>,
    pub duties: Duties,
    /// The bytes that its records fetch.
    fetched: usize,
    /// Whether it goes as soon as the batches before it are over.
    is_due: bool,
    sent: VecDeque<Sent>,
}

/// What the outboxes of one window have in common.
pub(super) struct Office {
    pub post: Post,
    pub next_serial: u64,
    /// The batches that are sent and not over.
    pub in_flight: usize,
    /// The bytes of the open batches.
    pub unsent: usize,
    /// The first failure that no synchronisation has reported.
    pub error: Option<Error>,
    /// Room to list a record's stripes in.
    pub scratch: Vec<u8>,
}

impl Outbox {
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            open: Vec::new(),
            duties: Duties::default(),
            fetched: 0,
            is_due: false,
            sent: VecDeque::new(),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.sent.len()
    }

    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && self.sent.is_empty()
    }

    /// Lets `write` add a record of at most `len` bytes, which fetches `fetched` bytes.
    pub fn add(
        &mut self,
        office: &mut Office,
        (len, fetched): (usize, usize),
        write: impl FnOnce(&mut Vec<u8>),
    ) {
        if self.open.len() + len > LONGEST || REPLY_HEADER + self.fetched + fetched > LONGEST {
            self.send(office);
        }
        let before = self.open.len();
        if before == 0 {
            self.open.reserve((BATCH_HEADER + len).max(128));
            self.open.extend(office.post.window().to_le_bytes());
        }
        write(&mut self.open);
        self.fetched += fetched;
        office.unsent += self.open.len() - before;
    }

    /// Sends the open batch, if there is one.
    pub fn send(&mut self, office: &mut Office) {
        if self.open.is_empty() {
            return;
        }
        let bytes = std::mem::take(&mut self.open);
        office.unsent -= bytes.len();
        self.sent.push_back(Sent {
            serial: office.next_serial,
            letter: office.post.send(Kind::Batch, self.rank, bytes),
            duties: std::mem::take(&mut self.duties),
            is_answered: false,
            error: None,
        });
        office.next_serial += 1;
        office.in_flight += 1;
        (self.fetched, self.is_due) = (0, false);
    }

    /// Makes the batch that was sent last wait for `transfer`.
    pub fn add_transfer(&mut self, transfer: Request) {
        let last = self.sent.back_mut().expect("a batch has just been sent");
        last.duties.transfers.push(transfer);
    }

    /// Sends the open batch now if the line is idle, and otherwise lets it fill up until then.
    pub fn send_soon(&mut self, office: &mut Office) {
        self.is_due = !self.open.is_empty();
        if self.sent.is_empty() {
            self.send(office);
        }
    }

    /// Whether the open batch still needs one of the program's buffers.
    pub fn holds_buffers(&self) -> bool {
        self.duties.use_buffers()
    }

    /// Whether a batch before `serial` is not over. If `is_local`, only those that use buffers count.
    pub fn has_pending(&self, serial: u64, is_local: bool) -> bool {
        let mut earlier = self.sent.iter().take_while(|sent| sent.serial < serial);
        earlier.any(|sent| !is_local || sent.duties.use_buffers())
    }

    /// Where a status appears once no batch so far uses a buffer, unless that is so already.
    pub fn local_completion(&mut self) -> Option<Outcome> {
        let sent = self.sent.iter_mut().map(|sent| &mut sent.duties);
        let last = sent
            .chain([&mut self.duties])
            .rfind(|it| it.use_buffers())?;
        let outcome = Outcome::default();
        last.outcomes.push(outcome.clone());
        Some(outcome)
    }

    /// Takes a reply, after the window's id.
    pub fn handle_reply(&mut self, mut reply: Reader<'_>) -> Option<()> {
        let sent = self.sent.iter_mut().find(|sent| !sent.is_answered)?;
        sent.is_answered = true;
        let (code, rank) = (i32::from_le_bytes(reply.array()?), self.rank);
        sent.error = match ErrorClass::from_code(code) {
            None => None,
            Some(ErrorClass::RmaRange) => Some(unattached(rank, None)),
            Some(_) => Some(error!(Other, "an operation failed at rank {rank}")),
        };
        for (buffer, bytes) in &mut sent.duties.fetches {
            buffer.unpack(bytes.start, reply.0.split_off(..bytes.len())?);
        }
        Some(())
    }

    /// Ends the batches that are over, and says whether there were any.
    pub fn advance(&mut self, office: &mut Office) -> bool {
        let before = self.sent.len();
        while let Some(sent) = self.sent.front_mut()
            && sent.is_over()
        {
            let status = (sent.error.clone()).map_or(Status::empty(), Status::of_failure);
            for outcome in &sent.duties.outcomes {
                outcome.get_or_init(|| status.clone());
            }
            office.error = office.error.take().or(status.error);
            office.in_flight -= 1;
            self.sent.pop_front();
        }
        let advanced = self.sent.len() != before;
        if self.is_due {
            self.send_soon(office);
        }
        advanced
    }
}

impl Sent {
    fn is_over(&mut self) -> bool {
        if let Some(error) = self.letter.failure() {
            self.duties.transfers.iter_mut().for_each(Request::cancel);
            (self.is_answered, self.error) = (true, Some(error));
        }
        self.is_answered
            && self.duties.transfers.iter_mut().all(|transfer| {
                let Some(status) = transfer.status() else {
                    return false;
                };
                self.error = self.error.take().or_else(|| status.error.clone());
                true
            })
    }
}
