//! The code that a task starts at, decoded from memory and made ready to run.

use super::memory::Memory;
use super::pds::Launch;
use super::{Gpu, Label};
use crate::error::{Error, Result};
use crate::ir::BARRIER_MUTEX;
use crate::isa::{self, Bank, Field, Group, Opcode, Reg, special};
use crate::sim::{self, Binary, Fault, TASK_SIZE};

pub struct Shader {
    code: Vec<u8>,
    pub groups: Vec<Group>,
    pub name: String,
    /// Only if the code reads that register: another shader with the same code may have anything else there.
    pub spill_info: Option<u16>,
    /// By group, whether it has the form that is broken on purpose.
    pub is_broken: Vec<bool>,
    /// Or else what the code does that is not modelled.
    pub binary: Result<Binary, String>,
}

impl Shader {
    pub fn load(gpu: &Gpu, memory: &Memory, launch: Launch, vertex_inputs: usize) -> Result<Self> {
        let address = launch.code;
        let decoded = memory.read(address, isa::MAX_BINARY_MEBIBYTES << 20).and_then(|mut code| {
            let (groups, size) = isa::decode_to_end(&code)?;
            code.truncate(size);
            code.shrink_to_fit();
            Ok((code, groups))
        });
        let (code, groups) = decoded.map_err(|why| Error::new(format!("the code at {address:#x}: {why}")))?;
        let unnamed = || Label { name: format!("the driver's code at {address:#x}"), spill_info: None };
        let Label { name, spill_info } = gpu.label_of(&code).unwrap_or_else(unnamed);

        let is_read = |&number: &u16| {
            groups.iter().flat_map(Group::registers).any(|reg| reg == Reg::new(Bank::Shared, number))
        };
        let forms = isa::forms_by_group(&groups);
        let binary = match unmodelled(&groups) {
            Some(what) => Err(what),
            None => {
                let binary = Binary::without_ir(&groups, launch.temps, vertex_inputs as u32);
                Ok(binary.map_err(|fault| blame(&name, &groups, fault))?)
            }
        };
        Ok(Self {
            spill_info: spill_info.filter(is_read),
            is_broken: forms
                .iter()
                .map(|forms| gpu.defect.is_some_and(|defect| forms.contains(defect.form)))
                .collect(),
            code,
            groups,
            name,
            binary,
        })
    }

    /// Whether the memory still holds this code. The driver reuses what an application has freed.
    pub fn is_at(&self, memory: &Memory, address: u64) -> bool {
        memory.read(address, self.code.len()).is_ok_and(|code| code == self.code)
    }

    pub fn uses_images(&self) -> bool {
        self.groups.iter().any(|group| group.find(Opcode::Smp).is_some())
    }

    /// The first group of the first barrier.
    pub fn barrier(&self) -> Option<usize> {
        let is_barrier = |instr: isa::Instr| instr.is(Field::MutexId, BARRIER_MUTEX);
        self.groups.iter().position(|group| group.find(Opcode::Mutex).is_some_and(is_barrier))
    }

    pub fn blame(&self, fault: Fault) -> Error {
        blame(&self.name, &self.groups, fault)
    }
}

fn blame(name: &str, groups: &[Group], fault: Fault) -> Error {
    Error::new(format!("{name}, {}", fault.report(groups)))
}

fn unmodelled(groups: &[Group]) -> Option<String> {
    let is_unknown =
        |reg: &Reg| reg.bank == Bank::Special && special_register(reg.number.into(), 0).is_none();
    let special = || groups.iter().flat_map(Group::registers).find(is_unknown).map(|reg| reg.to_string());
    // The simulator answers this one with a hash.
    let is_programmed =
        |group: &Group| group.find(Opcode::Pck).is_some_and(|pack| pack.has(Field::Programmable));
    let pack = || groups.iter().any(is_programmed).then(|| "images".to_owned());
    pack().or_else(|| sim::unknown_op(groups).or_else(special).map(|name| format!("`{name}`")))
}

/// The special registers that are modelled. One workgroup runs at a time, in the first slots of the first cluster.
pub fn special_register(number: u32, lane: usize) -> Option<u32> {
    let value = match u16::try_from(number).ok()? {
        special::CLUSTER => 0,
        special::SLOT => lane / TASK_SIZE,
        special::INSTANCE => lane % TASK_SIZE,
        special::LOCAL_INSTANCE => lane,
        _ => return None,
    };
    Some(value as u32)
}
