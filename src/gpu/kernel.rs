//! Runs the kernels of a job: for each workgroup, the PDS program and then the tasks that it starts.

use std::rc::Rc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Gpu;
use super::cdm::{Kernel, Stream};
use super::memory::{Memory, Storage};
use super::pds::{Launch, Occasion, Output, Persistent, Store};
use super::shader::Shader;
use super::workgroup::{Registers, Workgroup};
use crate::error::{Error, Result};
use crate::sim::{Fault, TASK_SIZE};

/// The decoded shaders are dropped when there are this many.
const MOST_SHADERS: usize = 64;

/// The GPU as one Vulkan device sees it.
pub struct Context {
    pub memory: Memory,
    cores: Cores,
}

/// What lasts from one kernel to the next.
#[derive(Default)]
struct Cores {
    registers: Registers,
    persistent: Persistent,
    /// By launch and number of vertex inputs.
    shaders: FxHashMap<(Launch, usize), Rc<Shader>>,
}

impl Context {
    pub fn new(storage: Storage) -> Self {
        Self { memory: Memory::new(storage), cores: Cores::default() }
    }

    /// Runs the control stream at an address. It gives up once nobody waits for the result.
    pub fn run(&mut self, gpu: &Gpu, address: u64, is_abandoned: &dyn Fn() -> bool) -> Result<()> {
        let mut stream = Stream::new(&self.memory, address);
        let in_stream = |why| Error::new(format!("the control stream at {address:#x}: {why}"));
        while let Some(kernel) = stream.next_kernel().map_err(in_stream)? {
            let (memory, cores) = (&self.memory, &mut self.cores);
            Run { gpu, memory, cores, kernel, is_abandoned, checked: Vec::new(), lane_groups: 0 }.all()?;
        }
        Ok(())
    }
}

/// One kernel, while it runs.
struct Run<'a> {
    gpu: &'a Gpu,
    memory: &'a Memory,
    cores: &'a mut Cores,
    kernel: Kernel,
    is_abandoned: &'a dyn Fn() -> bool,
    /// The shaders that this kernel has started before.
    checked: Vec<(Launch, Option<Rc<Shader>>)>,
    lane_groups: u64,
}

impl Run<'_> {
    fn all(mut self) -> Result<()> {
        let start = Instant::now();
        let [width, height, depth] = self.kernel.workgroups;
        let layers = if width == 0 || height == 0 { 0..0 } else { 0..depth };
        for id in layers.flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
            if !self.workgroup(id)? {
                return Ok(());
            }
        }
        if self.lane_groups > 0 && !self.kernel.is_shared {
            let mut tally = self.gpu.tally();
            tally.dispatches += 1;
            tally.lane_groups += self.lane_groups;
            tally.seconds += start.elapsed().as_secs_f64();
        }
        Ok(())
    }

    /// Says whether it ran.
    fn workgroup(&mut self, id: [u32; 3]) -> Result<bool> {
        let kernel = self.kernel;
        self.cores.registers.allocate(&kernel);
        if !kernel.is_shared && kernel.common_words > 0 {
            // Mesa starts a task here that clears workgroup memory.
            if let Some(launch) = self.program(Occasion::Workgroup(id))?
                && !self.launch(launch, id, 1)?
            {
                return Ok(false);
            }
        }
        let mut launches = Vec::new();
        for lane in 0..kernel.lanes {
            let ends_task = (lane + 1) % TASK_SIZE == 0 || lane + 1 == kernel.lanes;
            let launch = self.program(Occasion::Lane { id: lane as u32, ends_task })?;
            launches.extend(ends_task.then_some(launch));
        }
        if launches.iter().any(|&launch| launch != launches[0]) {
            return Err(Error::new("a workgroup whose tasks have different code is not modelled"));
        }
        launches[0].map_or(Ok(true), |launch| self.launch(launch, id, kernel.lanes))
    }

    /// Runs the PDS program and does its writes. Gives the task that it starts.
    fn program(&mut self, occasion: Occasion) -> Result<Option<Launch>> {
        let (mut outputs, mut launched) = (Vec::new(), None);
        self.kernel.program.run(occasion, self.memory, &mut self.cores.persistent, &mut outputs)?;
        for output in outputs {
            let registers = &mut self.cores.registers;
            let done = match (output, occasion) {
                (Output::Write { store: Store::Common, register, word }, _) => {
                    registers.fill_common(self.kernel.is_shared, register, word)
                }
                (Output::Write { register, word, .. }, Occasion::Lane { id, .. }) => {
                    registers.fill_input(id as usize, register, word)
                }
                (Output::Write { .. }, Occasion::Workgroup(_)) => {
                    Err("it writes a vertex input of no lane".into())
                }
                (Output::Launch(launch), _) if launched.replace(launch).is_none() => Ok(()),
                (Output::Launch(_), _) => Err("a second task for the same lanes is not modelled".into()),
            };
            done.map_err(|why| {
                Error::new(format!("the PDS program at {:#x}: {why}", self.kernel.program.code))
            })?;
        }
        Ok(launched)
    }

    /// Runs a workgroup's tasks, and says whether it could.
    fn launch(&mut self, launch: Launch, id: [u32; 3], lanes: usize) -> Result<bool> {
        let shader = match self.checked.iter().find(|(known, _)| *known == launch) {
            Some((_, shader)) => shader.clone(),
            None => {
                let shader = self.shader(launch, lanes)?;
                self.checked.push((launch, shader.clone()));
                shader
            }
        };
        let Some(shader) = shader else { return Ok(false) };
        let workgroup =
            Workgroup::new(self.gpu, self.memory, &mut self.cores.registers, &shader, self.is_abandoned);
        self.lane_groups += workgroup.run(id, lanes)?;
        Ok(true)
    }

    /// The code of a launch, unless it is not modelled.
    fn shader(&mut self, launch: Launch, lanes: usize) -> Result<Option<Rc<Shader>>> {
        let (key, shaders) = ((launch, self.kernel.vertex_inputs), &mut self.cores.shaders);
        if !shaders.get(&key).is_some_and(|shader| shader.is_at(self.memory, launch.code)) {
            if shaders.len() >= MOST_SHADERS {
                shaders.clear();
            }
            shaders.insert(key, Rc::new(Shader::load(self.gpu, self.memory, launch, key.1)?));
        }
        let shader = Rc::clone(&shaders[&key]);

        // After a barrier, the kernel that sets up shared registers samples a dummy image, only to wait for the unit.
        let images = (shader.uses_images() && !self.kernel.is_shared).then_some("images");
        if let Some(what) = images.or(shader.binary.as_ref().err().map(String::as_str)) {
            self.gpu.tally().skip(format!("{}, which uses {what}", shader.name));
            return Ok(None);
        }
        let core = self.gpu.core;
        let most = shader.barrier().map_or(core.max_temps(), |_| core.max_temps_with_barrier(lanes as u32));
        if launch.temps > most {
            let message = format!(
                "{lanes} lanes with {} temps each do not fit {core}, which has room for {most}",
                launch.temps
            );
            return Err(shader.blame(Fault::new(message).in_group(shader.barrier().unwrap_or(0) as u32)));
        }
        Ok(Some(shader))
    }
}
