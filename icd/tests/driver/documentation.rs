//! Checks the lists in `docs/vulkan.md` against what the driver reports. `UPDATE_DOCS=1` rewrites them.

use std::fmt::Debug;

use ash::vk::{self, FormatFeatureFlags as Can};

use crate::support::{entry, instance};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/vulkan.md");
const MARKER: &str = "<!-- The rest of this page is what the driver reports. A test checks it. -->\n";
const LINE_WIDTH: usize = 120;

/// `names` as code, in lines of limited width.
fn paragraph(names: impl IntoIterator<Item = String>) -> String {
    let mut lines = vec![String::new()];
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() + 3 <= LINE_WIDTH) {
            Some(line) => *line += &format!("`{name}` "),
            None => lines.push(format!("`{name}` ")),
        }
    }
    lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn extensions(all: Vec<vk::ExtensionProperties>) -> String {
    let mut names =
        Vec::from_iter(all.iter().map(|it| it.extension_name_as_c_str().unwrap().to_str().unwrap().to_owned()));
    names.sort();
    paragraph(names)
}

/// The members of a feature structure that are true, as `ash` spells them.
fn true_members(structure: &dyn Debug) -> Vec<String> {
    format!("{structure:#?}").lines().filter_map(|line| Some(line.trim().strip_suffix(": 1,")?.to_owned())).collect()
}

fn features(instance: &ash::Instance, physical: vk::PhysicalDevice) -> String {
    macro_rules! query {
        ($($structure:ident),+) => {
            paragraph([$({
                let mut structure = vk::$structure::default();
                let mut chain = vk::PhysicalDeviceFeatures2::default().push_next(&mut structure);
                unsafe { instance.get_physical_device_features2(physical, &mut chain) };
                true_members(&structure)
            }),+].concat())
        };
    }
    let groups = [
        ("Vulkan 1.0", paragraph(true_members(&unsafe { instance.get_physical_device_features(physical) }))),
        ("Vulkan 1.1", query!(PhysicalDeviceVulkan11Features)),
        ("Vulkan 1.2", query!(PhysicalDeviceVulkan12Features)),
        ("Vulkan 1.3", query!(PhysicalDeviceVulkan13Features)),
        (
            "Extensions",
            query!(
                PhysicalDevice4444FormatsFeaturesEXT,
                PhysicalDeviceCustomBorderColorFeaturesEXT,
                PhysicalDeviceDepthClipControlFeaturesEXT,
                PhysicalDeviceDepthClipEnableFeaturesEXT,
                PhysicalDeviceExtendedDynamicStateFeaturesEXT,
                PhysicalDeviceExtendedDynamicState2FeaturesEXT,
                PhysicalDeviceIndexTypeUint8FeaturesEXT,
                PhysicalDeviceLineRasterizationFeaturesEXT,
                PhysicalDeviceMaintenance5FeaturesKHR,
                PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT,
                PhysicalDeviceProvokingVertexFeaturesEXT,
                PhysicalDeviceRobustness2FeaturesEXT,
                PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                PhysicalDeviceShaderExpectAssumeFeaturesKHR,
                PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
                PhysicalDeviceTexelBufferAlignmentFeaturesEXT,
                PhysicalDeviceVertexAttributeDivisorFeaturesEXT,
                PhysicalDeviceVertexInputDynamicStateFeaturesEXT
            ),
        ),
    ];
    groups.map(|(title, list)| format!("\n**{title}**\n{list}")).concat()
}

/// The formats, grouped by what optimally tiled images and buffers of them can be used for.
fn formats(instance: &ash::Instance, physical: vk::PhysicalDevice) -> String {
    let uses = [
        (Can::SAMPLED_IMAGE, "sampling"),
        (Can::SAMPLED_IMAGE_FILTER_LINEAR, "filtering"),
        (Can::COLOR_ATTACHMENT, "colour attachments"),
        (Can::COLOR_ATTACHMENT_BLEND, "blending"),
        (Can::DEPTH_STENCIL_ATTACHMENT, "depth and stencil attachments"),
        (Can::STORAGE_IMAGE, "storage"),
        (Can::STORAGE_IMAGE_ATOMIC, "atomics"),
        (Can::UNIFORM_TEXEL_BUFFER, "texel buffers"),
        (Can::VERTEX_BUFFER, "vertices"),
    ];
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for format in quadrille::Format::all() {
        let properties = unsafe { instance.get_physical_device_format_properties(physical, format.id) };
        let features = properties.optimal_tiling_features | properties.buffer_features;
        let title = Vec::from_iter(uses.iter().filter(|it| features.contains(it.0)).map(|it| it.1)).join(", ");
        let name = format!("{:?}", format.id);
        match groups.iter_mut().find(|group| group.0 == title) {
            Some(group) => group.1.push(name),
            None => groups.push((title, vec![name])),
        }
    }
    groups.into_iter().map(|(title, names)| format!("\n**For {title}**\n{}", paragraph(names))).collect()
}

#[test]
fn the_manual_lists_what_the_driver_reports() {
    let (instance, physical) = instance(&entry(), vk::API_VERSION_1_3);
    let reported = format!(
        "\n## Extensions\n\n**Instance**\n{}\n**Device**\n{}\n## Features\n{}\n## Formats\n{}",
        extensions(unsafe { entry().enumerate_instance_extension_properties(None) }.unwrap()),
        extensions(unsafe { instance.enumerate_device_extension_properties(physical) }.unwrap()),
        features(&instance, physical),
        formats(&instance, physical),
    );
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, listed) = page.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [prose, MARKER, &reported].concat()).unwrap();
    } else {
        assert!(listed == reported, "docs/vulkan.md is out of date: run this test with UPDATE_DOCS=1");
    }
}
