//! The state of a graphics pipeline that becomes part of its shaders' code.

use ash::vk::{BlendFactor, Format};

use super::interface::{Scalar, Slot};
use crate::choice::choice;

choice! {
    /// The formats of render targets, by OpenGL's names. The codes are Vulkan's.
    pub enum TargetFormat {
        Rgba8 = 37 "rgba8", Bgra8 = 44 "bgra8", Srgb8Alpha8 = 43 "srgb8-alpha8", Rgba8Snorm = 38 "rgba8-snorm",
        R8 = 9 "r8", Rg8 = 16 "rg8", Rgb565 = 4 "rgb565", Rgb10A2 = 64 "rgb10-a2",
        Rgba16 = 91 "rgba16", Rgba16Snorm = 92 "rgba16-snorm",
        R16f = 76 "r16f", Rg16f = 83 "rg16f", Rgba16f = 97 "rgba16f", R11g11b10f = 122 "r11g11b10f",
        R32f = 100 "r32f", Rg32f = 103 "rg32f", Rgba32f = 109 "rgba32f",
        Rgba8ui = 41 "rgba8ui", Rgba16ui = 95 "rgba16ui", R32ui = 98 "r32ui", Rgba32ui = 107 "rgba32ui",
        Rgba8i = 42 "rgba8i", Rgba16i = 96 "rgba16i", R32i = 99 "r32i", Rgba32i = 108 "rgba32i",
    }
}

choice! {
    /// How a fragment's colour is combined with the target's.
    pub enum Blend { Alpha = 0 "alpha", Premultiplied = 1 "premultiplied", Add = 2 "add", Multiply = 3 "multiply" }
}

impl TargetFormat {
    /// The format of a target that has been given none.
    pub fn usual(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Float => Self::Rgba8,
            Scalar::Uint => Self::Rgba8ui,
            Scalar::Int => Self::Rgba8i,
        }
    }

    /// What a shader writes to it.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Rgba8ui | Self::Rgba16ui | Self::R32ui | Self::Rgba32ui => Scalar::Uint,
            Self::Rgba8i | Self::Rgba16i | Self::R32i | Self::Rgba32i => Scalar::Int,
            _ => Scalar::Float,
        }
    }
}

impl Blend {
    /// Those of the source and the destination, for colour and then for alpha.
    pub fn factors(self) -> [i32; 4] {
        use BlendFactor as F;
        let factors = match self {
            Self::Alpha => [F::SRC_ALPHA, F::ONE_MINUS_SRC_ALPHA, F::ONE, F::ONE_MINUS_SRC_ALPHA],
            Self::Premultiplied => [F::ONE, F::ONE_MINUS_SRC_ALPHA, F::ONE, F::ONE_MINUS_SRC_ALPHA],
            Self::Add => [F::ONE; 4],
            Self::Multiply => [F::DST_COLOR, F::ZERO, F::DST_ALPHA, F::ZERO],
        };
        factors.map(BlendFactor::as_raw)
    }
}

/// The 32-bit format that fills a slot of a vertex shader's inputs.
pub fn attribute_format(slot: Slot) -> i32 {
    use Format as F;
    let formats = match slot.scalar {
        Scalar::Uint => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT],
        Scalar::Int => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32_SINT, F::R32G32B32A32_SINT],
        Scalar::Float => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT],
    };
    formats[(slot.first_component + slot.components - 1) as usize].as_raw()
}
