//! The words of a line, as C and Fortran print numbers.

const MAX_QUOTED_CHARACTERS: usize = 40;

/// The start of a user's text, with control characters escaped.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Splits a line that must have a word for each of the names.
pub(super) fn words<'a>(line: &'a str, names: &[&str]) -> Result<[&'a str; 4], String> {
    let mut found = line.split_whitespace();
    let mut words = [""; 4];
    words[..names.len()].fill_with(|| found.next().unwrap_or(""));
    if words[names.len() - 1].is_empty() || found.next().is_some() {
        return Err(format!(
            "found {}, but by the banner this line must hold: {}\n\
             help: put spaces between the numbers, and check the banner's format and field",
            quoted(line),
            names.join(", ")
        ));
    }
    Ok(words)
}

pub(super) fn real(word: &str) -> Result<f64, String> {
    match word.parse().ok().or_else(|| fortran(word)) {
        Some(value) if f64::is_finite(value) => Ok(value),
        Some(_) => Err(format!("{} is not a finite double", quoted(word))),
        None => Err(format!(
            "{} is not a number\nhelp: write it like -1234.5 or 1.5e-3",
            quoted(word)
        )),
    }
}

/// Fortran writes 1.5D+03, and drops the letter before an exponent of three digits: 1.5-103.
fn fortran(word: &str) -> Option<f64> {
    let (mantissa, exponent) = word.split_once(['d', 'D']).or_else(|| {
        let (mantissa, exponent) = word.split_at(word.rfind(['+', '-'])?);
        (mantissa.contains('.') && exponent.len() == 4).then_some((mantissa, exponent))
    })?;
    format!("{mantissa}e{exponent}").parse().ok()
}

/// Programs that keep indices in doubles print them like 1.0e+05.
pub(super) fn integer(word: &str) -> Result<f64, String> {
    let whole = real(word).ok().filter(|value| value.fract() == 0.0);
    whole.ok_or_else(|| format!("{} is not an integer", quoted(word)))
}

pub(super) fn count(word: &str) -> Result<usize, String> {
    word.parse().or_else(|_| match integer(word)? {
        ..0.0 => Err(format!("{} is negative", quoted(word))),
        value => Ok(value as usize),
    })
}

/// Reads a row or a column, and counts it from 0.
pub(super) fn index(word: &str, name: &str, size: usize) -> Result<usize, String> {
    match count(word)? {
        0 => Err(format!(
            "there is no {name} 0\nhelp: Matrix Market counts from 1, so add 1 to every index"
        )),
        index if index > size => Err(format!(
            "{name} {index} is outside the matrix, which has {size} {name}s"
        )),
        index => Ok(index - 1),
    }
}
