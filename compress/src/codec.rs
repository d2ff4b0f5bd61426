//! Chooses the codec for a chunk, and falls back on storing it.

use lz4_flex::block as lz4;

use crate::bits::worthwhile_len;
use crate::cpu::{self, Cpu, Kernel};
use crate::environment::DefaultArithmetic;
use crate::frame::can_code;
use crate::word::Word;
use crate::{Compression, Element, Error, HEADER_BYTES, Header, MAX_FRAME_DATA, sz, zfp};

/// Encodes and decodes frames. It keeps scratch memory between calls, and nothing else.
#[derive(Debug, Default)]
pub struct Codec {
    is_portable: bool,
    scratch: Vec<u8>,
    lz4_table: Option<lz4::CompressTable>,
}

impl Codec {
    /// A codec that uses only the instructions that every CPU has. Its frames are the same.
    pub fn portable() -> Self {
        Self {
            is_portable: true,
            ..Self::default()
        }
    }

    /// Writes a frame of `data`, and returns its length. Data that the setting does not apply to,
    /// or that will not shrink, are stored as they are.
    ///
    /// # Panics
    /// If `data` is longer than [`MAX_FRAME_DATA`], `frame` is shorter than
    /// [`max_frame_len`](crate::max_frame_len), or the setting is out of range.
    pub fn encode(
        &mut self,
        setting: Compression,
        element: Element,
        data: &[u8],
        frame: &mut [u8],
    ) -> usize {
        self.encode_within(setting, f64::INFINITY, element, data, frame)
    }

    /// As [`Self::encode`], but if the setting has a looser accuracy than `accuracy`, it keeps to
    /// that instead. The frame still names `setting`. An accuracy of 0 stores the data.
    pub fn encode_within(
        &mut self,
        setting: Compression,
        accuracy: f64,
        element: Element,
        data: &[u8],
        frame: &mut [u8],
    ) -> usize {
        assert!(data.len() <= MAX_FRAME_DATA, "too much data for one frame");
        let _arithmetic = DefaultArithmetic::enter();
        assert!(setting.is_valid(), "{setting} is out of range");
        let (head, body) = frame[..HEADER_BYTES + data.len()].split_at_mut(HEADER_BYTES);
        let bound = setting.accuracy().map(|bound| bound.min(accuracy));
        let exponent = bound.map_or(0, floor_log2);

        let is_coded = can_code(setting, element, data.len())
            && bound.is_none_or(|bound| bound > 0.0)
            && !data.is_empty();
        let coded_len = match setting {
            _ if !is_coded => None,
            Compression::Lz4 => self.encode_lz4(data, body),
            _ => {
                let (scratch, body) = (&mut self.scratch, &mut *body);
                let encode = Encode {
                    lossy: Lossy::new(setting, exponent),
                    data,
                    body,
                    scratch,
                };
                cpu::run(self.is_portable, element, encode)
            }
        };
        let coded_len = coded_len.filter(|&len| len <= worthwhile_len(data.len()));
        if coded_len.is_none() {
            body.copy_from_slice(data);
        }

        let body = &body[..coded_len.unwrap_or(data.len())];
        let header = Header {
            setting,
            element,
            data_len: data.len(),
            frame_len: HEADER_BYTES + body.len(),
            is_exact: coded_len.is_none() || !setting.is_lossy(),
            is_raw: coded_len.is_none(),
            exponent,
            body_crc: crc32fast::hash(body),
        };
        header.write(head);
        header.frame_len
    }

