//! Text that people write: files as their editors save them, words for a shell, and misspelt names.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAX_FILE_MIB: u64 = 16;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {}", path.display(), diagnosis(cause))]
pub struct ReadError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// The system's words for an error, without Rust's "(os error 2)".
pub fn reason(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}

/// Ends the message of a process that has run out of descriptors.
pub const RAISE_FILE_LIMIT: &str = "; raise `ulimit -n`";

/// The [`reason`], and what to do if the system has run out of something.
pub fn diagnosis(error: &io::Error) -> String {
    let remedy = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "; make room there, or write to another place"
        }
        _ if error.raw_os_error() == Some(libc::EMFILE) => RAISE_FILE_LIMIT,
        _ => "",
    };
    reason(error) + remedy
}

/// Reads a text file. The result has `\n` line ends and no byte-order mark, and UTF-16 has become
/// UTF-8. Other bytes are kept, since file names need not be UTF-8.
pub fn read(path: &Path) -> Result<Vec<u8>, ReadError> {
    let read = || {
        let limit = MAX_FILE_MIB << 20;
        let mut bytes = Vec::new();
        File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > limit {
            let problem = format!("it is larger than the limit of {MAX_FILE_MIB} MiB");
            return Err(io::Error::other(problem));
        }
        normalise(&bytes)
    };
    read().map_err(|cause| ReadError {
        path: path.into(),
        cause,
    })
}

fn normalise(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let bytes = match bytes {
        [0xff, 0xfe, rest @ ..] => &from_utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => &from_utf16(rest, u16::from_be_bytes)?,
        // Old DOS tools end a file with Ctrl-Z.
        _ => bytes.strip_suffix(b"\x1a").unwrap_or(bytes),
    };
    if bytes.contains(&0) {
        return Err(io::Error::other("it is not text; save it as UTF-8"));
    }
    let mut text = Vec::with_capacity(bytes.len());
    let mut rest = bytes;
    loop {
        rest = match rest {
            [] => return Ok(text),
            // Files joined with `cat` have a mark at the start of each part.
            [0xef, 0xbb, 0xbf, rest @ ..] if text.last().is_none_or(|&b| b == b'\n') => rest,
            [b'\r', b'\r', b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..] => {
                text.push(b'\n');
                rest
            }
            [byte, rest @ ..] => {
                text.push(*byte);
                rest
            }
        };
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> io::Result<Vec<u8>> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    match (text, odd) {
        (Ok(text), []) => Ok(text.into_bytes()),
        _ => Err(io::Error::other("its UTF-16 is damaged; save it as UTF-8")),
    }
}

/// Ends a complaint about the syntax of a line, counted from 1, that has what only looks like ASCII.
pub fn look_alike_in(text: &[u8], line: usize) -> &'static str {
    let mut lines = text.split(|&byte| byte == b'\n');
    let line = line.checked_sub(1).and_then(|before| lines.nth(before));
    let remark = |character| match character {
        '\u{a0}' | '\u{202f}' => Some("; the line has a no-break space: type a plain one"),
        '‘' | '’' | '“' | '”' | '„' => {
            Some("; the line has a typographic quote: type a plain one")
        }
        '–' | '—' | '−' => Some("; the line has a typographic dash: type a plain one"),
        _ => None,
    };
    let line = String::from_utf8_lossy(line.unwrap_or_default());
    line.chars().find_map(remark).unwrap_or_default()
}

/// The candidate that takes the fewest edits to reach from `word`, unless that is more than one for
/// every three letters. Leaving off the end is one edit.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // No name is this long, and the distance costs the product of the lengths.
    let word: String = word.to_lowercase().chars().take(64).collect();
    let with_distance = |candidate: &'a str| {
        let lowered = candidate.to_lowercase();
        let edits = strsim::osa_distance(&word, &lowered);
        let is_cut_short = word.len() >= 3 && lowered.starts_with(&word);
        let counted = if is_cut_short { edits.min(1) } else { edits };
        let letters = word.chars().count().max(lowered.len());
        (3 * counted <= letters).then_some(((counted, edits), candidate))
    };
    let near = candidates.into_iter().filter_map(with_distance);
    Some(near.min_by_key(|&(distance, _)| distance)?.1)
}

/// Ends a complaint, if there is something to suggest.
pub fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map_or_else(String::new, |it| format!("; did you mean {it}?"))
}

/// The complaint about a `word` that is none of the `choices`.
pub fn not_one_of(word: &str, choices: &[&str]) -> String {
    let suggestion = did_you_mean(nearest(word, choices.iter().copied()));
    format!("{word:?} is not one of {}{suggestion}", choices.join(", "))
}

/// One word for Bash, in printable ASCII on one line. A line break of its own could start what a
/// scheduler takes for a directive, and other bytes could upset a scheduler or a terminal.
pub fn quoted(word: &OsStr) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_save_a_file_gives_the_same_text() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            "\u{feff}é\r\nb\r\n".encode_utf16().flat_map(unit).collect()
        };
        for saved in [
            "é\r\nb\r\n".into(),
            "é\rb\r".into(),
            "\u{feff}é\n\u{feff}b\n".into(),
            "é\r\r\nb\r\n\x1a".into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            assert_eq!(normalise(&saved).unwrap(), "é\nb\n".as_bytes());
        }
    }

    #[test]
    fn binary_and_endless_files_are_refused() {
        assert!(normalise(b"a\0b\0").is_err());
        assert!(normalise(b"\xff\xfea").is_err());
        assert_eq!(
            read(Path::new("/dev/zero")).unwrap_err().to_string(),
            "cannot read /dev/zero: it is larger than the limit of 16 MiB"
        );
    }

    #[test]
    fn only_a_name_that_is_near_is_suggested() {
        for (word, suggestion) in [
            ("bind", Some("bind-to")),
            ("BIND_TO", Some("bind-to")),
            ("wdri", Some("wdir")),
            ("N", Some("n")),
            ("q", None),
            ("", None),
            ("word", None),
            ("find-it", None),
            ("frobnicate", None),
        ] {
            let found = nearest(word, ["n", "bind-to", "wdir"]);
            assert_eq!(found, suggestion, "{word}");
        }
        let complaint = not_one_of("seq", &["slot", "node"]);
        assert_eq!(complaint, "\"seq\" is not one of slot, node");
    }

    #[test]
    fn fuzz_saved_text() {
        let samples = [
            &b"\xef\xbb\xbfa\r\nb\r\xe9\x1a"[..],
            b"\xff\xfea\0\r\0\n\0=\xd8\0\xde",
        ];
        fuzz::Fuzzer::new(samples).bytes(|saved| {
            let text = normalise(saved).ok()?;
            assert!(!text.contains(&0) && !text.contains(&b'\r'));
            Some(())
        });
    }
}
