//! The instance, a device and its queue.

use std::ffi::c_void;

use ash::ext::debug_utils;
use ash::vk;

use super::failed;
use crate::error::{Error, Result};

const IMAGINATION: u32 = 0x1010;

/// The features that change how the driver compiles an access to a buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub robust_buffer_access: bool,
    pub null_descriptor: bool,
}

pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) queue: vk::Queue,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) properties: vk::PhysicalDeviceProperties,
    /// Outlives the device, since fields are dropped after their owner.
    _instance: Instance,
}

/// Gets the driver's warnings and errors.
pub type Listener = fn(&str);

struct Instance {
    raw: ash::Instance,
    messenger: Option<(debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Keeps the library loaded.
    _loader: ash::Entry,
}

impl Instance {
    fn new(listener: Option<Listener>) -> Result<Self> {
        let loader = unsafe { ash::Entry::load() }.map_err(|why| {
            Error::new(format!("cannot load Vulkan: {why}"))
                .help("Debian's package of the loader is libvulkan1")
        })?;
        let application =
            vk::ApplicationInfo::default().application_name(c"rogueopt").api_version(vk::API_VERSION_1_2);
        let extension = listener.map(|_| debug_utils::NAME.as_ptr());
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(extension.as_slice());
        let raw = unsafe { loader.create_instance(&info, None) }.map_err(failed("vkCreateInstance"))?;
        let mut instance = Self { raw, messenger: None, _loader: loader.clone() };
        if let Some(listener) = listener {
            use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(Severity::WARNING | Severity::ERROR)
                .message_type(Type::GENERAL)
                .pfn_user_callback(Some(pass_on))
                .user_data(listener as *mut c_void);
            let functions = debug_utils::Instance::new(&loader, &instance.raw);
            let created = unsafe { functions.create_debug_utils_messenger(&info, None) };
            instance.messenger =
                Some((functions, created.map_err(failed("vkCreateDebugUtilsMessengerEXT"))?));
        }
        Ok(instance)
    }
}

unsafe extern "system" fn pass_on(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    listener: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan gives valid data, and the pointer that was made of a listener above.
    let (message, listener) =
        unsafe { ((*data).message_as_c_str(), std::mem::transmute::<*mut c_void, Listener>(listener)) };
    listener(&message.unwrap_or_default().to_string_lossy());
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some((functions, messenger)) = &self.messenger {
            unsafe { functions.destroy_debug_utils_messenger(*messenger, None) };
        }
        unsafe { self.raw.destroy_instance(None) }
    }
}

impl Device {
    /// Opens the first PowerVR device, or else the first of any kind.
    pub fn open(features: Features) -> Result<Self> {
        Self::open_with(features, None)
    }

    pub fn open_with(features: Features, listener: Option<Listener>) -> Result<Self> {
        let instance = Instance::new(listener)?;
        let all = unsafe { instance.raw.enumerate_physical_devices() }
            .map_err(failed("vkEnumeratePhysicalDevices"))?;
        let (physical, properties) = all
            .into_iter()
            .map(|physical| (physical, unsafe { instance.raw.get_physical_device_properties(physical) }))
            .min_by_key(|(_, properties)| properties.vendor_id != IMAGINATION)
            .ok_or_else(|| Error::new("Vulkan finds no device"))?;
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(physical) };
        let queue_family = families
            .iter()
            .position(|family| {
                family.queue_flags.contains(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS)
            })
            .ok_or_else(|| Error::new("the device has no queue for both compute and graphics"))?
            as u32;

        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let core = vk::PhysicalDeviceFeatures::default().robust_buffer_access(features.robust_buffer_access);
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&core);
        let mut null = vk::PhysicalDeviceRobustness2FeaturesEXT::default().null_descriptor(true);
        let extensions = [ash::ext::robustness2::NAME.as_ptr()];
        if features.null_descriptor {
            info = info.enabled_extension_names(&extensions).push_next(&mut null);
        }
        let raw =
            unsafe { instance.raw.create_device(physical, &info, None) }.map_err(failed("vkCreateDevice"))?;
        Ok(Self {
            queue: unsafe { raw.get_device_queue(queue_family, 0) },
            memory: unsafe { instance.raw.get_physical_device_memory_properties(physical) },
            raw,
            queue_family,
            properties,
            _instance: instance,
        })
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { self.raw.destroy_device(None) }
    }
}
