//! A parsed line to a group: each operand goes to the slot, selector or field that its role names.

use super::attribute::apply;
use super::operand::{port, register, signed, sized, with_modifiers};
use super::parse::{Clause, Line, Operand, Token, Value};
use super::signature::{
    OPERAND_MODIFIERS, Role, Selector, Signature, Width, choices, plain, selector, suffix_choices,
    suffix_fields, suffix_value,
};
use crate::choice::Choice;
use crate::error::{Error, Result, Span};
use crate::isa::{Alu, Bank, Bus, Field, Group, Instr, Opcode, Output, Phase, Reg, Slot};

/// A group, and the label that its branch is to reach.
pub struct Bound<'a> {
    pub group: Group,
    pub target: Option<Token<'a>>,
}

/// Builds the group of a line that has at least one clause.
pub fn bind<'a>(line: &Line<'a>) -> Result<Bound<'a>> {
    let (group, phases) = place_ops(line)?;
    let has_first_phase = phases.contains(&Some(Phase::Mask));
    let mut binder = Binder { group, selected: [false; 6], has_first_phase, target: None };
    for (clause, phase) in line.clauses.iter().zip(phases) {
        match (phase, clause.op) {
            (Some(phase), Some(name)) => binder.op(clause, phase, name)?,
            _ => binder.copy(clause)?,
        }
    }
    let mut group = binder.group;
    (group.condition, group.repeat) = (line.condition, line.repeat);
    for &(name, value) in &line.attributes {
        apply(&mut group, name, value)?;
    }
    Ok(Bound { group, target: binder.target })
}

/// The group with its ops and no operands, and the phase of each clause.
fn place_ops(line: &Line<'_>) -> Result<(Group, Vec<Option<Phase>>)> {
    let instr = |clause: &Clause<'_>| clause.op.map(|name| Ok((mnemonic(name)?, name.span))).transpose();
    let instrs = line.clauses.iter().map(instr).collect::<Result<Vec<_>>>()?;
    let mut operands = line.clauses.iter().flat_map(|clause| &clause.operands);
    let alu = match instrs.iter().flatten().next() {
        Some((instr, _)) => instr.op.info().phases[0].alu(),
        None if operands.any(|operand| matches!(operand.value, Value::Immediate(_))) => Alu::Bitwise,
        None => return Err(Error::new("the group has no op").at(line.span).help("`mbyp` copies a register")),
    };
    let mut group = Group::new(alu);
    let mut place = |(instr, span): (Instr, Span)| {
        let info = instr.op.info();
        if info.phases[0].alu() != alu {
            return Err(Error::new(format!("`{}` cannot join a {alu} group", info.name)).at(span));
        }
        let free = info.phases.iter().copied().find(|&phase| group.op(phase).is_none());
        let phase =
            free.ok_or_else(|| Error::new(format!("no phase is left for `{}`", info.name)).at(span))?;
        group.set(phase, instr);
        Ok(phase)
    };
    let phases = instrs.into_iter().map(|instr| instr.map(&mut place).transpose()).collect::<Result<_>>()?;
    if alu == Alu::Bitwise && group.op(Phase::Mask).is_none() {
        group.set(Phase::Mask, plain(Opcode::Bits));
    }
    for phase in [Phase::Test, Phase::Move] {
        if let Some(instr) = group.op(phase) {
            group.set(phase, instr.with(Field::EndsPhase2, group.ends_phase_two(phase)));
        }
    }
    Ok((group, phases))
}

/// Reads an op's name and suffixes.
pub fn mnemonic(token: Token<'_>) -> Result<Instr> {
    let suffixes = |op: &Opcode| {
        let name = op.info().name;
        (name.as_bytes().first() == token.text.as_bytes().first()).then_some(())?;
        let rest = token.text.strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with('.')).then_some((*op, rest))
    };
    let longest = Opcode::ALL.iter().filter_map(suffixes).min_by_key(|(_, rest)| rest.len());
    let (op, suffixes) = longest.ok_or_else(|| token.error(format!("unknown op `{}`", token.text)))?;
    let (name, mut instr, mut given) = (op.info().name, plain(op), Vec::new());
    for suffix in suffixes.split('.').skip(1) {
        let found = suffix_fields(op).find_map(|field| Some((field, suffix_value(field, suffix)?)));
        let Some((field, value)) = found else {
            let known: Vec<String> = suffix_fields(op).map(suffix_choices).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(token
                .error(format!("`{name}` has no modifier `{suffix}`"))
                .help(format!("it takes {known}")));
        };
        if given.contains(&field) {
            return Err(token.error(format!("`{suffix}` repeats or contradicts an earlier modifier")));
        }
        given.push(field);
        instr =
            instr.try_with(field, value).ok_or_else(|| token.error(format!("`{suffix}` is out of range")))?;
    }
    Ok(instr)
}

