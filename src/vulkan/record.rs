//! Records a job's commands, submits them, and reads the buffers back.

use std::time::Instant;

use ash::vk;

use super::buffer::Buffer;
use super::job::{Command, Job, Outcome, Place};
use super::scope::Scope;
use super::{Device, failed};
use crate::error::{Error, Result};

pub struct Recorder<'a> {
    job: &'a Job,
    pub scope: Scope<'a>,
    pub commands: vk::CommandBuffer,
    buffers: Vec<Buffer>,
}

impl Device {
    /// Waits for as long as the job takes. To limit that, run it in a process of its own.
    pub fn run(&self, job: &Job) -> Result<Outcome> {
        let mut recorder = Recorder::begin(self, job)?;
        let mut has_dispatched = false;
        for command in &job.commands {
            has_dispatched |= matches!(command, Command::Dispatch(_));
            if matches!(command, Command::Redispatch(_)) && !has_dispatched {
                return Err(Error::new("there is no dispatch to repeat"));
            }
            recorder.record(command)?;
            recorder.barrier();
        }
        let seconds = recorder.submit()?;
        let buffers = recorder.buffers.iter().map(|buffer| recorder.scope.read(buffer)).collect();
        Ok(Outcome { buffers, seconds })
    }
}

impl<'a> Recorder<'a> {
    fn begin(device: &'a Device, job: &'a Job) -> Result<Self> {
        let (mut scope, raw) = (Scope::new(device), &device.raw);
        let buffers = job.buffers.iter().map(|words| scope.buffer(words)).collect::<Result<_>>()?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        let created = unsafe { raw.create_command_pool(&info, None) };
        let pool = scope.own("vkCreateCommandPool", created, ash::Device::destroy_command_pool)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands =
            unsafe { raw.allocate_command_buffers(&info) }.map_err(failed("vkAllocateCommandBuffers"))?[0];
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        unsafe { raw.begin_command_buffer(commands, &info) }.map_err(failed("vkBeginCommandBuffer"))?;
        Ok(Self { job, scope, commands, buffers })
    }

    /// The buffer at a place, which must have `size` bytes from there.
    pub fn buffer(&self, Place { buffer, offset }: Place, size: u64) -> Result<&Buffer> {
        let found = self.buffers.get(buffer).filter(|found| offset.saturating_add(size) <= found.size);
        found.ok_or_else(|| {
            Error::new(format!("there are no {size} bytes at byte {offset} of buffer {buffer}"))
        })
    }

    pub fn spirv(&self, shader: usize) -> Result<&'a [u32]> {
        let found = self.job.shaders.get(shader).map(Vec::as_slice);
        found.ok_or_else(|| Error::new(format!("there is no shader {shader}")))
    }

    fn record(&mut self, command: &Command) -> Result<()> {
        let (raw, commands) = (self.scope.raw(), self.commands);
        match *command {
            Command::Dispatch(ref dispatch) => self.dispatch(dispatch)?,
            Command::Redispatch([x, y, z]) => unsafe { raw.cmd_dispatch(commands, x, y, z) },
            Command::Draw(ref draw) => self.draw(draw)?,
            Command::Copy { from, to, size } => {
                let (source, dest) = (self.buffer(from, size)?.raw, self.buffer(to, size)?.raw);
                let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                unsafe { raw.cmd_copy_buffer(commands, source, dest, &[region]) };
            }
            Command::Fill { to, size, word } => {
                unsafe { raw.cmd_fill_buffer(commands, self.buffer(to, size)?.raw, to.offset, size, word) };
            }
            Command::Update { to, ref words } => {
                let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
                let dest = self.buffer(to, bytes.len() as u64)?.raw;
                unsafe { raw.cmd_update_buffer(commands, dest, to.offset, &bytes) };
            }
        }
        Ok(())
    }

    /// Lets later commands and the host see all that was written.
    fn barrier(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        let none = vk::DependencyFlags::empty();
        unsafe {
            self.scope.raw().cmd_pipeline_barrier(self.commands, before, after, none, &[barrier], &[], &[])
        };
    }

    /// Gives the seconds that the device took.
    fn submit(&mut self) -> Result<f64> {
        let (raw, commands) = (self.scope.raw(), [self.commands]);
        unsafe { raw.end_command_buffer(self.commands) }.map_err(failed("vkEndCommandBuffer"))?;
        let created = unsafe { raw.create_fence(&vk::FenceCreateInfo::default(), None) };
        let fence = self.scope.own("vkCreateFence", created, ash::Device::destroy_fence)?;
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        let start = Instant::now();
        unsafe { raw.queue_submit(self.scope.device.queue, &[info], fence) }
            .map_err(failed("vkQueueSubmit"))?;
        unsafe { raw.wait_for_fences(&[fence], true, u64::MAX) }.map_err(failed("vkWaitForFences"))?;
        Ok(start.elapsed().as_secs_f64())
    }
}
