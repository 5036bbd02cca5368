//! What each result and operand in an op's text stands for. The printer and the assembler both follow this.

use crate::choice::Choice;
use crate::isa::{
    Bank, Bus, CountOp, DataSize, Dimension, Field, Group, Instr, LogicOp, Opcode, Perspective, Phase, Values,
};

/// The fields for the negation, absolute value and floor of an op's first three operands.
pub const OPERAND_MODIFIERS: [[Option<Field>; 3]; 3] = [
    [Some(Field::NegA), Some(Field::AbsA), Some(Field::FloorA)],
    [Some(Field::NegB), Some(Field::AbsB), None],
    [Some(Field::NegC), Some(Field::AbsC), Some(Field::FloorC)],
];

/// How many registers an operand covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Fixed(usize),
    /// As many as [`Field::Count`] says.
    Counted,
}

/// A choice among the main ALU's internal results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selector {
    /// `is1` to `is5`.
    Route(usize),
    /// `movw0` or `movw1`.
    Move(Field),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The register in a slot.
    Slot(usize, Width),
    /// The register in the slot that a field names, which is this one unless the text says otherwise.
    ChosenSlot(Field, usize, Width),
    /// The register that `is0` selects.
    Free,
    Bus(Selector),
    /// One of the main ALU's results, or the register that it goes to.
    Result(Bus),
    /// The register that w0 or w1 goes to.
    Output(usize),
    /// A result that only the next phase can read.
    Wire(&'static str),
    /// The bitwise ALU's ft1, or the s1 or immediate that passes into it.
    Mask,
    /// The bitwise ALU's ft2, or the s2 that passes into it.
    Shifted,
    /// A register whose number is a field.
    Register(Field, Bank, Width),
    Number(Field),
    Immediate,
    Target,
}

impl Role {
    /// Whether the operand's text gives this field.
    fn spells(self, field: Field, group: &Group, instr: Instr) -> bool {
        let counted = |width, slot| width == Width::Counted && group.source(slot).is_some();
        match self {
            Self::Slot(slot, width) => field == Field::Count && counted(width, slot),
            Self::ChosenSlot(own, _, width) => {
                field == own || field == Field::Count && counted(width, instr.get(own) as usize)
            }
            Self::Register(own, _, width) => field == own || field == Field::Count && width == Width::Counted,
            Self::Bus(Selector::Move(own)) | Self::Number(own) => field == own,
            Self::Immediate => field == Field::Immediate,
            Self::Target => field == Field::Offset,
            _ => false,
        }
    }
}

pub struct Signature {
    pub results: Vec<Role>,
    pub operands: Vec<Role>,
}

const ONE: Width = Width::Fixed(1);
const ADDRESS: Width = Width::Fixed(2);
/// Image and sampler state, and the coefficients of one varying.
const FOUR: Width = Width::Fixed(4);

fn slot(slot: usize) -> Role {
    Role::Slot(slot, ONE)
}

fn route(selector: usize) -> Role {
    Role::Bus(Selector::Route(selector))
}

fn when<const N: usize>(present: bool, always: [Role; N], last: Role) -> Vec<Role> {
    always.into_iter().chain(present.then_some(last)).collect()
}

impl Signature {
    /// The signature of the op in a phase. It depends on which phases are in use and on the op's modifiers.
    /// A `movc` is given with both outputs; the text may leave out the second.
    pub fn of(group: &Group, phase: Phase, instr: Instr) -> Self {
        let (results, operands) = match phase {
            Phase::Zero | Phase::One => arithmetic(phase, instr),
            Phase::Pack => {
                let mut operands = when(instr.reads_bus(), [], route(3));
                operands.extend(instr.has(Field::Programmable).then_some(Role::Free));
                (vec![Role::Result(Bus::Ft2)], operands)
            }
            Phase::Test => (vec![], when(instr.compares(), [route(1)], route(2))),
            Phase::Move => {
                let [first, second] =
                    [Field::MoveW0, Field::MoveW1].map(|field| Role::Bus(Selector::Move(field)));
                (vec![Role::Output(0), Role::Output(1)], vec![first, route(4), second, route(5)])
            }
            Phase::Backend => backend(group, instr),
            Phase::Mask | Phase::Logic | Phase::Shift => bitwise(group, phase, instr),
            Phase::Control => control(instr),
        };
        Self { results, operands }
    }

    /// The fields that the text gives as suffixes of the op's name.
    pub fn suffix_fields<'a>(&'a self, group: &'a Group, instr: Instr) -> impl Iterator<Item = Field> + 'a {
        let roles = || self.results.iter().chain(&self.operands);
        suffix_fields(instr.op).filter(move |&field| !roles().any(|role| role.spells(field, group, instr)))
    }
}

type Roles = (Vec<Role>, Vec<Role>);

