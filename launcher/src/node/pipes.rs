//! Reads the ranks' output.
//!
//! A pipe is read only while its consumer has room. Otherwise it is *parked*, and fills until the
//! rank's own `write` waits: that is the back-pressure. Parked pipes are taken up again in the
//! order in which they were parked, so none starves.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};

use crate::sys::descriptors::{grow_pipe, set_nonblocking, unread_bytes};
use crate::sys::{Interest, Poller, Token};

const USUAL_PIPE_BYTES: usize = 64 << 10;
/// A pipe that is found full grows to this, so that a talkative rank is read in few calls.
const LARGE_PIPE_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Channel {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stream {
    pub rank: u32,
    pub channel: Channel,
}

impl Stream {
    /// Streams are numbered densely from 0.
    pub fn index(self) -> usize {
        self.rank as usize * 2 + self.channel as usize
    }
}

/// Takes the ranks' output.
pub(crate) trait Consumer {
    fn has_room(&self, stream: Stream) -> bool;
    /// Takes all of `bytes`, with room or without.
    fn write(&mut self, stream: Stream, bytes: &[u8]);
    fn close(&mut self, stream: Stream);
}

struct Pipe {
    file: File,
    stream: Stream,
    has_grown: bool,
    /// Once sealed, the bytes that are still to be read.
    remaining: Option<usize>,
}

pub(crate) struct Pipes<'a> {
    poller: &'a Poller,
    /// By [`Stream::index`].
    pipes: Vec<Option<Pipe>>,
    open: usize,
    parked: VecDeque<usize>,
    buffer: Vec<u8>,
}

impl<'a> Pipes<'a> {
    pub(super) fn new(poller: &'a Poller) -> Self {
        Self {
            poller,
            pipes: Vec::new(),
            open: 0,
            parked: VecDeque::new(),
            buffer: vec![0; LARGE_PIPE_BYTES],
        }
    }

    pub(super) fn add(&mut self, stream: Stream, file: File) -> io::Result<()> {
        let index = stream.index();
        set_nonblocking(&file)?;
        self.poller
            .watch(&file, Token::Pipe(index), Interest::Read)?;
        self.pipes
            .resize_with(self.pipes.len().max(index + 1), || None);
        self.pipes[index] = Some(Pipe {
            file,
            stream,
            has_grown: false,
            remaining: None,
        });
        self.open += 1;
        Ok(())
    }

    pub(super) fn handle_ready(
        &mut self,
        index: usize,
        consumer: &mut impl Consumer,
    ) -> io::Result<()> {
        match &self.pipes[index] {
            Some(pipe) if !consumer.has_room(pipe.stream) => {
                self.poller.forget(&pipe.file);
                self.parked.push_back(index);
                Ok(())
            }
            _ => self.read(index, consumer),
        }
    }

    /// Takes up the parked pipes for which there is room again, and says whether there were any.
    pub fn resume(&mut self, consumer: &mut impl Consumer) -> io::Result<bool> {
        let mut has_resumed = false;
        for index in std::mem::take(&mut self.parked) {
            match &self.pipes[index] {
                Some(pipe) if consumer.has_room(pipe.stream) => {
                    self.poller
                        .watch(&pipe.file, Token::Pipe(index), Interest::Read)?;
                    self.read(index, consumer)?;
                    has_resumed = true;
                }
                Some(_) => self.parked.push_back(index),
                None => {}
            }
        }
        Ok(has_resumed)
    }

    /// Reads what `rank` has written so far, even without room, so that a message can follow it.
    pub fn catch_up(&mut self, rank: u32, consumer: &mut impl Consumer) -> io::Result<()> {
        for channel in [Channel::Stdout, Channel::Stderr] {
            let index = Stream { rank, channel }.index();
            // The first read empties the pipe, and the second finds its end.
            self.read(index, consumer)?;
            self.read(index, consumer)?;
        }
        Ok(())
    }

    /// Ends each pipe after what it holds now, whoever may still have it open.
    pub fn seal(&mut self, consumer: &mut impl Consumer) {
        for index in 0..self.pipes.len() {
            if let Some(pipe) = &mut self.pipes[index]
                && *pipe
                    .remaining
                    .get_or_insert_with(|| unread_bytes(&pipe.file))
                    == 0
            {
                self.close(index, consumer);
            }
        }
    }

    /// The first rank with a pipe that has not ended.
    pub fn first_open(&self) -> Option<u32> {
        self.pipes
            .iter()
            .flatten()
            .map(|pipe| pipe.stream.rank)
            .next()
    }

    pub fn are_closed(&self) -> bool {
        self.open == 0
    }

    pub fn are_held_back(&self) -> bool {
        !self.parked.is_empty()
    }

    fn read(&mut self, index: usize, consumer: &mut impl Consumer) -> io::Result<()> {
        let Some(Some(pipe)) = self.pipes.get_mut(index) else {
            return Ok(());
        };
        let most = pipe.remaining.unwrap_or(usize::MAX).min(self.buffer.len());
        let count = match pipe.file.read(&mut self.buffer[..most]) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
            result => result?,
        };
        if count >= USUAL_PIPE_BYTES && !pipe.has_grown {
            grow_pipe(&pipe.file, LARGE_PIPE_BYTES);
            pipe.has_grown = true;
        }
        if count > 0 {
            consumer.write(pipe.stream, &self.buffer[..count]);
        }
        pipe.remaining = pipe.remaining.map(|remaining| remaining - count);
        if count == 0 || pipe.remaining == Some(0) {
            self.close(index, consumer);
        }
        Ok(())
    }

    fn close(&mut self, index: usize, consumer: &mut impl Consumer) {
        if let Some(pipe) = self.pipes[index].take() {
            self.poller.forget(&pipe.file);
            self.open -= 1;
            consumer.close(pipe.stream);
        }
    }
}
