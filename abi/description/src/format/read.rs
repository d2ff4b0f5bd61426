//! Reads the file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use muster_settings::text::{self, ReadError};
use serde::Deserialize;
use serde::de::{self, Deserializer, value::MapAccessDeserializer};
use toml::Spanned;

use super::VERSION;
use crate::{
    Constant, Description, Error, Fortran, Handle, Library, Representation, Status, Value,
};

/// What every version of the format has.
#[derive(Deserialize)]
struct Versioned {
    format: Spanned<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: Spanned<i64>,
    name: String,
    vendor: String,
    version: String,
    library_version: String,
    library: LibraryTable,
    status: Status,
    handles: BTreeMap<String, Handle>,
    constants: BTreeMap<String, BTreeMap<String, Spanned<Entry>>>,
    #[serde(default)]
    data: BTreeMap<String, u64>,
    functions: Functions,
    fortran: Option<Fortran>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LibraryTable {
    sonames: Vec<String>,
    path: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Functions {
    exported: BTreeSet<String>,
    #[serde(default)]
    helpers: BTreeSet<String>,
    #[serde(default)]
    large_count: BTreeSet<String>,
}

/// A constant: an integer, or a table of [`Fields`].
struct Entry {
    value: Value,
    fortran: Option<i32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    value: Option<i64>,
    address: Option<String>,
    variable: Option<String>,
    function: Option<String>,
    fortran: Option<i32>,
}

/// What is wrong, and where in the text.
struct Fault(Option<Range<usize>>, String);

impl Description {
    /// Reads and validates a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = text::read(path);
        let bytes = bytes.map_err(|ReadError { path, cause }| Error::Read { path, cause })?;
        let origin = path.display().to_string();
        match str::from_utf8(&bytes) {
            Ok(text) => parse(text, origin),
            Err(_) => {
                let problem = "this is not UTF-8 text, as a description is".into();
                Err(Error::Invalid { origin, problem })
            }
        }
    }

    /// Reads and validates the text of a file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parse(text, "the description".into())
    }
}

fn parse(text: &str, mut origin: String) -> Result<Description, Error> {
    interpret(text).map_err(|Fault(span, mut problem)| {
        if let Some(span) = span.filter(|span| span.end > 0) {
            let line_ends = text.bytes().take(span.start).filter(|&byte| byte == b'\n');
            let line = line_ends.count() + 1;
            origin += &format!(", line {line}");
            problem += text::look_alike_in(text.as_bytes(), line);
        }
        Error::Invalid { origin, problem }
    })
}

fn interpret(text: &str) -> Result<Description, Fault> {
    let file: File = toml::from_str(text).or_else(|error| {
        // Another version's keys are no mistake of its writer.
        if let Ok(Versioned { format }) = toml::from_str(text) {
            check_version(&format)?;
        }
        Err(Fault(error.span(), error.message().replace('\n', "; ")))
    })?;
    check_version(&file.format)?;

    let mut constants = BTreeMap::new();
    for (meaning, entries) in file.constants {
        let is_int = |it: &Handle| it.representation == Representation::Int;
        let is_int = file.handles.get(&meaning).is_some_and(is_int);
        for (name, entry) in entries {
            let span = entry.span();
            let Entry { mut value, fortran } = entry.into_inner();
            // TOML has no negative hexadecimal numbers.
            if let (true, Value::Integer(integer)) = (is_int, &mut value) {
                *integer =
                    u32::try_from(*integer).map_or(*integer, |bits| bits.cast_signed().into());
            }
            let meaning = meaning.clone();
            let constant = Constant {
                meaning,
                value,
                fortran,
            };
            if constants.insert(name.clone(), constant).is_some() {
                return Err(Fault(Some(span), format!("{name:?} is there twice")));
            }
        }
    }
    let description = Description {
        name: file.name,
        vendor: file.vendor,
        version: file.version,
        library_version: file.library_version,
        library: Library {
            sonames: file.library.sonames,
            path: file.library.path,
        },
        handles: file.handles,
        status: file.status,
        constants,
        data: file.data,
        functions: file.functions.exported,
        helpers: file.functions.helpers,
        large_count_functions: file.functions.large_count,
        fortran: file.fortran,
    };
    description
        .check()
        .map_err(|problem| Fault(None, problem))?;
    Ok(description)
}

fn check_version(format: &Spanned<i64>) -> Result<(), Fault> {
    match *format.get_ref() {
        VERSION => Ok(()),
        given => Err(Fault(
            Some(format.span()),
            format!("this has format {given}, and this Muster reads format {VERSION}"),
        )),
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

/// An untagged enum would lose the cause of every error.
struct EntryVisitor;

impl<'de> de::Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an integer, or a table such as { address = \"symbol\" }")
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Entry, E> {
        Ok(Entry {
            value: Value::Integer(integer),
            fortran: None,
        })
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        let fields = Fields::deserialize(MapAccessDeserializer::new(map))?;
        let values = [
            fields.value.map(Value::Integer),
            fields.address.map(Value::Address),
            fields.variable.map(Value::Variable),
            fields.function.map(Value::Function),
        ];
        let mut values = values.into_iter().flatten();
        match (values.next(), values.next()) {
            (Some(value), None) => Ok(Entry {
                value,
                fortran: fields.fortran,
            }),
            _ => Err(de::Error::custom(
                "a constant has one of `value`, `address`, `variable` and `function`",
            )),
        }
    }
}
