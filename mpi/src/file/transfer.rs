//! One access that has been checked and has its place, from its first chunk to its last.
//!
//! Data that needs no converting is a single chunk: the program's own buffer.

use std::ops::Range;
use std::sync::Arc;

use super::crew::Turn;
use super::datarep::Converter;
use super::hints::Choice;
use super::independent::Independent;
use super::pieces::room;
use super::plan::{Plan, Summary};
use super::two_phase::TwoPhase;
use super::view::Selection;
use super::{Data, File, Settings};
use crate::{RecvBuffer, Result, SendBuffer, Status, error, lock};

pub(super) struct Transfer<'a> {
    pub file: File,
    /// As they were when the access began.
    settings: Arc<Settings>,
    /// The position of its first byte in the view.
    start: u64,
    chunks: Chunks<'a>,
}

struct Chunks<'a> {
    data: Data<'a>,
    converter: Option<Box<Converter>>,
    converted: Vec<u8>,
    /// The bytes of the view that are still to be moved, counted from the first of the access.
    rest: Range<usize>,
}

impl Chunks<'_> {
    /// The bytes of the view that come next, and the memory for them.
    fn next(&mut self) -> Result<(Range<usize>, Data<'_>)> {
        let Some(converter) = self.converter.as_mut().filter(|_| !self.rest.is_empty()) else {
            let data = match &mut self.data {
                data if self.rest.is_empty() => Data::empty(data.is_write()),
                Data::Write(data) => Data::Write(data.clone()),
                Data::Read(data) => Data::Read(data.reborrow()),
            };
            return Ok((self.rest.clone(), data));
        };
        let chunk = room(&mut self.converted, converter.next_len())?;
        let bytes = self.rest.start..self.rest.start + chunk.len();
        let Data::Write(data) = &self.data else {
            return Ok((bytes, Data::Read(RecvBuffer::from_bytes(chunk))));
        };
        converter.encode(data, chunk)?;
        Ok((bytes, Data::Write(SendBuffer::from_bytes(chunk))))
    }

    /// Ends a chunk of `len` bytes. If fewer were `moved`, the file has ended.
    fn finish(&mut self, len: usize, moved: usize) -> Result<()> {
        self.rest.start += moved;
        if moved < len {
            self.abandon();
        }
        match (&mut self.converter, &mut self.data) {
            (Some(converter), Data::Read(data)) => {
                converter.decode(data, &mut self.converted[..moved])
            }
            _ => Ok(()),
        }
    }

    fn abandon(&mut self) {
        self.rest.end = self.rest.start;
    }

    fn status(&self) -> Status {
        Status {
            bytes: (self.converter.as_ref()).map_or(self.rest.start, |it| it.done().native),
            ..Status::empty()
        }
    }
}

impl<'a> Transfer<'a> {
    /// At the start of the view.
    pub fn new(file: &File, data: Data<'a>) -> Result<Self> {
        let settings = file.settings();
        let converter = settings.view.datarep().converter(&data.as_send())?;
        let mut len = converter
            .as_ref()
            .map_or(data.as_send().len(), Converter::len);
        if settings.view.is_empty() {
            if data.is_write() && len > 0 {
                return Err(error!(Type, "the view's filetype has no room for data"));
            }
            len = 0;
        }
        Ok(Self {
            file: file.clone(),
            settings,
            start: 0,
            chunks: Chunks {
                data,
                converter: converter.map(Box::new),
                converted: Vec::new(),
                rest: 0..len,
            },
        })
    }

    /// Its size in the file.
    pub fn len(&self) -> usize {
        self.chunks.rest.end
    }

    pub fn etypes(&self) -> Result<u64> {
        self.settings.view.etypes_in(self.len())
    }

    /// Whether it calls no function of the program.
    pub fn is_plain(&self) -> bool {
        !self.settings.view.datarep().is_registered()
    }

    /// Moves it to the etype number `first`.
    pub fn at(mut self, first: u64) -> Result<Self> {
        self.start = self.settings.view.select(first, self.len())?.start;
        Ok(self)
    }

    pub fn run_alone(&mut self) -> Result<Status> {
        let (storage, settings) = (&self.file.0.storage, &*self.settings);
        let (file, all) = (
            Independent { storage, settings },
            settings.view.selection(self.start, self.len()),
        );
        let _lock = file.lock(|| all.span(), self.chunks.data.is_write())?;
        while !self.chunks.rest.is_empty() {
            let (bytes, mut data) = self.chunks.next()?;
            let moved = move_alone(file, all.part(bytes.clone()), &mut data)?;
            self.chunks.finish(bytes.len(), moved)?;
        }
        Ok(self.chunks.status())
    }

    /// Gives nothing if all that is left to do is [`run_alone`](Self::run_alone). Either way, every
    /// rank has begun the call, and so has ended its earlier ones.
    pub async fn run_together(&mut self, turn: &Turn) -> Result<Option<Status>> {
        let (state, settings) = (&*self.file.0, &*self.settings);
        if turn.size() == 1 {
            return Ok(None);
        }
        // An aggregator could not keep all of one rank's data under one lock.
        if settings.is_atomic {
            return turn.agree(Ok([])).await.map(|[]| None);
        }
        let (storage, is_write) = (&state.storage, self.chunks.data.is_write());
        let (file, all) = (
            Independent { storage, settings },
            settings.view.selection(self.start, self.len()),
        );
        let choice = if is_write {
            Choice::AggregateWrites
        } else {
            Choice::AggregateReads
        };
        let (is_one_chunk, mut failure) = (self.chunks.converter.is_none(), Ok(()));
        loop {
            let end = self.chunks.rest.end;
            let (bytes, mut data) = self.chunks.next().unwrap_or_else(|error| {
                failure = Err(error);
                (end..end, Data::empty(is_write))
            });
            let selection = all.part(bytes.clone());
            let summaries = turn
                .allgather(Summary::of(selection, bytes.end < end).to_words())
                .await?;
            let summaries = summaries.into_iter().map(Summary::from_words);
            let summaries = summaries.collect::<Result<Vec<_>>>()?;
            let has_more = summaries.iter().any(|it| it.has_more);
            let moved = match Plan::choose(&summaries, &settings.hints, choice, state.spans_nodes) {
                None if is_one_chunk && !has_more && bytes.len() == all.len => return Ok(None),
                None => (file.lock(|| selection.span(), is_write))
                    .and_then(|_lock| move_alone(file, selection, &mut data)),
                Some(plan) => {
                    let two_phase = TwoPhase {
                        turn,
                        file,
                        plan,
                        aggregators: &state.seats,
                        selection,
                    };
                    let mut buffers = std::mem::take(&mut *lock(&state.buffers));
                    let moved = two_phase.run(&mut data, &mut buffers).await;
                    *lock(&state.buffers) = buffers;
                    Ok(moved?)
                }
            };
            failure = failure.and(moved.and_then(|moved| self.chunks.finish(bytes.len(), moved)));
            if failure.is_err() {
                self.chunks.abandon();
            }
            if !has_more {
                return failure.map(|()| Some(self.chunks.status()));
            }
        }
    }
}

fn move_alone(
    file: Independent<'_>,
    selection: Selection<'_>,
    data: &mut Data<'_>,
) -> Result<usize> {
    match data {
        Data::Write(data) => file.write(selection, data).map(|()| selection.len),
        Data::Read(data) => file.read(selection, data),
    }
}
