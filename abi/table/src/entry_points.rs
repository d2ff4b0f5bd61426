//! Writes the `PMPI_` functions. Each converts its arguments, calls the hand-written function and
//! gives a failure to the right error handler. They hold no other logic.

use crate::implementations::{FORM, Implementation, Implementations};
use crate::model::{Direction, Extent, Family, Function, Parameter, Table};
use crate::rust::{BANNER, parameter_type, result_type};

/// The calls that first try the function of their name in `shortcuts`.
const SHORTCUTS: [&str; 3] = ["Send", "Isend", "Irecv"];

/// The calls that can be a program's first. They tell the library of the shortcuts' continuations.
const STARTS: [&str; 4] = ["Init", "Init_thread", "Session_init", "T_init_thread"];

/// The Rust source of every entry point.
///
/// # Errors
/// If a hand-written function's parameters do not fit its entry in the table.
pub fn entry_points(implementations: &Implementations) -> Result<String, String> {
    let table = Table::load();
    let (mut text, mut continuations) = (BANNER.to_owned(), String::new());
    for function in table.functions.iter().chain(&table.extensions) {
        let body = match (handle_cast(function), implementations.find(function)) {
            (Some(cast), _) => cast,
            (None, Some(implementation)) => implemented(&table, function, &implementation)?,
            (None, None) => missing(function),
        };
        let parameters: Vec<_> = (function.parameters.iter())
            .map(|parameter| format!("{}: {}", parameter.name, parameter_type(parameter)))
            .collect();
        let body = match SHORTCUTS.contains(&function.base) {
            true => {
                let (name, parameters) = (function.c_name(), parameters.join(", "));
                text += &format!(
                    "#[inline(never)]\nunsafe extern \"C\" fn {name}_in_full({parameters}) -> c_int \
                     {{\n    {body}\n}}\n\n"
                );
                continuations += &format!("({name}_in_full as *const () as usize, \"{name}\"), ");
                shortcut(function)
            }
            false if STARTS.contains(&function.base) => {
                format!("muster::runtime::name_continuations(continuations);\n    {body}")
            }
            false => body,
        };
        text += &format!(
            "#[unsafe(no_mangle)]\nunsafe extern \"C\" fn P{}({}){} {{\n    {body}\n}}\n\n",
            function.c_name(),
            parameters.join(", "),
            result_type(function),
        );
    }
    Ok(format!(
        "{text}fn continuations() -> Vec<muster::runtime::Continuation> {{\n    \
         vec![{continuations}]\n}}\n"
    ))
}

/// The rest of the call is a function of its own, so that the shortcut need not make room for it.
fn shortcut(function: &Function) -> String {
    let names: Vec<_> = function.parameters.iter().map(|p| p.name).collect();
    let (name, arguments) = (function.base.to_lowercase(), names.join(", "));
    let widened = arguments.replace("count", "count as i64");
    let call = function.c_name();
    format!(
        "match unsafe {{ shortcuts::{name}({widened}) }} {{\n        \
         Some(()) => MPI_SUCCESS,\n        None => unsafe {{ {call}_in_full({arguments}) }},\n    }}"
    )
}

/// The body of a `_toint` or `_fromint` function: every handle fits an `int`.
fn handle_cast(function: &Function) -> Option<String> {
    let argument = function.parameters.first()?.name;
    match function.base.rsplit('_').next()? {
        "toint" => Some(format!("{argument}.bits() as c_int")),
        "fromint" => Some(format!("Handle::from_bits({argument} as usize)")),
        _ => None,
    }
}

fn missing(function: &Function) -> String {
    let name = function.c_name();
    format!("compile_error!(\"no function under `calls` implements {name}\")")
}

fn implemented(
    table: &Table,
    function: &Function,
    implementation: &Implementation<'_>,
) -> Result<String, String> {
    let Implementation { path, .. } = implementation;
    let can_fail = function.result.as_ref().is_some_and(|r| r.name == "error");
    let arguments: Vec<_> = bind(table, function, implementation)?
        .map(|(parameter, rust_type)| match parameter {
            _ if rust_type == FORM => form(function, parameter),
            None => "None".to_owned(),
            Some(parameter) if can_fail => argument(function, parameter, rust_type),
            Some(parameter) => parameter.name.to_owned(),
        })
        .collect();
    if !can_fail {
        return Ok(format!("{path}({})", arguments.join(", ")));
    }
    let arguments: String = arguments
        .iter()
        .map(|a| format!("\n        {a},"))
        .collect();
    // Hints that nothing uses must still be a real info object.
    let is_taken = |name| implementation.parameters.iter().any(|(own, _)| own == name);
    let unused_hints = (function.parameters.iter())
        .filter(|p| p.meaning.name == "info" && !p.is_indirect() && !is_taken(p.name));
    let checks: String = unused_hints
        .map(|p| format!("{}.optional()?; ", p.name))
        .collect();
    // The standard keeps the tool interface away from error handlers.
    let enter = match function.base.strip_prefix("T_") {
        Some(call) => format!("calls::tool::enter({}", call != "init_thread"),
        None => format!("enter(\"{}\", {}", function.c_name(), blame(function)),
    };
    Ok(format!(
        "{enter}, move || unsafe {{ {checks}Ok({path}({arguments}\n    )?) }})"
    ))
}

