//! Values, in Rust's form and in C's.
//!
//! The C form keeps its parts in memory from `malloc`, as libpmix does, so either side may free
//! what the other has made.

use std::ffi::{CStr, c_void};
use std::{mem, ptr, slice};

use crate::sys::{self, pmix_byte_object_t, pmix_data_array_t, pmix_info_t, pmix_value_t};
use crate::{Proc, Status, pmix_key_t};

/// A copy of a `pmix_value_t`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Bool(bool),
    /// C sees it up to its first zero.
    String(String),
    Size(usize),
    Int(i32),
    U16(u16),
    U32(u32),
    U64(u64),
    Pid(i32),
    Rank(u32),
    Status(Status),
    Range(u8),
    Persistence(u8),
    Bytes(Vec<u8>),
    /// A node map or a process map, from [`crate::Library::node_map`] and its like.
    Regex(Vec<u8>),
    Proc(Box<Proc>),
    /// A data array of processes.
    Procs(Vec<Proc>),
    /// A data array of infos.
    Infos(Vec<(String, Value)>),
    /// A type that is not read here. It is written as `PMIX_UNDEF`.
    Other(u16),
}

/// A copy of `items` in memory from `malloc`, followed by one more item of zeros.
fn allocate<T>(items: impl ExactSizeIterator<Item = T>) -> *mut T {
    let count = items.len();
    // SAFETY: the block has room for `count` items, and `malloc` aligns it for any C type.
    unsafe {
        let block = libc::calloc(count + 1, size_of::<T>()).cast::<T>();
        assert!(!block.is_null(), "out of memory");
        for (index, item) in items.take(count).enumerate() {
            block.add(index).write(item);
        }
        block
    }
}

fn byte_object(bytes: &[u8]) -> pmix_byte_object_t {
    pmix_byte_object_t {
        bytes: allocate(bytes.iter().copied()).cast(),
        size: bytes.len(),
    }
}

fn data_array<T>(r#type: u16, items: impl ExactSizeIterator<Item = T>) -> *mut pmix_data_array_t {
    let array = pmix_data_array_t {
        r#type,
        size: items.len(),
        array: allocate(items).cast(),
    };
    allocate([array].into_iter())
}

/// # Safety
/// `first` is null, or the first of `count` items that outlive the result.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    match first.is_null() {
        true => &[],
        // SAFETY: see above.
        false => unsafe { slice::from_raw_parts(first, count) },
    }
}

/// The caller owns the parts of the result's value.
pub(crate) fn entry(key: &str, value: &Value) -> pmix_info_t {
    pmix_info_t {
        key: pmix_key_t::new(key).expect("a PMIx key has at most 511 bytes, and no zero"),
        flags: 0,
        value: value.to_c().into_raw(),
    }
}

/// Copies an array that libpmix has passed.
///
/// # Safety
/// `first` is null, or the first of `count` infos that are whole.
pub unsafe fn read_infos(first: *const pmix_info_t, count: usize) -> Vec<(String, Value)> {
    // SAFETY: see above.
    unsafe {
        let pair = |info: &pmix_info_t| (info.key.as_str().into(), Value::read(&info.value));
        items(first, count).iter().map(pair).collect()
    }
}

