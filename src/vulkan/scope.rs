//! The objects of one job, which are destroyed together.

use ash::prelude::VkResult;
use ash::vk;

use super::{Device, failed};
use crate::error::Result;

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

pub struct Scope<'a> {
    pub device: &'a Device,
    destructors: Vec<Box<dyn FnOnce() + 'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(device: &'a Device) -> Self {
        Self { device, destructors: Vec::new() }
    }

    pub fn raw(&self) -> &'a ash::Device {
        &self.device.raw
    }

    /// Takes what `call` created, and destroys it when the scope ends.
    pub fn own<T: Copy + 'a>(
        &mut self,
        call: &'static str,
        created: VkResult<T>,
        destroy: Destroy<T>,
    ) -> Result<T> {
        let (object, raw) = (created.map_err(failed(call))?, self.raw());
        self.destructors.push(Box::new(move || unsafe { destroy(raw, object, None) }));
        Ok(object)
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy());
    }
}
