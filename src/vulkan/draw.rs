//! Targets, graphics pipelines, and draws that are read back.

use ash::vk;

use super::failed;
use super::job::{Draw, Topology};
use super::record::Recorder;
use super::scope::Scope;
use crate::error::{Error, Result};

/// Every device can draw to it, and it keeps a shader's bits as they are.
const FORMAT: vk::Format = vk::Format::R32G32B32A32_UINT;
const PIXEL_BYTES: u64 = 16;
/// What every device allows.
const MAX_SIDE: u32 = 4096;

/// An image, with a pass that clears it and leaves it ready to be copied.
struct Target {
    image: vk::Image,
    pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
    extent: vk::Extent2D,
}

impl Scope<'_> {
    fn target(&mut self, [width, height]: [u32; 2]) -> Result<Target> {
        let (raw, extent) = (self.raw(), vk::Extent2D { width, height });
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
        let image =
            self.own("vkCreateImage", unsafe { raw.create_image(&info, None) }, ash::Device::destroy_image)?;
        let needs = unsafe { raw.get_image_memory_requirements(image) };
        let memory = self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
        unsafe { raw.bind_image_memory(image, memory, 0) }.map_err(failed("vkBindImageMemory"))?;

        let whole = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(whole.level_count(1).layer_count(1));
        let created = unsafe { raw.create_image_view(&info, None) };
        let views = [self.own("vkCreateImageView", created, ash::Device::destroy_image_view)?];

        let pass = self.render_pass()?;
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views);
        let created = unsafe { raw.create_framebuffer(&info.width(width).height(height).layers(1), None) };
        let framebuffer = self.own("vkCreateFramebuffer", created, ash::Device::destroy_framebuffer)?;
        Ok(Target { image, pass, framebuffer, extent })
    }

    fn render_pass(&mut self) -> Result<vk::RenderPass> {
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE)
            .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
            .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
            .final_layout(vk::ImageLayout::TRANSFER_SRC_OPTIMAL)];
        let colours =
            [vk::AttachmentReference { attachment: 0, layout: vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL }];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colours)];
        let before_copy = [vk::SubpassDependency::default()
            .dst_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
            .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags::TRANSFER)
            .dst_access_mask(vk::AccessFlags::TRANSFER_READ)];
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&before_copy);
        let created = unsafe { self.raw().create_render_pass(&info, None) };
        self.own("vkCreateRenderPass", created, ash::Device::destroy_render_pass)
    }

    fn drawing_pipeline(
        &mut self,
        [vertex, fragment]: [&[u32]; 2],
        topology: Topology,
        layout: vk::PipelineLayout,
        target: &Target,
    ) -> Result<vk::Pipeline> {
        let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main");
        let stages = [
            stage.stage(vk::ShaderStageFlags::VERTEX).module(self.shader_module(vertex)?),
            stage.stage(vk::ShaderStageFlags::FRAGMENT).module(self.shader_module(fragment)?),
        ];
        let no_attributes = vk::PipelineVertexInputStateCreateInfo::default();
        let topology = match topology {
            Topology::Points => vk::PrimitiveTopology::POINT_LIST,
            Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        };
        let vk::Extent2D { width, height } = target.extent;
        let viewports = [vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)];
        let scissors = [target.extent.into()];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let unblended =
            [vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&no_attributes)
            .viewport_state(&viewport)
            .layout(layout)
            .render_pass(target.pass);
        self.graphics_pipeline(info, topology, 1, &unblended)
    }
}

impl Recorder<'_> {
    pub fn draw(&mut self, draw: &Draw) -> Result<()> {
        let Draw { size, read_back: read_back @ [width, height], to, .. } = *draw;
        if !(0..2).all(|axis| size[axis] <= MAX_SIDE && (1..=size[axis]).contains(&read_back[axis])) {
            return Err(Error::new(format!(
                "cannot read {read_back:?} pixels back from a target of {size:?}"
            )));
        }
        let dest = self.buffer(to, u64::from(width * height) * PIXEL_BYTES)?.raw;
        let shaders = [self.spirv(draw.vertex_shader)?, self.spirv(draw.fragment_shader)?];
        let point = vk::PipelineBindPoint::GRAPHICS;
        let stages = vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT;
        let layout = self.bind(point, stages, &draw.bindings, &draw.push_constants)?;
        let target = self.scope.target(size)?;
        let pipeline = self.scope.drawing_pipeline(shaders, draw.topology, layout, &target)?;

        let zeros = [vk::ClearValue::default()];
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(target.pass)
            .framebuffer(target.framebuffer)
            .render_area(target.extent.into())
            .clear_values(&zeros);
        let colour = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let corner = vk::BufferImageCopy::default()
            .buffer_offset(to.offset)
            .image_subresource(colour.layer_count(1))
            .image_extent(vk::Extent3D { width, height, depth: 1 });
        let (raw, commands) = (self.scope.raw(), self.commands);
        unsafe {
            raw.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            raw.cmd_bind_pipeline(commands, point, pipeline);
            raw.cmd_draw(commands, draw.vertices, draw.instances, 0, 0);
            raw.cmd_end_render_pass(commands);
            let layout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
            raw.cmd_copy_image_to_buffer(commands, target.image, layout, dest, &[corner]);
        }
        Ok(())
    }
}
