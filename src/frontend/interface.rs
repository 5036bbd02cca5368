//! What a shader's entry point reads and writes: its inputs, outputs and resources.

use ash::vk::DescriptorType;
use spirv::{Decoration, Dim, ExecutionModel, Op, StorageClass};

use super::module::{Instruction, Module, damaged};
use crate::error::{Error, Result};
use crate::ir::Stage;

/// More than any device has.
const MAX_LOCATIONS: u32 = 64;
/// Bounds the walk over a type, which in a damaged module may contain itself.
const MAX_TYPES: usize = 1024;

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    model: Option<ExecutionModel>,
    variables: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Uint,
    Int,
    Float,
}

/// A scalar or a vector in one location of an interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub location: u32,
    pub first_component: u32,
    pub components: u32,
    pub scalar: Scalar,
}

/// An input or an output that is not built in.
#[derive(Clone, Debug)]
pub struct Variable {
    pub id: u32,
    /// For a block, that of its type, by which OpenGL links it.
    pub name: String,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug)]
pub struct Resource {
    pub id: u32,
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorType,
    pub count: u32,
    /// For an input attachment, its index and the type of its channels.
    pub attachment: Option<(u32, Scalar)>,
}

impl EntryPoint {
    pub fn stage(&self) -> Result<Stage> {
        match self.model.ok_or_else(|| damaged("an entry point has no stage"))? {
            ExecutionModel::Vertex => Ok(Stage::Vertex),
            ExecutionModel::Fragment => Ok(Stage::Fragment),
            ExecutionModel::GLCompute => Ok(Stage::Compute),
            other => Err(super::lacking_stage(&format!("{other:?}"))),
        }
    }
}

fn scalar(scalar_type: &Instruction) -> Result<Scalar> {
    match scalar_type.op() {
        Op::TypeFloat => Ok(Scalar::Float),
        Op::TypeInt if scalar_type.operand(2) == 0 => Ok(Scalar::Uint),
        Op::TypeInt => Ok(Scalar::Int),
        op => Err(damaged(format!("an interface has an Op{op:?} where a number belongs"))),
    }
}

impl Module {
    pub fn entry_points(&self) -> Vec<EntryPoint> {
        let entry_point = |instruction: &Instruction| {
            let (name, variables) = instruction.string(2);
            EntryPoint {
                name,
                model: ExecutionModel::from_u32(instruction.operand(0)),
                variables: variables.to_vec(),
            }
        };
        self.all(Op::EntryPoint).map(entry_point).collect()
    }

    /// The inputs or the outputs.
    pub fn variables(&self, entry: &EntryPoint, class: StorageClass) -> Result<Vec<Variable>> {
        let mut variables = Vec::new();
        for &id in &entry.variables {
            let variable = self.definition(id)?;
            if variable.operand(2) != class as u32 {
                continue;
            }
            let type_id = self.definition(variable.operand(0))?.operand(2);
            let is_built_in = |id, member| self.decoration(id, member, Decoration::BuiltIn).is_some();
            if is_built_in(id, None) || is_built_in(type_id, Some(0)) {
                continue;
            }
            let block = self.decoration(type_id, None, Decoration::Block).and_then(|_| self.name(type_id));
            let name = block.or_else(|| self.name(id)).unwrap_or_else(|| format!("%{id}"));
            variables.push(Variable { id, name, slots: self.slots(id, type_id)? });
        }
        Ok(variables)
    }

    fn slots(&self, variable: u32, type_id: u32) -> Result<Vec<Slot>> {
        let too_large = || Error::new(format!("an input or an output goes past location {MAX_LOCATIONS}"));
        let place = |id, member| {
            [Decoration::Location, Decoration::Component].map(|kind| self.decoration(id, member, kind))
        };
        let (mut slots, mut location) = (Vec::new(), 0);
        // The parts that are still to be placed, with the next one last.
        let mut parts = vec![(type_id, place(variable, None))];
        for _ in 0..MAX_TYPES {
            let Some((id, [own_location, component])) = parts.pop() else { return Ok(slots) };
            location = Some(own_location.unwrap_or(location))
                .filter(|&location| location < MAX_LOCATIONS)
                .ok_or_else(too_large)?;
            let part = self.definition(id)?;
            let (element, count) = (part.operand(1), part.operand(2));
            let mut repeat = |count: u32| {
                parts.extend((0..count.min(MAX_LOCATIONS + 1)).map(|_| (element, [None, component])))
            };
            let (scalar_type, components) = match part.op() {
                Op::TypeArray => {
                    repeat(self.length(count)?);
                    continue;
                }
                Op::TypeMatrix => {
                    repeat(count);
                    continue;
                }
                Op::TypeStruct => {
                    let members = part.operands[1..].iter().enumerate().rev();
                    parts.extend(members.map(|(member, &type_id)| (type_id, place(id, Some(member as u32)))));
                    continue;
                }
                Op::TypeVector => (self.definition(element)?, count.clamp(1, 4)),
                _ => (part, 1),
            };
            let first_component = component.unwrap_or(0).min(4 - components);
            slots.push(Slot { location, first_component, components, scalar: scalar(scalar_type)? });
            location += 1;
        }
        Err(too_large())
    }

