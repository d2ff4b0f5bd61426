//! Compression of long messages: which are compressed, and how. Nothing here does I/O.
//!
//! A sender whose setting applies to a message *declares* it when it announces the message. The
//! receiver compares that with its own, and refuses the message if they differ. Otherwise the data
//! flows as `frames`, each encoded just before it is written and decoded as soon as it has come.
//!
//! Compression never changes who sends what to whom. That is why a conflict cannot hang a job.

mod frames;
#[cfg(test)]
pub(crate) mod tests;

use std::sync::OnceLock;

pub(crate) use frames::{Decoder, Encoder, Tape, totals};
pub(crate) use muster_compress::Element;
use muster_settings::{COMPRESS, COMPRESS_ON_NODE};
pub(crate) use muster_settings::{Compression, LONGEST_UNCOMPRESSED};

use crate::datatype::predefined::{Family, Format};
use crate::{Datatype, Error, Info, Result, SendBuffer, error, settings};

/// The info key of a communicator.
pub(crate) const KEY: &str = "muster_compress";

/// What the environment asks for.
#[derive(Clone, Copy, Debug)]
struct Defaults {
    setting: Compression,
    on_node: bool,
}

static DEFAULTS: OnceLock<Result<Defaults>> = OnceLock::new();

fn read_defaults() -> Result<Defaults> {
    let setting = settings::checked_text(&COMPRESS)?.parse();
    Ok(Defaults {
        setting: setting.map_err(|cause: String| error!(Other, "{cause}"))?,
        on_node: settings::checked_text(&COMPRESS_ON_NODE)? == "on",
    })
}

/// The setting that a new communicator starts with.
pub(crate) fn initial() -> Result<Compression> {
    let defaults = DEFAULTS.get_or_init(read_defaults).as_ref();
    defaults.map(|it| it.setting).map_err(Clone::clone)
}

/// Whether the environment has been read, which the first communicator does.
pub(crate) fn has_read_settings() -> bool {
    DEFAULTS.get().is_some()
}

/// Whether messages within a node are compressed too.
pub(crate) fn reaches_own_node() -> bool {
    matches!(DEFAULTS.get(), Some(Ok(Defaults { on_node: true, .. })))
}

/// The setting that `info` asks for, if any.
pub(crate) fn asked_for(info: &Info) -> Result<Option<Compression>> {
    let setting = info.get(KEY).map(|it| it.to_string_lossy().trim().parse());
    let refusal = |cause: String| error!(InfoValue, "info key {KEY}: {cause}");
    setting.transpose().map_err(refusal)
}

/// What the data of a type consists of. Anything but plain floats or doubles is just bytes.
pub(crate) fn element_of(datatype: &Datatype) -> Element {
    let row = datatype.uniform().and_then(Datatype::row);
    match row.map(|row| (row.family, row.format, row.size)) {
        Some((Family::Floating, Format::Ieee, 4)) => Element::Float,
        Some((Family::Floating, Format::Ieee, 8)) => Element::Double,
        _ => Element::Bytes,
    }
}

/// The packed `copy` of data of `datatype`, to be compressed as the original would be.
pub(crate) fn typed_copy<'a>(copy: &'a [u8], datatype: &Datatype) -> SendBuffer<'a> {
    if copy.len() <= LONGEST_UNCOMPRESSED {
        return SendBuffer::from_bytes(copy);
    }
    let number = match element_of(datatype) {
        Element::Float => Datatype::FLOAT,
        Element::Double => Datatype::DOUBLE,
        Element::Bytes => Datatype::BYTE,
    };
    assert!(copy.len().is_multiple_of(number.size()));
    // SAFETY: the elements are exactly the borrowed bytes.
    let typed = unsafe { SendBuffer::from_raw(copy.as_ptr(), copy.len() / number.size(), number) };
    typed.expect("a slice is a valid buffer")
}

/// How one end of a message wants it compressed.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    pub setting: Compression,
    pub element: Element,
    /// The part of the setting's accuracy that this message may use up.
    pub share: f64,
    /// A message up to this long goes as it is.
    pub longest_plain: usize,
    /// Where the frames are kept for other messages with the same data.
    pub tape: Option<Tape>,
}

impl Terms {
    /// For a message that the program itself sends or receives.
    #[inline]
    pub fn of_program(setting: Compression, datatype: &Datatype) -> Option<Self> {
        (setting != Compression::Off).then(|| Self {
            setting,
            element: element_of(datatype),
            share: 1.0,
            longest_plain: LONGEST_UNCOMPRESSED,
            tape: None,
        })
    }

    pub fn declaration(&self) -> Declaration {
        Declaration {
            setting: self.setting,
            element: self.element,
        }
    }

    /// The receiver's answer to a sender with the same setting. `None` asks for the plain bytes.
    pub fn decoder(self, declared: Declaration, len: usize) -> Option<Decoder> {
        if let Some(tape) = &self.tape {
            tape.note_declared(declared.element);
        }
        // Who receives numbers as something else, such as `MPI_PACKED`, gets them unchanged. With a
        // tape there is no such choice, since others depend on the frames.
        let objects =
            self.setting.is_lossy() && self.tape.is_none() && self.element != declared.element;
        (declared.has_frames() && !objects).then(|| Decoder::new(self.setting, len, self.tape))
    }
}

/// What a sender says of a message that it announces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Declaration {
    pub setting: Compression,
    pub element: Element,
}

impl Declaration {
    pub const PLAIN: Self = Self {
        setting: Compression::Off,
        element: Element::Bytes,
    };

    /// Whether the codec has any use for such data.
    pub fn has_frames(self) -> bool {
        self.setting == Compression::Lz4
            || self.setting.is_lossy() && self.element != Element::Bytes
    }

    /// As two numbers, for a control packet.
    pub fn to_wire(self) -> (u16, u64) {
        let (codec, parameter) = self.setting.to_wire();
        (
            u16::from_le_bytes([codec, self.element.size() as u8]),
            parameter,
        )
    }

    pub fn from_wire(kinds: u16, parameter: u64) -> Option<Self> {
        let [codec, size] = kinds.to_le_bytes();
        let mut elements = [Element::Bytes, Element::Float, Element::Double].into_iter();
        Some(Self {
            setting: Compression::from_wire(codec, parameter)?,
            element: elements.find(|element| element.size() == usize::from(size))?,
        })
    }
}

/// The error of a rank for which rank `spokesman` compresses with `theirs`, if that was readable.
#[cold]
pub(crate) fn overruled(ours: Compression, spokesman: usize, theirs: Option<Compression>) -> Error {
    let theirs = theirs.map_or("another setting".into(), |it| format!("`{it}`"));
    error!(
        NotSame,
        "this rank compresses with `{ours}`, but rank {spokesman}, through which its data goes, has \
         {theirs}; give all ranks the same MUSTER_COMPRESS and info key {KEY}"
    )
}

/// The error of both ends of a message that they would treat differently.
#[cold]
pub(crate) fn conflict(sender: Compression, receiver: Compression) -> Error {
    error!(
        NotSame,
        "the sender of a message compresses it with `{sender}`, but its receiver expects \
         `{receiver}`; give all ranks the same MUSTER_COMPRESS, MUSTER_COMPRESS_ON_NODE and info \
         key {KEY}"
    )
}
