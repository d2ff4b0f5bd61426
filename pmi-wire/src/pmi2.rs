//! PMI-2 messages: six characters of decimal length, then `cmd=NAME;key=value;...;`.
//!
//! A `;` in a value is doubled.

use std::fmt::{Display, Write};

use crate::WireError;

/// How many characters give a message's length.
pub const HEADER_BYTES: usize = 6;

/// A message that was received, without its length.
#[derive(Debug)]
pub struct Message<'a> {
    fields: Vec<(&'a str, String)>,
}

impl<'a> Message<'a> {
    /// Reads the fields, of which the first must be `cmd`.
    pub fn parse(text: &'a str) -> Result<Self, WireError> {
        let malformed = || WireError::malformed(text, "it is not cmd=NAME;KEY=VALUE;...;");
        let (mut rest, mut fields) = (text, Vec::new());
        while !rest.is_empty() {
            let (key, after) = rest.split_once('=').ok_or_else(malformed)?;
            let (start, mut after) = after.split_once(';').ok_or_else(malformed)?;
            let mut value = start.to_owned();
            while let Some(escaped) = after.strip_prefix(';') {
                let part;
                (part, after) = escaped.split_once(';').ok_or_else(malformed)?;
                value.extend([";", part]);
            }
            fields.push((key, value));
            rest = after;
        }
        match fields.first() {
            Some(("cmd", _)) => Ok(Self { fields }),
            _ => Err(malformed()),
        }
    }

    /// What it asks for.
    pub fn command(&self) -> &str {
        &self.fields[0].1
    }

    /// The value of a field.
    pub fn get(&self, key: &str) -> Option<&str> {
        let field = self.fields.iter().find(|(name, _)| *name == key);
        field.map(|(_, value)| value.as_str())
    }
}

/// A message to send.
#[derive(Debug)]
pub struct Draft(String);

impl Draft {
    /// Starts the message `command`.
    pub fn new(command: impl Display) -> Self {
        Self(String::new()).with("cmd", command)
    }

    /// Adds a field.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string().replace(';', ";;");
        write!(self.0, "{key}={value};").expect("writing to a string cannot fail");
        self
    }

    /// The message, after its length.
    pub fn finish(self) -> String {
        format!("{:<HEADER_BYTES$}{}", self.0.len(), self.0)
    }
}
