//! Compiles each codec twice, for any CPU and for one with AVX2, and chooses at run time.
//!
//! The codecs are plain loops that the compiler vectorises. They are `#[inline(always)]` all the
//! way down, since only then do they take on the features of their caller here. [`Cpu`] has the
//! few operations that a compiler does not find by itself.

use crate::Element;
use crate::word::{Double, Float, Word};

/// A job for a lossy codec. It gives the number of bytes that it wrote.
pub(crate) trait Kernel {
    fn run<W: Word>(self, cpu: impl Cpu) -> Option<usize>;
}

pub(crate) fn run(is_portable: bool, element: Element, kernel: impl Kernel) -> Option<usize> {
    match element {
        Element::Bytes => None,
        Element::Float => run_on::<Float>(is_portable, kernel),
        Element::Double => run_on::<Double>(is_portable, kernel),
    }
}

fn run_on<W: Word>(is_portable: bool, kernel: impl Kernel) -> Option<usize> {
    match avx2::Avx2::detect() {
        Some(cpu) if !is_portable => cpu.run::<W>(kernel),
        _ => run_portably::<W>(kernel),
    }
}

#[inline(never)]
fn run_portably<W: Word>(kernel: impl Kernel) -> Option<usize> {
    kernel.run::<W>(Portable)
}

pub trait Cpu: Copy {
    /// The bits of `value` at the ones of `mask`, side by side.
    fn extract(self, value: u64, mask: u64) -> u64;
    /// The low bits of `value`, moved to the ones of `mask`.
    fn deposit(self, value: u64, mask: u64) -> u64;
    /// Sets bit `i` of `planes[j]` to bit `j` of `bytes[i]`. There are at most 8 planes.
    fn split_planes(self, bytes: &[u8; 64], planes: &mut [u64]);
    /// The inverse of [`Self::split_planes`].
    fn join_planes(self, planes: &[u64]) -> [u8; 64];
    /// Each 16-bit number with every one in it written twice, and how many ones it had.
    fn double_ones(self, numbers: &[u32; 32]) -> ([u32; 32], [u32; 32]);
}

/// Each byte, with every one in it written twice.
static DOUBLED_ONES: [u16; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        let rest = table[byte / 2];
        table[byte] = if byte % 2 == 1 {
            rest << 2 | 3
        } else {
            rest << 1
        };
        byte += 1;
    }
    table
};

#[derive(Clone, Copy)]
struct Portable;

const LOW_BITS: u64 = 0x0101_0101_0101_0101;

impl Cpu for Portable {
    fn extract(self, value: u64, mut mask: u64) -> u64 {
        if mask == u64::MAX {
            return value;
        }
        let (mut packed, mut place) = (0, 0);
        while mask != 0 {
            packed |= (value >> mask.trailing_zeros() & 1) << place;
            (mask, place) = (mask & (mask - 1), place + 1);
        }
        packed
    }

    fn deposit(self, mut value: u64, mut mask: u64) -> u64 {
        if mask == u64::MAX {
            return value;
        }
        let mut spread = 0;
        while mask != 0 {
            spread |= (value & 1) << mask.trailing_zeros();
            (mask, value) = (mask & (mask - 1), value >> 1);
        }
        spread
    }

    fn split_planes(self, bytes: &[u8; 64], planes: &mut [u64]) {
        let (words, _) = bytes.as_chunks();
        for (bit, plane) in planes.iter_mut().enumerate() {
            // The product lines up the low bits of eight bytes in its top byte.
            *plane = u64::from_le_bytes(std::array::from_fn(|index| {
                let bits = u64::from_le_bytes(words[index]) >> bit & LOW_BITS;
                (bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
            }));
        }
    }

    fn join_planes(self, planes: &[u64]) -> [u8; 64] {
        let mut bytes = [0; 64];
        for (index, eight) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
            let mut word = 0;
            for plane in planes.iter().rev() {
                let own_bits = ((plane >> (8 * index) & 0xff) * LOW_BITS) & 0x8040_2010_0804_0201;
                word = word << 1 | (own_bits + 0x7f * LOW_BITS) >> 7 & LOW_BITS;
            }
            *eight = word.to_le_bytes();
        }
        bytes
    }

    #[inline(always)]
    fn double_ones(self, numbers: &[u32; 32]) -> ([u32; 32], [u32; 32]) {
        let (mut doubled, mut ones) = ([0; 32], [0; 32]);
        for (index, &number) in numbers.iter().enumerate() {
            if number != 0 {
                let (low, high) = (number as u8, (number >> 8) as u8);
                doubled[index] = u32::from(DOUBLED_ONES[usize::from(low)])
                    | u32::from(DOUBLED_ONES[usize::from(high)]) << (8 + low.count_ones());
                ones[index] = number.count_ones();
            }
        }
        (doubled, ones)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Cpu, Kernel, Word};

