//! The other C types and constants of `<pmix_common.h>`.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_void};

use crate::{Proc, Status, pmix_key_t};

// `pmix_data_type_t`
pub(crate) const UNDEF: u16 = 0;
pub(crate) const BOOL: u16 = 1;
pub(crate) const STRING: u16 = 3;
pub(crate) const SIZE: u16 = 4;
pub(crate) const PID: u16 = 5;
pub(crate) const INT: u16 = 6;
pub(crate) const INT32: u16 = 9;
pub(crate) const UINT: u16 = 11;
pub(crate) const UINT8: u16 = 12;
pub(crate) const UINT16: u16 = 13;
pub(crate) const UINT32: u16 = 14;
pub(crate) const UINT64: u16 = 15;
pub(crate) const STATUS: u16 = 20;
pub(crate) const PROC: u16 = 22;
pub(crate) const INFO: u16 = 24;
pub(crate) const BYTE_OBJECT: u16 = 27;
pub(crate) const PERSIST: u16 = 30;
pub(crate) const DATA_RANGE: u16 = 33;
pub(crate) const DATA_ARRAY: u16 = 39;
pub(crate) const PROC_RANK: u16 = 40;
pub(crate) const REGEX: u16 = 49;

/// The `pmix_scope_t` of data for every process.
pub(crate) const SCOPE_GLOBAL: u8 = 3;

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct pmix_byte_object_t {
    pub bytes: *mut c_char,
    pub size: usize,
}

#[repr(C)]
pub(crate) struct pmix_data_array_t {
    pub r#type: u16,
    pub size: usize,
    pub array: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) union pmix_data_t {
    pub uint8: u8,
    pub uint16: u16,
    pub uint32: u32,
    pub uint64: u64,
    pub integer: c_int,
    pub size: usize,
    pub string: *mut c_char,
    pub proc: *mut Proc,
    pub bo: pmix_byte_object_t,
    pub darray: *mut pmix_data_array_t,
    /// As large as the largest member in C.
    pub words: [usize; 3],
}

#[repr(C)]
pub struct pmix_value_t {
    pub r#type: u16,
    pub(crate) data: pmix_data_t,
}

impl pmix_value_t {
    pub(crate) const EMPTY: Self = Self {
        r#type: UNDEF,
        data: pmix_data_t { words: [0; 3] },
    };
}

#[repr(C)]
pub struct pmix_info_t {
    pub(crate) key: pmix_key_t,
    pub(crate) flags: u32,
    pub(crate) value: pmix_value_t,
}

#[repr(C)]
pub struct pmix_pdata_t {
    pub proc: Proc,
    pub key: pmix_key_t,
    pub value: pmix_value_t,
}

#[repr(C)]
pub struct pmix_app_t {
    pub cmd: *mut c_char,
    pub argv: *mut *mut c_char,
    pub env: *mut *mut c_char,
    pub cwd: *mut c_char,
    pub maxprocs: c_int,
    pub info: *mut pmix_info_t,
    pub ninfo: usize,
}

pub type pmix_op_cbfunc_t = unsafe extern "C" fn(Status, *mut c_void);
pub type pmix_release_cbfunc_t = unsafe extern "C" fn(*mut c_void);

#[cfg(target_pointer_width = "64")]
const _: () = {
    assert!(size_of::<Proc>() == 260);
    assert!(size_of::<pmix_value_t>() == 32);
    assert!(size_of::<pmix_info_t>() == 552);
    assert!(size_of::<pmix_pdata_t>() == 808);
};
