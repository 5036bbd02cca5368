//! The other stage, for a vertex or a fragment shader that comes alone.
//!
//! Mesa links the two, and drops or folds each varying that is unread, constant, or equal to another. So a partner
//! gives each varying a value of its own, or reads them all.

use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op,
    StorageClass,
};

use super::interface::{Scalar, Slot};
use super::module::{Instruction, Module, string_words};

const VEC4: Slot = Slot { location: 0, first_component: 0, components: 4, scalar: Scalar::Float };

/// A vertex shader that writes multiples of its one attribute to these slots.
pub fn feeding(varyings: &[Slot]) -> Module {
    let mut builder = Builder::default();
    let (vec4, float) = (builder.value_type(VEC4), builder.scalar_type(Scalar::Float));
    let attribute = builder.varying(StorageClass::Input, VEC4);
    let attribute = builder.compute(Op::Load, vec4, &[attribute]);
    let position = builder.variable(StorageClass::Output, VEC4);
    builder.decorate(position, Decoration::BuiltIn, &[BuiltIn::Position as u32]);
    builder.body.push(Instruction::new(Op::Store, [position, attribute]));
    for &slot in varyings {
        let factor = builder.declare(Op::Constant, &[float], &[(slot.location as f32 + 2.5).to_bits()]);
        let scalar = builder.scalar_type(slot.scalar);
        let component = |component: u32| {
            let value = builder.compute(Op::CompositeExtract, float, &[attribute, component]);
            let value = builder.compute(Op::FMul, float, &[value, factor]);
            builder.compute(
                if slot.scalar == Scalar::Float { Op::CopyObject } else { Op::ConvertFToS },
                scalar,
                &[value],
            )
        };
        let components: Vec<u32> =
            (slot.first_component..).take(slot.components as usize).map(component).collect();
        let value = builder.vector(slot, &components);
        let output = builder.varying(StorageClass::Output, slot);
        builder.body.push(Instruction::new(Op::Store, [output, value]));
    }
    builder.finish(ExecutionModel::Vertex)
}

/// A fragment shader whose colour is the sum of these slots.
pub fn consuming(varyings: &[Slot]) -> Module {
    let mut builder = Builder::default();
    let float = builder.scalar_type(Scalar::Float);
    let mut sums = [builder.declare(Op::Constant, &[float], &[0]); 4];
    for &slot in varyings {
        let input = builder.varying(StorageClass::Input, slot);
        if slot.scalar != Scalar::Float {
            builder.decorate(input, Decoration::Flat, &[]);
        }
        let (value_type, scalar) = (builder.value_type(slot), builder.scalar_type(slot.scalar));
        let whole = builder.compute(Op::Load, value_type, &[input]);
        for (component, sum) in (0..slot.components).zip(&mut sums) {
            let value = match slot.components {
                1 => whole,
                _ => builder.compute(Op::CompositeExtract, scalar, &[whole, component]),
            };
            let value = builder.compute(
                if slot.scalar == Scalar::Float { Op::CopyObject } else { Op::ConvertSToF },
                float,
                &[value],
            );
            *sum = builder.compute(Op::FAdd, float, &[*sum, value]);
        }
    }
    let (colour, output) = (builder.vector(VEC4, &sums), builder.varying(StorageClass::Output, VEC4));
    builder.body.push(Instruction::new(Op::Store, [output, colour]));
    builder.finish(ExecutionModel::Fragment)
}

#[derive(Default)]
struct Builder {
    last_id: u32,
    /// Each type and constant is declared once.
    declared: FxHashMap<(Op, Vec<u32>), u32>,
    interface: Vec<u32>,
    decorations: Vec<Instruction>,
    declarations: Vec<Instruction>,
    body: Vec<Instruction>,
}

impl Builder {
    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    /// The operands are those before the result's id, and those after it.
    fn declare(&mut self, op: Op, before: &[u32], after: &[u32]) -> u32 {
        *self.declared.entry((op, [before, after].concat())).or_insert_with(|| {
            self.last_id += 1;
            self.declarations.push(Instruction::new(op, [before, &[self.last_id], after].concat()));
            self.last_id
        })
    }

    fn scalar_type(&mut self, scalar: Scalar) -> u32 {
        match scalar {
            Scalar::Float => self.declare(Op::TypeFloat, &[], &[32]),
            _ => self.declare(Op::TypeInt, &[], &[32, (scalar == Scalar::Int).into()]),
        }
    }

    fn value_type(&mut self, slot: Slot) -> u32 {
        let scalar = self.scalar_type(slot.scalar);
        if slot.components == 1 {
            scalar
        } else {
            self.declare(Op::TypeVector, &[], &[scalar, slot.components])
        }
    }

    fn decorate(&mut self, id: u32, kind: Decoration, values: &[u32]) {
        self.decorations.push(Instruction::new(Op::Decorate, [&[id, kind as u32], values].concat()));
    }

    fn variable(&mut self, class: StorageClass, slot: Slot) -> u32 {
        let value_type = self.value_type(slot);
        let (pointer, id) = (self.declare(Op::TypePointer, &[], &[class as u32, value_type]), self.new_id());
        self.declarations.push(Instruction::new(Op::Variable, [pointer, id, class as u32]));
        self.interface.push(id);
        id
    }

    fn varying(&mut self, class: StorageClass, slot: Slot) -> u32 {
        let id = self.variable(class, slot);
        self.decorate(id, Decoration::Location, &[slot.location]);
        self.decorate(id, Decoration::Component, &[slot.first_component]);
        id
    }

    fn compute(&mut self, op: Op, result_type: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.body.push(Instruction::new(op, [&[result_type, id], operands].concat()));
        id
    }

    fn vector(&mut self, slot: Slot, components: &[u32]) -> u32 {
        let value_type = self.value_type(slot);
        if let [only] = components {
            *only
        } else {
            self.compute(Op::CompositeConstruct, value_type, components)
        }
    }

    fn finish(mut self, model: ExecutionModel) -> Module {
        const VERSION_1_0: u32 = 0x1_0000;
        let void = self.declare(Op::TypeVoid, &[], &[]);
        let signature = self.declare(Op::TypeFunction, &[], &[void]);
        let (main, label) = (self.new_id(), self.new_id());
        let mut instructions = vec![
            Instruction::new(Op::Capability, [Capability::Shader as u32]),
            Instruction::new(Op::MemoryModel, [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
            Instruction::new(
                Op::EntryPoint,
                [vec![model as u32, main], string_words("main"), self.interface].concat(),
            ),
        ];
        if model == ExecutionModel::Fragment {
            instructions
                .push(Instruction::new(Op::ExecutionMode, [main, ExecutionMode::OriginUpperLeft as u32]));
        }
        instructions.extend(self.decorations.into_iter().chain(self.declarations));
        instructions.extend([
            Instruction::new(Op::Function, [void, main, 0, signature]),
            Instruction::new(Op::Label, [label]),
        ]);
        instructions.extend(self.body);
        instructions.extend([Instruction::new(Op::Return, []), Instruction::new(Op::FunctionEnd, [])]);
        Module::new([spirv::MAGIC_NUMBER, VERSION_1_0, 0, self.last_id + 1, 0], instructions)
    }
}
