//! What the readers are told, and what they give for each shader.

use super::origins::Origins;
use super::source::Section;
use crate::error::Result;
use crate::ir::{Shader, Stage};
use crate::isa::Core;

/// What a reader must be told, because the input does not say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The core that Mesa compiled for.
    pub core: Core,
    /// Takes a log's floats as printed, to six decimals, where no NIR gives their exact bits.
    pub rounded_floats: bool,
}

/// One shader of an input.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Unique within the input, and safe as a file name.
    pub name: String,
    pub shader: Result<Shader>,
    pub mesa: Option<Reference>,
    /// The BLAKE3 hash of its SPIR-V, in hexadecimal, if a log or a request says.
    pub source_hash: Option<String>,
    /// How many groups the older compiler's result has, where a log lists it.
    pub listed_groups: Option<u32>,
    /// What the driver says of the shader, if it comes from a request.
    pub context: Option<Context>,
    /// Where in the source its instructions come from, if a request says.
    pub origins: Option<Origins>,
}

/// What the driver had settled for a shader before its backend ran.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub core: Core,
    /// The BLAKE3 hash of the SPIR-V, in hexadecimal. The driver's own shaders have none.
    pub source: Option<String>,
    pub temp_limit: u32,
    /// Mesa's own aim. It is never below 24, though fewer temps may leave room for more tasks.
    pub optimal_temps: u32,
    /// How many the driver transfers.
    pub vertex_inputs: u16,
    /// The first shared register that the driver does not use.
    pub free_shared: u16,
    /// The first that it cannot give. Older requests do not say.
    pub shared_limit: Option<u16>,
    pub spill_info: Option<u16>,
}

/// Mesa's own result for a shader, as its log shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reference {
    pub binary: Vec<u8>,
    /// For each lane.
    pub spill_bytes: Option<u32>,
    pub temps: Option<u32>,
    pub groups: Option<u32>,
}

impl Entry {
    /// Validates the shader, and names it after what the input calls it, or else after its stage.
    pub(super) fn new(
        name: &str,
        stage: Option<Stage>,
        shader: Result<Shader>,
        section: Section<'_>,
    ) -> Self {
        let shader = shader
            .and_then(|shader| shader.validate().map(|()| shader))
            .map_err(|error| section.locate(error));
        let mut name = file_name(name);
        if name.is_empty() {
            let stage = shader.as_ref().map(|shader| shader.stage).ok().or(stage);
            name = stage.map_or("shader".to_owned(), |stage| stage.to_string());
        }
        Self {
            name,
            shader,
            mesa: None,
            source_hash: None,
            listed_groups: None,
            context: None,
            origins: None,
        }
    }
}

/// The words of a text, joined by hyphens.
pub fn file_name(text: &str) -> String {
    const LONGEST: usize = 80;
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    name.truncate(LONGEST);
    name
}
