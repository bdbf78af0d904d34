//! Healthy files: the walk against the vendors' tools, and on many threads.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use gpubin_scan::{Buffer, Format, Image, SpillEvidence, Target, Unit, Walk, compare_targets};
use gpubin_testkit::{build, expected, fixture, fixtures};
use serde_json::json;

fn images(file: &[u8]) -> Vec<Image> {
    Walk::bytes("file", file).flat_map(|unit| unit.unwrap().images().to_vec()).collect()
}

fn targets(file: &[u8]) -> Vec<String> {
    images(file).into_iter().map(|image| image.target.unwrap()).collect()
}

#[test]
fn bytes_and_resources_are_those_of_the_vendors_tools() {
    let mut theirs = BTreeMap::<String, Vec<_>>::new();
    for image in expected() {
        let values = json!([image["size"], image["crc32"], image["kernels"]]);
        theirs
            .entry(image["fixture"].as_str().unwrap().into())
            .or_default()
            .push(values.to_string());
    }
    assert!(theirs.len() > 25);
    let mut buffer = Buffer::new();
    for (name, mut theirs) in theirs {
        let (file, mut ours) = (fixture(&name), Vec::new());
        for unit in Walk::bytes(&name, &file) {
            for code in unit.unwrap().load_verified(&mut buffer).unwrap() {
                // `llvm-readelf` shows no kernel without metadata, and `-res-usage` no parameters.
                let kernels = code.kernels().unwrap().into_iter().filter(|it| it.registers.is_some()).map(|it| {
                    json!({
                        "name": str::from_utf8(it.name).unwrap(), "code_size": it.code_size,
                        "registers": it.registers, "scalar_registers": it.scalar_registers,
                        "accum_registers": it.accum_registers, "shared_bytes": it.shared_bytes,
                        "scratch_bytes": it.scratch_bytes, "spills": it.spills, "scalar_spills": it.scalar_spills,
                        "param_bytes": it.param_bytes.filter(|_| code.image().format == Format::Hsaco),
                    })
                });
                let bytes = code.bytes();
                ours.push(
                    json!([bytes.len(), gpubin_bytes::crc32(bytes), kernels.collect::<Vec<_>>()])
                        .to_string(),
                );
            }
        }
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{name}");
    }
}

