//! Which of the driver's registers can exist, and which of them hold the state of images and samplers.

use rustc_hash::FxHashMap;

use super::{Effect, Inst, Kind, Shader, Value};
use crate::error::{Error, Result, Span};
use crate::isa::{Bank, Core, Reg};

/// How many shared or coefficient registers can exist. Both lie in the common store, whose size Mesa's
/// `device_info` gives. That of the other cores holds the whole bank.
fn bank_size(core: Core, bank: Bank) -> u16 {
    match (bank, core) {
        (Bank::Shared | Bank::Coeff, Core::Axe1_16m) => 8192,
        (Bank::Shared | Bank::Coeff, Core::Bxe2_32) => 13312,
        _ => bank.size(),
    }
}

impl Inst {
    /// The four words of a sample's image state, and those of its sampler state.
    pub fn states(&self) -> impl Iterator<Item = &[Value]> {
        let words = if matches!(self.kind, Kind::Effect(Effect::Sample(..))) { 8 } else { 0 };
        self.args[..words].chunks(4)
    }

    fn register_fault(&self, core: Core) -> Option<String> {
        let reg = match self.kind {
            Kind::Input(reg) => reg,
            // The image and the sampler may need both index registers.
            Kind::Effect(Effect::Sample(_, Some(level), _)) if level.is_far(2) => {
                return Some(format!("a level in {level} runs past sh255, where a sample cannot reach it"));
            }
            _ => self.effect()?.register()?,
        };
        let (bank, size) = (reg.bank, bank_size(core, reg.bank));
        let (number, last) = (reg.number, size - 1);
        (number >= size).then(|| format!("{bank}{number} cannot exist: the last on {core} is {bank}{last}"))
    }
}

impl Shader {
    /// Refuses a register that the core cannot have, or that no instruction can reach.
    pub fn check_registers(&self, core: Core) -> Result<()> {
        let mut fault = None;
        self.body.for_each_inst(&mut |inst| {
            let span = (inst.line > 0).then_some(Span { line: inst.line, column: 1, length: 0 });
            fault = fault.take().or_else(|| Some(Error { span, ..Error::new(inst.register_fault(core)?) }));
        });
        fault.map_or(Ok(()), Err)
    }
}

/// The values that are words of shared registers, and that stay there for as long as the shader runs.
pub struct SharedWords(FxHashMap<Value, (u16, Option<Value>)>);

impl SharedWords {
    pub fn of(shader: &Shader) -> Self {
        let (mut words, mut is_written) = (FxHashMap::default(), false);
        shader.body.for_each_inst(&mut |inst| match inst.kind {
            Kind::Input(reg) | Kind::Effect(Effect::Read(reg)) if reg.bank == Bank::Shared => {
                words.insert(inst.results[0], (reg.number, inst.args.last().copied()));
            }
            _ => is_written |= inst.effect().and_then(Effect::written_bank) == Some(Bank::Shared),
        });
        if is_written {
            words.clear();
        }
        Self(words)
    }

    /// The first of the consecutive registers that hold these values, and their index if they have one.
    pub fn run(&self, values: &[Value]) -> Option<(Reg, Option<Value>)> {
        let &(first, index) = self.0.get(&values[0])?;
        let follows =
            (first..).zip(values).all(|(number, value)| self.0.get(value) == Some(&(number, index)));
        follows.then_some((Reg::new(Bank::Shared, first), index))
    }
}