    /// Proof that this CPU has AVX2, and the bit instructions that came with it.
    #[derive(Clone, Copy)]
    pub(crate) struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            let is_present = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt");
            is_present.then_some(Self(()))
        }

        pub fn run<W: Word>(self, kernel: impl Kernel) -> Option<usize> {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn run<W: Word>(cpu: Avx2, kernel: impl Kernel) -> Option<usize> {
                kernel.run::<W>(cpu)
            }
            // SAFETY: `self` shows that the CPU has these features.
            unsafe { run::<W>(self, kernel) }
        }
    }

    impl Cpu for Avx2 {
        #[inline(always)]
        fn extract(self, value: u64, mask: u64) -> u64 {
            // SAFETY: `self` shows that the CPU has BMI2.
            unsafe { _pext_u64(value, mask) }
        }

        #[inline(always)]
        fn deposit(self, value: u64, mask: u64) -> u64 {
            // SAFETY: `self` shows that the CPU has BMI2.
            unsafe { _pdep_u64(value, mask) }
        }

        #[inline(always)]
        fn split_planes(self, bytes: &[u8; 64], planes: &mut [u64]) {
            // SAFETY: `self` shows that the CPU has AVX2, and any 32 bytes are a vector.
            unsafe {
                let [low, high] = transmute::<[u8; 64], [__m256i; 2]>(*bytes);
                let unused = _mm_cvtsi32_si128(8 - planes.len() as i32);
                let mut low = _mm256_sll_epi16(low, unused);
                let mut high = _mm256_sll_epi16(high, unused);
                for plane in planes.iter_mut().rev() {
                    *plane = u64::from(_mm256_movemask_epi8(low) as u32)
                        | u64::from(_mm256_movemask_epi8(high) as u32) << 32;
                    (low, high) = (_mm256_add_epi8(low, low), _mm256_add_epi8(high, high));
                }
            }
        }

        #[inline(always)]
        fn join_planes(self, planes: &[u64]) -> [u8; 64] {
            const EACH: i64 = super::LOW_BITS as i64;
            // SAFETY: `self` shows that the CPU has AVX2, and a vector is any 32 bytes.
            unsafe {
                let own_bit = _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64);
                let sources = [
                    _mm256_setr_epi64x(0, EACH, 2 * EACH, 3 * EACH),
                    _mm256_setr_epi64x(4 * EACH, 5 * EACH, 6 * EACH, 7 * EACH),
                ];
                let mut halves = [_mm256_setzero_si256(); 2];
                for &plane in planes.iter().rev() {
                    let plane = _mm256_set1_epi64x(plane as i64);
                    for (half, source) in halves.iter_mut().zip(sources) {
                        let bits = _mm256_and_si256(_mm256_shuffle_epi8(plane, source), own_bit);
                        let minus_bits = _mm256_cmpeq_epi8(bits, own_bit);
                        *half = _mm256_sub_epi8(_mm256_add_epi8(*half, *half), minus_bits);
                    }
                }
                transmute::<[__m256i; 2], [u8; 64]>(halves)
            }
        }

        #[inline(always)]
        fn double_ones(self, numbers: &[u32; 32]) -> ([u32; 32], [u32; 32]) {
            /// For each nibble, twice over: it with its ones doubled, and how many it has.
            const TABLES: [[u8; 32]; 2] = {
                let (mut tables, mut index) = ([[0; 32]; 2], 0);
                while index < 32 {
                    tables[0][index] = super::DOUBLED_ONES[index % 16] as u8;
                    tables[1][index] = (index % 16).count_ones() as u8;
                    index += 1;
                }
                tables
            };
            // SAFETY: `self` shows that the CPU has AVX2, and a vector is any 32 bytes.
            unsafe {
                let [doubled_nibbles, nibble_ones] =
                    transmute::<[[u8; 32]; 2], [__m256i; 2]>(TABLES);
                let numbers = transmute::<[u32; 32], [__m256i; 4]>(*numbers);
                let [mut doubled, mut ones] = [[_mm256_setzero_si256(); 4]; 2];
                for index in 0..4 {
                    for shift in [0, 4, 8, 12] {
                        let shift = _mm256_set1_epi32(shift);
                        let shifted = _mm256_srlv_epi32(numbers[index], shift);
                        let nibbles = _mm256_and_si256(shifted, _mm256_set1_epi32(15));
                        let part = _mm256_shuffle_epi8(doubled_nibbles, nibbles);
                        let part = _mm256_sllv_epi32(part, _mm256_add_epi32(shift, ones[index]));
                        doubled[index] = _mm256_or_si256(doubled[index], part);
                        let count = _mm256_shuffle_epi8(nibble_ones, nibbles);
                        ones[index] = _mm256_add_epi32(ones[index], count);
                    }
                }
                transmute::<[[__m256i; 4]; 2], [[u32; 32]; 2]>([doubled, ones]).into()
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod avx2 {
    use super::{Kernel, Word};

    pub(crate) enum Avx2 {}

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            None
        }

        pub fn run<W: Word>(self, _: impl Kernel) -> Option<usize> {
            match self {}
        }
    }
}
