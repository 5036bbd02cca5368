//! Builds a pipeline around its shaders, from their interfaces and the settings.

use std::collections::BTreeMap;

use ash::vk::ShaderStageFlags;
use spirv::{Decoration, StorageClass};

use super::interface::{EntryPoint, Scalar, Slot, Variable};
use super::module::Module;
use super::state::{TargetFormat, attribute_format};
use super::{Settings, partner};
use crate::error::{Error, Result};
use crate::ir::Stage;
use crate::vulkan::{Descriptor, Pipeline, ShaderStage, Target};

/// More than any device has.
const MAX_ATTACHMENTS: u32 = 64;

#[derive(Clone, Debug)]
pub struct Shader {
    pub module: Module,
    pub entry: EntryPoint,
    pub stage: Stage,
    /// Whether its inputs find the outputs of the stage before by their names, as in OpenGL.
    pub links_by_name: bool,
}

impl Shader {
    fn variables(&self, class: StorageClass) -> Result<Vec<Variable>> {
        self.module.variables(&self.entry, class)
    }

    /// In the order of their places, and one for each.
    fn slots(&self, class: StorageClass) -> Result<Vec<Slot>> {
        let mut slots: Vec<Slot> =
            self.variables(class)?.into_iter().flat_map(|variable| variable.slots).collect();
        slots.sort();
        slots.dedup_by_key(|slot| (slot.location, slot.first_component));
        Ok(slots)
    }

    fn partner(&self) -> Result<Self> {
        let (module, stage) = match self.stage {
            Stage::Vertex => (partner::consuming(&self.slots(StorageClass::Output)?), Stage::Fragment),
            _ => (partner::feeding(&self.slots(StorageClass::Input)?), Stage::Vertex),
        };
        Ok(Self { entry: module.entry_points().remove(0), module, stage, links_by_name: false })
    }

    fn flags(&self) -> u32 {
        match self.stage {
            Stage::Vertex => ShaderStageFlags::VERTEX.as_raw(),
            Stage::Fragment => ShaderStageFlags::FRAGMENT.as_raw(),
            Stage::Compute => ShaderStageFlags::COMPUTE.as_raw(),
        }
    }
}

/// The shaders are one of any stage, or a vertex and a fragment shader.
pub fn pipeline(mut shaders: Vec<Shader>, settings: &Settings) -> Result<Pipeline> {
    let robust_buffer_access = settings.robust_buffer_access;
    let mut pipeline = Pipeline { samples: settings.samples, robust_buffer_access, ..Pipeline::default() };
    // The targets that were given are not for a partner, whose colour is always a float.
    let has_fragment = shaders.iter().any(|shader| shader.stage == Stage::Fragment);
    if let [only @ Shader { stage: Stage::Vertex | Stage::Fragment, .. }] = &shaders[..] {
        shaders.push(only.partner()?);
    }
    shaders.sort_by_key(|shader| shader.stage);
    if let [vertex, fragment] = &mut shaders[..] {
        connect(vertex, fragment)?;
        let attributes = vertex.slots(StorageClass::Input)?.into_iter();
        let attributes: BTreeMap<_, _> =
            attributes.map(|slot| (slot.location, attribute_format(slot))).collect();
        pipeline.attributes = attributes.into_iter().collect();
        pipeline.targets = targets(fragment, if has_fragment { &settings.targets } else { &[] }, settings)?;
    }
    for shader in &mut shaders {
        bind(shader, &mut pipeline)?;
        pipeline.push_stages |= if shader.module.has_push_constants() { shader.flags() } else { 0 };
        let (spirv, entry) = (shader.module.words(), shader.entry.name.clone());
        pipeline.shaders.push(ShaderStage { stage: shader.flags(), spirv, entry });
    }
    Ok(pipeline)
}

