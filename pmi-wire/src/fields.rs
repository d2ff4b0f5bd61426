//! The `key=value` fields of one line.
//!
//! Senders escape nothing, so a word without `=` continues the value before it:
//! `service=a b port=c` names the service `a b`.

use std::str::FromStr;

use crate::WireError;

/// Whether every PMI server carries `text` unchanged. Hydra drops backslashes and splits at spaces.
pub fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_ascii_control() || c == ' ' || c == '\\')
}

/// Whether this codec, and so Muster's server, carries `text` unchanged.
pub fn is_phrase(text: &str) -> bool {
    !text.contains(['\n', '\r', '\0'])
        && !text.ends_with(' ')
        && !text.split(' ').skip(1).any(|word| word.contains('='))
}

pub(crate) struct Fields<'a> {
    line: &'a str,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(line: &'a str) -> Self {
        Self {
            line: line.trim_start_matches(' '),
        }
    }

    pub(crate) fn command(&self) -> Result<&'a str, WireError> {
        match self.get("cmd") {
            Some(command) if self.line.starts_with("cmd=") => Ok(command),
            _ => Err(self.malformed("it does not start with cmd=")),
        }
    }

    /// All of the line after `key=`.
    pub(crate) fn rest(&self, key: &str) -> Option<&'a str> {
        let mut rest = self.line;
        loop {
            if let Some(value) = rest
                .strip_prefix(key)
                .and_then(|after| after.strip_prefix('='))
            {
                return Some(value);
            }
            rest = rest.split_once(' ')?.1;
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        let rest = self.rest(key)?;
        let next_field = rest.find(' ').and_then(|space| {
            let equals = space + rest[space..].find('=')?;
            rest[..equals].rfind(' ')
        });
        Some(rest[..next_field.unwrap_or(rest.len())].trim_end_matches(' '))
    }

    pub(crate) fn text(&self, key: &str) -> Result<&'a str, WireError> {
        self.get(key).ok_or_else(|| self.missing(key))
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        self.get(key) == Some("1")
    }

    pub(crate) fn optional_number<T: FromStr>(&self, key: &str) -> Result<Option<T>, WireError> {
        let number = self.get(key).map(str::parse).transpose();
        number.map_err(|_| self.malformed(format!("{key} is not a valid number")))
    }

    pub(crate) fn number<T: FromStr>(&self, key: &str) -> Result<T, WireError> {
        self.optional_number(key)?.ok_or_else(|| self.missing(key))
    }

    pub(crate) fn malformed(&self, problem: impl Into<String>) -> WireError {
        WireError::malformed(self.line, problem)
    }

    fn missing(&self, key: &str) -> WireError {
        self.malformed(format!("it has no {key} field"))
    }
}
