//! `rogueopt driver` and `rogueopt run`. Most of these tests need the driver of `rogueopt driver setup`, a C
//! compiler, Vulkan's headers and glslang.

#![cfg(target_os = "linux")]

mod cache;
mod capture;
mod fallbacks;
mod gpu;
mod habits;
mod process;
mod sanitizer;
mod selection;
mod selftest;
mod setup;
mod sources;
mod support;
mod vkmark;