    /// Decodes the frame at the start of `frame` into the start of `out`. After an error, the
    /// contents of `out` are unspecified.
    pub fn decode(
        &mut self,
        setting: Compression,
        frame: &[u8],
        out: &mut [u8],
    ) -> Result<Header, Error> {
        let _arithmetic = DefaultArithmetic::enter();
        let header = Header::read(frame)?;
        if header.setting != setting {
            return Err(Error::Conflict {
                ours: setting,
                theirs: header.setting,
            });
        }
        let body =
            (frame.get(HEADER_BYTES..header.frame_len)).ok_or(Error::Corrupt("it is cut short"))?;
        if crc32fast::hash(body) != header.body_crc {
            return Err(Error::Corrupt("its body does not match its checksum"));
        }
        let (data_len, room) = (header.data_len, out.len());
        let out = (out.get_mut(..data_len)).ok_or(Error::TooLong { data_len, room })?;

        let is_whole = if header.is_raw {
            out.copy_from_slice(body);
            true
        } else if setting == Compression::Lz4 {
            lz4::decompress_into(body, out).is_ok_and(|len| len == data_len)
        } else {
            let lossy = Lossy::new(setting, header.exponent);
            let decode = Decode { lossy, body, out };
            cpu::run(self.is_portable, header.element, decode).is_some()
        };
        (is_whole.then_some(header)).ok_or(Error::Corrupt("its body does not decode"))
    }

    fn encode_lz4(&mut self, data: &[u8], body: &mut [u8]) -> Option<usize> {
        // It asks for more room than a frame has.
        let room = lz4::get_maximum_output_size(data.len());
        if self.scratch.len() < room {
            self.scratch.resize(room, 0);
        }
        let table = self.lz4_table.get_or_insert_with(lz4::CompressTable::large);
        let len = lz4::compress_into_with_table(data, &mut self.scratch, table).ok()?;
        (len <= worthwhile_len(data.len())).then(|| {
            body[..len].copy_from_slice(&self.scratch[..len]);
            len
        })
    }
}

/// The exponent of the largest power of two that is at most `bound`, if that is positive.
fn floor_log2(bound: f64) -> i16 {
    let bits = bound.abs().to_bits();
    match bits >> 52 {
        0 => 63 - bits.leading_zeros() as i16 - 1074,
        biased => biased as i16 - 1023,
    }
}

#[derive(Clone, Copy)]
enum Lossy {
    Zfp(zfp::Mode),
    Sz { exponent: i32 },
}

impl Lossy {
    fn new(setting: Compression, exponent: i16) -> Self {
        let exponent = exponent.into();
        match setting {
            Compression::ZfpAccuracy(_) => Self::Zfp(zfp::Mode::Accuracy { exponent }),
            Compression::ZfpRate(bits) => Self::Zfp(zfp::Mode::rate(bits)),
            Compression::ZfpPrecision(planes) => Self::Zfp(zfp::Mode::Precision { planes }),
            Compression::SzAccuracy(_) => Self::Sz { exponent },
            Compression::Off | Compression::Lz4 => unreachable!("{setting} loses nothing"),
        }
    }
}

struct Encode<'a> {
    lossy: Lossy,
    data: &'a [u8],
    body: &'a mut [u8],
    scratch: &'a mut Vec<u8>,
}

impl Kernel for Encode<'_> {
    #[inline(always)]
    fn run<W: Word>(self, cpu: impl Cpu) -> Option<usize> {
        match self.lossy {
            Lossy::Zfp(mode) => zfp::encode::<W>(cpu, mode, self.data, self.body, self.scratch),
            Lossy::Sz { exponent } => sz::encode::<W>(cpu, exponent, self.data, self.body),
        }
    }
}

struct Decode<'a> {
    lossy: Lossy,
    body: &'a [u8],
    out: &'a mut [u8],
}

impl Kernel for Decode<'_> {
    #[inline(always)]
    fn run<W: Word>(self, cpu: impl Cpu) -> Option<usize> {
        match self.lossy {
            Lossy::Zfp(mode) => zfp::decode::<W>(mode, self.body, self.out),
            Lossy::Sz { exponent } => sz::decode::<W>(cpu, exponent, self.body, self.out),
        }?;
        Some(self.out.len())
    }
}
