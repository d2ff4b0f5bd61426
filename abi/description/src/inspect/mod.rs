//! Describes an installed MPI.
//!
//! Its `mpicc` preprocesses `mpi.h`, which shows the names that exist ([`declarations`]). A probe
//! for just those names prints their values and the library that it loaded ([`facts`]). That
//! library's ELF tables give the functions and the sizes of objects. Fortran's part is read from
//! `mpif.h` and from ELF tables, so no Fortran compiler is needed.

mod declarations;
mod facts;
mod fortran;
mod include_file;
mod label;
mod modules;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use muster_abi_table::{Family, Meaning};

use crate::catalogue::{self, CONSTANTS, FORTRAN_STATUS, TABLE};
use crate::elf::Exports;
use crate::validate::is_mpi_function;
use crate::{
    Constant, Conversion, Description, Error, Handle, Library, Representation, Status, Value,
};
use declarations::{Declarations, identifiers};
use facts::{FIXED_SIZES, Facts};
use include_file::IncludeFile;
use wrapper::Wrapper;

/// Describes the MPI whose C compiler wrapper is `mpicc`: a path, or a command on `PATH`.
pub fn inspect(mpicc: &Path) -> Result<Description, Error> {
    inspect_in(mpicc, &std::env::temp_dir())
}

pub(crate) fn inspect_in(mpicc: &Path, place: &Path) -> Result<Description, Error> {
    let mut wrapper = Wrapper::new(mpicc, place)?;
    let mut uses: Vec<_> = CONSTANTS.iter().map(|it| it.name.clone()).collect();
    uses.extend(catalogue::handle_types().map(conversion_call));
    let output = wrapper.preprocess(&declarations::source(&uses))?;
    let header = Declarations::parse(&uses, &output).ok_or_else(|| {
        wrapper
            .failure("it did not preprocess mpi.h\nhelp: name an MPI's C compiler wrapper, mpicc")
    })?;
    if !header.has("MPI_Get_library_version") {
        return Err(wrapper.failure("its MPI is older than MPI-3.0\nhelp: use a newer release"));
    }

    let output = wrapper.run(&facts::source(&header))?;
    let facts = Facts::parse(&output);
    let library = facts.text("library");
    let library = library.ok_or_else(|| wrapper.failure("its programs load no MPI library"))?;
    let library = Path::new(library);
    let exports = Exports::read(library)?;
    let include_file = IncludeFile::read(&header.path.with_file_name("mpif.h"))?;

    let evidence = Evidence {
        header,
        facts: &facts,
        exports,
    };
    let described = evidence.describe(library);
    let mut description = described.map_err(|problem| wrapper.failure(&problem))?;
    number_handles(&mut description, &include_file);
    description.fortran = fortran::inspect(&description, &include_file, &evidence.exports)?;
    description
        .check()
        .map_err(|problem| wrapper.failure(&problem))?;
    Ok(description)
}

fn conversion_call(handle: &Meaning) -> String {
    format!("{}_c2f(0)", catalogue::stem(handle))
}

/// Gives the predefined handles their Fortran integers. Asking `_c2f` would need `MPI_Init`.
fn number_handles(description: &mut Description, include_file: &IncludeFile) {
    for (name, constant) in &mut description.constants {
        let conversion = description
            .handles
            .get(&constant.meaning)
            .and_then(|it| it.conversion);
        let integer = match (conversion, &constant.value) {
            (Some(Conversion::Functions), _) => include_file.parameters.get(name),
            (Some(Conversion::ToInt), Value::Integer(integer)) => Some(integer),
            _ => None,
        };
        constant.fortran = integer.and_then(|&it| it.try_into().ok());
    }
}

struct Evidence<'a> {
    header: Declarations,
    facts: &'a Facts<'a>,
    exports: Exports,
}

