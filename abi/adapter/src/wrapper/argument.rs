//! The C that converts one argument, on the way in and on the way out.
//!
//! A conversion called `rank` is the skeleton's pair `rank_in` and `rank_out`. An output starts as
//! `UNWRITTEN`, and only what the target changes reaches the program. A null pointer stays null,
//! for the target to refuse.

use muster_abi_table::{Direction, Extent, Family, Function, Parameter};

use super::{Body, special};
use crate::{Pair, values};

pub(super) fn convert(
    pair: Pair,
    function: &Function,
    parameter: &Parameter,
    other: &Parameter,
    body: &mut Body,
) {
    let name = parameter.name;
    let argument = match (
        special::argument(function, parameter, other),
        parameter.meaning.name,
    ) {
        (Some(argument), _) => argument,
        (_, "buffer") => buffer(pair, function, name),
        (_, "string") => string(pair, function, parameter, body),
        (_, "status") if parameter.is_array() => statuses(function, parameter, body),
        (_, "status") => status(parameter, body),
        (_, "weight") => format!("weights_in({name})"),
        _ if parameter.meaning.family == Family::Callback => callback(parameter, other, body),
        _ => match conversion(pair, function, parameter, other) {
            None => name.into(),
            Some(conversion) => {
                let value = Value {
                    parameter,
                    conversion,
                    is_ignored: special::is_ignored(function, parameter),
                    to_type: other.meaning.c_type.replace("MPI_", "TO_"),
                };
                match parameter.is_array() {
                    true => value.array(function, body),
                    false => value.single(body),
                }
            }
        },
    };
    body.arguments.push(argument);
}

/// `None` if the value passes as it is.
fn conversion(
    pair: Pair,
    function: &Function,
    parameter: &Parameter,
    other: &Parameter,
) -> Option<&'static str> {
    let meaning = special::meaning(function, parameter);
    if matches!(
        parameter.meaning.family,
        Family::Handle | Family::ToolHandle
    ) || matches!(meaning, "error" | "new_class" | "new_code" | "keyval")
        || values::differs(pair, meaning)
    {
        Some(meaning)
    } else {
        (other.meaning.c_type == "int" && parameter.meaning.c_type != "int").then_some("narrow")
    }
}

struct Value<'a> {
    parameter: &'a Parameter,
    conversion: &'static str,
    is_ignored: Option<&'static str>,
    to_type: String,
}

impl Value<'_> {
    fn inward(&self, value: &str) -> String {
        match (self.conversion, self.is_ignored) {
            ("narrow", None) => format!("narrow_in({value}, &refusal)"),
            ("narrow", Some(condition)) => {
                format!("!fits_int({value}) && ({condition}) ? 0 : narrow_in({value}, &refusal)")
            }
            (conversion, _) => format!("{conversion}_in({value})"),
        }
    }

    /// What the target finds in the place of `value`.
    fn initial(&self, value: &str) -> String {
        match self.parameter.direction {
            Direction::Out => format!("({})UNWRITTEN", self.to_type),
            _ => self.inward(value),
        }
    }

    fn single(&self, body: &mut Body) -> String {
        let (name, to_type, conversion) = (self.parameter.name, &self.to_type, self.conversion);
        let initial = self.initial(&format!("*{name}"));
        let initial = match self.parameter.direction {
            Direction::In => {
                (body.before).push(format!("{to_type} {name}_to = {};", self.inward(name)));
                return format!("{name}_to");
            }
            Direction::Out => initial,
            Direction::InOut => format!("USUALLY({name}) ? {initial} : ({to_type})UNWRITTEN"),
        };
        (body.before).push(format!(
            "{to_type} {name}_was = {initial}, {name}_to = {name}_was;"
        ));
        body.after
            .push(match (conversion, self.parameter.direction) {
                ("request", Direction::Out) => {
                    format!("code = store_new_request(code, {name}, {name}_to);")
                }
                ("request", _) => format!("code = store_changed_request(code, {name}, {name}_to);"),
                _ => format!("if ({name}_to != {name}_was) *{name} = {conversion}_out({name}_to);"),
            });
        format!("USUALLY({name}) ? &{name}_to : NULL")
    }

    fn array(&self, function: &Function, body: &mut Body) -> String {
        let (name, to_type, conversion) = (self.parameter.name, &self.to_type, self.conversion);
        let length = special::length(function, self.parameter);
        let initial = self.initial(&format!("{name}[i]"));
        // The target may read the arrays of a nonblocking or persistent call until it is freed.
        let starts_request = (function.parameter("request"))
            .is_some_and(|request| request.direction == Direction::Out);
        body.before.push(match starts_request {
            true => format!("LASTING_ARRAY({to_type}, {name}, {length}, &lasting);"),
            false => format!("ARRAY({to_type}, {name}, {length});"),
        });
        (body.before).push(format!("EACH(i, {name}) {name}_to[i] = {initial};"));
        if self.parameter.direction != Direction::In {
            body.after.push(format!(
                "EACH(i, {name}) if ({name}_to[i] != {initial}) \
                 {name}[i] = {conversion}_out({name}_to[i]);"
            ));
        }
        if !starts_request {
            body.after.push(format!("FREE_ARRAY({name});"));
        }
        format!("{name} ? {name}_to : NULL")
    }
}

