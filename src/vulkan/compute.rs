//! Compute pipelines, their descriptors, and dispatches.

use ash::vk;

use super::failed;
use super::job::{Binding, BindingKind, Dispatch, Workgroups};
use super::record::Recorder;
use super::scope::Scope;
use crate::error::Result;

impl BindingKind {
    fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::Storage => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform | Self::NullUniform => vk::DescriptorType::UNIFORM_BUFFER,
            Self::DynamicStorage => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
            Self::DynamicUniform => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            Self::Texels => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        }
    }

    fn is_dynamic(self) -> bool {
        matches!(self, Self::DynamicStorage | Self::DynamicUniform)
    }
}

impl Scope<'_> {
    pub fn shader_module(&mut self, spirv: &[u32]) -> Result<vk::ShaderModule> {
        let created = unsafe {
            self.raw().create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)
        };
        self.own("vkCreateShaderModule", created, ash::Device::destroy_shader_module)
    }

    pub fn set_layout(
        &mut self,
        slots: &[vk::DescriptorSetLayoutBinding<'_>],
    ) -> Result<vk::DescriptorSetLayout> {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(slots);
        let created = unsafe { self.raw().create_descriptor_set_layout(&info, None) };
        self.own("vkCreateDescriptorSetLayout", created, ash::Device::destroy_descriptor_set_layout)
    }

    /// With this many bytes of push constants for these stages.
    pub fn layout(
        &mut self,
        sets: &[vk::DescriptorSetLayout],
        stages: vk::ShaderStageFlags,
        size: u32,
    ) -> Result<vk::PipelineLayout> {
        let range = (size > 0).then_some(vk::PushConstantRange { stage_flags: stages, offset: 0, size });
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(range.as_slice());
        let created = unsafe { self.raw().create_pipeline_layout(&info, None) };
        self.own("vkCreatePipelineLayout", created, ash::Device::destroy_pipeline_layout)
    }

    pub fn compute_pipeline(
        &mut self,
        stage: vk::PipelineShaderStageCreateInfo<'_>,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::DISPATCH_BASE)
            .stage(stage)
            .layout(layout);
        let created =
            unsafe { self.raw().create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, code)| code);
        self.own("vkCreateComputePipelines", created, ash::Device::destroy_pipeline)
    }
}

impl Recorder<'_> {
    pub fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch { shader, bindings, push_constants, workgroups } = dispatch;
        let spirv = self.spirv(*shader)?;
        let point = vk::PipelineBindPoint::COMPUTE;
        let layout = self.bind(point, vk::ShaderStageFlags::COMPUTE, bindings, push_constants)?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.scope.shader_module(spirv)?)
            .name(c"main");
        let pipeline = self.scope.compute_pipeline(stage, layout)?;
        let (raw, commands) = (self.scope.raw(), self.commands);
        unsafe {
            raw.cmd_bind_pipeline(commands, point, pipeline);
            match *workgroups {
                Workgroups::Count([x, y, z]) => raw.cmd_dispatch(commands, x, y, z),
                Workgroups::Based { base, count: [x, y, z] } => {
                    raw.cmd_dispatch_base(commands, base[0], base[1], base[2], x, y, z);
                }
                Workgroups::Indirect(place) => {
                    raw.cmd_dispatch_indirect(commands, self.buffer(place, 12)?.raw, place.offset)
                }
            }
        }
        Ok(())
    }

    /// Binds a descriptor set and pushes constants, and gives the layout that a pipeline needs for them.
    pub fn bind(
        &mut self,
        point: vk::PipelineBindPoint,
        stages: vk::ShaderStageFlags,
        bindings: &[Binding],
        push_constants: &[u32],
    ) -> Result<vk::PipelineLayout> {
        let raw = self.scope.raw();
        let slots: Vec<_> = (0..)
            .zip(bindings)
            .map(|(number, binding)| {
                let slot = vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_count(1);
                slot.descriptor_type(binding.kind.descriptor_type()).stage_flags(stages)
            })
            .collect();
        let sets = [self.scope.set_layout(&slots)?];
        let pushed: Vec<u8> = push_constants.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let layout = self.scope.layout(&sets, stages, pushed.len() as u32)?;

        if !bindings.is_empty() {
            let set = self.descriptor_set(sets[0], bindings)?;
            let dynamic = bindings.iter().filter(|binding| binding.kind.is_dynamic());
            let offsets: Vec<_> = dynamic.map(|binding| binding.place.offset as u32).collect();
            unsafe { raw.cmd_bind_descriptor_sets(self.commands, point, layout, 0, &[set], &offsets) };
        }
        if !pushed.is_empty() {
            unsafe { raw.cmd_push_constants(self.commands, layout, stages, 0, &pushed) };
        }
        Ok(layout)
    }

    fn descriptor_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
        bindings: &[Binding],
    ) -> Result<vk::DescriptorSet> {
        let raw = self.scope.raw();
        let size = |binding: &Binding| vk::DescriptorPoolSize {
            ty: binding.kind.descriptor_type(),
            descriptor_count: 1,
        };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let created = unsafe { raw.create_descriptor_pool(&info, None) };
        let pool = self.scope.own("vkCreateDescriptorPool", created, ash::Device::destroy_descriptor_pool)?;
        let layouts = [layout];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let set =
            unsafe { raw.allocate_descriptor_sets(&info) }.map_err(failed("vkAllocateDescriptorSets"))?[0];

        for (number, &Binding { kind, place }) in (0..).zip(bindings) {
            let buffer = self.buffer(place, 4)?;
            let (buffer, range) = (buffer.raw, buffer.size - place.offset);
            let offset = if kind.is_dynamic() { 0 } else { place.offset };
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number);
            let write = write.descriptor_type(kind.descriptor_type());
            if kind == BindingKind::Texels {
                let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(vk::Format::R32_UINT);
                let created = unsafe { raw.create_buffer_view(&info.offset(offset).range(range), None) };
                let view = self.scope.own("vkCreateBufferView", created, ash::Device::destroy_buffer_view)?;
                unsafe { raw.update_descriptor_sets(&[write.texel_buffer_view(&[view])], &[]) };
            } else {
                let info = match kind {
                    BindingKind::NullUniform => vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE),
                    _ => vk::DescriptorBufferInfo { buffer, offset, range },
                };
                unsafe { raw.update_descriptor_sets(&[write.buffer_info(&[info])], &[]) };
            }
        }
        Ok(set)
    }
}
