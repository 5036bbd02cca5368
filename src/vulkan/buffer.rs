//! Buffers in memory that the host sees.

use ash::vk;

use super::failed;
use super::scope::Scope;
use crate::error::{Error, Result};

pub struct Buffer {
    pub raw: vk::Buffer,
    pub size: u64,
    /// Mapped until the scope ends.
    words: *mut u32,
}

impl Scope<'_> {
    /// Memory with these properties, for an object with these needs.
    pub fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let (index, _) = (0..)
            .zip(self.device.memory.memory_types_as_slice())
            .find(|(index, kind)| {
                needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(flags)
            })
            .ok_or_else(|| Error::new(format!("the device has no memory that is {flags:?}")))?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        self.own(
            "vkAllocateMemory",
            unsafe { self.raw().allocate_memory(&info, None) },
            ash::Device::free_memory,
        )
    }

    pub fn buffer(&mut self, contents: &[u32]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        if contents.is_empty() {
            return Err(Error::new("a buffer is empty"));
        }
        let (raw, size) = (self.raw(), size_of_val(contents) as u64);
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        let buffer = self.own(
            "vkCreateBuffer",
            unsafe { raw.create_buffer(&info, None) },
            ash::Device::destroy_buffer,
        )?;
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory = self.allocate(unsafe { raw.get_buffer_memory_requirements(buffer) }, visible)?;
        unsafe { raw.bind_buffer_memory(buffer, memory, 0) }.map_err(failed("vkBindBufferMemory"))?;
        let mapped = unsafe { raw.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) };
        let words = mapped.map_err(failed("vkMapMemory"))?.cast::<u32>();
        // SAFETY: the mapping is aligned, and holds at least `size` bytes.
        unsafe { words.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(Buffer { raw: buffer, size, words })
    }

    /// The words of one of this scope's buffers, while the device is idle.
    pub fn read(&self, buffer: &Buffer) -> Vec<u32> {
        // SAFETY: the scope keeps the memory mapped.
        unsafe { std::slice::from_raw_parts(buffer.words, buffer.size as usize / 4) }.to_vec()
    }
}
