//! Writes `mpi.h`, which is C89 with `stdint.h`, and C++.

use crate::model::{Constant, Family, Function, Meaning, Parameter, Table};

/// The text of `mpi.h`.
pub fn header() -> String {
    let table = Table::load();
    let parts = [
        ("@TYPES@\n", types(&table)),
        ("@CONSTANTS@\n", constants(&table)),
        ("@FUNCTIONS@\n", chapters(&table)),
        ("@EXTENSIONS@\n", prototypes(&table.extensions)),
        ("@CONVERSIONS@\n", fortran_conversions(&table)),
    ];
    let template = include_str!("../data/mpi.h.in").to_owned();
    (parts.iter()).fold(template, |text, (mark, part)| text.replace(mark, part))
}

fn types(table: &Table) -> String {
    let mut text = String::new();
    for meaning in &table.meanings {
        let name = &meaning.c_type;
        // C++ puts the tag of a struct into mangled names, so the tags are part of the ABI.
        text += &match meaning.family {
            Family::Handle => format!("typedef struct MPI_ABI_{} *{name};\n", &name[4..]),
            Family::ToolHandle => format!("typedef struct {name}_t *{name};\n"),
            Family::Enumeration => enumeration(table, meaning),
            _ => continue,
        };
    }
    text += "\n";
    for callback in &table.callbacks {
        let name = format!("(MPI_{})", callback.name);
        text += &format!("typedef {};\n", c_signature(callback, &name));
        if let Some(kind) = callback.name.strip_suffix("_errhandler_function") {
            text += &format!("typedef MPI_{} MPI_{kind}_errhandler_fn;\n", callback.name);
        }
    }
    text
}

fn enumeration(table: &Table, meaning: &Meaning) -> String {
    let members: Vec<_> = (table.constants.iter())
        .filter(|constant| constant.meaning.name == meaning.name)
        .map(|constant| format!("    MPI_{} = {}", constant.name, constant.value))
        .collect();
    let (name, members) = (&meaning.c_type, members.join(",\n"));
    format!("typedef enum {name} {{\n{members}\n}} {name};\n")
}

fn constants(table: &Table) -> String {
    let mut text = String::new();
    for group in (table.constants).chunk_by(|a, b| a.meaning.name == b.meaning.name) {
        if group[0].meaning.family != Family::Enumeration {
            text += "\n";
            text.extend(group.iter().map(definition));
        }
    }
    text
}

fn definition(constant: &Constant) -> String {
    let Constant { name, value, .. } = constant;
    let c_type = &constant.meaning.c_type;
    let value = if constant.replaces_array || constant.meaning.family == Family::Callback {
        format!("(({}){value})", declare(c_type, "*"))
    } else if c_type != "int" {
        format!("(({c_type}){value})")
    } else if value.starts_with('-') {
        format!("({value})")
    } else {
        (*value).to_owned()
    };
    format!("#define MPI_{name:<31} {value}\n")
}

fn chapters(table: &Table) -> String {
    let mut text = String::new();
    for chapter in table.functions.chunk_by(|a, b| a.chapter == b.chapter) {
        text += &format!("\n/* {} */\n{}", chapter[0].chapter, prototypes(chapter));
    }
    text
}

fn prototypes(functions: &[Function]) -> String {
    let mut text = String::new();
    for function in functions {
        for prefix in ["", "P"] {
            text += &c_signature(function, &format!("{prefix}{}", function.c_name()));
            text += ";\n";
        }
    }
    text
}

fn fortran_conversions(table: &Table) -> String {
    let mut text = String::new();
    let names = table.functions.iter().map(|function| function.base);
    for kind in names.filter_map(|name| name.strip_suffix("_toint")) {
        for prefix in ["MPI", "PMPI"] {
            text += &format!("#define {prefix}_{kind}_c2f {prefix}_{kind}_toint\n");
            text += &format!("#define {prefix}_{kind}_f2c {prefix}_{kind}_fromint\n");
        }
    }
    text
}

/// The C declaration of a function under this name, without its `;`.
pub fn c_signature(function: &Function, name: &str) -> String {
    let mut parameters: Vec<_> = function.parameters.iter().map(parameter).collect();
    if function.variadic {
        parameters.push("...".to_owned());
    } else if parameters.is_empty() {
        parameters.push("void".to_owned());
    }
    let result = function.result.as_ref().map_or("void", |r| &r.c_type);
    format!("{result} {name}({})", parameters.join(", "))
}

fn parameter(parameter: &Parameter) -> String {
    let Parameter { name, meaning, .. } = parameter;
    // GCC warns when a special address such as MPI_UNWEIGHTED is passed for an `[]` parameter.
    let brackets = parameter.is_array() && !matches!(meaning.name, "status" | "weight");
    let declarator = match meaning.family {
        Family::Pointer => (*name).to_owned(),
        Family::Callback => format!("*{name}"),
        _ if brackets => format!("{name}[]"),
        _ if parameter.is_indirect() => format!("*{name}"),
        _ => (*name).to_owned(),
    };
    let qualifier = if parameter.is_const() { "const " } else { "" };
    format!("{qualifier}{}", declare(&meaning.c_type, &declarator))
}

/// Puts a declarator where C wants it in a type.
fn declare(c_type: &str, declarator: &str) -> String {
    match c_type.split_once('[') {
        Some((element, length)) => format!("{element} {declarator}[{length}"),
        None if c_type.ends_with('*') => format!("{c_type}{declarator}"),
        None => format!("{c_type} {declarator}"),
    }
}
