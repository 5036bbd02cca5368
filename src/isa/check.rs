//! Which groups are legal. Many more have an encoding.

use super::{Alu, Bank, Bus, Condition, Field, Forms, Group, Instr, Opcode, Phase, Reg};

/// Gives the reason as the error, if the condition holds.
macro_rules! refuse {
    ($condition:expr, $($reason:tt)+) => {
        if $condition {
            return Err(format!($($reason)+));
        }
    };
}

type Verdict = Result<(), String>;

impl Group {
    /// Says which rule the group breaks, if any. Rules that span groups are the simulator's.
    pub fn check(&self, allowed: Forms) -> Verdict {
        self.check_registers()?;
        self.size().map_err(|reason| format!("the group has no encoding: {reason}"))?;
        self.check_repeat()?;
        match self.alu {
            Alu::Main => self.check_main()?,
            Alu::Bitwise => refuse!(self.op(Phase::Mask).is_none(), "a bitwise group needs its first phase"),
            Alu::Control => self.check_control()?,
        }
        (self.forms() - allowed).iter().next().map_or(Ok(()), |form| Err(form.objection()))
    }

    fn check_registers(&self) -> Verdict {
        for (slot, register) in self.sources.iter().enumerate() {
            let Some(register) = register else { continue };
            refuse!(!register.fits_slot(slot), "s{slot} cannot read {register}");
        }
        for register in self.registers() {
            refuse!(register.bank == Bank::Internal, "not every core has the internal register {register}");
        }
        for register in self.dests.iter().flatten() {
            refuse!(register.bank == Bank::Const, "the constant {register} cannot be written");
        }
        if let [Some(first), Some(second)] = self.dests {
            refuse!(first == second, "both outputs write {first}");
            for (index, other) in [(first, second), (second, first)] {
                let moves = index.bank == Bank::Index && other.index.map(u16::from) == Some(index.number);
                refuse!(moves, "{index} is written in the group that writes {other}");
            }
        }
        Ok(())
    }

    fn check_repeat(&self) -> Verdict {
        if self.repeat == 1 {
            return Ok(());
        }
        let mut ops = self.ops().map(|(_, instr)| instr.op);
        let moved = match [ops.next(), ops.next(), ops.next()] {
            [Some(Opcode::Mbyp), None, _] => self.sources[0],
            [Some(Opcode::Movc), None, _] => self.free_source(),
            [Some(Opcode::Unpck | Opcode::Pck | Opcode::UvswWrite), None, _]
            | [Some(Opcode::Mbyp), Some(Opcode::Pck), None] => None,
            _ => return Err("only a move, a pack, an unpack or a vertex output can repeat".into()),
        };
        let mut dests = self.dests.iter().flatten();
        let Some(dest) = dests.next() else { return Ok(()) };
        refuse!(dests.next().is_some() || self.op(Phase::Backend).is_some(), "a repeat has one destination");
        let steps = self.op(Phase::Pack).is_none();
        refuse!(steps && dest.bank == Bank::PixelOut, "a repeat cannot step through pixel outputs");
        let last = usize::from(self.repeat) - 1;
        refuse!(steps && !dest.plus(last).exists(), "the repeat runs past the bank of {dest}");
        let overwrites = |source: Reg| (1..=last).any(|step| source.plus(step) == *dest);
        refuse!(moved.is_some_and(overwrites), "the repeat overwrites {dest} before it reads it");
        Ok(())
    }

    fn check_control(&self) -> Verdict {
        let Some(instr) = self.op(Phase::Control) else { return Ok(()) };
        let name = instr.op.info().name;
        let predicated = matches!(self.condition, Condition::P0 | Condition::NotP0);
        refuse!(instr.op == Opcode::Wdf && predicated, "wdf cannot be predicated");
        if instr.op.is_mask_op() {
            let least = u32::from(!matches!(instr.op, Opcode::Cndef | Opcode::Cndsm));
            refuse!(!(least..=2).contains(&instr.get(Field::Adjust)), "{name} adjusts by {least} to 2");
            refuse!(self.dests[1].is_some(), "{name} does not write w1");
        } else {
            refuse!(instr.op != Opcode::Savl && self.dests != [None; 2], "{name} writes no register");
        }
        Ok(())
    }

