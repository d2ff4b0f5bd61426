//! Streams of bits, lowest first. Neither end panics at the end of its slice: the caller asks
//! afterwards whether everything fitted.

/// The longest body that is worth decoding in place of `data_len` bytes.
pub(crate) fn worthwhile_len(data_len: usize) -> usize {
    data_len - data_len.div_ceil(16)
}

/// Whether an encoder that has made `written` bytes of the first `read` should give up.
#[inline(always)]
pub(crate) fn is_hopeless(written: usize, read: usize, data_len: usize) -> bool {
    read >= (data_len / 16).max(4096) && written > worthwhile_len(read)
}

#[inline(always)]
pub(crate) fn bit_len(value: u64) -> usize {
    (u64::BITS - value.leading_zeros()) as usize
}

/// The low `count` bits, of fewer than 64.
#[inline(always)]
pub(crate) fn low_bits(value: u64, count: usize) -> u64 {
    value & !(u64::MAX << count)
}

pub struct Writer<'a> {
    out: &'a mut [u8],
    /// The bits so far. It runs on past the end of `out`.
    position: usize,
    /// Those of them in the last byte, if that is not whole.
    pending: u64,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(out: &'a mut [u8]) -> Self {
        Self {
            out,
            position: 0,
            pending: 0,
        }
    }

    /// Appends a value of `count` bits, at most 56.
    #[inline(always)]
    pub(crate) fn put(&mut self, value: u64, count: usize) {
        let total = self.store(value, count);
        self.pending >>= total & 56;
    }

    /// Appends a value of `count` bits, at most 64.
    #[inline(always)]
    pub(crate) fn put_wide(&mut self, value: u64, count: usize) {
        let overflow = value >> 1 >> (63 - self.position % 8);
        let total = self.store(value, count);
        let rest = self.pending >> (total & 56);
        self.pending = if total < 64 { rest } else { overflow };
    }

    #[inline(always)]
    pub(crate) fn put_zeros(&mut self, mut count: usize) {
        while count > 0 {
            let part = count.min(56);
            self.put(0, part);
            count -= part;
        }
    }

    #[inline(always)]
    fn store(&mut self, value: u64, count: usize) -> usize {
        debug_assert!(bit_len(value) <= count);
        let (at, pending_bits) = (self.written(), self.position % 8);
        self.pending |= value << pending_bits;
        if let Some(bytes) = self.out.get_mut(at..at + 8) {
            bytes.copy_from_slice(&self.pending.to_le_bytes());
        }
        self.position += count;
        pending_bits + count
    }

    /// The whole bytes so far.
    #[inline(always)]
    pub(crate) fn written(&self) -> usize {
        self.position / 8
    }

    /// The length in bytes, if the stream fitted with 8 to spare.
    #[inline(always)]
    pub(crate) fn finish(mut self) -> Option<usize> {
        self.put(0, 7);
        (self.written() + 8 <= self.out.len()).then_some(self.written())
    }
}

/// Reads zeros past the end.
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// At least the next 57 bits.
    #[inline(always)]
    pub(crate) fn peek(&self) -> u64 {
        u64::from_le_bytes(self.window()) >> (self.position % 8)
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self, count: usize) {
        self.position += count;
    }

    /// Takes at most 56 bits.
    #[inline(always)]
    pub(crate) fn take(&mut self, count: usize) -> u64 {
        let value = low_bits(self.peek(), count);
        self.skip(count);
        value
    }

    /// Takes at most 64 bits. Above them, the result has the bits that follow.
    #[inline(always)]
    pub(crate) fn take_wide(&mut self, count: usize) -> u64 {
        let value = u128::from_le_bytes(self.window()) >> (self.position % 8);
        self.skip(count);
        value as u64
    }

    /// Whether the last bit that was taken is in the last byte.
    #[inline(always)]
    pub(crate) fn is_at_end(&self) -> bool {
        self.position.div_ceil(8) == self.bytes.len()
    }

    #[inline(always)]
    fn window<const N: usize>(&self) -> [u8; N] {
        let at = self.position / 8;
        match self.bytes.get(at..at + N) {
            Some(bytes) => bytes.try_into().unwrap(),
            None => padded(self.bytes, at),
        }
    }
}

#[cold]
fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    let rest = bytes.get(at..).unwrap_or_default();
    let mut window = [0; N];
    window[..rest.len()].copy_from_slice(rest);
    window
}
