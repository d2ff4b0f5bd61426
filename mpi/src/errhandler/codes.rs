//! The meaning of error codes, including those that the program adds (MPI-5.0 section 9.5).
//!
//! Muster's own codes are the classes themselves. Added classes and codes share the numbers above
//! `LAST_PREDEFINED_CODE`, and belong to the process rather than to a session.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::sync::Mutex;

use crate::lock::lock;
use crate::{Error, ErrorClass, Result, error};

/// `MPI_ERR_LASTCODE`.
pub(crate) const LAST_PREDEFINED_CODE: i32 = 0x3fff;
/// The longest text of a code in bytes. With its terminator it fits C's `MPI_MAX_ERROR_STRING`.
pub(crate) const MAX_TEXT_LEN: usize = 511;

const TOOL_CLASSES: RangeInclusive<i32> = 1001..=1018;

static ADDED: Mutex<BTreeMap<i32, Added>> = Mutex::new(BTreeMap::new());

struct Added {
    /// For a class, its own number.
    class: i32,
    text: Option<OsString>,
}

fn predefined_text(code: i32) -> Option<&'static str> {
    match code {
        0 => Some("no error"),
        LAST_PREDEFINED_CODE => Some("the last predefined error code"),
        _ if TOOL_CLASSES.contains(&code) => Some("error in the tool interface"),
        _ => ErrorClass::from_code(code).map(ErrorClass::description),
    }
}

fn unknown(code: i32) -> Error {
    error!(Arg, "{code} is not an error code")
}

fn not_added(code: i32) -> Error {
    error!(Arg, "{code} is not an error code that the program added")
}

/// The class of `code`.
pub fn class_of(code: i32) -> Result<i32> {
    let predefined = predefined_text(code).map(|_| code);
    let class = predefined.or_else(|| Some(lock(&ADDED).get(&code)?.class));
    class.ok_or_else(|| unknown(code))
}

/// What `code` means. It is empty for an added code that has been given no text.
pub fn text_of(code: i32) -> Result<OsString> {
    let predefined = predefined_text(code).map(OsString::from);
    let added = || Some(lock(&ADDED).get(&code)?.text.clone().unwrap_or_default());
    predefined.or_else(added).ok_or_else(|| unknown(code))
}

/// The highest class in use: the value of the attribute `MPI_LASTUSEDCODE`.
pub fn last_class() -> i32 {
    let added = lock(&ADDED);
    let last = added.iter().rfind(|(code, entry)| **code == entry.class);
    last.map_or(LAST_PREDEFINED_CODE, |(&class, _)| class)
}

/// Adds a class.
pub fn add_class() -> Result<i32> {
    add(None)
}

/// Adds a code to a predefined or added class.
pub fn add_code(class: i32) -> Result<i32> {
    if class == 0 || class_of(class) != Ok(class) {
        return Err(error!(Arg, "{class} is not an error class"));
    }
    add(Some(class))
}

fn add(class: Option<i32>) -> Result<i32> {
    let mut added = lock(&ADDED);
    let last = added.keys().next_back().unwrap_or(&LAST_PREDEFINED_CODE);
    let code = last.checked_add(1);
    let code = code.ok_or_else(|| error!(Other, "every error code is in use"))?;
    let class = class.unwrap_or(code);
    added.insert(code, Added { class, text: None });
    Ok(code)
}

/// Sets or replaces the text of an added code or class.
pub fn set_text(code: i32, text: &OsStr) -> Result<()> {
    let len = text.len();
    if len > MAX_TEXT_LEN {
        return Err(error!(
            Arg,
            "the error string has {len} bytes, and the limit is {MAX_TEXT_LEN}"
        ));
    }
    let mut added = lock(&ADDED);
    added.get_mut(&code).ok_or_else(|| not_added(code))?.text = Some(text.into());
    Ok(())
}

/// Removes the text of an added code or class.
pub fn remove_text(code: i32) -> Result<()> {
    let mut added = lock(&ADDED);
    let entry = added.get_mut(&code).ok_or_else(|| not_added(code))?;
    let removed = entry.text.take().map(drop);
    removed.ok_or_else(|| error!(Arg, "error code {code} has no string"))
}

/// Removes an added code that has no text.
pub fn remove_code(code: i32) -> Result<()> {
    if class_of(code)? == code {
        return Err(error!(Arg, "{code} is an error class, not an added code"));
    }
    remove(code)
}

/// Removes an added class that has no text and no codes.
pub fn remove_class(class: i32) -> Result<()> {
    if class_of(class)? != class {
        return Err(error!(Arg, "{class} is an error code, not a class"));
    }
    remove(class)
}

fn remove(code: i32) -> Result<()> {
    let mut added = lock(&ADDED);
    let entry = added.get(&code).ok_or_else(|| not_added(code))?;
    if entry.text.is_some() {
        return Err(error!(Arg, "remove the string of error {code} first"));
    }
    if entry.class == code
        && let Some((member, _)) = added.range(code..).skip(1).find(|(_, it)| it.class == code)
    {
        return Err(error!(Arg, "remove code {member} of class {code} first"));
    }
    added.remove(&code);
    Ok(())
}