    fn check_main(&self) -> Verdict {
        for (phase, instr) in self.ops() {
            let name = instr.op.info().name;
            let loads = matches!(instr.op, Opcode::Ld | Opcode::LdCounted | Opcode::Smp | Opcode::Fitr);
            if loads || instr.op == Opcode::Atomic || instr.op.writes_outputs() {
                refuse!(self.ops().count() > 1, "{name} cannot share its group");
                let outputs = match instr.op {
                    Opcode::Fred | Opcode::Savmsk => 2,
                    op => usize::from(op.is_complex()),
                };
                refuse!(self.dests[outputs..].iter().any(Option::is_some), "no move can go beside {name}");
            }
            let first = if phase == Phase::One { 3 } else { 0 };
            for slot in first..first + instr.op.info().sources {
                refuse!(self.source(slot).is_none(), "{name} reads s{slot}, which is empty");
            }
            if instr.takes(Field::EndsPhase2) {
                let ends = self.ends_phase_two(phase);
                refuse!(instr.has(Field::EndsPhase2) != ends, "{name} needs p2end to be {ends}");
            }
        }
        let tests = self.op(Phase::Test).is_some();
        let selects = self.op(Phase::Move).is_some_and(|instr| !instr.has(Field::Unconditional));
        refuse!(selects && !tests, "a conditional move needs a test in its group");
        self.check_buses()?;
        match self.op(Phase::Backend) {
            Some(instr) if matches!(instr.op, Opcode::Alpha | Opcode::Depthf) => {
                refuse!(tests, "feedback cannot share its group with a test");
                Ok(())
            }
            Some(instr) if instr.op.is_store() => self.check_store(instr),
            _ => Ok(()),
        }
    }

    fn check_buses(&self) -> Verdict {
        let route = self.route;
        refuse!(!matches!(route.test_left, Bus::Ft0 | Bus::Fte), "a test's left operand is ft0 or fte");
        refuse!(!matches!(route.test_right, Bus::Ft1 | Bus::Fte), "a test's right operand is ft1 or fte");
        let packs = self.op(Phase::Pack).is_some_and(Instr::reads_bus);
        refuse!(route.pack == Bus::Ft2 || packs && route.pack == Bus::Ft1, "a pack reads ft0 or fte");
        let integer = self.op(Phase::Zero).map(|instr| instr.op).filter(|op| op.is_integer());
        for (bus, phase) in [(Bus::Ft0, Phase::Zero), (Bus::Ft1, Phase::One), (Bus::Ft2, Phase::Pack)] {
            refuse!(self.op(phase).is_none() && self.reads_bus(bus), "{bus} is read, but no op gives it");
        }
        let reads_free = self.reads_bus(Bus::Fte);
        refuse!(reads_free && integer == Some(Opcode::Imadd32), "fte holds nothing beside imadd32");
        let selected = integer.map_or(reads_free, |op| matches!(op, Opcode::Add64 | Opcode::Imadd64));
        refuse!(selected && self.free_source().is_none(), "is0 selects s{}, which is empty", route.free_slot);
        Ok(())
    }

    fn check_store(&self, store: Instr) -> Verdict {
        let [address, data] =
            [Field::AddressSlot, Field::DataSlot].map(|slot| self.source(store.get(slot) as usize));
        let (Some(address), Some(data)) = (address, data) else {
            return Err("a store needs an address and data".into());
        };
        let expected = address.plus(2);
        let per_lane = matches!(data.bank, Bank::Temp | Bank::VertexIn);
        refuse!(
            per_lane && data != expected,
            "a store's data follows its address, in {expected}, not {data}"
        );
        let words = if store.takes(Field::Count) { store.get(Field::Count) as usize } else { 1 };
        let made_here = (0..words).any(|word| self.dests.contains(&Some(data.plus(word))));
        refuse!(made_here, "a store's data cannot be written in its own group");
        Ok(())
    }
}
