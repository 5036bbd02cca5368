//! One submission and its result, as data that can pass between processes.

use serde::{Deserialize, Serialize};

/// Commands name shaders and buffers by their places in these lists. Offsets and sizes are in bytes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// SPIR-V modules, whose entry point is `main`.
    pub shaders: Vec<Vec<u32>>,
    /// What each buffer holds at first.
    pub buffers: Vec<Vec<u32>>,
    /// They run in order, each behind a barrier.
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Dispatch(Dispatch),
    /// Dispatches these workgroups with all that the last dispatch has bound.
    Redispatch([u32; 3]),
    Draw(Draw),
    Copy {
        from: Place,
        to: Place,
        size: u64,
    },
    Fill {
        to: Place,
        size: u64,
        word: u32,
    },
    Update {
        to: Place,
        words: Vec<u32>,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Place {
    pub buffer: usize,
    #[serde(default)]
    pub offset: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dispatch {
    pub shader: usize,
    /// Those of set 0, from binding 0.
    pub bindings: Vec<Binding>,
    #[serde(default)]
    pub push_constants: Vec<u32>,
    pub workgroups: Workgroups,
}

/// Draws to a new target, whose pixels are four words that start as zeros, and copies a corner of it to a buffer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draw {
    /// It has no attributes.
    pub vertex_shader: usize,
    pub fragment_shader: usize,
    /// Those of set 0, from binding 0, for both shaders.
    pub bindings: Vec<Binding>,
    #[serde(default)]
    pub push_constants: Vec<u32>,
    pub topology: Topology,
    pub vertices: u32,
    pub instances: u32,
    /// The target's width and height.
    pub size: [u32; 2],
    /// The width and height of the top left corner, which goes to `to` row by row.
    pub read_back: [u32; 2],
    pub to: Place,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    Points,
    Triangles,
}

/// A buffer, from an offset to its end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub kind: BindingKind,
    #[serde(flatten)]
    pub place: Place,
}

/// The dynamic kinds get their offset when the set is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BindingKind {
    Storage,
    Uniform,
    DynamicStorage,
    DynamicUniform,
    /// A uniform buffer with a null descriptor. Its place is ignored.
    NullUniform,
    /// A `usamplerBuffer` of single words.
    Texels,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workgroups {
    Count([u32; 3]),
    /// The IDs start at `base`.
    Based {
        base: [u32; 3],
        count: [u32; 3],
    },
    /// The three counts are in a buffer.
    Indirect(Place),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// What each buffer holds at the end.
    pub buffers: Vec<Vec<u32>>,
    /// From the submission until its fence was signalled.
    pub seconds: f64,
}