/// Sees that each varying that the fragment shader reads is one that the vertex shader writes.
fn connect(vertex: &Shader, fragment: &mut Shader) -> Result<()> {
    let (outputs, written) = (vertex.variables(StorageClass::Output)?, vertex.slots(StorageClass::Output)?);
    let is_written = |slot: &Slot| {
        let last = |slot: &Slot| slot.first_component + slot.components;
        written.iter().any(|other| {
            other.location == slot.location && other.scalar == slot.scalar && last(other) >= last(slot)
        })
    };
    for input in fragment.variables(StorageClass::Input)? {
        let unmatched = |how: &str| {
            let message = format!(
                "the fragment shader reads `{}`, but no output of the vertex shader has {how}",
                input.name
            );
            Err(Error::new(message)
                .help("the two are taken as one pipeline; to take them apart, give each by itself"))
        };
        if !fragment.module.reads(input.id) {
            continue;
        }
        if fragment.links_by_name {
            let shape = |variable: &Variable| {
                variable.slots.iter().map(|slot| (slot.scalar, slot.components)).collect::<Vec<_>>()
            };
            let output =
                outputs.iter().find(|output| output.name == input.name && shape(output) == shape(&input));
            let Some(first) = output.and_then(|output| output.slots.first()) else {
                return unmatched("that name and type");
            };
            fragment.module.redecorate(input.id, Decoration::Location, first.location);
        } else if let Some(slot) = input.slots.iter().find(|slot| !is_written(slot)) {
            return unmatched(&format!("that type at location {}", slot.location));
        }
    }
    Ok(())
}

fn targets(fragment: &Shader, given: &[TargetFormat], settings: &Settings) -> Result<Vec<Target>> {
    let outputs = fragment.slots(StorageClass::Output)?;
    let count = outputs.last().map_or(1, |last| last.location as usize + 1).max(given.len());
    let target = |location: usize| {
        let written = outputs.iter().find(|slot| slot.location as usize == location).map(|slot| slot.scalar);
        let format =
            given.get(location).copied().unwrap_or(TargetFormat::usual(written.unwrap_or(Scalar::Float)));
        if let Some(scalar) = written.filter(|&scalar| scalar != format.scalar()) {
            let error =
                Error::new(format!("the type of the output at location {location} does not fit {format}"));
            return Err(error.help(format!("a format such as {} takes it", TargetFormat::usual(scalar))));
        }
        // Vulkan never blends integers.
        let blend = settings.blend.filter(|_| format.scalar() == Scalar::Float);
        Ok(Target { format: format as i32, blend: blend.map(super::Blend::factors) })
    };
    (0..count).map(target).collect()
}

/// Adds the shader's resources to the layout. glslang numbers each stage's bindings from 0, so a resource moves if
/// one of another type has its binding. No cost depends on the number.
fn bind(shader: &mut Shader, pipeline: &mut Pipeline) -> Result<()> {
    let resources = shader.module.resources()?;
    for resource in &resources {
        let (set, kind, count, stages) =
            (resource.set, resource.kind.as_raw(), resource.count, shader.flags());
        let descriptors = &mut pipeline.descriptors;
        match descriptors.iter_mut().find(|known| (known.set, known.binding) == (set, resource.binding)) {
            Some(same) if same.kind == kind => {
                (same.count, same.stages) = (same.count.max(count), same.stages | stages)
            }
            Some(_) => {
                let taken = descriptors
                    .iter()
                    .map(|known| known.binding)
                    .chain(resources.iter().map(|other| other.binding));
                let binding = taken.max().unwrap_or(0).saturating_add(1);
                shader.module.redecorate(resource.id, Decoration::Binding, binding);
                descriptors.push(Descriptor { set, binding, kind, count, stages });
            }
            None => descriptors.push(Descriptor { set, binding: resource.binding, kind, count, stages }),
        }
        if let Some((first, scalar)) = resource.attachment {
            let (inputs, end) =
                (&mut pipeline.subpass_inputs, first.saturating_add(count).min(MAX_ATTACHMENTS) as usize);
            inputs.resize(inputs.len().max(end), TargetFormat::Rgba8 as i32);
            inputs[end.min(first as usize)..end].fill(TargetFormat::usual(scalar) as i32);
        }
    }
    Ok(())
}
