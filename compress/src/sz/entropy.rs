//! An exponential Golomb code, fitted to each group of 64 residuals and worked on all 64 at once.
//!
//! A residual's low `plain` bits are sent as they are. Its length beyond those is sent in unary,
//! with the bits below its leading one. The stream holds these plane by plane, not residual by
//! residual, so each step moves one bit of every residual that still has any.
//!
//! ```text
//! kind:2  [width-1:4 or 4+6]  [plain]  [which residuals are not zero]  [planes]
//! ```

use crate::bits::{Reader, Writer, bit_len};
use crate::cpu::Cpu;
use crate::word::Word;

pub(crate) const GROUP: usize = 64;

// How a group says which of its residuals are coded. The others are zero.
const NONE: u64 = 0;
const ALL: u64 = 1;
const MASKED: u64 = 2;
const LISTED: u64 = 3;
const KIND_BITS: usize = 2;

const COUNT_BITS: usize = 3;
const MAX_LISTED: usize = 1 << COUNT_BITS;
const INDEX_BITS: usize = 6;

const SHORT_WIDTH_BITS: usize = 4;
const LONG_WIDTH_BITS: usize = 6;
/// Stands for this width and any greater one.
const LONG_WIDTH: usize = 1 << SHORT_WIDTH_BITS;

#[inline(always)]
pub fn encode<W: Word>(cpu: impl Cpu, group: &[W; GROUP], writer: &mut Writer) {
    let width = bit_len(group.iter().fold(W::ZERO, |all, &one| all | one).unsigned());
    if width == 0 {
        return writer.put(NONE, KIND_BITS);
    }
    let mut planes = [0; 64];
    let planes = &mut planes[..width];
    for (index, planes) in planes.chunks_mut(8).enumerate() {
        let mut bytes = [0; GROUP];
        for (byte, residual) in bytes.iter_mut().zip(group) {
            *byte = residual.shift_down(W::new(8 * index as i64)).unsigned() as u8;
        }
        cpu.split_planes(&bytes, planes);
    }
    // For each plane, the residuals that have a one in it or above it.
    let mut reaching = [0; 64];
    let reaching = &mut reaching[..width];
    let mut nonzero = 0;
    for (reaching, plane) in reaching.iter_mut().zip(&*planes).rev() {
        nonzero |= plane;
        *reaching = nonzero;
    }

    let (kind, plain) = cheapest_code(reaching);
    writer.put(kind, KIND_BITS);
    put_widths(writer, width, plain);
    let mut coded = if kind == ALL { u64::MAX } else { nonzero };
    match kind {
        MASKED => writer.put_wide(nonzero, GROUP),
        LISTED => put_list(writer, nonzero),
        _ => {}
    }
    for &plane in &planes[..plain] {
        // Whole planes need no packing, which is slow on AMD's CPUs before Zen 3.
        match kind {
            ALL => writer.put_wide(plane, GROUP),
            _ => put_plane(cpu, writer, plane, coded),
        }
    }
    if kind == ALL || plain > 0 {
        put_plane(cpu, writer, reaching[plain], coded);
    }
    coded = reaching[plain];
    for index in plain + 1..width {
        put_plane(cpu, writer, reaching[index], coded);
        coded = reaching[index];
        put_plane(cpu, writer, planes[index - 1], coded);
    }
}

