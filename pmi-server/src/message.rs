//! What agents tell each other, and its bytes: a kind, then numbers (LEB128) and counted texts.

use muster_pmi_wire::{RankSet, Tag, limits};

use crate::Stage;

/// Bytes from another agent that are no message of this version of Muster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a garbled PMI message")]
pub struct GarbledMessage;

/// A set of ranks in which evenly spaced runs, such as the first rank of every node, take one entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PackedRanks(Vec<Pattern>);

/// `gap` ranks that are out and then `length` that are in, `times` over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    gap: u32,
    length: u32,
    times: u32,
}

impl PackedRanks {
    pub(crate) fn of(ranks: &RankSet) -> Self {
        let (mut patterns, mut end) = (Vec::<Pattern>::new(), 0);
        for run in ranks.ranges() {
            let (gap, length) = (run.start() - end, run.end() - run.start() + 1);
            end = run.end() + 1;
            match patterns.last_mut() {
                Some(last) if (last.gap, last.length) == (gap, length) => last.times += 1,
                _ => patterns.push(Pattern {
                    gap,
                    length,
                    times: 1,
                }),
            }
        }
        Self(patterns)
    }

    pub(crate) fn unpack(&self) -> RankSet {
        let mut end = 0;
        let runs = (self.0.iter()).flat_map(|pattern| (0..pattern.times).map(move |_| pattern));
        runs.map(|Pattern { gap, length, .. }| {
            end += gap + length;
            end - length..=end - 1
        })
        .collect()
    }
}

/// A barrier is its members and its tag and nothing else, so it means the same on every node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) members: PackedRanks,
    pub(crate) tag: Tag,
}

/// A member that exited without entering a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loss {
    pub(crate) rank: u32,
    pub(crate) stage: Stage,
}

/// News of a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// Up: every member in the sender's subtree has arrived.
    Arrived,
    /// Down: the round is over.
    Released,
    /// Up: takes `Arrived` back. `Recalled` answers it, unless `Released` is on its way.
    Recall,
    /// Down: the receiver no longer counts as arrived.
    Recalled,
    /// Up: a member has waited for a while.
    Slow,
    /// Down: until the round is over, tell of a member that exits or has exited.
    Watch,
    /// To all: no round can end any more.
    Lost(Loss),
}

/// A question that another node may have to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query<'a> {
    /// `owner` is the rank that has put the value, if the asker knows.
    Value {
        owner: Option<u32>,
        key: &'a str,
    },
    Publish {
        service: &'a str,
        port: &'a str,
    },
    Lookup {
        service: &'a str,
    },
    Unpublish {
        service: &'a str,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Message<'a> {
    Barrier(Signal, Key),
    /// Up: the sender's subtree has the newest value of this key.
    Holds(&'a str),
    /// Down: the receiver's subtree no longer has.
    Superseded(&'a str),
    Ask(u64, Query<'a>),
    Answer(u64, Result<&'a str, &'a str>),
}

const STAGES: [Stage; 3] = [Stage::Uninitialized, Stage::Initialized, Stage::Finalized];

pub(crate) struct Writer<'a>(pub(crate) &'a mut Vec<u8>);

impl Writer<'_> {
    pub(crate) fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let mut rest: u64 = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    fn kind(&mut self, kind: u8) -> &mut Self {
        self.number(kind)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u64).0.extend(text.as_bytes());
        self
    }

    pub(crate) fn ranks(&mut self, ranks: &PackedRanks) -> &mut Self {
        self.number(ranks.0.len() as u64);
        for pattern in &ranks.0 {
            self.number(pattern.gap).number(pattern.length);
            self.number(pattern.times);
        }
        self
    }

    pub(crate) fn key(&mut self, key: &Key) -> &mut Self {
        self.number(key.tag.0.cast_unsigned()).ranks(&key.members)
    }

    pub(crate) fn message(&mut self, message: &Message<'_>) -> &mut Self {
        match *message {
            Message::Barrier(signal, ref key) => match signal {
                Signal::Arrived => self.kind(b'A'),
                Signal::Released => self.kind(b'R'),
                Signal::Recall => self.kind(b'C'),
                Signal::Recalled => self.kind(b'D'),
                Signal::Slow => self.kind(b'S'),
                Signal::Watch => self.kind(b'W'),
                Signal::Lost(loss) => self.kind(b'L').number(loss.rank).kind(loss.stage as u8),
            }
            .key(key),
            Message::Holds(key) => self.kind(b'h').text(key),
            Message::Superseded(key) => self.kind(b's').text(key),
            Message::Ask(id, query) => match query {
                Query::Value { owner: None, key } => self.kind(b'g').text(key),
                Query::Value {
                    owner: Some(rank),
                    key,
                } => self.kind(b'f').number(rank).text(key),
                Query::Publish { service, port } => self.kind(b'p').text(service).text(port),
                Query::Lookup { service } => self.kind(b'l').text(service),
                Query::Unpublish { service } => self.kind(b'u').text(service),
            }
            .number(id),
            Message::Answer(id, Ok(value)) => self.kind(b'y').number(id).text(value),
            Message::Answer(id, Err(reason)) => self.kind(b'n').number(id).text(reason),
        }
    }
}

/// Each method gives `None` for bytes that [`Writer`] cannot have written in a job of `size` ranks.
pub(crate) struct Reader<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) size: u32,
}

