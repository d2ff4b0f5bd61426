//! One socket, shared by threads.
//!
//! Ordinary requests take turns: a [`Turn`] lasts from a request to its reply, which waits for no
//! other rank. A barrier needs a turn only to be sent, and its reply is matched by tag whenever it
//! comes. Whichever thread waits first reads the socket for all, and the others sleep until it has.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::{Display, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use muster_pmi_wire::{BarrierFailure, LineBuffer, Reply, Tag, WireError, limits};

use crate::socket::{Patience, Socket};
use crate::{Error, Result};

/// Queued requests are sent once they fill this much, even if nothing waits for them.
const QUEUE_BYTES: usize = 32 * 1024;

/// How a barrier has ended. A success may carry the number of the round.
type BarrierEnd = Result<Option<u64>, BarrierFailure>;

/// Where the end of a barrier is recorded.
pub(crate) type BarrierSlot = Arc<OnceLock<BarrierEnd>>;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub(crate) struct Link {
    socket: Socket,
    outgoing: Mutex<String>,
    incoming: Mutex<Incoming>,
    has_read: Condvar,
    requests: AtomicU64,
}

#[derive(Debug)]
struct Incoming {
    lines: LineBuffer,
    replies: VecDeque<String>,
    barriers: BTreeMap<Tag, BarrierSlot>,
    is_being_read: bool,
    sleepers: usize,
    broken: Option<Error>,
}

impl Incoming {
    fn sort(&mut self, bytes: &[u8]) -> Result<()> {
        self.lines.extend(bytes);
        while let Some(line) = self.lines.next_line()? {
            if let Reply::BarrierOut { tag, outcome } = Reply::parse(line)? {
                let slot = self.barriers.remove(&tag.unwrap_or_default());
                slot.ok_or_else(|| WireError::malformed(line, "no such barrier was entered"))?
                    .get_or_init(|| outcome);
            } else {
                self.replies.push_back(line.to_owned());
            }
        }
        Ok(())
    }
}

impl Link {
    pub(crate) fn new(socket: Socket) -> Self {
        let incoming = Incoming {
            lines: LineBuffer::new(limits::line(limits::RANKS)),
            replies: VecDeque::new(),
            barriers: BTreeMap::new(),
            is_being_read: false,
            sleepers: 0,
            broken: None,
        };
        Self {
            socket,
            outgoing: Mutex::default(),
            incoming: Mutex::new(incoming),
            has_read: Condvar::new(),
            requests: AtomicU64::new(0),
        }
    }

    pub(crate) fn requests(&self) -> u64 {
        self.requests.load(Ordering::Relaxed)
    }

    pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    pub(crate) fn has_room(&self) -> bool {
        self.socket.has_room()
    }