fn arithmetic(phase: Phase, instr: Instr) -> Roles {
    let (first, bus) = if phase == Phase::One { (3, Bus::Ft1) } else { (0, Bus::Ft0) };
    let mut operands: Vec<Role> = (first..first + instr.op.info().sources).map(slot).collect();
    let results = match instr.op {
        Opcode::Fred => vec![Role::Output(0), Role::Output(1)],
        op if op.is_complex() => vec![Role::Output(0)],
        op => when(op.is_integer() && op != Opcode::Imadd32, [Role::Result(bus)], Role::Result(Bus::Fte)),
    };
    match instr.op {
        Opcode::Fred => operands.push(slot(3)),
        Opcode::Add64 | Opcode::Imadd64 => operands.push(Role::Free),
        _ => {}
    }
    (results, operands)
}

fn backend(group: &Group, instr: Instr) -> Roles {
    let address = |usual, width| Role::ChosenSlot(Field::AddressSlot, usual, width);
    let data = |usual, width| Role::ChosenSlot(Field::DataSlot, usual, width);
    let count = Role::ChosenSlot(Field::CountSlot, 1, ONE);
    let from = instr.get(Field::From) as usize;
    let value =
        if group.op(Phase::Move).is_some() { Role::Wire(["w0", "w1"][from]) } else { route(4 + from) };
    match instr.op {
        Opcode::UvswWrite | Opcode::UvswWriteEnd => (vec![], vec![Role::Number(Field::Address), value]),
        Opcode::UvswWriteAt | Opcode::UvswWriteAtEnd => (vec![], vec![address(1, ONE), value]),
        Opcode::Setl | Opcode::Depthf => (vec![], vec![value]),
        Opcode::Savmsk => (vec![Role::Output(0), Role::Output(1)], vec![]),
        Opcode::Alpha => (vec![], vec![slot(0), slot(1), slot(2)]),
        Opcode::Emitpix => (vec![], vec![slot(0), slot(2)]),
        Opcode::Fitr => (vec![Role::Slot(3, Width::Counted)], when(has_w(instr), [slot(0)], slot(2))),
        Opcode::Idf => (vec![], vec![address(0, ADDRESS)]),
        Opcode::Ld => (vec![Role::Slot(3, Width::Counted)], vec![address(0, ADDRESS)]),
        Opcode::LdCounted => (vec![slot(3)], vec![address(0, ADDRESS), count]),
        Opcode::St | Opcode::StTiled => {
            let mask = Role::ChosenSlot(Field::MaskSlot, 4, ONE);
            (vec![], when(instr.op == Opcode::StTiled, [address(3, ADDRESS), data(0, Width::Counted)], mask))
        }
        Opcode::StCounted => (vec![], vec![address(3, ADDRESS), data(0, ONE), count]),
        Opcode::Atomic => (vec![data(3, ONE)], vec![address(0, Width::Fixed(3))]),
        Opcode::Smp => {
            let outputs = instr.sample_outputs();
            let inputs = Role::Slot(1, Width::Fixed(instr.sample_inputs()));
            let operands = vec![Role::Slot(0, FOUR), inputs, Role::Slot(2, FOUR), slot(3)];
            (when(outputs > 0, [], Role::Slot(4, Width::Fixed(outputs))), operands)
        }
        _ => (vec![], vec![]),
    }
}

fn has_w(interpolation: Instr) -> bool {
    !interpolation.is(Field::Perspective, Perspective::None)
}

fn bitwise(group: &Group, phase: Phase, instr: Instr) -> Roles {
    let is_last = group.ops().all(|(other, _)| other <= phase);
    match phase {
        Phase::Mask => {
            let first = if instr.op == Opcode::BitsImmediate { Role::Immediate } else { slot(0) };
            let results =
                if is_last { vec![Role::Output(0), Role::Output(1)] } else { vec![Role::Output(1)] };
            (results, vec![first, slot(1), slot(2)])
        }
        Phase::Logic => {
            let masks = instr.has(Field::MaskA) || instr.has(Field::MaskB);
            let operands = if instr.is(Field::Logic, LogicOp::Bypass) {
                vec![Role::Mask]
            } else {
                when(masks, [Role::Shifted, slot(3)], Role::Mask)
            };
            (vec![if is_last { Role::Output(0) } else { Role::Wire("ft4") }], operands)
        }
        _ => {
            let value = if group.op(Phase::Logic).is_some() { Role::Wire("ft4") } else { Role::Mask };
            (vec![Role::Output(0)], vec![value, slot(4)])
        }
    }
}

