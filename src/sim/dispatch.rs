//! Runs one workgroup on given registers and memory.

use std::collections::BTreeMap;

use super::binary::Binary;
use super::environment::Environment;
use super::inputs::{Case, Inputs};
use super::interpret::Interpreter;
use super::lanes::{TASK_SIZE, Team};
use super::machine::Machine;
use super::program::Program;
use super::schedule::{self, Meter};
use super::usage::{self, Usage};
use super::world::World;
use super::{Fault, Faulty, Options};
use crate::error::Result;
use crate::ir::Shader;
use crate::isa::{self, Bank};

/// A run that takes more ops times lanes than this counts as one that never ends.
const LONGEST_RUN: u64 = 1 << 30;

/// What a compute shader works on. Whatever is not given here holds arbitrary bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    /// The shared registers from `sh0`: descriptors and push constants.
    pub shared: Vec<u32>,
    /// The coefficient registers from `cf0`: the workgroup's ID.
    pub coefficients: Vec<u32>,
    /// Words by the address of their first byte. A run leaves its stores here.
    pub memory: BTreeMap<u64, u32>,
}

impl Dispatch {
    /// Runs one workgroup of the shader's IR.
    pub fn interpret(&mut self, shader: &Shader, options: &Options) -> Result<()> {
        self.run(shader, None, options).map_err(|fault| fault.report(&[]))
    }

    /// Runs one workgroup of a binary. The shader tells the workgroup's size and the register interface.
    pub fn simulate(&mut self, shader: &Shader, binary: &[u8], options: &Options) -> Result<()> {
        let groups = isa::decode(binary)?;
        let binary = Binary::new(shader, &groups, options);
        binary
            .and_then(|binary| self.run(shader, Some(&binary), options))
            .map_err(|fault| fault.report(&groups))
    }

    fn inputs<'a>(&self, usages: &'a [Usage], options: &Options) -> Inputs<'a> {
        let mut inputs = Inputs::new(Case::new(options.seed, 0), usages);
        for (bank, words) in [(Bank::Shared, &self.shared), (Bank::Coeff, &self.coefficients)] {
            for (number, &bits) in (0..).zip(words) {
                inputs.set(World::register_question((bank, number), 0), bits);
            }
        }
        self.memory.iter().for_each(|(&address, &bits)| inputs.set(World::memory_question(address), bits));
        inputs
    }

    fn run(&mut self, shader: &Shader, binary: Option<&Binary>, options: &Options) -> Faulty<()> {
        let program = Program::new(shader);
        let usages = usage::infer(&program);
        let mut world = World::new(&program, options, self.inputs(&usages, options));
        let teams = Team::split(shader.workgroup_size.unwrap_or(1) as usize, TASK_SIZE);
        teams.iter().for_each(|&team| world.draw_inputs(team));
        let mut meter = Meter { work: 0, work_limit: LONGEST_RUN, iteration_limit: u32::MAX };
        let ended = if let Some(binary) = binary {
            let mut tasks: Vec<_> = teams.iter().map(|&team| Machine::new(binary, team)).collect();
            schedule::run(&mut tasks, &mut world, &mut meter)?
        } else {
            let mut tasks: Vec<_> = teams.iter().map(|&team| Interpreter::new(&program, team)).collect();
            schedule::run(&mut tasks, &mut world, &mut meter)?
        };
        if !ended {
            return Err(Fault::new("the workgroup reaches no end"));
        }
        for (address, word) in world.written() {
            if binary.is_some() && word.open != 0 {
                let origin = world.origin_of(word);
                return Err(Fault::new(format!("memory at {address:#x} depends on {origin}")));
            }
            self.memory.insert(address, word.low());
        }
        Ok(())
    }
}
