//! A small Vulkan application: it runs jobs that are given as data, on whichever driver the loader finds.
//!
//! The loader is opened at run time, so building needs no Vulkan. A job is trusted as any application is: the calls
//! are `unsafe` because a driver may do anything with invalid SPIR-V, or with a range outside its buffer.

mod buffer;
mod compute;
mod device;
mod draw;
mod job;
mod pipeline;
mod record;
mod scope;

pub use device::{Device, Features};
pub use job::{Binding, BindingKind, Command, Dispatch, Draw, Job, Outcome, Place, Topology, Workgroups};
pub use pipeline::{Descriptor, Pipeline, ShaderStage, Target};

use crate::error::Error;

/// Names the call that failed, and its code.
fn failed(call: &'static str) -> impl FnOnce(ash::vk::Result) -> Error {
    move |code| Error::new(format!("{call} gave VK_{code:?}"))
}
