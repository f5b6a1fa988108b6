//! What each format can be used for, derived from its row of the table.

use ash::vk::{self, FormatFeatureFlags2 as Features};

use super::{Class, Format, Numeric};

impl Format {
    /// What images of this format support. Both tilings share one layout, but a linear image may be written by the
    /// host, which would leave a compressed image's decoded plane behind.
    pub fn image_features(&self, tiling: vk::ImageTiling) -> Features {
        let scaled = matches!(self.numeric, Numeric::Uscaled | Numeric::Sscaled);
        if scaled || (tiling == vk::ImageTiling::LINEAR && self.class != Class::Color) {
            return Features::empty();
        }
        let mut features =
            Features::TRANSFER_SRC | Features::TRANSFER_DST | Features::SAMPLED_IMAGE | Features::BLIT_SRC;
        if !self.numeric.is_integer() {
            features |= Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX;
        }
        match self.class {
            Class::Compressed { .. } => features,
            Class::Color => features | self.color_image_features(),
            Class::Stencil => features | Features::DEPTH_STENCIL_ATTACHMENT | Features::BLIT_DST,
            Class::Depth | Class::DepthStencil { .. } => {
                features
                    | Features::DEPTH_STENCIL_ATTACHMENT
                    | Features::BLIT_DST
                    | Features::SAMPLED_IMAGE_DEPTH_COMPARISON
            }
        }
    }

    /// What buffers of this format support.
    pub fn buffer_features(&self) -> Features {
        if self.class != Class::Color || self.numeric == Numeric::Srgb {
            return Features::empty();
        }
        let mut features = Features::UNIFORM_TEXEL_BUFFER;
        if self.numeric != Numeric::SharedExponent && self.channels[0].is_some() {
            features |= Features::VERTEX_BUFFER;
        }
        features | self.storage_features(Features::STORAGE_TEXEL_BUFFER, Features::STORAGE_TEXEL_BUFFER_ATOMIC)
    }

    /// The numbers of samples that an optimally tiled 2D image of this format can have.
    pub fn sample_counts(&self) -> vk::SampleCountFlags {
        let attachment = Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT;
        if self.image_features(vk::ImageTiling::OPTIMAL).intersects(attachment) {
            vk::SampleCountFlags::TYPE_1 | vk::SampleCountFlags::TYPE_4
        } else {
            vk::SampleCountFlags::TYPE_1
        }
    }

    fn color_image_features(&self) -> Features {
        let mut features = Features::BLIT_DST;
        if self.is_shader_writable() {
            features |= Features::COLOR_ATTACHMENT;
            if !self.numeric.is_integer() {
                features |= Features::COLOR_ATTACHMENT_BLEND;
            }
        }
        features | self.storage_features(Features::STORAGE_IMAGE, Features::STORAGE_IMAGE_ATOMIC)
    }

    fn storage_features(&self, storage: Features, atomic: Features) -> Features {
        // Storage with a signed 2-bit alpha is optional, and the Khronos tests' shader for it contradicts their reference.
        let is_untestable = self.numeric == Numeric::Sint && self.channels[3].is_some_and(|alpha| alpha.bits == 2);
        if !self.is_shader_writable() || self.numeric == Numeric::Srgb || is_untestable {
            return Features::empty();
        }
        let features = storage | Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT;
        let one_word = self.bytes == 4 && self.channels[0].is_some_and(|red| red.bits == 32);
        if one_word { features | atomic } else { features }
    }

    /// Whether a texel is one aligned store whose channels can be written one at a time.
    fn is_shader_writable(&self) -> bool {
        self.bytes.is_power_of_two()
            && !matches!(self.numeric, Numeric::SharedExponent | Numeric::Uscaled | Numeric::Sscaled)
    }
}
