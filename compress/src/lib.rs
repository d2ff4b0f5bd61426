//! Codecs for messages, and measures of what the lossy ones lose. Nothing here does I/O.
//!
//! A [`Codec`] turns a chunk of a message into a frame that stands alone, and back. [`Errors`]
//! compares what arrived with what was sent. `docs/codecs.md` gives the formats.
//!
//! ```
//! use muster_compress::{Codec, Element, max_frame_len};
//!
//! let setting = "sz:accuracy=1e-3".parse()?;
//! let data: Vec<u8> = (0..1000).flat_map(|i| f64::from(i).sqrt().to_ne_bytes()).collect();
//! let (mut codec, mut frame) = (Codec::default(), vec![0; max_frame_len(data.len())]);
//! let length = codec.encode(setting, Element::Double, &data, &mut frame);
//! assert!(length < data.len() / 10);
//!
//! let mut decoded = vec![0; data.len()];
//! codec.decode(setting, &frame[..length], &mut decoded)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bits;
mod codec;
mod cpu;
mod environment;
mod frame;
mod metrics;
mod sz;
mod word;
mod zfp;

pub use codec::Codec;
pub use frame::{Element, Error, HEADER_BYTES, Header, MAX_FRAME_DATA, max_frame_len};
pub use metrics::{Errors, Metrics};
pub use muster_settings::Compression;

#[cfg(target_endian = "big")]
compile_error!(
    "frames hold elements in the byte order of the machine, which must be little-endian"
);