    pub(crate) fn turn(&self) -> Turn<'_> {
        Turn {
            link: self,
            queued: lock(&self.outgoing),
        }
    }

    /// Prepares for the reply to a barrier, unless one with this tag is outstanding.
    pub(crate) fn expect_barrier(&self, tag: Tag) -> Option<BarrierSlot> {
        let barriers = &mut lock(&self.incoming).barriers;
        (!barriers.contains_key(&tag)).then(|| barriers.entry(tag).or_default().clone())
    }

    /// How a barrier ended, or `None` if it did not in time.
    pub(crate) fn barrier_outcome(
        &self,
        slot: &BarrierSlot,
        patience: Patience,
    ) -> Result<Option<BarrierEnd>> {
        self.wait(patience, |_| slot.get().copied())
    }

    fn wait<T>(
        &self,
        patience: Patience,
        take: impl Fn(&mut Incoming) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut incoming = lock(&self.incoming);
        let mut is_out_of_time = false;
        loop {
            if let Some(found) = take(&mut incoming) {
                return Ok(Some(found));
            }
            if let Some(error) = &incoming.broken {
                return Err(error.clone());
            }
            if is_out_of_time {
                return Ok(None);
            }
            (incoming, is_out_of_time) = match incoming.is_being_read {
                true => self.sleep(incoming, patience),
                false => self.read(incoming, patience),
            };
        }
    }

    /// Reads once, without the lock. Also tells whether the time ran out.
    fn read<'a>(
        &'a self,
        mut incoming: MutexGuard<'a, Incoming>,
        patience: Patience,
    ) -> (MutexGuard<'a, Incoming>, bool) {
        incoming.is_being_read = true;
        drop(incoming);
        let mut bytes = [0; 2048];
        let received = self
            .socket
            .receive(&mut bytes, patience)
            .map_err(Error::from);
        let is_out_of_time = received == Ok(0);
        let mut incoming = lock(&self.incoming);
        incoming.is_being_read = false;
        incoming.broken = received
            .and_then(|count| incoming.sort(&bytes[..count]))
            .err();
        if incoming.sleepers > 0 {
            self.has_read.notify_all();
        }
        (incoming, is_out_of_time)
    }

    /// Waits for the thread that reads. Also tells whether the time ran out.
    fn sleep<'a>(
        &self,
        mut incoming: MutexGuard<'a, Incoming>,
        patience: Patience,
    ) -> (MutexGuard<'a, Incoming>, bool) {
        incoming.sleepers += 1;
        let (mut incoming, is_out_of_time) = match patience {
            Patience::None => (incoming, true),
            Patience::Unlimited => (
                self.has_read
                    .wait(incoming)
                    .unwrap_or_else(PoisonError::into_inner),
                false,
            ),
            Patience::Until(deadline) => {
                let left = deadline.saturating_duration_since(Instant::now());
                let woken = self.has_read.wait_timeout(incoming, left);
                (
                    woken.unwrap_or_else(PoisonError::into_inner).0,
                    left.is_zero(),
                )
            }
        };
        incoming.sleepers -= 1;
        (incoming, is_out_of_time)
    }
}

/// The right to send, and to take the replies that are not a barrier's.
pub(crate) struct Turn<'a> {
    link: &'a Link,
    queued: MutexGuard<'a, String>,
}

impl Turn<'_> {
    /// Keeps a request to share a write with the next one.
    pub(crate) fn queue(&mut self, request: &dyn Display) -> Result<()> {
        self.link.requests.fetch_add(1, Ordering::Relaxed);
        self.queue_uncounted(request)
    }

    pub(crate) fn queue_uncounted(&mut self, request: &dyn Display) -> Result<()> {
        writeln!(self.queued, "{request}").expect("writing to a string cannot fail");
        if self.queued.len() >= QUEUE_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub(crate) fn send(&mut self, request: &dyn Display) -> Result<()> {
        self.queue(request)?;
        self.flush()
    }

    /// Waits for the next reply, which `pick` must recognise.
    pub(crate) fn reply<T>(&mut self, pick: impl FnOnce(Reply<'_>) -> Option<T>) -> Result<T> {
        let line = self
            .link
            .wait(Patience::Unlimited, |incoming| incoming.replies.pop_front())?;
        let line = line.expect("an unlimited wait does not time out");
        let picked = pick(Reply::parse(&line)?);
        picked.ok_or_else(|| WireError::malformed(&line, "it does not answer the request").into())
    }

    pub(crate) fn ask<T>(
        &mut self,
        request: &dyn Display,
        pick: impl FnOnce(Reply<'_>) -> Option<T>,
    ) -> Result<T> {
        self.send(request)?;
        self.reply(pick)
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let sent = self.link.socket.send(self.queued.as_bytes());
        self.queued.clear();
        Ok(sent?)
    }
}

/// A `pick` for [`Turn::reply`] that accepts one pattern.
macro_rules! pick {
    ($pattern:pat => $value:expr) => {
        |reply: Reply<'_>| match reply {
            $pattern => Some($value),
            _ => None,
        }
    };
}
pub(crate) use pick;
