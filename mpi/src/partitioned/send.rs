//! The sending end, which sends each partition as soon as it is ready.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::{Layout, check_partition, table};
use crate::{Channel, Error, Request, Result, SendBuffer, SendMode, Status, error, lock, progress};

pub(super) struct Sender {
    /// Nothing for `MPI_PROC_NULL`.
    channel: Option<Channel>,
    buffer: SendBuffer<'static>,
    layout: Layout,
    round: Mutex<Round>,
}

/// What lasts from a start to its completion.
#[derive(Default)]
struct Round {
    is_active: bool,
    has_described: bool,
    is_ready: Vec<bool>,
    unready: usize,
    sends: VecDeque<Request>,
    failure: Option<Error>,
}

impl Round {
    fn collect_sends(&mut self) {
        while let Some(send) = self.sends.pop_front_if(|send| send.is_complete()) {
            self.failure = self.failure.take().or(send.into_status().error);
        }
    }

    /// Marks all of `partitions`, or none.
    fn mark(&mut self, partitions: impl Iterator<Item = i32> + Clone) -> Result<()> {
        for (marked, partition) in partitions.clone().enumerate() {
            let refusal = match check_partition(partition, self.is_ready.len()) {
                Ok(index) if !std::mem::replace(&mut self.is_ready[index], true) => continue,
                Ok(_) => error!(Arg, "partition {partition} is marked as ready already"),
                Err(refusal) => refusal,
            };
            for earlier in partitions.take(marked) {
                self.is_ready[earlier as usize] = false;
            }
            return Err(refusal);
        }
        self.unready -= partitions.count();
        Ok(())
    }
}

impl Sender {
    pub fn new(
        channel: Option<Channel>,
        buffer: SendBuffer<'static>,
        partitions: usize,
    ) -> Result<Self> {
        let layout = [partitions, buffer.len() / partitions.max(1)];
        Ok(Self {
            channel,
            buffer,
            layout: layout.map(|number| (number as u64).to_le_bytes()),
            round: Mutex::new(Round {
                is_ready: table(partitions, false)?,
                ..Round::default()
            }),
        })
    }

    pub fn start(self: Arc<Self>) -> Result<Request> {
        let mut round = lock(&self.round);
        if !std::mem::replace(&mut round.has_described, true) {
            // SAFETY: the task below keeps `self` until the send is over.
            let layout = unsafe { SendBuffer::from_bytes(self.layout.as_flattened()).alias() };
            self.send(&mut round, layout, 0)?;
        }
        round.is_ready.fill(false);
        (round.is_active, round.unready) = (true, round.is_ready.len());
        drop(round);
        Ok(Request::spawn(poll_fn(move |_| {
            let mut round = lock(&self.round);
            round.collect_sends();
            if round.unready > 0 || !round.sends.is_empty() {
                return Poll::Pending;
            }
            round.is_active = false;
            Poll::Ready(round.failure.take().map_or(Ok(Status::empty()), Err))
        })))
    }

    pub fn mark_ready(&self, partitions: impl Iterator<Item = i32> + Clone) -> Result<()> {
        let mut round = lock(&self.round);
        let mut rest = partitions.clone().map(|index| index as usize).peekable();
        if !round.is_active && rest.peek().is_some() {
            return Err(error!(
                Request,
                "the request has no partition left to mark; call MPI_Start first"
            ));
        }
        round.mark(partitions)?;
        while let Some(first) = rest.next() {
            let mut run = first..first + 1;
            // An empty message could not say how many partitions it stands for.
            while !self.buffer.is_empty() && rest.next_if_eq(&run.end).is_some() {
                run.end += 1;
            }
            if let Err(error) = self.send_run(&mut round, run) {
                round.failure.get_or_insert(error);
            }
        }
        round.collect_sends();
        let (is_all_ready, is_sending) = (round.unready == 0, !round.sends.is_empty());
        drop(round);
        if is_sending {
            // Earlier partitions move on while later ones are being computed.
            progress::advance();
        }
        if is_all_ready {
            progress::tasks::stir();
        }
        Ok(())
    }

    fn send_run(&self, round: &mut Round, run: Range<usize>) -> Result<()> {
        let each = self.buffer.count() / round.is_ready.len();
        // SAFETY: the partitions have been checked, so their elements lie within the buffer.
        let part = unsafe { (self.buffer).elements((run.start * each) as isize, run.len() * each) };
        self.send(round, part?, run.start as i32)
    }

    fn send(&self, round: &mut Round, part: SendBuffer<'static>, tag: i32) -> Result<()> {
        if let Some(channel) = &self.channel {
            let send = channel.isend(part, 0, tag, SendMode::Standard)?;
            round.sends.push_back(send);
        }
        Ok(())
    }
}
