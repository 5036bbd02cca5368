//! Pipelines that are described as data. The front end creates one only so that the driver compiles its shaders.

use std::ffi::CString;

use ash::vk;
use serde::{Deserialize, Serialize};

use super::Device;
use super::scope::Scope;
use crate::error::{Error, Result};

/// Stages, formats and types of descriptor are Vulkan's numbers for them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pipeline {
    /// A compute shader, or a vertex and a fragment shader.
    pub shaders: Vec<ShaderStage>,
    pub descriptors: Vec<Descriptor>,
    /// The stages that read push constants.
    pub push_stages: u32,
    /// The location and the format of each.
    pub attributes: Vec<(u32, i32)>,
    pub targets: Vec<Target>,
    /// The formats of the input attachments.
    pub subpass_inputs: Vec<i32>,
    pub samples: u32,
    pub robust_buffer_access: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShaderStage {
    pub stage: u32,
    pub spirv: Vec<u32>,
    pub entry: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub kind: i32,
    pub count: u32,
    pub stages: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Target {
    pub format: i32,
    /// The factors of the source and the destination, for colour and then for alpha.
    pub blend: Option<[i32; 4]>,
}

impl Pipeline {
    /// A driver need not check its own limits, and Mesa overruns its arrays.
    fn check(&self, limits: &vk::PhysicalDeviceLimits) -> Result<()> {
        let attributes = self.attributes.iter().map(|(location, _)| location + 1).max().unwrap_or(0);
        let inputs = self.subpass_inputs.len() as u32;
        let needs = [
            ("descriptor sets", self.sets(), limits.max_bound_descriptor_sets),
            ("vertex attributes", attributes, limits.max_vertex_input_attributes),
            ("render targets", self.targets.len() as u32, limits.max_color_attachments),
            ("input attachments", inputs, limits.max_per_stage_descriptor_input_attachments),
            ("samples a pixel", self.samples, 1 << limits.framebuffer_color_sample_counts.as_raw().ilog2()),
        ];
        needs.into_iter().find(|(_, needed, limit)| needed > limit).map_or(Ok(()), |(what, needed, limit)| {
            Err(Error::new(format!("the pipeline needs {needed} {what}, and the driver has {limit}")))
        })
    }

    fn sets(&self) -> u32 {
        self.descriptors.iter().map(|descriptor| descriptor.set.saturating_add(1)).max().unwrap_or(0)
    }
}

impl Device {
    /// Creates a pipeline, and destroys it again.
    pub fn compile(&self, pipeline: &Pipeline) -> Result<()> {
        pipeline.check(&self.properties.limits)?;
        let mut scope = Scope::new(self);
        let layout = scope.pipeline_layout(pipeline)?;
        let names = pipeline.shaders.iter().map(|shader| CString::new(&*shader.entry).unwrap_or_default());
        let names: Vec<CString> = names.collect();
        let mut stages = Vec::new();
        for (shader, name) in pipeline.shaders.iter().zip(&names) {
            let stage = vk::PipelineShaderStageCreateInfo::default().name(name);
            let stage = stage.stage(vk::ShaderStageFlags::from_raw(shader.stage));
            stages.push(stage.module(scope.shader_module(&shader.spirv)?));
        }
        match stages[..] {
            [stage] => scope.compute_pipeline(stage, layout).map(drop),
            _ => scope.described_graphics_pipeline(pipeline, &stages, layout).map(drop),
        }
    }
}

impl Scope<'_> {
    fn pipeline_layout(&mut self, pipeline: &Pipeline) -> Result<vk::PipelineLayout> {
        let slot = |descriptor: &Descriptor| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(descriptor.binding)
                .descriptor_type(vk::DescriptorType::from_raw(descriptor.kind))
                .descriptor_count(descriptor.count)
                .stage_flags(vk::ShaderStageFlags::from_raw(descriptor.stages))
        };
        let mut sets = Vec::new();
        for set in 0..pipeline.sets() {
            let descriptors = pipeline.descriptors.iter().filter(|descriptor| descriptor.set == set);
            sets.push(self.set_layout(&descriptors.map(slot).collect::<Vec<_>>())?);
        }
        let size = self.device.properties.limits.max_push_constants_size;
        let stages = vk::ShaderStageFlags::from_raw(pipeline.push_stages);
        self.layout(&sets, stages, if stages.is_empty() { 0 } else { size })
    }

    fn described_render_pass(&mut self, pipeline: &Pipeline) -> Result<vk::RenderPass> {
        let layout = vk::ImageLayout::GENERAL;
        let attachment = |format, load| {
            vk::AttachmentDescription::default()
                .format(vk::Format::from_raw(format))
                .samples(vk::SampleCountFlags::from_raw(pipeline.samples))
                .load_op(load)
                .initial_layout(layout)
                .final_layout(layout)
        };
        let targets =
            pipeline.targets.iter().map(|target| attachment(target.format, vk::AttachmentLoadOp::DONT_CARE));
        let inputs =
            pipeline.subpass_inputs.iter().map(|&format| attachment(format, vk::AttachmentLoadOp::LOAD));
        let attachments: Vec<_> = targets.chain(inputs).collect();
        let references: Vec<_> = (0..attachments.len() as u32)
            .map(|attachment| vk::AttachmentReference { attachment, layout })
            .collect();
        let (targets, inputs) = references.split_at(pipeline.targets.len());
        let subpasses =
            [vk::SubpassDescription::default().color_attachments(targets).input_attachments(inputs)];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let created = unsafe { self.raw().create_render_pass(&info, None) };
        self.own("vkCreateRenderPass", created, ash::Device::destroy_render_pass)
    }

    fn described_graphics_pipeline(
        &mut self,
        pipeline: &Pipeline,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        const ATTRIBUTE_BYTES: u32 = 16;
        let attribute = |&(location, format): &(u32, i32)| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format: vk::Format::from_raw(format),
            offset: location * ATTRIBUTE_BYTES,
        };
        let attributes: Vec<_> = pipeline.attributes.iter().map(attribute).collect();
        let stride = self.device.properties.limits.max_vertex_input_attributes * ATTRIBUTE_BYTES;
        let buffers = [vk::VertexInputBindingDescription::default().stride(stride)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let blends: Vec<_> = pipeline.targets.iter().map(Target::blend_state).collect();
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .viewport_state(&viewport)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(self.described_render_pass(pipeline)?);
        self.graphics_pipeline(info, vk::PrimitiveTopology::TRIANGLE_LIST, pipeline.samples, &blends)
    }

    /// Completes a graphics pipeline with the state that has no other choices here, and creates it.
    pub fn graphics_pipeline(
        &mut self,
        info: vk::GraphicsPipelineCreateInfo<'_>,
        topology: vk::PrimitiveTopology,
        samples: u32,
        blends: &[vk::PipelineColorBlendAttachmentState],
    ) -> Result<vk::Pipeline> {
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(samples));
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(blends);
        let info = info
            .input_assembly_state(&assembly)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blend);
        let created =
            unsafe { self.raw().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, code)| code);
        self.own("vkCreateGraphicsPipelines", created, ash::Device::destroy_pipeline)
    }
}

impl Target {
    fn blend_state(&self) -> vk::PipelineColorBlendAttachmentState {
        let [colour, under_colour, alpha, under_alpha] =
            self.blend.unwrap_or_default().map(vk::BlendFactor::from_raw);
        vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)
            .blend_enable(self.blend.is_some())
            .src_color_blend_factor(colour)
            .dst_color_blend_factor(under_colour)
            .src_alpha_blend_factor(alpha)
            .dst_alpha_blend_factor(under_alpha)
    }
}
