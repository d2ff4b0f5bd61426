//! The header of NumPy's `.npy` format, versions 1 to 3.
//!
//! Values are taken in the order in which they are stored, which is the order that a program
//! would send them in. So C's order and Fortran's are read alike.

use super::Precision;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Debug, PartialEq)]
pub(super) struct Header {
    /// Where the values start.
    pub(super) length: u64,
    pub(super) precision: Precision,
    pub(super) is_big_endian: bool,
    pub(super) values: u64,
}

/// `head` is the start of a file, with the magic string.
pub(super) fn header(head: &[u8]) -> Result<Header, String> {
    let damaged = || String::from("its header is damaged or cut short\nhelp: save it again");
    let (start, length) = match head[MAGIC.len()..] {
        [1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d])),
        [version @ (4..), ..] => {
            return Err(format!(
                "it has version {version} of the format; 1 to 3 can be read"
            ));
        }
        _ => return Err(damaged()),
    };
    let end = start + length as usize;
    let text = String::from_utf8_lossy(head.get(start..end).ok_or_else(damaged)?);
    let text = text.replace('"', "'");
    let (precision, is_big_endian) = element(value_of("descr", &text).ok_or_else(damaged)?)?;
    Ok(Header {
        length: end as u64,
        precision,
        is_big_endian,
        values: value_of("shape", &text)
            .and_then(product)
            .ok_or_else(damaged)?,
    })
}

/// The text from the start of a key's value on.
fn value_of<'a>(key: &str, dictionary: &'a str) -> Option<&'a str> {
    let (_, rest) = dictionary.split_once(&format!("'{key}'"))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

/// The precision, and whether the bytes are big-endian.
fn element(text: &str) -> Result<(Precision, bool), String> {
    let Some((code, _)) = text.strip_prefix('\'').and_then(|it| it.split_once('\'')) else {
        return Err("it holds records\nhelp: save one field of float32 or float64".into());
    };
    let kind = match code.trim_start_matches(['<', '>', '=', '|']) {
        "f4" => return Ok((Precision::Float, code.starts_with('>'))),
        "f8" => return Ok((Precision::Double, code.starts_with('>'))),
        other if other.starts_with(['i', 'u']) => "integers",
        other if other.starts_with('c') => "complex numbers",
        _ => "values",
    };
    Err(format!(
        "it holds {kind} of the dtype {code:?}, and only float32 and float64 can be measured\n\
         help: convert the array, as with a.astype('float64')"
    ))
}

fn product(text: &str) -> Option<u64> {
    let (lengths, _) = text.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote an L after some numbers.
    let lengths = lengths.split(',').map(|it| it.trim().trim_end_matches('L'));
    (lengths.filter(|it| !it.is_empty()))
        .try_fold(1, |all: u64, it| all.checked_mul(it.parse().ok()?))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::data) fn file(version: u8, descr: &str, shape: &str, values: &[u8]) -> Vec<u8> {
        let text = format!("{{'descr': {descr}, 'fortran_order': True, 'shape': {shape}, }} \n");
        let length = (text.len() as u32).to_le_bytes();
        let length = &length[..if version == 1 { 2 } else { 4 }];
        [MAGIC, &[version, 0], length, text.as_bytes(), values].concat()
    }

    #[test]
    fn every_version_and_shape_is_read() {
        for (version, shape, values) in [(1, "()", 1), (2, "(7,)", 7), (3, "(2L, 3L, 4L)", 24)] {
            let bytes = file(version, "'>f4'", shape, &[]);
            let expected = Header {
                length: bytes.len() as u64,
                precision: Precision::Float,
                is_big_endian: true,
                values,
            };
            assert_eq!(header(&bytes), Ok(expected));
            for cut in MAGIC.len()..bytes.len() {
                assert!(header(&bytes[..cut]).unwrap_err().contains("cut short"));
            }
        }
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (version, descr, shape, complaint) in [
            (1, "'<i8'", "(1,)", "integers of the dtype \"<i8\""),
            (1, "'<c16'", "(1,)", "complex numbers"),
            (1, "'<f2'", "(1,)", "only float32 and float64"),
            (1, "[('x', '<f8')]", "(1,)", "records"),
            (1, "'<f8'", "(9999999999, 9999999999)", "damaged"),
            (4, "'<f8'", "(1,)", "version 4"),
        ] {
            let problem = header(&file(version, descr, shape, &[])).unwrap_err();
            assert!(problem.contains(complaint), "{problem}");
        }
    }
}
