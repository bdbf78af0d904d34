//! A verdict's reason, in words.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use gfx_target::TargetId;

use super::findings::Loaded;
use crate::{Gpu, compare_targets, demangle};

/// How many missing kernels a reason names.
const KERNELS_NAMED: usize = 3;
/// How many letters of each it shows.
const NAME_LENGTH: usize = 80;

/// Each version of PTX, with the first CUDA release and the first driver branch that know it.
#[rustfmt::skip]
const PTX_RELEASES: &[((u16, u16), &str, u16)] = &[
    ((6, 0), "9.0", 384), ((6, 1), "9.1", 387), ((6, 2), "9.2", 396), ((6, 3), "10.0", 410),
    ((6, 4), "10.1", 418), ((6, 5), "10.2", 440), ((7, 0), "11.0", 450), ((7, 1), "11.1", 455),
    ((7, 2), "11.2", 460), ((7, 3), "11.3", 465), ((7, 4), "11.4", 470), ((7, 5), "11.5", 495),
    ((7, 6), "11.6", 510), ((7, 7), "11.7", 515), ((7, 8), "11.8", 520), ((8, 0), "12.0", 525),
    ((8, 1), "12.1", 530), ((8, 2), "12.2", 535), ((8, 3), "12.3", 545), ((8, 4), "12.4", 550),
    ((8, 5), "12.5", 555), ((8, 6), "12.7", 565), ((8, 7), "12.8", 570), ((8, 8), "12.9", 575),
    ((9, 0), "13.0", 580), ((9, 1), "13.1", 590), ((9, 2), "13.2", 595),
];

fn listed<'a>(targets: impl IntoIterator<Item = &'a str>) -> String {
    let mut targets: Vec<_> = targets.into_iter().collect();
    targets.sort_by(|one, other| compare_targets(one, other));
    targets.dedup();
    if targets.is_empty() { "no named target".into() } else { targets.join(", ") }
}

pub(super) fn native(gpu: &Gpu, loaded: &Loaded) -> String {
    let targets = loaded.native.iter().map(String::as_str);
    let mut reason = format!("it loads the code for {}", listed(targets.clone()));
    let name = gpu.to_string();
    let Ok(device) = TargetId::parse(&name) else { return reason };
    let ids: Vec<_> = targets.filter_map(|target| TargetId::parse(target).ok()).collect();
    for (feature, on) in ids.iter().take(1).flat_map(TargetId::features) {
        let is_needed = ids.iter().all(|id| id.features().any(|it| it == (feature, on)));
        if is_needed && !device.features().any(|(given, _)| given == feature) {
            reason += &format!(", which needs {feature} {}", if on { "on" } else { "off" });
        }
    }
    reason
}

pub(super) fn jit(loaded: &Loaded) -> String {
    let share = if loaded.native.is_empty() { "it" } else { "some kernels" };
    let sources = listed(loaded.compiled.iter().map(String::as_str));
    let reason = format!("the driver compiles {share} from {sources}");
    let Some((major, minor)) = loaded.newest_ptx else { return reason };
    let driver = match PTX_RELEASES.iter().find(|(version, ..)| *version == (major, minor)) {
        Some((_, cuda, branch)) => format!("driver {branch} (CUDA {cuda}) or later"),
        None if major == 9 => format!("a driver for CUDA 13.{minor} or later"),
        None => "a driver that knows that version".into(),
    };
    format!("{reason}; PTX {major}.{minor} needs {driver}")
}

pub(super) fn partial<'a>(
    missing: &[String],
    containers: usize,
    built_for: impl Iterator<Item = &'a str>,
) -> String {
    let shown = |name: &String| {
        let name = demangle(name.as_bytes()).unwrap_or_else(|| name.clone());
        match name.char_indices().nth(NAME_LENGTH) {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name,
        }
    };
    let named: Vec<_> = missing.iter().take(KERNELS_NAMED).map(shown).collect();
    let what = match missing.len().saturating_sub(KERNELS_NAMED) {
        _ if missing.is_empty() => format!("the code of {containers} of its containers"),
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    };
    format!("it lacks {what}: built only for {}", listed(built_for))
}

pub(super) fn none<'a>(gpu: &Gpu, targets: impl Iterator<Item = &'a str>) -> String {
    format!("nothing in it runs on {gpu}: it has kernels for {}", listed(targets))
}
