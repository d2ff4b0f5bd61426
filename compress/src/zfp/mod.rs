//! ZFP, bit for bit as libzfp writes it.
//!
//! A message has no shape, so it is coded as a 2-D field that is 4 elements wide: each block is 16
//! elements in a row. Blocks of 4, as in a 1-D field, would spend most of their bits on exponents
//! and empty planes. The last block is filled with copies of the last element.
//!
//! ```text
//! stream_len:u32  stream  patches
//! ```

mod batch;
mod patches;
mod planes;

use crate::bits::{Reader, Writer, is_hopeless};
use crate::cpu::Cpu;
use crate::word::Word;
use batch::{Batch, LANES, Planes};
use patches::Patches;
use planes::Codes;

/// The elements in a block.
const BLOCK: usize = 16;
const LENGTH_BYTES: usize = 4;

/// The planes that ZFP keeps below an accuracy, to cover the gain of its 2-D inverse transform.
const GUARD_PLANES: i32 = 6;
/// ZFP's name for no accuracy at all: the exponent of the smallest `double`.
const LOWEST_EXPONENT: i32 = -1074;

#[derive(Clone, Copy)]
pub enum Mode {
    /// Errors are at most `2^exponent`.
    Accuracy {
        exponent: i32,
    },
    Precision {
        planes: u32,
    },
    Rate {
        block_bits: usize,
    },
}

impl Mode {
    pub(crate) fn rate(bits_per_element: f64) -> Self {
        let block_bits = (BLOCK as f64 * bits_per_element + 0.5) as usize;
        Self::Rate { block_bits }
    }

    /// The planes that a block keeps, if its elements are below `2^exponent`.
    #[inline(always)]
    fn planes(self, exponent: i32) -> usize {
        let (lowest, most) = match self {
            Self::Accuracy { exponent } => (exponent, i32::MAX),
            Self::Precision { planes } => (LOWEST_EXPONENT, planes as i32),
            Self::Rate { .. } => (LOWEST_EXPONENT, i32::MAX),
        };
        (exponent - lowest + GUARD_PLANES).min(most).max(0) as usize
    }

    #[inline(always)]
    fn block_bits(self) -> Option<usize> {
        match self {
            Self::Rate { block_bits } => Some(block_bits),
            _ => None,
        }
    }
}

/// Encodes `data`, unless they will not shrink.
#[inline(always)]
pub fn encode<W: Word>(
    cpu: impl Cpu,
    mode: Mode,
    data: &[u8],
    body: &mut [u8],
    scratch: &mut Vec<u8>,
) -> Option<usize> {
    let (length, rest) = body.split_first_chunk_mut::<LENGTH_BYTES>()?;
    let mut writer = Writer::new(rest);
    let mut patches = Patches::<W>::new(scratch);
    let mut batch = Batch::<W>::new();
    let mut codes = Codes::new();
    let batch_bytes = LANES * BLOCK * W::BYTES;
    for (index, elements) in data.chunks(batch_bytes).enumerate() {
        let written = writer.written() + patches.bytes().len();
        if is_hopeless(written, index * batch_bytes, data.len()) {
            return None;
        }
        let blocks = elements.len().div_ceil(BLOCK * W::BYTES);
        batch.load(elements);
        let mut exact = batch.make_integers();
        batch.decorrelate();
        if let Mode::Accuracy { exponent } = mode
            && !batch.exponents.iter().all(|&e| is_sure::<W>(mode, e))
        {
            find_misses(&batch, exponent, elements, &mut exact);
        }
        if exact != [0; LANES] {
            patches.add(index * LANES, &exact, elements);
        }
        batch.transpose_bits();
        encode_batch(cpu, mode, &batch, blocks, &mut codes, &mut writer);
    }
    let stream_len = writer.finish()?;
    *length = (stream_len as u32).to_le_bytes();
    let end = stream_len + patches.bytes().len();
    (rest.get_mut(stream_len..end)?).copy_from_slice(patches.bytes());
    Some(LENGTH_BYTES + end)
}

#[inline(always)]
pub fn decode<W: Word>(mode: Mode, body: &[u8], out: &mut [u8]) -> Option<()> {
    let (length, rest) = body.split_first_chunk::<LENGTH_BYTES>()?;
    let (stream, patches) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let mut reader = Reader::new(stream);
    let (mut batch, mut planes) = (Batch::<W>::new(), [[0; LANES]; 64]);
    for elements in out.chunks_mut(LANES * BLOCK * W::BYTES) {
        for lane in 0..elements.len().div_ceil(BLOCK * W::BYTES) {
            batch.exponents[lane] = decode_block::<W>(mode, &mut reader, &mut planes, lane);
        }
        batch.take_planes(&mut planes);
        batch.transpose_bits();
        batch.reconstruct();
        batch.store(elements);
    }
    reader.is_at_end().then_some(())?;
    patches::apply::<W>(patches, out)
}