fn control(instr: Instr) -> Roles {
    let coefficients = |field| Role::Register(field, Bank::Coeff, ONE);
    match instr.op {
        op if op.is_mask_op() => (vec![Role::Output(0)], when(op == Opcode::Cndsm, [slot(0)], slot(2))),
        Opcode::Savl => (vec![Role::Output(0)], vec![]),
        Opcode::Br => (vec![], vec![Role::Target]),
        Opcode::Mutex => (vec![], vec![Role::Number(Field::MutexId)]),
        Opcode::Sbo => (vec![], vec![Role::Number(Field::Address)]),
        Opcode::Ditr => (
            vec![Role::Register(Field::Dest, Bank::Temp, Width::Counted)],
            when(has_w(instr), [coefficients(Field::Coefficients)], coefficients(Field::WCoefficients)),
        ),
        _ => (vec![], vec![]),
    }
}

/// An op as its bare name means it.
pub fn plain(op: Opcode) -> Instr {
    let usual = [
        (Field::CountOp, CountOp::Bypass.into()),
        (Field::Size, DataSize::Word.into()),
        (Field::Dimension, Dimension::Two.into()),
        (Field::Count, 1_u32),
    ];
    usual
        .into_iter()
        .fold(Instr::new(op), |instr, (field, value)| instr.try_with(field, value).unwrap_or(instr))
}

/// The fields of an op that a suffix can set. The rest follow from the operands or from the group.
pub fn suffix_fields(op: Opcode) -> impl Iterator<Item = Field> {
    use Field::{Address, AddressSlot, Coefficients, CountSlot, DataSlot, Dest, EndsPhase2, Immediate};
    use Field::{MaskSlot, MoveW0, MoveW1, MutexId, Offset, WritesP0};
    op.info().fields.iter().map(|&(_, field)| field).filter(|&field| {
        !OPERAND_MODIFIERS.as_flattened().contains(&Some(field))
            && !matches!(field, AddressSlot | DataSlot | CountSlot | MaskSlot | MoveW0 | MoveW1)
            && !matches!(field, Address | Immediate | Offset | MutexId | Dest | Coefficients)
            && !matches!(field, EndsPhase2 | WritesP0)
    })
}

/// Whether a listing shows the field even at the value that the bare name means.
fn is_always_shown(field: Field) -> bool {
    use Field::{Atomic, Counter, Dimension, Format, Logic, MaskKind, Mutex, Part, Shift2, Test, Type, Wave};
    matches!(field, Test | Type | Format | Part | Wave | Atomic | MaskKind | Mutex)
        || matches!(field, Dimension | Counter | Logic | Shift2)
}

/// An op's name with those of these fields that a listing shows as suffixes.
pub fn suffixed(instr: Instr, fields: impl Iterator<Item = Field>) -> String {
    let shown = |&field: &Field| is_always_shown(field) || instr.get(field) != plain(instr.op).get(field);
    let name = instr.op.info().name.to_owned();
    fields.filter(shown).fold(name, |name, field| format!("{name}.{}", suffix(field, instr.get(field))))
}

/// An op's name and suffixes, apart from any group.
pub fn mnemonic_text(instr: Instr) -> String {
    suffixed(instr, suffix_fields(instr.op))
}

/// The suffix for a field's value: `sat`, `u32` or `drc1`.
pub fn suffix(field: Field, value: u32) -> String {
    match field.values() {
        Values::Flag => field.name().to_owned(),
        Values::Named(names) => {
            names.iter().find(|(code, _)| *code == value).map_or("?", |(_, name)| name).to_owned()
        }
        _ => format!("{}{value}", field.name()),
    }
}

/// The value that a suffix gives a field, if it is one of that field's.
pub fn suffix_value(field: Field, suffix: &str) -> Option<u32> {
    match field.values() {
        Values::Flag => (suffix == field.name()).then_some(1),
        Values::Named(names) => names.iter().find(|(_, name)| *name == suffix).map(|&(code, _)| code),
        _ => suffix.strip_prefix(field.name())?.parse().ok(),
    }
}

/// A field's suffixes as a manual gives them.
pub fn suffix_choices(field: Field) -> String {
    match field.values() {
        Values::Flag => field.name().to_owned(),
        Values::Named(names) => names.iter().map(|&(_, name)| name).collect::<Vec<_>>().join("/"),
        _ => format!("{}N", field.name()),
    }
}

/// The bus that `is1` to `is5` selects.
pub fn selector(group: &mut Group, number: usize) -> &mut Bus {
    match number {
        1 => &mut group.route.test_left,
        2 => &mut group.route.test_right,
        3 => &mut group.route.pack,
        _ => &mut group.route.outputs[number - 4],
    }
}

/// The buses among which a selector can choose.
pub fn choices(selector: Selector) -> &'static [Bus] {
    match selector {
        Selector::Route(1) => &[Bus::Ft0, Bus::Fte],
        Selector::Route(2) => &[Bus::Ft1, Bus::Fte],
        Selector::Route(3) => &[Bus::Ft0, Bus::Ft1, Bus::Fte],
        _ => Bus::ALL,
    }
}