#[inline(always)]
pub fn decode<W: Word>(cpu: impl Cpu, reader: &mut Reader, group: &mut [W; GROUP]) -> Option<()> {
    let kind = reader.take(KIND_BITS);
    if kind == NONE {
        *group = [W::ZERO; GROUP];
        return Some(());
    }
    let (width, plain) = take_widths(reader);
    if width > W::BITS || plain >= width {
        return None;
    }
    let mut coded = match kind {
        MASKED => reader.take_wide(GROUP),
        LISTED => take_list(reader),
        _ => u64::MAX,
    };
    let mut planes = [0; 64];
    let planes = &mut planes[..width];
    for plane in &mut planes[..plain] {
        *plane = match kind {
            ALL => reader.take_wide(GROUP),
            _ => take_plane(cpu, reader, coded),
        };
    }
    if kind == ALL || plain > 0 {
        coded = take_plane(cpu, reader, coded);
    }
    for plane in &mut planes[plain..width - 1] {
        let longer = take_plane(cpu, reader, coded);
        *plane = coded & !longer | take_plane(cpu, reader, longer);
        coded = longer;
    }
    planes[width - 1] = coded;

    let (low, high) = planes.split_at(width.min(8));
    for (residual, byte) in group.iter_mut().zip(&cpu.join_planes(low)) {
        *residual = W::new((*byte).into());
    }
    for (index, planes) in high.chunks(8).enumerate() {
        for (residual, byte) in group.iter_mut().zip(&cpu.join_planes(planes)) {
            *residual = *residual | W::new((*byte).into()) << (8 * index + 8);
        }
    }
    Some(())
}

/// The kind of group and the number of plain bits that give the fewest bits.
#[inline(always)]
fn cheapest_code(reaching: &[u64]) -> (u64, usize) {
    let nonzero = reaching[0].count_ones() as usize;
    let (sparse_kind, naming) = match nonzero {
        ..=MAX_LISTED => (LISTED, COUNT_BITS + nonzero * INDEX_BITS),
        _ => (MASKED, GROUP),
    };
    // The cost is in the high bits, so that the least number is the best choice.
    let choice = |cost: usize, kind: u64, plain: usize| cost << 8 | (kind as usize) << 6 | plain;
    let (mut best, mut unary) = (usize::MAX, 0);
    for plain in (1..reaching.len()).rev() {
        let dense = choice(GROUP * (plain + 1) + unary, ALL, plain);
        let sparse = choice(naming + nonzero * (plain + 1) + unary, sparse_kind, plain);
        best = best.min(dense).min(sparse);
        unary += (reaching[plain - 1].count_ones() + reaching[plain].count_ones()) as usize;
    }
    best = best.min(choice(naming + unary, sparse_kind, 0));
    ((best >> 6 & 3) as u64, best & 63)
}

#[inline(always)]
fn put_plane(cpu: impl Cpu, writer: &mut Writer, plane: u64, coded: u64) {
    writer.put_wide(cpu.extract(plane, coded), coded.count_ones() as usize);
}

#[inline(always)]
fn take_plane(cpu: impl Cpu, reader: &mut Reader, coded: u64) -> u64 {
    cpu.deposit(reader.take_wide(coded.count_ones() as usize), coded)
}

#[inline(always)]
fn put_widths(writer: &mut Writer, width: usize, plain: usize) {
    writer.put(width.min(LONG_WIDTH) as u64 - 1, SHORT_WIDTH_BITS);
    if width >= LONG_WIDTH {
        writer.put((width - LONG_WIDTH) as u64, LONG_WIDTH_BITS);
    }
    writer.put(plain as u64, bit_len(width as u64 - 1));
}

#[inline(always)]
fn take_widths(reader: &mut Reader) -> (usize, usize) {
    let mut width = reader.take(SHORT_WIDTH_BITS) as usize + 1;
    if width == LONG_WIDTH {
        width += reader.take(LONG_WIDTH_BITS) as usize;
    }
    (width, reader.take(bit_len(width as u64 - 1)) as usize)
}

#[inline(always)]
fn put_list(writer: &mut Writer, mut members: u64) {
    writer.put(u64::from(members.count_ones()) - 1, COUNT_BITS);
    while members != 0 {
        writer.put(members.trailing_zeros().into(), INDEX_BITS);
        members &= members - 1;
    }
}

#[inline(always)]
fn take_list(reader: &mut Reader) -> u64 {
    let mut members = 0;
    for _ in 0..=reader.take(COUNT_BITS) {
        members |= 1 << reader.take(INDEX_BITS);
    }
    members
}
