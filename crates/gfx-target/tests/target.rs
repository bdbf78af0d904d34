//! Processors, target ids and compatibility.

use gfx_target::{Error, Processor, TargetId};
use gpubin_testkit::{exercise, seeded};
use proptest::prelude::*;

fn id(text: &str) -> TargetId<'_> {
    TargetId::parse(text).unwrap()
}

#[test]
fn each_processor_is_found_by_its_name_its_number_and_its_version() {
    for processor in Processor::all() {
        assert_eq!(Processor::from_name(&processor.name().to_uppercase()), Some(processor));
        assert_eq!(Processor::from_machine(processor.machine()), Some(processor));
        if !processor.is_generic() {
            let version = processor.version();
            assert_eq!(
                processor.name(),
                format!("gfx{}{}{:x}", version.major, version.minor, version.stepping)
            );
            assert_eq!(Processor::from_version(version), Some(processor));
        }
    }
}

#[test]
fn machine_numbers_are_llvms() {
    for (name, machine) in [
        ("gfx600", 0x20),
        ("fiji", 0x2a),
        ("gfx90a", 0x3f),
        ("gfx940", 0x40),
        ("gfx941", 0x4b),
        ("gfx1251", 0x5a),
        ("gfx9-4-generic", 0x5f),
    ] {
        assert_eq!(Processor::from_name(name).map(Processor::machine), Some(machine), "{name}");
    }
    assert_eq!(Processor::from_machine(0x27), None);
}

#[test]
fn kfd_versions_are_packed_or_decimal() {
    for (version, name) in [
        (0x09_0402, "gfx942"),
        (90402, "gfx942"),
        (90010, "gfx90a"),
        (0x0b_0000, "gfx1100"),
        (120_001, "gfx1201"),
    ] {
        assert_eq!(Processor::from_kfd_version(version).map(Processor::name), Some(name));
    }
    assert_eq!(Processor::from_kfd_version(u32::MAX), None);
}

#[test]
fn ids_print_as_clang_writes_them() {
    assert_eq!(id("GFX90A:XNACK-:sramecc+").to_string(), "gfx90a:sramecc+:xnack-");
    assert_eq!(id("gfx9999:later+:xnack-").to_string(), "gfx9999:xnack-:later+");
    assert_eq!(TargetId::parse("sm_90"), Err(Error::NoProcessor));
    assert_eq!(TargetId::parse("gfx90a:xnack"), Err(Error::BadFeature));
    assert_eq!(TargetId::parse("gfx90a:xnack+:xnack-"), Err(Error::RepeatedFeature));
    assert_eq!(TargetId::parse("gfx90a:later+:LATER+"), Err(Error::RepeatedFeature));
    let many: String = (0..17).map(|index| format!(":f{index}+")).collect();
    assert_eq!(TargetId::parse(&format!("gfx90a{many}")), Err(Error::TooManyFeatures));
}

#[test]
fn triples_of_every_age_give_their_target() {
    for (triple, target) in [
        ("amdgcn-amd-amdhsa--gfx90a:xnack-", Some("gfx90a:xnack-")),
        ("amdgcn-amd-amdhsa--gfx9-4-generic", Some("gfx9-4-generic")),
        ("amdgcn-amd-amdhsa-gfx900", Some("gfx900")),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942", Some("gfx942")),
        ("amdgpu11.00-amd-amdhsa--", Some("gfx1100")),
        ("spirv64-amd-amdhsa-unknown-amdgcnspirv", Some("amdgcnspirv")),
        ("amdgpu9.4-amd-amdhsa--", None),
        ("x86_64-unknown-linux-gnu-", None),
    ] {
        assert_eq!(
            TargetId::from_triple(triple).map(|it| it.to_string()).as_deref(),
            target,
            "{triple}"
        );
    }
}

#[test]
fn code_runs_where_the_runtime_would_load_it() {
    for (code, device, runs) in [
        ("gfx90a", "gfx90a:sramecc+:xnack-", true),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-", true),
        ("gfx90a:xnack+", "gfx90a:sramecc+:xnack-", false),
        ("gfx90a:xnack+", "gfx90a", true),
        ("gfx940", "gfx942", false),
        ("gfx9-generic", "gfx906", true),
        ("gfx9-generic", "gfx908", false),
        ("gfx9-4-generic:xnack+", "gfx950:xnack-", false),
        ("gfx11-generic", "gfx1151", true),
        ("gfx11-generic", "gfx1170", false),
        ("gfx1100", "gfx11-generic", false),
        ("amdgcnspirv", "gfx1201", true),
        ("gfx9999", "gfx9999", true),
    ] {
        assert_eq!(id(code).runs_on(&id(device)), runs, "{code} on {device}");
    }
}

#[test]
fn scratch_is_architected_from_cdna3_and_gfx11() {
    for (name, is_architected, is_gfx125) in [
        ("gfx90a", false, false),
        ("gfx940", true, false),
        ("gfx1036", false, false),
        ("gfx1151", true, false),
        ("gfx1251", true, true),
    ] {
        let it = Processor::from_name(name).unwrap();
        assert_eq!((it.has_architected_scratch(), it.is_gfx125()), (is_architected, is_gfx125));
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn what_parses_prints_and_parses_again(text in "((amdgcn-amd-amdhsa--?)?(gfx|GFX|sm_|)[0-9a.]{0,5}(:(xnack|sramecc|é|z|)[+-]?){0,3})|.{0,12}") {
        exercise::target(text.as_bytes());
    }
}
