//! Words for Bash.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// One word, in printable ASCII on one line. A line break of its own could start what a
/// scheduler takes for a directive, and some schedulers refuse other bytes.
pub(super) fn quoted(word: &OsStr) -> String {
    let bytes = word.as_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+=:,@%".contains(byte);
    let is_printable = |byte: &u8| (b' '..=b'~').contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        word.display().to_string()
    } else if bytes.iter().all(is_printable) {
        format!("'{}'", word.to_string_lossy().replace('\'', r"'\''"))
    } else {
        format!("$'{}'", bytes.escape_ascii())
    }
}