impl Value {
    /// A number of any type that is not negative. Launchers differ in the types that they use.
    pub fn as_u32(&self) -> Option<u32> {
        match *self {
            Self::U32(number) | Self::Rank(number) => Some(number),
            Self::U16(number) => Some(number.into()),
            Self::Int(number) | Self::Pid(number) => number.try_into().ok(),
            Self::Size(number) => number.try_into().ok(),
            Self::U64(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// Whether a directive is on. One without a value is.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true) | Self::Other(sys::UNDEF))
    }

    /// # Safety
    /// `value` is whole: its data is of the type that it says.
    pub(crate) unsafe fn read(value: &pmix_value_t) -> Self {
        let data = &value.data;
        // SAFETY: each arm reads the member that goes with the type.
        unsafe {
            let bytes = || items(data.bo.bytes.cast::<u8>(), data.bo.size).to_vec();
            match value.r#type {
                sys::BOOL => Self::Bool(data.uint8 != 0),
                sys::STRING if data.string.is_null() => Self::String(String::new()),
                sys::STRING => Self::String(CStr::from_ptr(data.string).to_string_lossy().into()),
                sys::SIZE => Self::Size(data.size),
                sys::INT | sys::INT32 => Self::Int(data.integer),
                sys::UINT8 => Self::U16(data.uint8.into()),
                sys::UINT16 => Self::U16(data.uint16),
                sys::UINT | sys::UINT32 => Self::U32(data.uint32),
                sys::UINT64 => Self::U64(data.uint64),
                sys::PID => Self::Pid(data.integer),
                sys::PROC_RANK => Self::Rank(data.uint32),
                sys::STATUS => Self::Status(Status(data.integer)),
                sys::DATA_RANGE => Self::Range(data.uint8),
                sys::PERSIST => Self::Persistence(data.uint8),
                sys::BYTE_OBJECT => Self::Bytes(bytes()),
                sys::REGEX => Self::Regex(bytes()),
                sys::PROC if !data.proc.is_null() => Self::Proc(Box::new(*data.proc)),
                sys::DATA_ARRAY => match data.darray.as_ref() {
                    Some(all) if all.r#type == sys::INFO => {
                        Self::Infos(read_infos(all.array.cast(), all.size))
                    }
                    Some(all) if all.r#type == sys::PROC => {
                        Self::Procs(items(all.array.cast::<Proc>(), all.size).to_vec())
                    }
                    _ => Self::Other(sys::DATA_ARRAY),
                },
                other => Self::Other(other),
            }
        }
    }

    pub fn to_c(&self) -> OwnedValue {
        let mut value = pmix_value_t::EMPTY;
        macro_rules! set {
            ($type:ident, $member:ident = $data:expr) => {{
                value.r#type = sys::$type;
                value.data.$member = $data;
            }};
        }
        match self {
            Self::Bool(flag) => set!(BOOL, uint8 = u8::from(*flag)),
            Self::String(text) => set!(STRING, string = allocate(text.bytes()).cast()),
            Self::Size(number) => set!(SIZE, size = *number),
            Self::Int(number) => set!(INT, integer = *number),
            Self::U16(number) => set!(UINT16, uint16 = *number),
            Self::U32(number) => set!(UINT32, uint32 = *number),
            Self::U64(number) => set!(UINT64, uint64 = *number),
            Self::Pid(number) => set!(PID, integer = *number),
            Self::Rank(number) => set!(PROC_RANK, uint32 = *number),
            Self::Status(status) => set!(STATUS, integer = status.0),
            Self::Range(range) => set!(DATA_RANGE, uint8 = *range),
            Self::Persistence(kind) => set!(PERSIST, uint8 = *kind),
            Self::Bytes(bytes) => set!(BYTE_OBJECT, bo = byte_object(bytes)),
            Self::Regex(bytes) => set!(REGEX, bo = byte_object(bytes)),
            Self::Proc(process) => set!(PROC, proc = allocate([**process].into_iter())),
            Self::Procs(all) => {
                let array = data_array(sys::PROC, all.iter().copied());
                set!(DATA_ARRAY, darray = array)
            }
            Self::Infos(all) => {
                let entries = all.iter().map(|(key, value)| entry(key, value));
                set!(DATA_ARRAY, darray = data_array(sys::INFO, entries))
            }
            Self::Other(_) => {}
        }
        OwnedValue(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

/// A `pmix_value_t` whose parts are freed with it. Those of a [`Value::Other`] are not.
pub struct OwnedValue(pmix_value_t);

impl OwnedValue {
    /// Takes the parts of `value`, and leaves it empty.
    ///
    /// # Safety
    /// `value` is whole, and its parts are from `malloc` and have no other owner.
    pub(crate) unsafe fn take(value: &mut pmix_value_t) -> Self {
        Self(mem::replace(value, pmix_value_t::EMPTY))
    }

    pub(crate) fn read(&self) -> Value {
        // SAFETY: both ways to make `self` leave it whole.
        unsafe { Value::read(&self.0) }
    }

    pub(crate) fn as_mut_ptr(&mut self) -> *mut pmix_value_t {
        &raw mut self.0
    }

    /// Gives up the parts.
    pub fn into_raw(mut self) -> pmix_value_t {
        mem::replace(&mut self.0, pmix_value_t::EMPTY)
    }
}

impl Drop for OwnedValue {
    fn drop(&mut self) {
        let data = &self.0.data;
        // SAFETY: each arm reads the member that goes with the type, and the parts are ours.
        unsafe {
            let part: *mut c_void = match self.0.r#type {
                sys::STRING => data.string.cast(),
                sys::BYTE_OBJECT | sys::REGEX => data.bo.bytes.cast(),
                sys::PROC => data.proc.cast(),
                sys::DATA_ARRAY if !data.darray.is_null() => {
                    let all = &*data.darray;
                    if all.r#type == sys::INFO && !all.array.is_null() {
                        for index in 0..all.size {
                            let info = all.array.cast::<pmix_info_t>().add(index);
                            drop(Self::take(&mut (*info).value));
                        }
                    }
                    libc::free(all.array);
                    data.darray.cast()
                }
                _ => ptr::null_mut(),
            };
            libc::free(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_from_their_c_form() {
        let process = Proc::new("job", 7).unwrap();
        let values = [
            Value::Bool(true),
            Value::from(""),
            Value::from("text"),
            Value::Int(-3),
            Value::U16(65535),
            Value::Rank(9),
            Value::Bytes(vec![1, 0, 2]),
            Value::Proc(Box::new(process)),
            Value::Procs(vec![process, process.wildcard()]),
            Value::Infos(Vec::new()),
        ];
        let nested = Value::Infos(values.map(|value| ("key".into(), value)).into());
        assert_eq!(nested.to_c().read(), nested);
    }
}
