//! Expected values are those of the sources in `fixtures/intel/src`, of `readelf` and of `ocloc ids`.

use gpubin_testkit::intel::{self, ZEBINS};
use gpubin_testkit::{damaged_fixtures, fixture, patched, position, seeded};
use proptest::prelude::*;
use zebin::info::ZeInfo;
use zebin::{Archive, ArchiveWriter, Device, ErrorKind, RelocationKind, Zebin};

fn device(name: &str) -> Device {
    name.parse().unwrap_or_else(|_| panic!("{name}"))
}

#[test]
fn kernels_have_the_resources_of_their_source() {
    let file = fixture("intel/dg2.zebin");
    let zebin = Zebin::parse(&file).unwrap();
    assert_eq!(zebin.device().unwrap(), Some(device("dg2")));
    assert_eq!(zebin.notes().unwrap().info_version, Some(&b"1.20"[..]));
    let [scale, mirror, tally] = &zebin.kernels().unwrap()[..] else { panic!() };
    assert_eq!(zebin.kernel("tally").unwrap().unwrap().code().offset(), tally.code.offset());
    assert_eq!((scale.name, scale.code.len(), scale.grf_count()), (&b"scale"[..], 528, Some(128)));
    assert_eq!(
        (scale.required_group_size(), mirror.required_group_size()),
        (None, Some([8, 8, 1]))
    );
    assert_eq!(
        (mirror.slm_bytes(), mirror.barrier_count(), mirror.simd_width()),
        (256, 1, Some(16))
    );
    assert_eq!(
        (tally.private_bytes(), tally.scratch_bytes(), tally.spill_bytes()),
        (32768, 0, None)
    );
    let arguments = mirror.arguments();
    let found: Vec<_> = arguments.iter().map(|it| (it.name, it.kind, it.size)).collect();
    let expected = [("data", "global", 8), ("extra", "local", 8), ("settings", "value", 16)];
    assert_eq!(found, expected.map(|(name, kind, size)| (Some(name), Some(kind), Some(size))));
}

#[test]
fn a_program_without_kernels_has_no_info() {
    let file = fixture("intel/no-kernels.zebin");
    let zebin = Zebin::parse(&file).unwrap();
    assert!(zebin.kernels().unwrap().is_empty() && zebin.spirv().unwrap().is_some());
    assert_eq!(zebin.device().unwrap(), Some(device("dg2")));
}

#[test]
fn relocations_name_their_symbols() {
    let file = fixture("intel/linked.zebin");
    let mut found = Vec::new();
    let zebin = Zebin::parse(&file).unwrap();
    zebin.for_each_relocation(|it| found.push(it)).unwrap();
    let first = found[0];
    assert_eq!((found.len(), first.offset, first.kind), (9, 8, RelocationKind::SYM_ADDR));
    assert!(first.section.is_named(b".data.global") && first.symbol.is_named(b"total"));
}

#[test]
fn info_keeps_unknown_keys_and_places_its_errors() {
    let info =
        ZeInfo::parse("version: '1.50'\nkernels:\n- name: 'it''s'\n  future: [1]\n").unwrap();
    assert_eq!((info.version_numbers(), &*info.kernels[0].name), (Some((1, 50)), "it's"));
    assert_eq!(info.kernels[0].other[0].0, "future");
    let error = ZeInfo::parse("kernels:\n- execution_env: {slm_size: many}").unwrap_err();
    assert_eq!(error.to_string(), "`slm_size` in .ze_info is not a count at offset 0x25");
    for text in ["a: &a [1]\nb: *a", "a: [", &"[".repeat(100_000), "text"] {
        assert!(ZeInfo::parse(text).is_err());
    }
}

#[test]
fn an_archive_ends_with_its_last_member() {
    let file = fixture("intel/generic.ar");
    let followed = [&file[..], &[0; 100]].concat();
    let counts = allocation_counter::measure(|| {
        let archive = Archive::parse(&followed).unwrap();
        assert_eq!(archive.input().len(), file.len() as u64);
        let members = archive.members().flatten().map(|it| (it.name(), it.data().len()));
        assert!(members.eq([
            (&b"64.9.0.9"[..], 3224),
            (b"64.12.0.0", 3224),
            (b"generic_ir", 2256)
        ]));
    });
    assert_eq!(counts.count_total, 0);
    assert!(Archive::sniff(&file) && !Archive::sniff(&fixture("amd/mixed.a")));

    let header = position(&file, b"64.12.0.0");
    let error = Archive::parse(&patched(&file, header + 58, "??")).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (&ErrorKind::BadMemberHeader, header as u64));
    assert!(Archive::parse(&file[..header + 10]).is_err());
}

#[test]
fn the_writer_makes_the_archive_that_ocloc_made() {
    let file = fixture("intel/fat.ar");
    let mut writer = ArchiveWriter::default();
    for member in Archive::parse(&file).unwrap().members().flatten() {
        let zebin = Zebin::parse(member.data()).unwrap();
        let name =
            ArchiveWriter::member_name(zebin.pointer_bits(), zebin.device().unwrap().unwrap());
        writer.add(name.as_bytes(), member.data().bytes()).unwrap();
    }
    assert!(writer.add(b"64.a-name-too-long", b"").is_err());
    assert_eq!(writer.finish(), file);
}

#[test]
fn devices_are_read_as_people_write_them() {
    let names = [
        ("ACM-G10", "12.55.8", "dg2"),
        ("Intel Arc A380", "12.56.5", "dg2-g11"),
        ("intel_gpu_pvc", "12.60.7", "pvc"),
        ("intel_gpu_12_71_4", "12.71.4", "mtl-h"),
        ("b580", "20.1.0", "bmg"),
        ("12.55", "12.55.8", "dg2"),
        ("12.55.4", "12.55.4", "12.55.4"),
        ("99.1.2", "99.1.2", "99.1.2"),
        (" Tiger Lake ", "12.0.0", "tgllp"),
    ];
    for (typed, version, printed) in names {
        let device = device(typed);
        assert_eq!(device.usual_version().unwrap().to_string(), version);
        assert_eq!(device.to_string(), printed);
    }
    for text in ["", "arc", "gfx90a", "sm_86", "8.6", "12.55.64", "12.55.8.1", "é"] {
        assert!(text.parse::<Device>().is_err(), "{text}");
    }
}

#[test]
fn code_runs_where_the_driver_would_load_it() {
    let runs = |code, gpu| device(code).runs_on(device(gpu));
    assert!(runs("gen12lp", "dg1") && runs("dg2", "a380") && runs("20.1.0", "lnl"));
    assert!(!runs("tgllp", "dg1") && !runs("12.55.4", "dg2") && !runs("mtl-h", "mtl-u"));
    assert!(!runs("xe-hpg", "pvc") && !runs("99.1.2", "gen9"));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn damage_is_survived(file in damaged_fixtures(&ZEBINS)) {
        intel::zebin(&file.0);
    }

    #[test]
    fn a_device_prints_as_a_name_for_itself(name in "(core-|family-|[0-9]{1,2}[.][0-9]{1,2}[.])[0-9]{1,2}") {
        intel::zebin(name.as_bytes());
    }
}
