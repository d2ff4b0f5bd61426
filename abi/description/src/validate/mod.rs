//! What makes a description fit to generate C from.

mod fortran;

use std::path::Path;

use muster_abi_table::Family;

use crate::catalogue::{self, CONSTANTS, Known, TABLE};
use crate::{Constant, Description, Representation, Status, Value};

pub(crate) type Verdict = Result<(), String>;

/// Every MPI since version 3.0 has these, and no program can be adapted without them.
const REQUIRED_CONSTANTS: &str = "VERSION SUBVERSION UNDEFINED SUCCESS ERR_OTHER ERR_UNKNOWN \
    ERR_IN_STATUS ERR_UNSUPPORTED_OPERATION ERR_LASTCODE COMM_WORLD COMM_SELF BYTE INT ANY_SOURCE \
    ANY_TAG PROC_NULL ROOT BOTTOM IN_PLACE STATUS_IGNORE STATUSES_IGNORE KEYVAL_INVALID \
    ERRORS_ARE_FATAL ERRORS_RETURN MAX_ERROR_STRING MAX_PROCESSOR_NAME MAX_OBJECT_NAME \
    MAX_PORT_NAME MAX_INFO_KEY MAX_INFO_VAL MAX_LIBRARY_VERSION_STRING MAX_DATAREP_STRING";

const C_KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue \
    default do double else enum extern false float for goto if inline int long nullptr register \
    restrict return short signed sizeof static static_assert struct switch thread_local true \
    typedef typeof union unsigned void volatile while";

/// Adapters keep statuses and strings on the stack, and define each data symbol.
const LARGEST_STATUS: usize = 256;
const LONGEST_STRING: i64 = 1 << 16;
const LARGEST_OBJECT: u64 = 1 << 20;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}
pub(crate) use require;

impl Description {
    /// Checks that it is whole, and that each name and number is one that C can take as it is.
    pub(crate) fn check(&self) -> Verdict {
        self.check_names()?;
        self.check_symbols()?;
        self.check_handles()?;
        check_status(&self.status)?;
        for (name, constant) in &self.constants {
            let Some(known) = CONSTANTS.iter().find(|known| known.name == *name) else {
                return Err(format!("{name:?} is no constant that Muster knows"));
            };
            self.check_constant(known, constant)?;
        }
        for name in REQUIRED_CONSTANTS.split_whitespace() {
            require!(self.constant(name).is_some(), "MPI_{name} is missing");
        }
        require!(self.integer("SUCCESS") == Some(0), "MPI_SUCCESS must be 0");
        self.fortran.as_ref().map_or(Ok(()), |it| it.check(self))
    }

    fn check_names(&self) -> Verdict {
        file_name("the name", &self.name)?;
        one_line("the vendor", &self.vendor)?;
        one_line("the version", &self.version)?;
        one_line("library_version", &self.library_version)?;
        let sonames = &self.library.sonames;
        require!(!sonames.is_empty(), "the library has no soname");
        for (index, soname) in sonames.iter().enumerate() {
            file_name("the soname", soname)?;
            require!(
                !sonames[..index].contains(soname),
                "the soname {soname} is there twice"
            );
        }
        self.library.path.as_deref().map_or(Ok(()), library_path)
    }

    fn check_symbols(&self) -> Verdict {
        for name in &self.functions {
            identifier("the function", name)?;
            require!(
                is_mpi_function(name),
                "the function {name} is not named like MPI_Send or MPIX_Send"
            );
        }
        require!(
            self.has_function("Init"),
            "the function MPI_Init is missing"
        );
        for name in &self.helpers {
            identifier("the helper", name)?;
            require!(
                !is_mpi_function(name.trim_start_matches('P')),
                "{name} is a function of MPI, and no helper"
            );
        }
        for name in &self.large_count_functions {
            let is_named =
                |it: &&muster_abi_table::Function| name.strip_prefix("MPI_") == Some(&it.name);
            let count = TABLE
                .functions
                .iter()
                .find(is_named)
                .and_then(|it| it.parameter("count"));
            require!(
                count.is_some() && self.functions.contains(name),
                "{name:?} is in large_count, but is no exported function with a `count`"
            );
        }
        for (name, size) in &self.data {
            identifier("the data symbol", name)?;
            require!(
                (1..=LARGEST_OBJECT).contains(size),
                "the size of {name} is {size}; it must be from 1 to {LARGEST_OBJECT}"
            );
            let is_function = self.functions.contains(name) || self.helpers.contains(name);
            require!(!is_function, "{name} is both data and a function");
        }
        Ok(())
    }

