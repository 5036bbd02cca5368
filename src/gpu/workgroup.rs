//! What the lanes of a workgroup see around them: the registers that the driver has allocated, and real memory.
//!
//! An application may store a value that it never set, so undetermined bits may reach memory, where they are noise. As
//! in a check, they may not reach an address or a branch.

use std::thread;
use std::time::Duration;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::cdm::Kernel;
use super::defect::{Symptom, falsify};
use super::memory::Memory;
use super::shader::{Shader, special_register};
use super::{Gpu, WATCHDOG_VARIABLE};
use crate::error::{Error, Result};
use crate::isa::{AtomicOp, Bank, Instr, Reg};
use crate::numerics::Model;
use crate::sim::{
    self, Burst, Cause, Circuit, Environment, Fault, Faulty, Fixed, Graphics, Lanes, Texels, Word,
};

/// How many groups pass between two looks at whether the application is still there.
const LOOK_INTERVAL: u64 = 1 << 16;

/// The registers outside the lanes, as many as are allocated. Those that nothing has written are `None`.
#[derive(Default)]
pub struct Registers {
    shared: Vec<Option<u32>>,
    coefficients: Vec<Option<u32>>,
    /// By lane, then by number.
    inputs: Vec<Option<u32>>,
    inputs_per_lane: usize,
    /// Of all kernels so far.
    groups_issued: u64,
}

impl Registers {
    /// Makes room for one workgroup of a kernel.
    pub fn allocate(&mut self, kernel: &Kernel) {
        self.coefficients.clear();
        *(if kernel.is_shared { &mut self.shared } else { &mut self.coefficients }) =
            vec![None; kernel.common_words];
        self.inputs = vec![None; kernel.lanes * kernel.vertex_inputs];
        self.inputs_per_lane = kernel.vertex_inputs;
    }

    fn find(&mut self, (bank, number): Fixed, lane: usize) -> Result<&mut Option<u32>, String> {
        let registers = match bank {
            Bank::Shared => &mut self.shared[..],
            Bank::Coeff => &mut self.coefficients[..],
            Bank::VertexIn => &mut self.inputs[lane * self.inputs_per_lane..][..self.inputs_per_lane],
            _ => return Err(format!("a compute task has no {bank}{number} to use")),
        };
        let count = registers.len();
        let past = || format!("{bank}{number} is past the {count} that the driver has allocated");
        registers.get_mut(number as usize).ok_or_else(past)
    }

    pub fn fill_common(&mut self, is_shared: bool, number: u32, word: u32) -> Result<(), String> {
        let bank = if is_shared { Bank::Shared } else { Bank::Coeff };
        self.find((bank, number), 0).map(|register| *register = Some(word))
    }

    pub fn fill_input(&mut self, lane: usize, number: u32, word: u32) -> Result<(), String> {
        self.find((Bank::VertexIn, number), lane).map(|register| *register = Some(word))
    }
}

/// The blocks of the spill area that a workgroup's lanes have.
#[derive(Clone, Copy, Default)]
struct SpillArea {
    address: u64,
    block: u64,
    size: u64,
}

pub struct Workgroup<'a> {
    gpu: &'a Gpu,
    memory: &'a Memory,
    registers: &'a mut Registers,
    shader: &'a Shader,
    is_abandoned: &'a dyn Fn() -> bool,
    spill_area: SpillArea,
    /// The one that runs.
    group: u32,
    /// Whether it has the form that is broken on purpose, and is to give wrong results.
    goes_wrong: bool,
    groups_issued: u64,
    origins: IndexSet<(u32, Cause), FxBuildHasher>,
}

impl<'a> Workgroup<'a> {
    pub fn new(
        gpu: &'a Gpu,
        memory: &'a Memory,
        registers: &'a mut Registers,
        shader: &'a Shader,
        is_abandoned: &'a dyn Fn() -> bool,
    ) -> Self {
        let (spill_area, origins) = Default::default();
        Self {
            gpu,
            memory,
            registers,
            shader,
            is_abandoned,
            spill_area,
            group: 0,
            goes_wrong: false,
            groups_issued: 0,
            origins,
        }
    }