/// The planes that a block keeps. `biased` is its exponent as it is sent, and 0 if it is all zeros.
#[inline(always)]
fn kept_planes<W: Word>(mode: Mode, biased: i32) -> usize {
    match biased {
        0 => 0,
        _ => mode.planes(biased - W::BIAS).min(W::BITS),
    }
}

/// A block starts with a bit that says whether it keeps any planes, and if so its exponent.
#[inline(always)]
fn head_bits<W: Word>(has_planes: bool) -> usize {
    1 + usize::from(has_planes) * W::EXPONENT_BITS
}

#[inline(always)]
fn encode_batch<W: Word>(
    cpu: impl Cpu,
    mode: Mode,
    batch: &Batch<W>,
    blocks: usize,
    codes: &mut Codes,
    writer: &mut Writer,
) {
    let block_bits = mode.block_bits().unwrap_or(u32::MAX as usize);
    let (mut kept, mut room) = ([0; LANES], [0; LANES]);
    for lane in 0..LANES {
        kept[lane] = kept_planes::<W>(mode, batch.exponents[lane]) as u32;
        room[lane] = block_bits as u32 - head_bits::<W>(kept[lane] > 0) as u32;
    }
    codes.encode(cpu, batch, &kept, &mut room);
    for lane in 0..blocks.min(LANES) {
        let has_planes = kept[lane] > 0;
        let head = (2 * batch.exponents[lane] as u64 + 1) * u64::from(has_planes);
        writer.put(head, head_bits::<W>(has_planes));
        if has_planes {
            codes.write(lane, writer);
        }
        if mode.block_bits().is_some() {
            writer.put_zeros(room[lane] as usize);
        }
    }
}

/// Returns the block's biased exponent.
#[inline(always)]
fn decode_block<W: Word>(mode: Mode, reader: &mut Reader, planes: &mut Planes, lane: usize) -> i32 {
    let has_planes = reader.peek() & 1 == 1;
    let head_bits = head_bits::<W>(has_planes);
    let biased = (reader.take(head_bits) >> 1) as i32;
    let kept = kept_planes::<W>(mode, biased);
    match mode.block_bits() {
        None => planes::decode::<W, false>(reader, kept, 0, planes, lane),
        Some(bits) => planes::decode::<W, true>(reader, kept, bits - head_bits, planes, lane),
    }
    biased
}

/// Whether a block is within the accuracy `T`, whatever its elements.
///
/// Dropping planes moves a coefficient by at most 2/3 of `T/16`, and the inverse transform
/// multiplies that by at most `(15/4)^2`, which makes `0.59 T`. With few enough planes, rounding in
/// the transforms and to the element's type adds less than `0.15 T`. With very few the integers can
/// overflow, and for the tiniest blocks the decoder's scale underflows.
#[inline(always)]
fn is_sure<W: Word>(mode: Mode, biased: i32) -> bool {
    let kept = kept_planes::<W>(mode, biased);
    kept == 0
        || (GUARD_PLANES as usize..=W::FRACTION + 3).contains(&kept) && biased > W::BITS as i32
}

/// Decodes a batch as the receiver will, and marks the elements that are not within `2^exponent`.
#[inline(always)]
fn find_misses<W: Word>(
    batch: &Batch<W>,
    exponent: i32,
    elements: &[u8],
    exact: &mut [u16; LANES],
) {
    let mut decoded = batch.clone();
    let mut kept = [0; LANES];
    for (kept, &biased) in kept.iter_mut().zip(&batch.exponents) {
        *kept = kept_planes::<W>(Mode::Accuracy { exponent }, biased);
    }
    decoded.keep_planes(&kept);
    decoded.reconstruct();
    let bound = W::power_of_two(exponent.min(W::BIAS));
    for (lane, block) in elements.chunks(BLOCK * W::BYTES).enumerate() {
        for (place, bytes) in block.chunks_exact(W::BYTES).enumerate() {
            // A difference that rounds to the bound itself may be above it.
            let error = W::load(bytes)
                .float_sub(decoded.rows[place][lane])
                .magnitude();
            exact[lane] |= u16::from(error >= bound && error != W::ZERO) << place;
        }
    }
}