    fn check_handles(&self) -> Verdict {
        for name in self.handles.keys() {
            let is_known = catalogue::handle_types().any(|it| it.name == name);
            require!(is_known, "{name:?} is no handle type");
        }
        for meaning in catalogue::handle_types() {
            let (name, is_object) = (meaning.name, meaning.family == Family::Handle);
            let Some(handle) = self.handles.get(name) else {
                require!(
                    !is_object || name == "session",
                    "the handle type {name} is missing"
                );
                continue;
            };
            require!(
                is_object || handle.conversion.is_none(),
                "the handle type {name} cannot have `fortran`"
            );
            if is_object {
                require!(
                    handle.conversion.is_some(),
                    "the handle type {name} needs `fortran`"
                );
                let null = format!("{}_NULL", name.to_uppercase());
                require!(self.constant(&null).is_some(), "MPI_{null} is missing");
            }
        }
        Ok(())
    }

    fn check_constant(&self, known: &Known, constant: &Constant) -> Verdict {
        let Known {
            name,
            meaning,
            family,
            ..
        } = known;
        require!(
            constant.meaning == *meaning,
            "{name} is under {:?}, but belongs under {meaning:?}",
            constant.meaning
        );
        require!(
            constant.fortran.is_none() || *family == Family::Handle,
            "{name} is no handle of Fortran, so it cannot have `fortran`"
        );
        let is_pointer = match family {
            Family::Handle | Family::ToolHandle => {
                let handle = self.handles.get(meaning);
                let handle = handle.ok_or(format!("{name} needs the handle type {meaning}"))?;
                handle.representation == Representation::Pointer
            }
            Family::Pointer | Family::Callback => true,
            _ => false,
        };
        let is_callback = *family == Family::Callback;
        match &constant.value {
            Value::Integer(value) => {
                let fits = is_pointer || meaning == "offset" || i32::try_from(*value).is_ok();
                require!(fits, "{name} is {value}, which does not fit an int");
                require!(
                    meaning != "length" || (1..=LONGEST_STRING).contains(value),
                    "{name} is {value}; it must be from 1 to {LONGEST_STRING}"
                );
            }
            _ if !is_pointer => return Err(format!("{name} must be an integer")),
            Value::Address(symbol) => {
                require!(
                    !is_callback,
                    "{name} is a function, so it cannot be an `address`"
                );
                require!(
                    self.data.contains_key(symbol),
                    "{name} names {symbol:?}, which is not in [data]"
                );
            }
            Value::Variable(symbol) => {
                let is_pointer = self.data.get(symbol) == Some(&8);
                require!(
                    is_pointer,
                    "{name} names {symbol:?}, which must be in [data] with the size 8"
                );
            }
            Value::Function(symbol) => {
                require!(
                    is_callback,
                    "{name} is no callback, so it cannot be a `function`"
                );
                let is_exported = self.helpers.contains(symbol) || self.functions.contains(symbol);
                require!(
                    is_exported,
                    "{name} names {symbol:?}, which is not in [functions]"
                );
            }
        }
        Ok(())
    }
}

fn check_status(status: &Status) -> Verdict {
    let Status {
        size,
        alignment,
        source,
        tag,
        error,
    } = *status;
    require!(
        matches!(alignment, 4 | 8),
        "the alignment of a status is {alignment}; it must be 4 or 8"
    );
    // The count of bytes and the cancelled flag take two words besides the three public ones.
    require!(
        size % alignment == 0 && (20..=LARGEST_STATUS).contains(&size),
        "the size of a status is {size}; it must be a multiple of {alignment} from 20 to {LARGEST_STATUS}"
    );
    let offsets = [source, tag, error];
    require!(
        offsets.iter().all(|it| it % 4 == 0 && *it < size)
            && source != tag
            && tag != error
            && error != source,
        "the source, tag and error of a status are at {offsets:?}; they must be different multiples of 4 below {size}"
    );
    Ok(())
}

/// Fortran's link names, which some C libraries also export, are in one case.
pub(crate) fn is_mpi_function(name: &str) -> bool {
    (name.starts_with("MPI_") || name.starts_with("MPIX_")) && name.contains(char::is_lowercase)
}

/// Checks that `text` can stand as a name in C, assembly and a linker script.
fn identifier(what: &str, text: &str) -> Verdict {
    let is_identifier = text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !C_KEYWORDS.split_whitespace().any(|keyword| keyword == text);
    require!(is_identifier, "{what} {text:?} is not a C identifier");
    Ok(())
}

/// Checks that `text` names a file of one directory, and that no command takes it for a flag.
fn file_name(what: &str, text: &str) -> Verdict {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c))
        && text.len() <= 100;
    require!(
        is_plain,
        "{what} {text:?} must be a letter or digit and up to 99 more, or any of . _ + -"
    );
    Ok(())
}

fn library_path(path: &Path) -> Verdict {
    let text = path.to_str().filter(|text| !text.is_empty());
    one_line(
        "the path",
        text.ok_or(format!("the path {path:?} is empty, or is not UTF-8"))?,
    )
}

fn one_line(what: &str, text: &str) -> Verdict {
    require!(
        !text.contains(char::is_control),
        "{what} {text:?} holds a control character"
    );
    Ok(())
}
