//! Groups to text.
//!
//! The ops show how data flows. Whatever else the group holds follows in braces, and is found by assembling
//! the ops again and comparing, so that no bit can be left out.

use std::fmt;

use super::bind::bind;
use super::parse::parse_line;
use super::signature::{OPERAND_MODIFIERS, Role, Selector, Signature, Width, plain, selector, suffixed};
use crate::isa::census::branch_targets;
use crate::isa::{
    Alu, Bank, Bus, Condition, Field, Group, Instr, Opcode, Phase, Reg, constant_register, constant_value,
};

/// One group of a listing.
#[derive(Clone, Debug)]
pub struct ListingLine {
    /// The group's label, if a branch lands on it.
    pub label: Option<String>,
    pub text: String,
}

/// The text of each group, with labels for the branches that land on one.
pub fn listing_lines(groups: &[Group]) -> Vec<ListingLine> {
    let targets = branch_targets(groups);
    let mut landings: Vec<usize> =
        targets.iter().flatten().copied().filter(|&at| at < groups.len()).collect();
    landings.sort_unstable();
    landings.dedup();
    let label = |at: usize| landings.binary_search(&at).ok().map(|number| format!("L{number}"));
    let line = |(at, (group, target)): (usize, (&Group, Option<usize>))| ListingLine {
        label: label(at),
        text: group_text(group, target.and_then(label)),
    };
    groups.iter().zip(targets).enumerate().map(line).collect()
}

/// Assembly text, one group a line. Assembling it gives the same bytes.
pub fn listing(groups: &[Group]) -> String {
    let line = |ListingLine { label, text }| match label {
        Some(label) => format!("{label}:\n    {text}\n"),
        None => format!("    {text}\n"),
    };
    listing_lines(groups).into_iter().map(line).collect()
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&group_text(self, None))
    }
}

