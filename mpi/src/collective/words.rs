//! The messages in which ranks make a plan or compare a call: numbers, texts and lists of any length.

use super::packed::zeroed;
use super::wire::Wire;
use crate::{RecvBuffer, Result, SendBuffer, error};

const WORD: usize = size_of::<u64>();

/// A value that can travel as words.
pub(super) trait Words: Sized {
    fn write(&self, into: &mut Vec<u8>);
    fn read(from: &mut &[u8]) -> Option<Self>;
}

impl Words for u64 {
    fn write(&self, into: &mut Vec<u8>) {
        into.extend(self.to_le_bytes());
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        let (word, rest) = from.split_first_chunk()?;
        *from = rest;
        Some(Self::from_le_bytes(*word))
    }
}

impl Words for usize {
    fn write(&self, into: &mut Vec<u8>) {
        (*self as u64).write(into);
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        Some(u64::read(from)? as Self)
    }
}

impl Words for bool {
    fn write(&self, into: &mut Vec<u8>) {
        u64::from(*self).write(into);
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        Some(u64::read(from)? != 0)
    }
}

impl Words for String {
    fn write(&self, into: &mut Vec<u8>) {
        self.len().write(into);
        into.extend(self.as_bytes());
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        let len = usize::read(from)?;
        let text = from.split_off(..len)?;
        Some(Self::from_utf8_lossy(text).into())
    }
}

impl<T: Words> Words for Vec<T> {
    fn write(&self, into: &mut Vec<u8>) {
        self.len().write(into);
        self.iter().for_each(|item| item.write(into));
    }

    fn read(from: &mut &[u8]) -> Option<Self> {
        (0..usize::read(from)?).map(|_| T::read(from)).collect()
    }
}

/// Implements [`Words`] for structures, given their fields.
macro_rules! as_words {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl $crate::collective::words::Words for $name {
            fn write(&self, into: &mut Vec<u8>) {
                $(self.$field.write(into);)*
            }

            fn read(from: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Words::read(from)?),* })
            }
        }
    )*};
}
pub(super) use as_words;

/// Sends each value to its rank, and meanwhile receives one from each of `sources`.
pub(super) async fn swap<S: Words, R: Words>(
    (wire, tag): (&impl Wire, i32),
    outgoing: Vec<(usize, S)>,
    sources: &[usize],
) -> Result<Vec<R>> {
    let encode = |(rank, value): (usize, S)| {
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        (rank, (bytes.len() as u64).to_le_bytes(), bytes)
    };
    let outgoing: Vec<_> = outgoing.into_iter().map(encode).collect();
    let mut sends = Vec::new();
    for (rank, len, bytes) in &outgoing {
        sends.push(wire.start_send(SendBuffer::from_bytes(len), *rank, tag));
        sends.push(wire.start_send(SendBuffer::from_bytes(bytes), *rank, tag));
    }
    let mut incoming = Vec::new();
    for &source in sources {
        let mut len = [0; WORD];
        (wire.start_recv(RecvBuffer::from_bytes(&mut len), source, tag)).await?;
        let mut bytes = zeroed(u64::from_le_bytes(len) as usize)?;
        (wire.start_recv(RecvBuffer::from_bytes(&mut bytes), source, tag)).await?;
        let value = R::read(&mut &bytes[..]);
        incoming.push(value.ok_or_else(|| error!(Intern, "rank {source} sent malformed words"))?);
    }
    for send in sends {
        send.await?;
    }
    Ok(incoming)
}

/// Fuzzes the reader of a type. What it accepts must survive being written and read again.
#[cfg(test)]
pub(super) fn fuzz_words<T: Words>(sample: &T) {
    let written = |value: &T| {
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        bytes
    };
    fuzz::Fuzzer::new([written(sample)]).bytes(|mut bytes| {
        let again = written(&T::read(&mut bytes)?);
        assert_eq!(written(&T::read(&mut &again[..]).unwrap()), again);
        Some(())
    });
}