    fn length(&self, constant: u32) -> Result<u32> {
        let constant = self.definition(constant)?;
        match constant.op() {
            Op::Constant | Op::SpecConstant => Ok(constant.operand(2)),
            _ => Err(Error::new(
                "the length of an array in the interface is computed from specialization constants",
            )
            .help("make the length itself a specialization constant")),
        }
    }

    /// Whether any instruction may read the variable.
    pub fn reads(&self, variable: u32) -> bool {
        self.instructions.iter().any(|instruction| match instruction.op() {
            Op::Load | Op::AccessChain | Op::InBoundsAccessChain => instruction.operand(2) == variable,
            Op::ExtInst => instruction.operand(4) == variable,
            _ => false,
        })
    }

    pub fn has_push_constants(&self) -> bool {
        self.all(Op::Variable).any(|variable| variable.operand(2) == StorageClass::PushConstant as u32)
    }

    pub fn resources(&self) -> Result<Vec<Resource>> {
        // glslang lets OpenGL's GLSL through with these, and Mesa then crashes.
        let is_sampler =
            |&id: &u32| self.definition(id).is_ok_and(|definition| definition.op() == Op::TypeSampledImage);
        if self.all(Op::TypeStruct).any(|members| members.operands.iter().any(is_sampler)) {
            let error = Error::new("a struct holds a sampler, which Vulkan does not allow");
            return Err(error.help("make the sampler a uniform of its own"));
        }
        let mut resources = Vec::new();
        for variable in self.all(Op::Variable) {
            let id = variable.operand(1);
            let Some(binding) = self.decoration(id, None, Decoration::Binding) else { continue };
            let (mut element, mut count) =
                (self.definition(self.definition(variable.operand(0))?.operand(2))?, 1_u32);
            for _ in 0..MAX_TYPES {
                match element.op() {
                    Op::TypeArray => count = count.saturating_mul(self.length(element.operand(2))?),
                    Op::TypeRuntimeArray => {}
                    _ => break,
                }
                element = self.definition(element.operand(1))?;
            }
            let attachment = match self.decoration(id, None, Decoration::InputAttachmentIndex) {
                Some(index) => Some((index, scalar(self.definition(element.operand(1))?)?)),
                None => None,
            };
            let set = self.decoration(id, None, Decoration::DescriptorSet).unwrap_or(0);
            let kind = self.descriptor_type(variable, element)?;
            resources.push(Resource { id, set, binding, kind, count, attachment });
        }
        Ok(resources)
    }

    fn descriptor_type(&self, variable: &Instruction, element: &Instruction) -> Result<DescriptorType> {
        /// The value of an image type's operand `Sampled` for an image that is read and written.
        const STORAGE: u32 = 2;
        let is_combined = element.op() == Op::TypeSampledImage;
        let element = if is_combined { self.definition(element.operand(1))? } else { element };
        let is_storage_block = variable.operand(2) == StorageClass::StorageBuffer as u32
            || self.decoration(element.operand(0), None, Decoration::BufferBlock).is_some();
        Ok(match (element.op(), Dim::from_u32(element.operand(2)), element.operand(6)) {
            (Op::TypeStruct, ..) if is_storage_block => DescriptorType::STORAGE_BUFFER,
            (Op::TypeStruct, ..) => DescriptorType::UNIFORM_BUFFER,
            (Op::TypeSampler, ..) => DescriptorType::SAMPLER,
            (Op::TypeImage, Some(Dim::DimSubpassData), _) => DescriptorType::INPUT_ATTACHMENT,
            (Op::TypeImage, Some(Dim::DimBuffer), STORAGE) => DescriptorType::STORAGE_TEXEL_BUFFER,
            (Op::TypeImage, Some(Dim::DimBuffer), _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            (Op::TypeImage, ..) if is_combined => DescriptorType::COMBINED_IMAGE_SAMPLER,
            (Op::TypeImage, _, STORAGE) => DescriptorType::STORAGE_IMAGE,
            (Op::TypeImage, ..) => DescriptorType::SAMPLED_IMAGE,
            (op, ..) => return Err(Error::new(format!("the driver lacks descriptors for an Op{op:?}"))),
        })
    }
}