/// Pairs each parameter of the hand-written function with the entry point's, and its Rust type.
/// One that only the `_c` form has is paired with nothing in the other form.
fn bind<'a>(
    table: &'a Table,
    function: &'a Function,
    implementation: &Implementation<'a>,
) -> Result<impl Iterator<Item = (Option<&'a Parameter>, &'a str)>, String> {
    let Implementation { path, .. } = implementation;
    let is_served = |f: &&Function| f.base.eq_ignore_ascii_case(implementation.defined_as);
    let forms: Vec<_> = table.functions.iter().filter(is_served).collect();
    // An alias has the parameters of the function that it names, perhaps under other names.
    let namesake = match forms.first() {
        Some(other) if other.base != function.base => other,
        _ => function,
    };
    let mut bound = Vec::new();
    for (name, rust_type) in implementation.parameters {
        if rust_type == FORM {
            bound.push((function.parameter("request"), FORM));
            continue;
        }
        let position = namesake.parameters.iter().position(|p| p.name == name);
        let parameter = position.and_then(|position| function.parameters.get(position));
        if parameter.is_none() && forms.iter().all(|form| form.parameter(name).is_none()) {
            let names: Vec<_> = namesake.parameters.iter().map(|p| p.name).collect();
            return Err(format!(
                "{path} takes `{name}`, but the parameters of {} are: {}",
                namesake.c_name(),
                names.join(", ")
            ));
        }
        bound.push((parameter, rust_type.as_str()));
    }
    let is_bound = |name| bound.iter().any(|(p, _)| p.is_some_and(|p| p.name == name));
    let mut outputs = (function.parameters.iter()).filter(|p| p.direction == Direction::Out);
    match outputs.find(|output| !is_bound(output.name)) {
        Some(output) => Err(format!("{path} leaves out the output `{}`", output.name)),
        None => Ok(bound.into_iter()),
    }
}

/// The expression that says which of its three calls a function is serving.
fn form(function: &Function, request: Option<&Parameter>) -> String {
    match request.map(|request| argument(function, request, "NewRequest")) {
        None => "Form::Blocking".to_owned(),
        Some(request) if function.base.ends_with("_init") => {
            format!("Form::Persistent({request}, info)")
        }
        Some(request) => format!("Form::Nonblocking({request})"),
    }
}

/// The expression that turns a C argument into a value of the type that was asked for.
fn argument(function: &Function, parameter: &Parameter, rust_type: &str) -> String {
    let Parameter { name, meaning, .. } = parameter;
    if meaning.family == Family::Handle && !parameter.is_indirect() {
        if rust_type.starts_with('&') {
            return format!("&*{name}.get()?");
        } else if rust_type.starts_with("Option<&") {
            return format!("{name}.optional()?.as_deref()");
        }
    }
    let by_value = |name| function.parameter(name).is_some_and(|p| !p.is_indirect());
    let raw = match parameter.extent {
        _ if rust_type.starts_with(['*']) || rust_type.starts_with("Array<") => (*name).to_owned(),
        Extent::Elements { count, datatype } => format!("({name}, {count} as i64, {datatype})"),
        Extent::Length(length) if parameter.is_array() && by_value(length) => {
            format!("({name}, {})", checked_length(function, length))
        }
        // A request remembers the communicator whose handler takes its errors.
        _ if rust_type == "NewRequest" => match culprit(function) {
            Some(comm) if comm.meaning.name == "comm" => format!("({name}, {})", comm.name),
            _ => format!("({name}, MPI_COMM_NULL)"),
        },
        _ => (*name).to_owned(),
    };
    let label = format!(
        "Label::new(\"{name}\", ErrorClass::{})",
        meaning.error_class
    );
    let converted = format!("FromC::from_c({raw}, {label})?");
    let is_large_only = rust_type.starts_with("Option<") && meaning.large_type.is_some();
    if is_large_only && meaning.family != Family::Callback {
        format!("Some({converted})")
    } else {
        converted
    }
}

/// The expression for an array's length. A negative one is an error of that parameter's own class.
fn checked_length(function: &Function, length: &str) -> String {
    let class = match function.parameter(length) {
        Some(parameter) if !length.ends_with("count") => parameter.meaning.error_class,
        _ => "Count",
    };
    format!("usize::from_c({length}, Label::new(\"{length}\", ErrorClass::{class}))?")
}

/// The parameter that says which error handler takes a failure.
fn culprit(function: &Function) -> Option<&Parameter> {
    let inputs = || (function.parameters.iter()).filter(|p| p.direction != Direction::Out);
    let creates = (function.parameters.iter()).any(|p| p.direction == Direction::Out);
    inputs()
        .find(|p| matches!(p.meaning.name, "comm" | "win" | "file" | "session"))
        .or_else(|| inputs().find(|p| creates && p.meaning.name == "errhandler"))
}

fn blame(function: &Function) -> String {
    if ["File_open", "File_delete", "Register_datarep"].contains(&function.base) {
        return "Blame::File(Handle::NULL)".to_owned();
    }
    let Some(parameter) = culprit(function) else {
        return "Blame::Nobody".to_owned();
    };
    let (variant, name) = (&parameter.meaning.c_type[4..], parameter.name);
    if parameter.is_indirect() {
        format!("Blame::{variant}(unsafe {{ {name}.as_ref() }}.map_or(Handle::NULL, |h| *h))")
    } else {
        format!("Blame::{variant}({name})")
    }
}
