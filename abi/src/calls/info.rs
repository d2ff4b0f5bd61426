//! Info objects (MPI-5.0 chapter 10). They need no session.

use std::ffi::{OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use muster::{ErrorClass, Info, Result, error, launch_info};

use crate::args::{Array, FromC, Label, Out, OutString};
use crate::c::{self, MPI_Info};
use crate::kinds::SharedInfo;

/// Writes what fits in `size` bytes, and sets `size` to what all of the text needs.
pub(super) fn write_sized(text: &OsStr, into: OutString, size: Out<i32>) -> Result<()> {
    let capacity = size.get();
    if capacity < 0 {
        return Err(error!(
            Arg,
            "a string cannot have room for {capacity} bytes"
        ));
    }
    into.set(text.as_bytes(), capacity)?;
    size.set(text.len() as i32 + 1);
    Ok(())
}

pub(crate) fn info_create(info: Out<MPI_Info>) -> Result<()> {
    info.create(SharedInfo::new(Info::new()))
}

/// With no `argv` it describes the command line that the process really has.
pub(crate) fn info_create_env(
    argc: usize,
    argv: Array<*const c_char>,
    info: Out<MPI_Info>,
) -> Result<()> {
    let word = |&word: &*const c_char| {
        // SAFETY: the standard makes each of the `argc` words a C string.
        let word: &OsStr = unsafe { FromC::from_c(word, Label::new("argv[i]", ErrorClass::Arg)) }?;
        Ok(word.to_owned())
    };
    let command_line: Result<Vec<OsString>> = if argc == 0 || argv.address() == 0 {
        Ok(std::env::args_os().collect())
    } else {
        argv.read(argc)?.iter().map(word).collect()
    };
    info.create(SharedInfo::new(launch_info(&command_line?)))
}

pub(crate) fn info_dup(info: &SharedInfo, newinfo: Out<MPI_Info>) -> Result<()> {
    let copy = info.lock().clone();
    newinfo.create(SharedInfo::new(copy))
}

pub(crate) fn info_free(info: Out<MPI_Info>) -> Result<()> {
    info.free()
}

pub(crate) fn info_set(info: &SharedInfo, key: &OsStr, value: &OsStr) -> Result<()> {
    info.lock().set(key, value)
}

pub(crate) fn info_delete(info: &SharedInfo, key: &OsStr) -> Result<()> {
    info.lock().delete(key)
}

/// Says in `flag` whether the key is there, and if so passes on its value.
fn look_up(
    info: &SharedInfo,
    key: &OsStr,
    flag: Out<i32>,
    found: impl FnOnce(&OsStr) -> Result<()>,
) -> Result<()> {
    Info::check_key(key)?;
    let info = info.lock();
    let value = info.get(key);
    flag.set(value.is_some());
    value.map_or(Ok(()), found)
}

pub(crate) fn info_get_string(
    info: &SharedInfo,
    key: &OsStr,
    buflen: Out<i32>,
    value: OutString,
    flag: Out<i32>,
) -> Result<()> {
    look_up(info, key, flag, |text| write_sized(text, value, buflen))
}

/// Here the length leaves out the terminator.
pub(crate) fn info_get(
    info: &SharedInfo,
    key: &OsStr,
    valuelen: usize,
    value: OutString,
    flag: Out<i32>,
) -> Result<()> {
    let capacity = (valuelen as i32).saturating_add(1);
    look_up(info, key, flag, |text| {
        value.set(text.as_bytes(), capacity).map(drop)
    })
}

pub(crate) fn info_get_valuelen(
    info: &SharedInfo,
    key: &OsStr,
    valuelen: Out<i32>,
    flag: Out<i32>,
) -> Result<()> {
    look_up(info, key, flag, |text| {
        valuelen.set(text.len() as i32);
        Ok(())
    })
}

pub(crate) fn info_get_nkeys(info: &SharedInfo, nkeys: Out<i32>) -> Result<()> {
    nkeys.set(info.lock().keys().len() as i32);
    Ok(())
}

pub(crate) fn info_get_nthkey(info: &SharedInfo, n: usize, key: OutString) -> Result<()> {
    let info = info.lock();
    let count = info.keys().len();
    let found = info.keys().nth(n);
    let found = found.ok_or_else(|| error!(Arg, "key {n} is not in 0..{count}"))?;
    key.set(found.as_bytes(), c::MPI_MAX_INFO_KEY).map(drop)
}