fn buffer(pair: Pair, function: &Function, name: &str) -> String {
    let value_of = |name| [pair.from, pair.to].map(|abi| abi.constant(name).map(|it| &it.value));
    let may_be_in_place = function.parameter("comm").is_some()
        && matches!(function.chapter, "Collective communication" | "Topologies")
        || function.base == "Reduce_local";
    let [from_bottom, to_bottom] = value_of("BOTTOM");
    if may_be_in_place || from_bottom != to_bottom {
        format!("buffer_in({name})")
    } else {
        name.into()
    }
}

/// The target may fill as much as its own maximum, and the program has room for FROM's.
fn string(pair: Pair, function: &Function, parameter: &Parameter, body: &mut Body) -> String {
    let name = parameter.name;
    let Extent::Length(limit) = parameter.extent else {
        return name.into();
    };
    let (Some(room), Some(longest)) = (pair.from.integer(limit), pair.to.integer(limit)) else {
        return name.into();
    };
    if longest <= room {
        return name.into();
    }
    (body.before).push(format!("char {name}_to[{longest} + 1]; {name}_to[0] = 0;"));
    if limit == "MAX_PORT_NAME" {
        let refusal = super::refusal(function, "&is_too_long");
        (body.after).push(format!(
            "if (!code && strlen({name}_to) >= {room}) code = {refusal};"
        ));
    }
    let length = function.parameter("resultlen").map_or("NULL", |it| it.name);
    (body.after).push(format!(
        "if (!code) string_out({name}, {room}, {name}_to, {length});"
    ));
    format!("{name} ? {name}_to : NULL")
}

fn status(parameter: &Parameter, body: &mut Body) -> String {
    let name = parameter.name;
    let fill = match parameter.direction {
        Direction::Out => "status_room",
        _ => "status_in",
    };
    body.before.push(format!("TO_Status {name}_to;"));
    if parameter.direction != Direction::In {
        body.after.push(format!(
            "if (is_status({name})) code = store_status(code, {name}, &{name}_to);"
        ));
    }
    format!("{fill}({name}, &{name}_to)")
}

fn statuses(function: &Function, parameter: &Parameter, body: &mut Body) -> String {
    let name = parameter.name;
    let length = special::length(function, parameter);
    body.before.extend([
        format!("ARRAY(TO_Status, {name}, {name} == MPI_STATUSES_IGNORE ? 0 : {length});"),
        format!("EACH(i, {name}) clear_status({name}_to + i);"),
    ]);
    let is_filled = match function.parameter("outcount") {
        Some(_) => "if (outcount && i < *outcount) ",
        None => "",
    };
    body.after.extend([
        format!("EACH(i, {name}) {is_filled}store_status(code, {name} + i, {name}_to + i);"),
        format!("FREE_ARRAY({name});"),
    ]);
    format!("{name} == MPI_STATUSES_IGNORE ? TO_STATUSES_IGNORE : {name} ? {name}_to : NULL")
}

/// The skeleton's `call_` functions convert the arguments of a callback.
fn callback(parameter: &Parameter, other: &Parameter, body: &mut Body) -> String {
    let name = parameter.name;
    let caller = format!(
        "call_{}",
        other.meaning.c_type["MPI_".len()..].to_lowercase()
    );
    // Those of attributes find the program's function by the key.
    if caller.ends_with("_attr_function") {
        return caller;
    }
    let is_narrowed = parameter.meaning.c_type.ends_with("_c") && !caller.ends_with("_c");
    let suffix = if is_narrowed { "_widely" } else { "" };
    body.before.push(format!(
        "void *{name}_to = thunk({caller}{suffix}, {name}, &refusal);"
    ));
    format!("{name}_to")
}
