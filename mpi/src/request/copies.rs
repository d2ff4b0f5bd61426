//! The copies that buffered sends go on from, each with its request, after the program's is over.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Mutex, Weak};
use std::task::Poll;

use super::Request;
use crate::{Result, Status, error, lock, progress};

#[derive(Debug, Default)]
pub(crate) struct Pool {
    /// The address to give back, and the allowance in bytes.
    pub attached: Option<(usize, usize)>,
    copies: VecDeque<Copy>,
    used: usize,
    started: u64,
}

#[derive(Debug)]
struct Copy {
    number: u64,
    send: Request,
    bytes: Vec<u8>,
}

/// Finds the copy of a buffered send again.
#[derive(Debug)]
pub(super) struct BufferedSend {
    pool: Weak<Mutex<Pool>>,
    number: u64,
}

impl BufferedSend {
    /// Tries to cancel the send, unless it is over. The result tells whether that worked.
    pub(super) fn cancel(&self) -> Option<Request> {
        let mut copy = lock(&*self.pool.upgrade()?).remove(self.number)?;
        copy.send.cancel();
        Some(Request::spawn(poll_fn(move |_| copy.poll())))
    }
}

impl Copy {
    fn poll(&mut self) -> Poll<Result<Status>> {
        let status = self.send.status().cloned();
        status.map_or(Poll::Pending, |status| Poll::Ready(Ok(status)))
    }
}

impl Pool {
    /// Holds `bytes` until `send` is over. The result serves only to cancel it, through `pool`, which
    /// leads here.
    pub fn keep(&mut self, pool: Weak<Mutex<Self>>, send: Request, bytes: Vec<u8>) -> Request {
        let number = self.started;
        self.started += 1;
        self.used += bytes.len();
        self.copies.push_back(Copy {
            number,
            send,
            bytes,
        });
        Request::buffered(BufferedSend { pool, number })
    }

    /// How many sends it has ever kept.
    pub fn started(&self) -> u64 {
        self.started
    }

    fn remove(&mut self, number: u64) -> Option<Copy> {
        let place = self
            .copies
            .binary_search_by_key(&number, |copy| copy.number);
        let copy = self.copies.remove(place.ok()?)?;
        self.used -= copy.bytes.len();
        Some(copy)
    }

    /// Frees the oldest copies, up to the first that is still needed.
    fn reclaim_oldest(&mut self) {
        while let Some(copy) = self.copies.pop_front_if(|copy| copy.send.is_complete()) {
            self.used -= copy.bytes.len();
        }
    }

    fn reclaim_all(&mut self) {
        self.copies.retain_mut(|copy| !copy.send.is_complete());
        self.used = self.copies.iter().map(|copy| copy.bytes.len()).sum();
    }

    /// Whether the first `count` sends are over.
    pub fn has_sent(&mut self, count: u64) -> bool {
        self.reclaim_oldest();
        self.copies.front().is_none_or(|copy| copy.number >= count)
    }

    pub fn check_room(&mut self, bytes: usize) -> Result<()> {
        let Some((_, allowance)) = self.attached else {
            return Err(error!(
                Buffer,
                "a buffered send needs a buffer; call MPI_Buffer_attach first"
            ));
        };
        self.reclaim_oldest();
        if bytes > allowance - self.used {
            self.reclaim_all();
        }
        match allowance - self.used {
            free if bytes <= free => Ok(()),
            free => Err(error!(
                Buffer,
                "the message has {bytes} bytes, but only {free} of the attached {allowance} are \
                 free; attach a larger buffer"
            )),
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        progress::wait_until(|| self.has_sent(u64::MAX));
    }
}
