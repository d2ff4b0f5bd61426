//! Shields the codecs from the program's floating-point settings.
//!
//! A rank may flush denormals to zero (`-ffast-math`), round upwards, or trap on a NaN
//! (`-ffpe-trap`). Each would break a bound, or make two ranks decode one frame differently.

/// While it lives, this thread has IEEE 754's default arithmetic.
pub(crate) struct DefaultArithmetic {
    saved: control::Register,
}

impl DefaultArithmetic {
    pub fn enter() -> Self {
        let saved = control::read();
        control::write(control::DEFAULT);
        Self { saved }
    }
}

impl Drop for DefaultArithmetic {
    fn drop(&mut self) {
        control::write(self.saved);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub(crate) type Register = u32;
    pub(crate) const DEFAULT: Register = 0x1f80;

    pub(crate) fn read() -> Register {
        let mut value = 0;
        // SAFETY: it writes four bytes, to a variable of that size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack)) };
        value
    }

    pub(crate) fn write(value: Register) {
        // SAFETY: the value is the one that Rust assumes, or else the one that our caller had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub(crate) type Register = u64;
    pub(crate) const DEFAULT: Register = 0;

    pub(crate) fn read() -> Register {
        let value;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack)) };
        value
    }

    pub(crate) fn write(value: Register) {
        // SAFETY: the value is the one that Rust assumes, or else the one that our caller had.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack)) };
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::control;
    use crate::{Codec, Element, max_frame_len};

    #[test]
    fn a_program_that_flushes_rounds_up_and_traps_gets_the_same_bits_and_keeps_its_settings() {
        const FLUSH_ROUND_UP_AND_TRAP: u32 = 0x8000 | 0x4000 | 0x40;
        let mut bits: Vec<u32> = (0..4000).map(|index| 0x007f_0000 + 37 * index).collect();
        bits[100] = 0x7f80_0001;
        let data: Vec<u8> = bits.iter().flat_map(|bits| bits.to_le_bytes()).collect();
        for setting in ["sz:accuracy=1e-42", "zfp:accuracy=1e-30", "zfp:rate=8"] {
            let setting = setting.parse().unwrap();
            let [plain, odd] = [control::DEFAULT, FLUSH_ROUND_UP_AND_TRAP].map(|register| {
                let (mut frame, mut out) = (vec![0; max_frame_len(data.len())], data.clone());
                let mut codec = Codec::default();
                control::write(register);
                codec.encode(setting, Element::Float, &data, &mut frame);
                let header = codec.decode(setting, &frame, &mut out);
                let afterwards = control::read();
                control::write(control::DEFAULT);
                assert_eq!(afterwards, register);
                assert!(!header.unwrap().is_exact);
                (frame, out)
            });
            assert!(plain == odd, "{setting}");
        }
    }
}