impl<'a> Reader<'a> {
    pub(crate) fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.rest.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().ok();
            }
        }
        None
    }

    fn rank(&mut self) -> Option<u32> {
        self.number().filter(|&rank| rank < self.size)
    }

    /// A text goes on to a client, in a buffer of its size.
    fn text(&mut self) -> Option<&'a str> {
        let length = self.number().filter(|&length| length <= limits::VALUE)?;
        str::from_utf8(self.rest.split_off(..length)?).ok()
    }

    pub(crate) fn ranks(&mut self) -> Option<PackedRanks> {
        let mut room = self.size;
        let patterns = (0..self.number::<u32>()?).map(|_| {
            let (gap, length, times): (u32, u32, u32) =
                (self.number()?, self.number()?, self.number()?);
            room = room.checked_sub(gap.checked_add(length)?.checked_mul(times)?)?;
            (length > 0).then_some(Pattern { gap, length, times })
        });
        patterns.collect::<Option<_>>().map(PackedRanks)
    }

    pub(crate) fn key(&mut self) -> Option<Key> {
        let tag = Tag(self.number::<u64>()?.cast_signed());
        Some(Key {
            tag,
            members: self.ranks()?,
        })
    }

    pub(crate) fn message(&mut self) -> Option<Message<'a>> {
        Some(match self.number()? {
            b'h' => Message::Holds(self.text()?),
            b's' => Message::Superseded(self.text()?),
            b'y' => Message::Answer(self.number()?, Ok(self.text()?)),
            b'n' => Message::Answer(self.number()?, Err(self.text()?)),
            kind @ b'A'..=b'Z' => Message::Barrier(self.signal(kind)?, self.key()?),
            kind => {
                let query = self.query(kind)?;
                Message::Ask(self.number()?, query)
            }
        })
    }

    fn signal(&mut self, kind: u8) -> Option<Signal> {
        Some(match kind {
            b'A' => Signal::Arrived,
            b'R' => Signal::Released,
            b'C' => Signal::Recall,
            b'D' => Signal::Recalled,
            b'S' => Signal::Slow,
            b'W' => Signal::Watch,
            b'L' => Signal::Lost(Loss {
                rank: self.rank()?,
                stage: *STAGES.get(self.number::<usize>()?)?,
            }),
            _ => return None,
        })
    }

    fn query(&mut self, kind: u8) -> Option<Query<'a>> {
        Some(match kind {
            b'g' => Query::Value {
                owner: None,
                key: self.text()?,
            },
            b'f' => Query::Value {
                owner: Some(self.rank()?),
                key: self.text()?,
            },
            b'p' => Query::Publish {
                service: self.text()?,
                port: self.text()?,
            },
            b'l' => Query::Lookup {
                service: self.text()?,
            },
            b'u' => Query::Unpublish {
                service: self.text()?,
            },
            _ => return None,
        })
    }
}