#[test]
fn code_outside_the_usual_sections_is_found_among_stray_magics() {
    let found = images(&fixture("hosts/hidden.o"));
    let found = found.iter().map(|it| {
        (it.place.section.as_deref().unwrap(), it.target.as_deref().unwrap(), it.container)
    });
    let expected = [
        (".rodata", "sm_50", None),
        (".rodata", "gfx906:sramecc+:xnack+", None),
        (".data", "sm_86", Some(0)),
        (".data", "sm_90a", Some(0)),
        (".data", "compute_75", Some(0)),
        (".data", "sm_100f", None),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn containers_nest() {
    let inner =
        build::zip(&[("lib/mixed.a", &fixture("amd/mixed.a")), ("notes.txt", b"text")], true);
    let framed = build::zstd_stored(&fixture("nvidia/raw.fatbin"), 999);
    let outer = build::zip(
        &[("a.whl", &inner), ("b.zst", &framed), ("c.cubin", &fixture("nvidia/sm_86.cubin"))],
        false,
    );
    let found = images(&outer);
    let places: Vec<_> = found
        .iter()
        .map(|it| (it.id, it.place.member.as_deref().unwrap(), it.offset.is_some()))
        .collect();
    assert_eq!(places[1], (1, "a.whl(lib/mixed.a)(plain.o)", false));
    assert_eq!(
        places[4..],
        [(4, "b.zst", false), (5, "b.zst", false), (6, "b.zst", false), (7, "c.cubin", true)]
    );
    assert!(outer[found[7].offset.unwrap() as usize..].starts_with(&fixture("nvidia/sm_86.cubin")));
}

#[test]
fn an_id_without_a_target_takes_it_from_the_code_object() {
    let plain = build::bundle(&[("hcc-amdgcn-amd-amdhsa--", &fixture("amd/gfx1100.hsaco"))]);
    let compressed =
        build::compressed_bundle(1, 0, plain.len() as u64, &build::deflate(&plain, true));
    assert_eq!(targets(&[plain, compressed].concat()), ["gfx1100", "gfx1100"]);
}

#[test]
fn next_years_gpus_and_other_vendors_are_listed() {
    let bundle = build::bundle(&[
        ("hip-amdgcn-amd-amdhsa--gfx1999:later+", &fixture("amd/gfx1100.hsaco")),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07...."),
        ("openmp-nvptx64-nvidia-cuda--sm_86", &fixture("nvidia/sm_86.cubin")),
        (
            "cuda-nvptx64-nvidia-cuda--",
            &build::fatbin(&[build::fatbin_entry(0x4000, 250, 0, 0, b"new")]),
        ),
    ]);
    let found =
        images(&bundle).into_iter().map(|it| format!("{} {}", it.target.unwrap(), it.format));
    assert_eq!(
        found.collect::<Vec<_>>(),
        ["gfx1999:later+ hsaco", "amdgcnspirv spirv", "sm_86 cubin", "sm_250 unknown"]
    );
}

#[test]
fn a_kpack_archive_lists_its_libraries_as_members() {
    let file = build::kpack(&[("gfx1100", &fixture("amd/gfx1100.hsaco"))], true);
    let unit = Walk::bytes("file", &file).next().unwrap().unwrap();
    assert_eq!(unit.images()[0].place.member.as_deref(), Some("lib/libx.so#0"));
    assert_eq!(unit.load(&mut Buffer::new()).unwrap().next().unwrap().kernels().unwrap().len(), 4);
}

#[test]
fn only_the_crowded_kernel_spills_by_the_best_evidence_that_its_file_has() {
    for (name, evidence) in [
        ("amd/gfx1100.hsaco", SpillEvidence::Counts),
        ("nvidia/sm_86.cubin", SpillEvidence::Annotations),
        ("nvidia/relocatable.cubin", SpillEvidence::Annotations),
        ("nvidia/sm_50.cubin", SpillEvidence::Stack),
    ] {
        let (file, mut buffer) = (fixture(name), Buffer::new());
        let unit = Walk::bytes(name, &file).next().unwrap().unwrap();
        let kernels = unit.load(&mut buffer).unwrap().next().unwrap().kernels().unwrap();
        let spilling: Vec<_> =
            kernels.iter().filter_map(|it| Some((it.name, it.spill_evidence()?))).collect();
        assert_eq!(spilling, [(&b"_ZN4demo7crowdedEPVf"[..], evidence)], "{name}");
    }
}

#[test]
fn any_number_of_threads_gives_the_order_of_one() {
    // Enough fatbins for many batches and tasks, in members that are opened out of order.
    let many = build::fatbin(&[build::fatbin_entry(1, 80, 0, 0, b"text")]).repeat(3000);
    let members: Vec<_> =
        (0..6).map(|index| (index.to_string(), &many[..many.len() / (1 + index % 3)])).collect();
    let wheel = build::zip(
        &members.iter().map(|(name, bytes)| (name.as_str(), *bytes)).collect::<Vec<_>>(),
        true,
    );
    let walks: [&dyn Fn() -> Walk<'static>; 2] =
        [&|| Walk::paths([fixtures(), "missing".into(), fixtures()]), &|| {
            Walk::bytes("wheel", wheel.clone().leak())
        }];
    for walk in walks {
        let expected: Vec<_> = walk().map(|unit| unit.map(|unit| unit.images().to_vec())).collect();
        for threads in [1, 2, 9] {
            let mut found = Vec::new();
            let worker = || |unit: Unit<'_>, _: &mut Buffer| unit.images().to_vec();
            let _ = walk().in_parallel(threads.try_into().unwrap(), worker, |it| {
                found.push(it);
                ControlFlow::<()>::Continue(())
            });
            assert!(found == expected, "{threads} threads");
        }
    }
}

#[test]
fn a_parallel_walk_stops_when_it_is_told_to_or_a_worker_panics() {
    let threads = 4.try_into().unwrap();
    let mut delivered = 0;
    let stopped = Walk::paths([fixtures()]).in_parallel(
        threads,
        || |_: Unit<'_>, _: &mut Buffer| (),
        |_| {
            delivered += 1;
            if delivered == 3 { ControlFlow::Break("enough") } else { ControlFlow::Continue(()) }
        },
    );
    assert_eq!((stopped, delivered), (ControlFlow::Break("enough"), 3));

    let worker =
        || |unit: Unit<'_>, _: &mut Buffer| assert_ne!(unit.images()[0].format, Format::Ptx);
    let walk = || {
        Walk::paths([fixtures()]).in_parallel(threads, worker, |_| ControlFlow::<()>::Continue(()))
    };
    assert!(std::panic::catch_unwind(walk).is_err());
}

#[test]
fn targets_are_taken_as_people_type_them() {
    for (typed, target) in [
        ("GFX942", "gfx942"),
        ("amdgcn-amd-amdhsa--gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("SM86", "sm_86"),
        (" 8.6\r", "sm_86"),
        ("9.0a", "sm_90a"),
        ("compute_90", "compute_90"),
        ("h100", "sm_90"),
        ("NVIDIA A100-SXM4-80GB", "sm_80"),
        ("GeForce RTX 4070 Ti SUPER", "sm_89"),
        ("rtx4090", "sm_89"),
        ("MI300X", "gfx942"),
        ("rx7900xtx", "gfx1100"),
        ("Radeon RX 580", "gfx803"),
        ("rx5700xt", "gfx1010"),
    ] {
        assert_eq!(
            typed.parse::<Target>().map(|it| it.to_string()).as_deref(),
            Ok(target),
            "{typed}"
        );
    }
    for typed in ["", "gfx", "h101", "4090", "sm_", "rtx40"] {
        assert!(typed.parse::<Target>().is_err(), "{typed}");
    }
}

#[test]
fn a_target_matches_what_was_built_for_it_and_not_what_runs_on_it() {
    let all = images(&[fixture("nvidia/raw.fatbin"), fixture("amd/plain.hipfb")].concat());
    for (typed, matched) in [
        ("gfx90a", &["gfx90a:xnack-"][..]),
        ("gfx90a:xnack+", &[]),
        ("sm_90", &["sm_90a"]),
        ("sm_86a", &[]),
        ("sm_89", &[]),
        ("sm_75", &[]),
        ("compute_75", &["compute_75"]),
    ] {
        let target: Target = typed.parse().unwrap();
        let found: Vec<_> = all
            .iter()
            .filter(|it| target.matches(it))
            .map(|it| it.target.as_deref().unwrap())
            .collect();
        assert_eq!(found, matched, "{typed}");
    }
    let oldest_first = [
        "gfx908",
        "gfx90a:xnack-",
        "gfx942",
        "gfx1030",
        "gfx9-generic",
        "sm_90",
        "sm_90a",
        "sm_100",
    ];
    assert!(oldest_first.is_sorted_by(|one, other| compare_targets(one, other).is_lt()));
}
