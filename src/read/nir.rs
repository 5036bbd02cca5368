//! What the last NIR of a shader knows and its PCO IR does not show. The two number their values alike.

use rustc_hash::FxHashMap;

use super::source::{Section, digits, first_word, integer, items};

#[derive(Default)]
pub struct Nir<'a> {
    pub workgroup_size: Option<u32>,
    /// What follows `%N = `, for constants and intrinsics.
    definitions: FxHashMap<u32, &'a str>,
}

impl<'a> Nir<'a> {
    pub fn new(section: Section<'a>) -> Self {
        let mut nir = Self::default();
        for line in section.lines() {
            let (first, rest) = first_word(line.code());
            if first == "workgroup_size:" {
                nir.workgroup_size =
                    items(rest).try_fold(1_u32, |size, axis| size.checked_mul(digits(axis)?));
            } else if let Some((name, definition)) = rest.split_once('=')
                && definition.trim_start().starts_with(['l', '@'])
                && let Some(number) = name.trim_end().rsplit_once('%').and_then(|(_, number)| digits(number))
            {
                nir.definitions.entry(number).or_insert(definition.trim_start());
            }
        }
        nir.workgroup_size = nir.workgroup_size.filter(|size| (1..=super::MAX_WORKGROUP).contains(size));
        nir
    }

    /// The exact bits of one component of a `load_const`.
    pub fn constant(&self, value: u32, component: usize) -> Option<u32> {
        let list =
            self.definitions.get(&value)?.strip_prefix("load_const")?.trim_start().strip_prefix('(')?;
        integer(first_word(items(list.split_once(')')?.0).nth(component)?).0)
    }

    /// Whether the value is a load that no store can affect.
    pub fn is_read_only(&self, value: u32) -> bool {
        self.definitions.get(&value).is_some_and(|load| {
            // A `readonly` buffer may still alias one that is written, unless it is `reorderable` too.
            first_word(load).0 == "@load_ubo" || load.contains("readonly") && load.contains("reorderable")
        })
    }
}