fn group_text(group: &Group, target: Option<String>) -> String {
    let mut shown = *group;
    if group.alu == Alu::Bitwise && group.op(Phase::Mask).is_none() {
        shown.set(Phase::Mask, plain(Opcode::Bits));
    }
    let ops = Printer { group: shown, target, written: [false; 2] }.clauses().join(" ; ");
    let attributes = attributes(group, &ops);
    let words = [
        (group.condition != Condition::Enabled).then(|| group.condition.to_string()),
        (group.repeat != 1).then(|| format!("rpt{}", group.repeat)),
        Some(ops),
        (!attributes.is_empty()).then(|| format!("{{{}}}", attributes.join(" "))),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn attributes(group: &Group, ops: &str) -> Vec<String> {
    let flags = [
        (group.overlap_check, "olchk"),
        (group.atomic, "atom"),
        (group.end, "end"),
        (group.alu == Alu::Bitwise && group.op(Phase::Mask).is_none(), "nobits"),
        (group.encoding.long_header, "long"),
    ];
    let mut words: Vec<String> =
        flags.iter().filter(|(is_set, _)| *is_set).map(|&(_, name)| name.to_owned()).collect();
    if let Ok(implied) = parse_line(ops, 1).and_then(|line| bind(&line)) {
        words.extend(differences(*group, implied.group));
    }
    let forms = group.encoding;
    let ops = group.ops().map(|(phase, _)| (phase.to_string(), forms.ops[phase.index()]));
    let blocks = [("lower", forms.sources[0]), ("upper", forms.sources[1]), ("dests", forms.dests)];
    let chosen = ops.chain(blocks.map(|(name, form)| (name.to_owned(), form)));
    words.extend(chosen.filter_map(|(name, form)| Some(format!("form.{name}={}", form?))));
    words.extend((forms.padding > 0).then(|| format!("pad={}", forms.padding)));
    words
}

/// The registers and selectors that no op reads, where they are not what the assembler would choose.
fn differences(mut group: Group, mut implied: Group) -> Vec<String> {
    let mut words = Vec::new();
    for slot in (0..6).filter(|&slot| group.source(slot) != implied.source(slot)) {
        words.push(format!("s{slot}={}", or_null(group.source(slot))));
    }
    if group.route.free_slot != implied.route.free_slot {
        words.push(format!("is0=s{}", group.route.free_slot));
    }
    for number in 1..=5 {
        let bus = *selector(&mut group, number);
        if group.alu == Alu::Main && bus != *selector(&mut implied, number) {
            words.push(format!("is{number}={bus}"));
        }
    }
    for output in (0..2).filter(|&output| group.dests[output] != implied.dests[output]) {
        words.push(format!("w{output}={}", or_null(group.dests[output])));
    }
    words
}

fn or_null(register: Option<Reg>) -> String {
    register.map_or("_".to_owned(), |register| register.to_string())
}

/// A word in the notation that its bits suggest.
fn word(bits: u32) -> String {
    let float = f32::from_bits(bits);
    match bits {
        0..256 => bits.to_string(),
        _ if (1e-4..1e7).contains(&float.abs()) => format!("{float:?}"),
        _ => format!("{bits:#x}"),
    }
}

/// A source operand. A constant register shows as its value, unless a sign would read as a modifier.
fn registers(first: Option<Reg>, width: usize) -> String {
    let Some(first) = first else { return "_".to_owned() };
    let value = constant_value(first.number).filter(|&bits| constant_register(bits) == Some(first));
    match (value, first.index) {
        (Some(bits), _) if width == 1 && bits >> 31 == 0 => word(bits),
        (Some(bits), _) if width == 1 => format!("{bits:#x}"),
        _ if width == 1 => first.to_string(),
        (_, index) => {
            let index = index.map(|index| format!("[idx{index}]")).unwrap_or_default();
            format!("{}{}..{}{index}", first.bank, first.number, usize::from(first.number) + width - 1)
        }
    }
}

struct Printer {
    group: Group,
    target: Option<String>,
    /// The outputs that a clause so far has named.
    written: [bool; 2],
}

impl Printer {
    fn clauses(&mut self) -> Vec<String> {
        let group = self.group;
        let mut clauses = Vec::new();
        for (phase, instr) in group.ops() {
            if phase != Phase::Mask || !self.inlines_first_phase() {
                clauses.push(self.clause(phase, instr));
            } else if group.ops().count() == 1 {
                clauses.push(format!("{} = {}", or_null(group.dests[0]), self.operand(Role::Mask, instr)));
            }
        }
        for output in 0..2 {
            if self.is_unnamed(output) {
                let value = self.bus(group.route.outputs[output]);
                clauses.push(format!("{} = {value}", self.name_output(output)));
            }
        }
        clauses
    }

    /// Whether the first bitwise phase only passes values on, so that its readers can name them instead.
    fn inlines_first_phase(&self) -> bool {
        let group = &self.group;
        let Some(first) = group.op(Phase::Mask).filter(|_| group.dests[1].is_none()) else { return false };
        let mut later = group.ops().skip(1).peekable();
        let alone = later.peek().is_none();
        let is_read =
            later.any(|(phase, reader)| Signature::of(group, phase, reader).operands.contains(&Role::Mask));
        let bypasses = first.with(Field::Immediate, 0_u32) == plain(first.op);
        bypasses && if first.op == Opcode::Bits { !alone } else { alone || is_read }
    }

    fn clause(&mut self, phase: Phase, instr: Instr) -> String {
        let mut signature = Signature::of(&self.group, phase, instr);
        let name = suffixed(instr, signature.suffix_fields(&self.group, instr));
        let uses_w1 = self.group.dests[1].is_some() || self.group.uses_output(1) || instr.has(Field::MoveW1);
        if phase == Phase::Move && !uses_w1 {
            signature.operands.truncate(2);
        }
        let mut results: Vec<String> =
            signature.results.iter().map(|&role| self.result(role, instr)).collect();
        results.truncate(results.iter().rposition(|result| result != "_").map_or(0, |last| last + 1));
        results.extend(instr.has(Field::WritesP0).then(|| "p0".to_owned()));
        let operand = |(at, &role)| modified(self.operand(role, instr), instr, at);
        let operands: Vec<String> = signature.operands.iter().enumerate().map(operand).collect();
        let assigns = if results.is_empty() { "" } else { " = " };
        format!("{}{assigns}{name} {}", results.join(", "), operands.join(", ")).trim_end().to_owned()
    }

    /// Whether a register takes this output straight from a selector, and no clause has said so yet.
    fn is_unnamed(&self, output: usize) -> bool {
        let group = &self.group;
        let selected = group.alu == Alu::Main && group.op(Phase::Move).is_none() && group.uses_output(output);
        selected && group.dests[output].is_some() && !self.written[output]
    }

    fn name_output(&mut self, output: usize) -> String {
        let port = if output == 1 && !self.written[0] { "@w1" } else { "" };
        self.written[output] = true;
        format!("{}{port}", or_null(self.group.dests[output]))
    }

    fn result(&mut self, role: Role, instr: Instr) -> String {
        let group = self.group;
        match role {
            Role::Result(bus) => (0..2)
                .find(|&output| self.is_unnamed(output) && group.route.outputs[output] == bus)
                .map_or(bus.to_string(), |output| self.name_output(output)),
            Role::Output(output) => match group.dests[output] {
                None if instr.op == Opcode::Movc && group.uses_output(output) => format!("w{output}"),
                dest => or_null(dest),
            },
            _ => self.operand(role, instr),
        }
    }

    fn in_slot(&self, slot: usize, usual: usize, width: usize) -> String {
        let port = if slot == usual { String::new() } else { format!("@s{slot}") };
        registers(self.group.source(slot), width) + &port
    }

    fn bus(&self, bus: Bus) -> String {
        let is_high_word = self.group.op(Phase::Zero).is_some_and(|instr| instr.op.is_integer());
        if bus == Bus::Fte && !is_high_word {
            self.in_slot(usize::from(self.group.route.free_slot), 0, 1)
        } else {
            bus.to_string()
        }
    }

    fn operand(&self, role: Role, instr: Instr) -> String {
        let length = |width| match width {
            Width::Fixed(length) => length,
            Width::Counted => instr.get(Field::Count) as usize,
        };
        match role {
            Role::Slot(slot, width) => self.in_slot(slot, slot, length(width)),
            Role::ChosenSlot(field, usual, width) => {
                self.in_slot(instr.get(field) as usize, usual, length(width))
            }
            Role::Free => self.in_slot(usize::from(self.group.route.free_slot), 0, 1),
            Role::Bus(Selector::Route(number)) => self.bus(*selector(&mut { self.group }, number)),
            Role::Bus(Selector::Move(field)) => self.bus(instr.choice(field).unwrap_or_default()),
            Role::Result(bus) => bus.to_string(),
            Role::Output(output) => or_null(self.group.dests[output]),
            Role::Wire(name) => name.to_owned(),
            Role::Mask if !self.inlines_first_phase() => "ft1".to_owned(),
            Role::Shifted if !self.inlines_first_phase() => "ft2".to_owned(),
            Role::Mask => match self.group.find(Opcode::BitsImmediate) {
                Some(first) => self.operand(Role::Immediate, first),
                None => self.in_slot(1, 1, 1),
            },
            Role::Shifted => self.in_slot(2, 2, 1),
            Role::Register(field, bank, width) => field_registers(bank, instr.get(field), length(width)),
            Role::Number(field) => instr.get(field).to_string(),
            Role::Immediate => format!("#{}", word(instr.get(Field::Immediate))),
            Role::Target => {
                self.target.clone().unwrap_or_else(|| (instr.get(Field::Offset) as i32).to_string())
            }
        }
    }
}

fn field_registers(bank: Bank, number: u32, width: usize) -> String {
    registers(Some(Reg::new(bank, number as u16)), width)
}

fn modified(mut text: String, instr: Instr, operand: usize) -> String {
    let Some(fields) = OPERAND_MODIFIERS.get(operand) else { return text };
    let [negate, absolute, floor] = fields.map(|field| field.is_some_and(|field| instr.has(field)));
    for (applies, before, after) in [(floor, "floor(", ")"), (absolute, "|", "|"), (negate, "-", "")] {
        if applies {
            text = format!("{before}{text}{after}");
        }
    }
    text
}