struct Binder<'a> {
    group: Group,
    /// The selectors `is0` to `is5` that an operand has set.
    selected: [bool; 6],
    /// Whether the text has a `bits` clause.
    has_first_phase: bool,
    target: Option<Token<'a>>,
}

impl<'a> Binder<'a> {
    fn op(&mut self, clause: &Clause<'a>, phase: Phase, token: Token<'a>) -> Result<()> {
        let Some(mut instr) = self.group.op(phase) else { return Ok(()) };
        let name = instr.op.info().name;
        let mut signature = Signature::of(&self.group, phase, instr);
        if phase == Phase::Move && clause.operands.len() < 3 && clause.results.len() < 2 {
            signature.operands.truncate(2);
        }
        let (wanted, given) = (signature.operands.len(), clause.operands.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(token.error(format!("`{}` takes {wanted} operand{plural}, not {given}", token.text)));
        }
        let mut results = clause.results.as_slice();
        if let [others @ .., last] = results
            && last.value == Value::Name("p0")
        {
            let refusal = || last.token.error(format!("`{name}` cannot write p0"));
            instr = with_modifiers(instr, *last, [None; 3])?
                .try_with(Field::WritesP0, true)
                .ok_or_else(refusal)?;
            results = others;
        }
        if let Some(extra) = results.get(signature.results.len()) {
            return Err(extra.token.error(format!("`{name}` has no such result")));
        }
        let is_needed = |role: &Role| matches!(role, Role::Register(..));
        if signature.results[results.len()..].iter().any(is_needed) {
            return Err(token.error(format!("`{name}` needs a destination")));
        }
        for (&result, &role) in results.iter().zip(&signature.results) {
            instr = self.operand(with_modifiers(instr, result, [None; 3])?, result, role)?;
        }
        for (at, (&operand, &role)) in clause.operands.iter().zip(&signature.operands).enumerate() {
            let fields = OPERAND_MODIFIERS.get(at).copied().unwrap_or_default();
            let operand = if role == Role::Target { signed(operand) } else { operand };
            instr = self.operand(with_modifiers(instr, operand, fields)?, operand, role)?;
        }
        self.group.set(phase, instr);
        Ok(())
    }

    /// A clause with no op.
    fn copy(&mut self, clause: &Clause<'a>) -> Result<()> {
        let (result, value) = (clause.results[0], clause.operands[0]);
        if let Some(extra) = clause.results.get(1).or(clause.operands.get(1)) {
            return Err(extra.token.error("without an op, one value goes to one register"));
        }
        if let Some(modified) = [result, value].iter().find(|operand| operand.modifiers != [false; 3]) {
            return Err(modified
                .token
                .error("a plain copy takes no modifier")
                .help("`mbyp` takes `-` and `|…|`"));
        }
        let none = plain(Opcode::Nop);
        match self.group.alu {
            Alu::Main => {
                let bus = self.bus(value)?;
                self.write_bus(result, bus)
            }
            Alu::Bitwise if self.group.ops().count() == 1 => {
                self.operand(none, value, Role::Mask)?;
                self.operand(none, result, Role::Output(0)).map(drop)
            }
            _ => Err(result.token.error("this group has no room for a copy")),
        }
    }

    fn operand(&mut self, instr: Instr, operand: Operand<'a>, role: Role) -> Result<Instr> {
        let token = operand.token;
        let is_movable = matches!(role, Role::ChosenSlot(..) | Role::Free | Role::Bus(_) | Role::Result(_));
        if let Some(port) = operand.port.filter(|_| !is_movable) {
            return Err(port.error("this operand's place is fixed"));
        }
        let set = |field, value: u32| {
            instr
                .try_with(field, value)
                .ok_or_else(|| token.error(format!("`{}` does not fit here", token.text)))
        };
        match (role, operand.value) {
            (Role::Slot(slot, width), _) => {
                self.fill(slot, operand)?;
                return sized(instr, operand, width);
            }
            (Role::ChosenSlot(field, usual, width), _) => {
                let slot = port::<Slot>(operand)?.unwrap_or(usual);
                self.fill(slot, operand)?;
                return sized(set(field, slot as u32)?, operand, width);
            }
            (Role::Register(field, bank, width), Value::Registers(first, _))
                if first == Reg::new(bank, first.number) =>
            {
                return sized(set(field, first.number.into())?, operand, width);
            }
            (Role::Register(_, Bank::Temp, _), _) => return Err(token.unexpected("a temp")),
            (Role::Register(..), _) => return Err(token.unexpected("a coefficient register")),
            (Role::Number(field), Value::Number(number)) => return set(field, number),
            (Role::Number(_), _) => return Err(token.unexpected("a number")),
            (Role::Immediate, Value::Immediate(bits)) => return set(Field::Immediate, bits),
            (Role::Immediate, _) => return Err(token.unexpected("an immediate such as `#5`")),
            (Role::Target, Value::Number(offset)) => return set(Field::Offset, offset),
            (Role::Target, Value::Name(_)) => self.target = Some(token),
            (Role::Target, _) => return Err(token.unexpected("a label or an offset in bytes")),
            (Role::Free, _) => self.free(operand)?,
            (Role::Bus(chooser), _) => match (chooser, self.chosen_bus(operand, chooser)?) {
                (Selector::Move(field), bus) => return set(field, bus.into()),
                (Selector::Route(number), bus) => self.select(number, bus, token)?,
            },
            (Role::Result(bus), Value::Name(name)) if name == bus.name() && operand.port.is_none() => {}
            (Role::Result(bus), _) => self.write_bus(operand, bus)?,
            (Role::Output(output), Value::Name(name)) if name == Output::ALL[output].name() => {}
            (Role::Output(output), _) => self.write(output, operand)?,
            (Role::Wire(wire), Value::Name(name)) if name == wire => {}
            (Role::Wire(wire), _) => return Err(token.unexpected(&format!("`{wire}`"))),
            (Role::Mask, Value::Name("ft1")) | (Role::Shifted, Value::Name("ft2")) => {}
            (Role::Mask, _) if self.has_first_phase => return Err(token.unexpected("`ft1`, from `bits`")),
            (Role::Shifted, _) if self.has_first_phase => return Err(token.unexpected("`ft2`, from `bits`")),
            (Role::Mask, Value::Immediate(bits)) => {
                self.group.set(Phase::Mask, plain(Opcode::BitsImmediate).with(Field::Immediate, bits));
            }
            (Role::Mask, _) => self.fill(1, operand)?,
            (Role::Shifted, _) => self.fill(2, operand)?,
        }
        sized(instr, operand, Width::Fixed(1))
    }