    /// Gives the number of groups times the lanes that took part in each.
    pub fn run(mut self, id: [u32; 3], lanes: usize) -> Result<u64> {
        let Ok(binary) = &self.shader.binary else { return Ok(0) };
        let described =
            self.shader.spill_info.and_then(|first| self.registers.shared.get(first.into()..)?.first_chunk());
        if let Some(&[Some(low), Some(high), Some(block)]) = described {
            let (address, block) = (u64::from(high) << 32 | u64::from(low), u64::from(block));
            self.spill_area = SpillArea { address, block, size: block * lanes as u64 };
        }
        let ended = sim::run_workgroup(binary, lanes, &mut self).and_then(|lane_groups| {
            let message = "every task that has not ended waits at a mutex, so none can go on";
            lane_groups.ok_or_else(|| Fault::new(message).in_group(self.group))
        });
        ended.map_err(|fault| {
            let error = Error::new(format!("{}, in workgroup {id:?}", self.shader.blame(fault)));
            let help = format!("if the shader only needs longer, raise the limit in {WATCHDOG_VARIABLE}");
            if self.groups_issued > self.gpu.watchdog { error.help(help) } else { error }
        })
    }

    /// Does an access to memory for a lane, which must keep out of its neighbours' spill blocks.
    fn access<T>(&self, address: u64, lane: usize, access: impl FnOnce(&Memory) -> Result<T>) -> Faulty<T> {
        let SpillArea { address: start, block, size } = self.spill_area;
        let offset = address.wrapping_sub(start);
        if offset < size && offset / block != lane as u64 {
            let byte = offset as i64 - (block * lane as u64) as i64;
            return Err(
                Fault::new(format!("it accesses byte {byte} of a spill area of {block} bytes")).in_lane(lane)
            );
        }
        access(self.memory).map_err(|why| Fault::new(why.message).in_lane(lane))
    }

    fn as_moved(&self, word: u32) -> u32 {
        if self.goes_wrong { falsify(word) } else { word }
    }
}

