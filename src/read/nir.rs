//! What the last NIR of a shader knows and its PCO IR does not show. The two number their values alike.

use rustc_hash::FxHashMap;

use super::limits::MAX_WORKGROUP;
use super::source::{Line, Section, cut, digits, first_word, integer, items, trim_start};
use crate::isa::Bank;

/// NIR's access qualifiers, without those of other vendors' drivers.
pub const QUALIFIERS: [&str; 16] = [
    "none",
    "coherent",
    "restrict",
    "volatile",
    "readonly",
    "writeonly",
    "non-uniform",
    "reorderable",
    "non-temporal",
    "include-helpers",
    "skip-helpers",
    "speculatable",
    "in-bounds",
    "keep-scalar",
    "atomic",
    "sparse",
];

#[derive(Default)]
pub struct Nir<'a> {
    pub workgroup_size: Option<u32>,
    /// What follows `%N = `, for constants, undefined values and intrinsics.
    definitions: FxHashMap<u32, &'a str>,
    has_coherent_image: bool,
    /// The words of all `shader_in` variables.
    input_words: u32,
}

/// The driver gives each of these that a vertex shader reads a vertex input, before its attributes.
const VERTEX_SYSTEM_VALUES: [&str; 6] = [
    "@load_vertex_id",
    "@load_instance_id",
    "@load_base_instance",
    "@load_base_vertex",
    "@load_draw_id",
    "@load_view_index",
];

fn is_coherent_qualifier(word: &str) -> bool {
    matches!(word, "coherent" | "volatile")
}

/// The words of a scalar or a vector type, such as `uvec4`.
fn type_words(name: &str) -> Option<u32> {
    match name.split_once("vec") {
        Some(("" | "u" | "i", components)) => digits(components).filter(|&count| count <= 4),
        _ => matches!(name, "float" | "uint" | "int").then_some(1),
    }
}

/// The lanes of a workgroup whose size is given as in `8, 8, 1`.
pub fn workgroup_lanes(axes: &str) -> Option<u32> {
    let lanes = items(axes).try_fold(1_u32, |lanes, axis| lanes.checked_mul(digits(axis)?))?;
    ((1..=3).contains(&items(axes).count()) && (1..=MAX_WORKGROUP).contains(&lanes)).then_some(lanes)
}

/// The number of the value that a line defines, and what follows its `=`.
pub fn definition(line: Line<'_>) -> Option<(u32, &str)> {
    let (name, definition) = cut(first_word(line.code()).1, b'=')?;
    let number = &name[name.bytes().rposition(|byte| byte == b'%')? + 1..];
    Some((digits(number.trim_end())?, trim_start(definition)))
}

/// One component of a 32-bit `load_const`. Mesa prints all eight digits, so fewer or more are damage.
pub fn constant(definition: &str, component: usize) -> Option<u32> {
    let list = definition.strip_prefix("load_const")?.trim_start().strip_prefix('(')?;
    let (bits, _) = first_word(items(cut(list, b')')?.0).nth(component)?);
    integer(bits).filter(|_| bits.starts_with("0x") && bits.len() == 10)
}

impl<'a> Nir<'a> {
    pub fn new(section: Section<'a>) -> Self {
        let mut nir = Self::default();
        for line in section.lines() {
            let (first, rest) = first_word(line.code());
            if first == "workgroup_size:" {
                nir.workgroup_size = workgroup_lanes(rest);
            } else if first == "decl_var" {
                nir.declare(rest);
            } else if let Some((number, definition)) = definition(line)
                && definition.starts_with(['l', '@', 'u'])
            {
                nir.definitions.entry(number).or_insert(definition);
            }
        }
        nir
    }

    fn declare(&mut self, declaration: &str) {
        let mut words = declaration.split_whitespace();
        match words.next() {
            Some("image") => self.has_coherent_image |= words.any(is_coherent_qualifier),
            Some("shader_in") => self.input_words += words.find_map(type_words).unwrap_or(0),
            _ => {}
        }
    }

    /// How many vertex inputs the driver fills for a vertex shader. It transfers attributes whole.
    pub fn vertex_inputs(&self) -> u16 {
        let is_read = |name: &&str| self.definitions.values().any(|value| first_word(value).0 == *name);
        let system_values = VERTEX_SYSTEM_VALUES.into_iter().filter(is_read).count() as u32;
        (system_values + self.input_words).min(Bank::VertexIn.size().into()) as u16
    }

    /// The access qualifiers of an intrinsic, if it has any in this version of Mesa.
    fn access(&self, value: u32) -> Option<impl Iterator<Item = &str>> {
        let (_, flags) = self.definitions.get(&value)?.split_once("access=")?;
        Some(flags.split([',', ')']).next()?.split('|'))
    }

    /// Whether the value is a read of coherent or volatile memory.
    pub fn is_coherent(&self, value: u32) -> bool {
        self.access(value).is_some_and(|mut flags| flags.any(is_coherent_qualifier))
    }

    /// Mesa 26.1 does not say which image a sample reads, so there any coherent image counts.
    pub fn may_read_coherent_image(&self, value: u32) -> bool {
        self.is_coherent(value) || self.has_coherent_image && self.access(value).is_none()
    }

    /// The exact bits of one component of a `load_const`.
    pub fn constant(&self, value: u32, component: usize) -> Option<u32> {
        constant(self.definitions.get(&value)?, component)
    }

    pub fn is_undefined(&self, value: u32) -> bool {
        self.definitions.get(&value) == Some(&"undefined")
    }

    /// Whether the value is a load that no store can affect.
    pub fn is_read_only(&self, value: u32) -> bool {
        self.definitions.get(&value).is_some_and(|load| {
            // A `readonly` buffer may still alias one that is written, unless it is `reorderable` too.
            first_word(load).0 == "@load_ubo" || load.contains("readonly") && load.contains("reorderable")
        })
    }
}