impl Evidence<'_> {
    fn describe(&self, library: &Path) -> Result<Description, String> {
        for (name, wanted) in FIXED_SIZES {
            if let Some(size) = self.facts.number("size", name).filter(|it| *it != wanted) {
                return Err(format!(
                    "{name} has {size} bytes, and adapters need {wanted}"
                ));
            }
        }
        let file_name = library.file_name().map(|it| it.to_string_lossy().into());
        let functions = self.exports.functions.iter();
        let is_helper = |name: &&String| {
            self.header.has(name) && !is_mpi_function(name.trim_start_matches(['P', 'Q']))
        };
        let mut data = self.exports.data.clone();
        data.retain(|name, _| self.header.has(name));
        Ok(Description {
            library: Library {
                sonames: Vec::from_iter(self.exports.soname.clone().or(file_name)),
                path: Some(library.into()),
            },
            handles: self.handles()?,
            status: self
                .status()
                .ok_or("the probe printed no layout of MPI_Status")?,
            constants: self.constants()?,
            data,
            helpers: functions.clone().filter(is_helper).cloned().collect(),
            functions: functions
                .filter(|it| is_mpi_function(it))
                .cloned()
                .collect(),
            large_count_functions: self.large_count_functions(),
            ..label::labelled(self.facts.text("version").unwrap_or_default())
        })
    }

    fn handles(&self) -> Result<BTreeMap<String, Handle>, String> {
        let mut handles = BTreeMap::new();
        for meaning in catalogue::handle_types() {
            let representation = match self.facts.number("size", &meaning.c_type) {
                None => continue,
                Some(4) => Representation::Int,
                Some(8) => Representation::Pointer,
                Some(size) => {
                    return Err(format!(
                        "{} has {size} bytes, and adapters need 4 or 8",
                        meaning.c_type
                    ));
                }
            };
            let conversion = (meaning.family == Family::Handle).then(|| self.conversion(meaning));
            handles.insert(
                meaning.name.into(),
                Handle {
                    representation,
                    conversion,
                },
            );
        }
        Ok(handles)
    }

    fn conversion(&self, handle: &Meaning) -> Conversion {
        let exports = |suffix: &str| {
            let name = format!("{}{suffix}", catalogue::stem(handle));
            self.exports.functions.contains(&name)
        };
        match self.header.expansion(&conversion_call(handle)) {
            Some(call) if call.contains("_c2f") && exports("_c2f") => Conversion::Functions,
            Some(call) if !call.contains("_c2f") && !call.contains("_toint") => Conversion::Cast,
            _ => Conversion::ToInt,
        }
    }

    fn status(&self) -> Option<Status> {
        let number = |kind, name| self.facts.number(kind, name)?.try_into().ok();
        Some(Status {
            size: number("size", "MPI_Status")?,
            alignment: number("alignment", "MPI_Status")?,
            source: number("offset", "MPI_SOURCE")?,
            tag: number("offset", "MPI_TAG")?,
            error: number("offset", "MPI_ERROR")?,
        })
    }

    fn constants(&self) -> Result<BTreeMap<String, Constant>, String> {
        let no_datatype = self.value("MPI_DATATYPE_NULL")?;
        let mut constants = BTreeMap::new();
        for known in CONSTANTS.iter() {
            let Some(value) = self.value(&known.name)? else {
                continue;
            };
            let is_placeholder = match known.meaning.as_str() {
                "datatype" => {
                    known.name != "MPI_DATATYPE_NULL" && no_datatype.as_ref() == Some(&value)
                }
                // It names a symbol of a Fortran library, which the probe lacks.
                FORTRAN_STATUS => matches!(value, Value::Integer(_)),
                _ => false,
            };
            if !is_placeholder {
                let meaning = known.meaning.clone();
                constants.insert(
                    known.name.clone(),
                    Constant {
                        meaning,
                        value,
                        fortran: None,
                    },
                );
            }
        }
        Ok(constants)
    }

    fn value(&self, name: &str) -> Result<Option<Value>, String> {
        let Some(integer) = self.facts.number("constant", name) else {
            return Ok(None);
        };
        let unknown = || format!("{name} is an address, but not that of a symbol of the library");
        for symbol in identifiers(self.header.expansion(name).unwrap_or_default()) {
            let value = match self.exports.data.get(symbol) {
                None if self.exports.functions.contains(symbol) => Value::Function,
                None => continue,
                Some(_) if self.facts.number("symbol", symbol) == Some(integer) => Value::Address,
                Some(8) => Value::Variable,
                Some(_) => return Err(unknown()),
            };
            return Ok(Some(value(symbol.into())));
        }
        match self.facts.number("mapped", name) {
            Some(1) => Err(unknown()),
            _ => Ok(Some(Value::Integer(integer))),
        }
    }

    fn large_count_functions(&self) -> BTreeSet<String> {
        let prototypes = self.header.prototypes();
        let widened = TABLE.functions.iter().filter_map(|function| {
            let mut parameters = function.parameters.iter();
            let count =
                parameters.position(|it| it.name == "count" && it.meaning.c_type == "int")?;
            let name = format!("MPI_{}", function.name);
            let is_large = prototypes.get(&*name)?.get(count)?.contains("MPI_Count");
            (is_large && self.exports.functions.contains(&name)).then_some(name)
        });
        widened.collect()
    }
}