impl Environment for Workgroup<'_> {
    fn model(&self) -> Model {
        Model::new(self.gpu.core.rounding())
    }

    fn begin_group(&mut self, group: u32) -> Faulty<()> {
        self.group = group;
        self.groups_issued += 1;
        self.registers.groups_issued += 1;
        if self.groups_issued > self.gpu.watchdog {
            return Err(Fault::new(format!(
                "the workgroup has not ended after {} groups",
                self.gpu.watchdog
            )));
        }
        let defect = self.gpu.defect.filter(|_| self.shader.is_broken[group as usize]);
        self.goes_wrong = defect.is_some();
        match defect {
            Some(defect) if defect.symptom == Symptom::Lost => {
                return Err(Fault::new(format!("the form `{}` is broken on purpose", defect.form)));
            }
            Some(defect) if defect.symptom == Symptom::Hang => {
                while !(self.is_abandoned)() {
                    thread::sleep(Duration::from_millis(20));
                }
            }
            _ if self.registers.groups_issued.is_multiple_of(LOOK_INTERVAL) && (self.is_abandoned)() => {}
            _ => return Ok(()),
        }
        Err(Fault::new("the application has ended"))
    }

    /// The watchdog counts groups instead.
    fn count_iteration(&mut self) -> u32 {
        0
    }

    fn inspect(&mut self, circuit: &Circuit, wires: &mut [Word], width: usize, _: Lanes) {
        if !self.goes_wrong {
            return;
        }
        for &(_, wire) in &circuit.writes {
            let words = &mut wires[usize::from(wire) * width..][..width];
            words.iter_mut().for_each(|word| word.bits = falsify(word.low()).into());
        }
        if let Some(wire) = circuit.p0 {
            let words = &mut wires[usize::from(wire) * width..][..width];
            words.iter_mut().for_each(|word| word.bits = u64::from(word.bits == 0));
        }
    }

    fn garbage(&mut self, cause: Cause) -> Word {
        Word::garbage(self.origins.insert_full((self.group, cause)).0 as u32 + 1)
    }

    fn origin_of(&self, word: Word) -> String {
        let origin = (word.origin as usize).checked_sub(1).and_then(|at| self.origins.get_index(at));
        origin.map_or("bits that nothing determines".to_owned(), |&(group, cause)| cause.describe(group))
    }

    fn is_uniform(&self, (bank, _): Fixed) -> bool {
        matches!(bank, Bank::Shared | Bank::Coeff)
    }

    fn read_register(&mut self, reg: Fixed, lane: usize) -> Faulty<Word> {
        if let (Bank::Special, number) = reg
            && let Some(value) = special_register(number, lane)
        {
            return Ok(value.into());
        }
        Ok(match *self.registers.find(reg, lane).map_err(|why| Fault::new(why).in_lane(lane))? {
            Some(word) => word.into(),
            // Workgroup memory holds what the last workgroup left, and an application may look.
            None if reg.0 == Bank::Coeff => Word::garbage(reg.1).low().into(),
            None => self.garbage(Cause::Unwritten(Reg::new(reg.0, reg.1 as u16))),
        })
    }

    fn write_register(&mut self, reg: Fixed, lane: usize, word: Word, _: bool) -> Faulty<()> {
        *self.registers.find(reg, lane).map_err(|why| Fault::new(why).in_lane(lane))? = Some(word.low());
        Ok(())
    }

    fn load_word(&mut self, burst: Burst, at: usize, lane: usize) -> Faulty<Word> {
        let address = burst.word(at);
        self.access(address, lane, |memory| memory.load(address)).map(|word| self.as_moved(word).into())
    }

    fn store_word(
        &mut self,
        burst: Burst,
        at: usize,
        lane: usize,
        word: Word,
        mask: Option<Word>,
    ) -> Faulty<()> {
        if mask.is_some() {
            return Err(Fault::new("a compute task has no tile to store to"));
        }
        let address = burst.word(at);
        self.access(address, lane, |memory| memory.store(address, self.as_moved(word.low())))
    }

    fn update_word(&mut self, op: AtomicOp, address: u64, operand: Word, lane: usize) -> Faulty<Word> {
        self.access(address, lane, |memory| {
            let old = Word::from(memory.load(address)?);
            memory.store(address, self.as_moved(old.updated(op, operand, self.model()).low()))?;
            Ok(old)
        })
    }

    /// Memory is always in order here, and the scheduler sees to mutexes.
    fn signal(&mut self, _: Instr, _: &[Word], _: usize) {}

    fn coverage(&mut self, _: Instr, _: usize, _: usize) -> Word {
        self.garbage(Cause::Undriven)
    }

    fn graphics(&mut self) -> Faulty<&mut dyn Graphics> {
        Ok(self)
    }
}

/// Only the driver's dummy samples get here, since any other kernel with a sample is not run.
impl Graphics for Workgroup<'_> {
    fn sample(&mut self, instr: Instr, _: Option<Reg>, _: &[Word], _: &[Word], _: usize) -> Texels {
        (0..instr.sample_outputs()).map(|_| self.garbage(Cause::Undriven)).collect()
    }

    fn interpolate(&mut self, _: Instr, _: u32, _: u32, _: usize) -> Word {
        self.garbage(Cause::Undriven)
    }

    fn alpha_test(&mut self, _: &[Word], _: usize) -> Word {
        self.garbage(Cause::Undriven)
    }

    fn write_vertex_output(&mut self, _: u32, _: Word, _: usize) {}
}
