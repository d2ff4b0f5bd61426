//! The header in front of each compressed chunk.
//!
//! ```text
//! 0    2       3     4       5      6        8         16       20       24       28         32
//! "Mz" version codec element method exponent parameter data_len body_len body_crc header_crc body
//! ```

use crate::Compression;

pub const HEADER_BYTES: usize = 32;

/// The most data that one frame holds.
pub const MAX_FRAME_DATA: usize = 16 << 20;

const MAGIC: [u8; 2] = *b"Mz";
const VERSION: u8 = 1;
const HEADER_CRC_AT: usize = 28;

/// The length that a frame of `data_len` bytes of data never exceeds.
pub const fn max_frame_len(data_len: usize) -> usize {
    HEADER_BYTES + data_len
}

/// What the data consist of. Only `Float` and `Double` ever lose anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Bytes = 0,
    Float = 1,
    Double = 2,
}

impl Element {
    pub const fn size(self) -> usize {
        match self {
            Element::Bytes => 1,
            Element::Float => 4,
            Element::Double => 8,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("a compressed frame is corrupt: {0}")]
    Corrupt(&'static str),
    #[error(
        "a compressed frame has format {0}, and this library reads format {VERSION}; \
         run the same version of Muster on every node"
    )]
    Version(u8),
    #[error(
        "the sender compresses with {theirs}, and the receiver with {ours}; \
         give both the same setting"
    )]
    Conflict {
        ours: Compression,
        theirs: Compression,
    },
    #[error("a compressed frame holds {data_len} bytes, and there is room for only {room}")]
    TooLong { data_len: usize, room: usize },
}

/// What a frame says about itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Header {
    /// The sender's setting, even if the data would not shrink.
    pub setting: Compression,
    pub(crate) element: Element,
    pub data_len: usize,
    /// The length of the frame, with this header.
    pub frame_len: usize,
    /// Whether the frame is sure to decode to the very bytes that were encoded.
    pub is_exact: bool,
    /// Whether the body is the data as they were.
    pub(crate) is_raw: bool,
    /// Under an accuracy setting, the codec worked to the bound `2^exponent`.
    pub(crate) exponent: i16,
    pub(crate) body_crc: u32,
}

impl Header {
    /// Reads and checks the first [`HEADER_BYTES`] of a frame.
    pub fn read(frame: &[u8]) -> Result<Self, Error> {
        let bytes: &[u8; HEADER_BYTES] =
            (frame.first_chunk()).ok_or(Error::Corrupt("it is shorter than a header"))?;
        if bytes[..2] != MAGIC {
            return Err(Error::Corrupt("it does not start as a frame does"));
        }
        if bytes[2] != VERSION {
            return Err(Error::Version(bytes[2]));
        }
        let number = |at| u32::from_le_bytes(field(bytes, at));
        if number(HEADER_CRC_AT) != crc32fast::hash(&bytes[..HEADER_CRC_AT]) {
            return Err(Error::Corrupt("its header does not match its checksum"));
        }
        let setting = Compression::from_wire(bytes[3], u64::from_le_bytes(field(bytes, 8)))
            .ok_or(Error::Corrupt("it names no valid setting"))?;
        let element = *[Element::Bytes, Element::Float, Element::Double]
            .get(usize::from(bytes[4]))
            .ok_or(Error::Corrupt("it names no type of element"))?;
        let (data_len, body_len) = (number(16) as usize, number(20) as usize);
        let is_raw = match bytes[5] {
            0 if body_len == data_len => true,
            1 if body_len < data_len && can_code(setting, element, data_len) => false,
            _ => return Err(Error::Corrupt("its header contradicts itself")),
        };
        if data_len > MAX_FRAME_DATA {
            return Err(Error::Corrupt("it claims more data than a frame holds"));
        }
        Ok(Self {
            setting,
            element,
            data_len,
            frame_len: HEADER_BYTES + body_len,
            is_exact: is_raw || !setting.is_lossy(),
            is_raw,
            exponent: i16::from_le_bytes(field(bytes, 6)),
            body_crc: number(24),
        })
    }

    pub(crate) fn write(&self, bytes: &mut [u8]) {
        let (codec, parameter) = self.setting.to_wire();
        let method = u8::from(!self.is_raw);
        let body_len = self.frame_len - HEADER_BYTES;
        bytes[..2].copy_from_slice(&MAGIC);
        bytes[2..6].copy_from_slice(&[VERSION, codec, self.element as u8, method]);
        bytes[6..8].copy_from_slice(&self.exponent.to_le_bytes());
        bytes[8..16].copy_from_slice(&parameter.to_le_bytes());
        bytes[16..20].copy_from_slice(&(self.data_len as u32).to_le_bytes());
        bytes[20..24].copy_from_slice(&(body_len as u32).to_le_bytes());
        bytes[24..28].copy_from_slice(&self.body_crc.to_le_bytes());
        let crc = crc32fast::hash(&bytes[..HEADER_CRC_AT]);
        bytes[HEADER_CRC_AT..HEADER_BYTES].copy_from_slice(&crc.to_le_bytes());
    }
}

/// Whether the codec of `setting` takes such data at all.
pub(crate) fn can_code(setting: Compression, element: Element, data_len: usize) -> bool {
    match setting {
        Compression::Off => false,
        Compression::Lz4 => true,
        _ => element != Element::Bytes && data_len.is_multiple_of(element.size()),
    }
}

fn field<const N: usize>(bytes: &[u8; HEADER_BYTES], at: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[at + index])
}