    fn fill(&mut self, slot: usize, operand: Operand<'a>) -> Result<()> {
        let wanted = register(operand)?;
        match self.group.sources[slot] {
            Some(held) if Some(held) != wanted => Err(operand
                .token
                .error(format!("s{slot} already holds {held}"))
                .help("where the op allows, `@` chooses another slot, as in `r5@s3`")),
            _ => {
                self.group.sources[slot] = wanted;
                Ok(())
            }
        }
    }

    fn free(&mut self, operand: Operand<'a>) -> Result<()> {
        let (slot, earlier) = (port::<Slot>(operand)?.unwrap_or(0), self.group.route.free_slot);
        if std::mem::replace(&mut self.selected[0], true) && usize::from(earlier) != slot {
            return Err(operand
                .token
                .error(format!("a group has one free copy, and this one's is of s{earlier}")));
        }
        self.group.route.free_slot = slot as u8;
        self.fill(slot, operand)
    }

    /// A bus by its name, or fte by the register that it copies.
    fn bus(&mut self, operand: Operand<'a>) -> Result<Bus> {
        sized(plain(Opcode::Nop), operand, Width::Fixed(1))?;
        match operand.value {
            Value::Name(name) => Bus::from_name(name)
                .filter(|_| operand.port.is_none())
                .ok_or_else(|| operand.token.unexpected("ft0, ft1, ft2, fte or a register")),
            _ => self.free(operand).map(|()| Bus::Fte),
        }
    }

    fn chosen_bus(&mut self, operand: Operand<'a>, chooser: Selector) -> Result<Bus> {
        let (bus, choices) = (self.bus(operand)?, choices(chooser));
        let names: Vec<&str> = choices.iter().map(|bus| bus.name()).collect();
        if choices.contains(&bus) { Ok(bus) } else { Err(operand.token.unexpected(&names.join(" or "))) }
    }

    fn select(&mut self, number: usize, bus: Bus, token: Token<'a>) -> Result<()> {
        let earlier = std::mem::replace(selector(&mut self.group, number), bus);
        if std::mem::replace(&mut self.selected[number], true) && earlier != bus {
            return Err(token.error(format!("is{number} already selects {earlier}")));
        }
        Ok(())
    }

    fn write_bus(&mut self, dest: Operand<'a>, bus: Bus) -> Result<()> {
        if dest.value == Value::Null {
            return Ok(());
        }
        if self.group.op(Phase::Move).is_some() {
            return Err(dest
                .token
                .error(format!("beside `movc`, only it writes registers; call this `{bus}`")));
        }
        let output = port::<Output>(dest)?.unwrap_or(usize::from(self.group.dests[0].is_some()));
        self.write(output, dest)?;
        self.select(4 + output, bus, dest.token)
    }

    fn write(&mut self, output: usize, dest: Operand<'a>) -> Result<()> {
        if matches!(dest.value, Value::Number(_)) {
            return Err(dest.token.unexpected("a register"));
        }
        sized(plain(Opcode::Nop), dest, Width::Fixed(1))?;
        let wanted = register(dest)?;
        match std::mem::replace(&mut self.group.dests[output], wanted)
            .filter(|&earlier| Some(earlier) != wanted)
        {
            Some(earlier) => Err(dest.token.error(format!("w{output} already goes to {earlier}"))),
            None => Ok(()),
        }
    }
}
