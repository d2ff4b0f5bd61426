//! Categories (MPI-5.0 section 15.3.9). The first has the others, and they never change.

use std::ffi::CStr;

use muster::Result;
use muster::events::KINDS;
use muster::tool::{CATEGORIES, Category, Control, GAUGES};

use super::{Wanted, index_of, nth, tell, tell_text};
use crate::args::{Out, OutArray, OutString};

/// The indices of the items whose home is the category at `index`.
fn members(index: i32, homes: impl Iterator<Item = Option<Category>>) -> Result<Vec<i32>> {
    let (category, ..) = nth(CATEGORIES, index)?;
    let members = (0..).zip(homes).filter(|(_, home)| *home == Some(category));
    Ok(members.map(|(index, _)| index).collect())
}

fn controls(index: i32) -> Result<Vec<i32>> {
    members(index, Control::all().map(|_| Some(Category::Settings)))
}

fn gauges(index: i32) -> Result<Vec<i32>> {
    members(index, GAUGES.iter().map(|gauge| Some(gauge.category)))
}

fn events(index: i32) -> Result<Vec<i32>> {
    members(
        index,
        KINDS.iter().map(|it| Some(Category::of_event(it.kind))),
    )
}

fn categories(index: i32) -> Result<Vec<i32>> {
    let homes = CATEGORIES.map(|(it, ..)| (it != Category::All).then_some(Category::All));
    members(index, homes.into_iter())
}

pub(crate) fn t_category_get_num(num_cat: Out<i32>) -> Result<()> {
    num_cat.set(CATEGORIES.len() as i32);
    Ok(())
}

pub(crate) fn t_category_changed(update_number: Out<i32>) -> Result<()> {
    update_number.set(0);
    Ok(())
}

pub(crate) fn t_category_get_index(name: &CStr, cat_index: Out<i32>) -> Result<()> {
    cat_index.set(index_of(CATEGORIES.iter().map(|entry| entry.1), name)?);
    Ok(())
}

pub(crate) fn t_category_get_info(
    cat_index: i32,
    name: OutString,
    name_len: Wanted<i32>,
    desc: OutString,
    desc_len: Wanted<i32>,
    num_cvars: Wanted<i32>,
    num_pvars: Wanted<i32>,
    num_categories: Wanted<i32>,
) -> Result<()> {
    let (_, own_name, description) = nth(CATEGORIES, cat_index)?;
    tell_text(own_name, name, name_len);
    tell_text(description, desc, desc_len);
    tell(num_cvars, controls(cat_index)?.len() as i32);
    tell(num_pvars, gauges(cat_index)?.len() as i32);
    tell(num_categories, categories(cat_index)?.len() as i32);
    Ok(())
}

pub(crate) fn t_category_get_num_events(cat_index: i32, num_events: Out<i32>) -> Result<()> {
    events(cat_index).map(|found| num_events.set(found.len() as i32))
}

pub(crate) fn t_category_get_cvars(cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    controls(cat_index).map(|found| indices.fill(found))
}

pub(crate) fn t_category_get_pvars(cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    gauges(cat_index).map(|found| indices.fill(found))
}

pub(crate) fn t_category_get_events(cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    events(cat_index).map(|found| indices.fill(found))
}

pub(crate) fn t_category_get_categories(cat_index: i32, indices: OutArray<i32>) -> Result<()> {
    categories(cat_index).map(|found| indices.fill(found))
}
